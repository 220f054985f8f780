"""The exposure audit of a project: what it asks, and of which versions."""
