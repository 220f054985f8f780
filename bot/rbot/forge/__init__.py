"""Forge for a project: building its stress sets, running them and promoting their queries."""
