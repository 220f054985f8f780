"""The static site on disk: building it into a folder, and serving that folder."""
