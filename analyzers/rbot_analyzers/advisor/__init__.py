"""Trends, recommendations and the reliability score. It is advice, and never gates."""
