"""The errors that a user can mend. The command line prints them without a traceback and exits 2."""

from __future__ import annotations

import errno
import os
from os import PathLike


class RbotError(Exception):
    """Bad usage or unreadable input: what is wrong, where, and how to fix it."""

    def __init__(
        self,
        problem: str,
        *,
        fix: str | None = None,
        path: str | PathLike[str] | None = None,
        line: int | None = None,
    ) -> None:
        super().__init__(problem)
        self.problem = problem
        self.fix = fix
        self.path = None if path is None else str(path)
        self.line = line

    def __str__(self) -> str:
        place = self.path if self.line is None else f"{self.path}:{self.line}"
        message = self.problem if self.path is None else f"{place}: {self.problem}"
        return message if self.fix is None else f"{message}\n{self.fix}"


class OutOfTimeError(Exception):
    """The budget for a series of measurements is spent."""


def refuse_full_disk(message: str) -> None:
    """Raise `OSError` if an error's text says that the disk is full: that is no version's fault."""
    for number in (errno.ENOSPC, errno.EDQUOT):
        if os.strerror(number) in message:
            raise OSError(number, os.strerror(number))


def missing_extra(extra: str, needed_for: str) -> RbotError:
    """The error for an optional dependency that is not installed."""
    return RbotError(
        f"{needed_for} needs rbot's `{extra}` extra, which is not installed.",
        fix=f'In a clone of rbot, run `pip install ".[{extra}]"`. '
        f"In the Action, set `extras: {extra}`.",
    )
