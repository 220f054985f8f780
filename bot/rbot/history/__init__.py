"""Stored runs, in a folder or on a data branch."""

from rbot.config.action import DATA_BRANCH
from rbot.history.reader import read_history

__all__ = ["DATA_BRANCH", "read_history"]
