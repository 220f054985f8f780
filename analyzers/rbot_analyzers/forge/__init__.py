"""Forge: stress sets built from the corpus and from a team's own queries."""
