"""The `rbot labels` commands: check, fix, review, validate and convert."""
