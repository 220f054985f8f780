"""One version of a project, and running it."""
