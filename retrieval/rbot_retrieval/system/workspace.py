"""One version of a project's files, as chunkers and stages see it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from rbot_retrieval.system.reads import ReadLog

Progress = Callable[[str, int, int], None]
"""Called with a task's name, how much of it is done and its total."""


def no_progress(task: str, done: int, total: int) -> None:
    """Report nothing."""


@dataclass(frozen=True, slots=True)
class Replay:
    """Says that a workspace is a scratch copy, which must not import the working tree's code."""

    scratch: Path
    """The top of the scratch tree."""
    original: Path
    """The top of the working tree that it stands in for."""


@dataclass(frozen=True, slots=True)
class Workspace:
    root: Path
    """The config's folder. Paths in the config are relative to it, and user code runs in it."""
    cache: Path | None = None
    """A folder that every version of the project shares, or None to cache nothing."""
    progress: Progress = no_progress
    replay: Replay | None = None
    interpreters: Mapping[str, str] = field(default_factory=dict)
    """For an interpreter that user code would run on, the one with this version's packages."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """Environment variables for user code, beside rbot's own."""
    encoding: str | None = None
    """The encoding of documents, queries and labels that are not Unicode, or None to guess."""
    log: ReadLog = field(default_factory=ReadLog)

    def path(self, name: str) -> Path:
        """Where a path from the config leads. One that leaves a scratch tree leads to the real."""
        path = (self.root / name).resolve()
        if self.replay is None or path.is_relative_to(self.replay.scratch):
            return path
        return (self.original_root / name).resolve()

    @property
    def original_root(self) -> Path:
        """The config's folder in the working tree."""
        if self.replay is None:
            return self.root
        return self.replay.original / self.root.relative_to(self.replay.scratch)
