"""The Python packages that a change moves, and environments that hold either version of them."""
