"""Learning which queries are hard."""
