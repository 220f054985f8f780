"""One package at one version, and the files that may list it."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from rbot_analyzers.report.base import Location
from rbot_retrieval.formats.text import decoding, read_text

Version = Literal["base", "head"]


@dataclass(frozen=True, slots=True)
class Pin:
    name: str
    """In its canonical spelling."""
    version: str
    url: str | None = None
    """Where it comes from, if not from an index. It then need not have a version."""
    options: tuple[str, ...] = field(default=(), compare=False)
    """The lines of a requirements file that name its index."""
    location: Location | None = field(default=None, compare=False)

    @property
    def requirement(self) -> str:
        return f"{self.name} @ {self.url}" if self.url else f"{self.name}=={self.version}"

    @property
    def label(self) -> str:
        """The version, or the revision or file that the URL ends in. Never a URL's credentials."""
        return re.split("[/@]", re.split("[?#]", self.url)[0])[-1] if self.url else self.version


@dataclass(frozen=True, slots=True)
class Files:
    """One version of the tree."""

    version: Version
    find: Callable[[str], Path | None]
    """The file at a path from the config's folder, if this version has one."""

    def text(self, path: str) -> str:
        # Names and versions are ASCII, and Latin-1 takes whatever a comment holds.
        with decoding("latin-1"):
            return read_text(file, path) if (file := self.find(path)) else ""

    def location(self, path: str, line: int | None = None) -> Location:
        return Location(path=path, line=line, side=self.version)


def spelled(name: str) -> str:
    """A pattern for every spelling of a package's canonical name."""
    return rf"(?i:(?<![\w.-]){'[-_.]+'.join(map(re.escape, name.split('-')))}(?![\w.-]))"
