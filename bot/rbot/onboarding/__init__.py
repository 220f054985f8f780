"""Setting a repository up, and checking its set-up."""
