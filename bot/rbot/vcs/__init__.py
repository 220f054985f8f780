"""git, and the files of other versions."""
