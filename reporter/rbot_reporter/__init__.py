"""Views of a report: Markdown, terminal, JSON, CSV and JUnit."""
