"""The state of the labels: drift, soundness, repairs and their gates."""
