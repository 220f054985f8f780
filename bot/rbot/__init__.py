"""rbot, the review bot for retrieval."""
