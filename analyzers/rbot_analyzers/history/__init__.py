"""Stored runs, and one query across them."""
