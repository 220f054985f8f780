"""From hits and labels to each query's metric values."""
