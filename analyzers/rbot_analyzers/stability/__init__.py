"""What differs between runs for reasons other than the change: near ties and noise."""
