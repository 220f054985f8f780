"""Findings in words, as Markdown, terminal output, CSV and JUnit."""
