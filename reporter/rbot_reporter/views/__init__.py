"""The words for each finding, as blocks."""
