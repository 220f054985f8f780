"""The whole review of a working tree, from git to the report."""
