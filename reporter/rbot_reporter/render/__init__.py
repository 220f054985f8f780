"""Blocks of text, and their rendering as Markdown and on a terminal."""
