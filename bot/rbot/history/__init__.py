"""Stored runs, in a folder or on a data branch."""

from rbot.github.options import DATA_BRANCH
from rbot.history.reading import read_history

__all__ = ["DATA_BRANCH", "read_history"]
