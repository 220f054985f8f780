"""Pure functions from runs and labels to findings. No git, network or files."""
