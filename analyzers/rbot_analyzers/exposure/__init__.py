"""Exposure: which chunks and documents the queries reach, and how evenly."""
