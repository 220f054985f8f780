"""Documents, chunks, queries, labels and runs, as values."""
