"""What user code was seen to use while it ran."""

from __future__ import annotations

import json
import os
import posixpath
import tempfile
import weakref
from collections import defaultdict
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

_TOOLING = frozenset({".git", ".rbot", "__pycache__", "node_modules", "pyvenv.cfg"})


@dataclass(frozen=True, slots=True)
class Reads:
    """Paths are POSIX and lie in the repository. Only Python code can be observed."""

    observed: bool = False
    """Whether any Python process ran."""
    spawned: bool = False
    """Whether the repository's own code started another program, whose reads may be unseen."""
    opened: frozenset[str] = frozenset()
    """The files that user code imported or opened, or tried to, unless it wrote them first."""
    probed: frozenset[str] = frozenset()
    """The paths of which user code only asked whether they exist."""
    folders: frozenset[str] = frozenset()
    """The folders that user code listed."""
    written: frozenset[str] = frozenset()
    escaped: frozenset[str] = frozenset()
    """The files of the working tree that user code opened although it ran in a copy."""
    variables: frozenset[str] = frozenset()
    """The environment variables that user code looked up by name."""
    appended: frozenset[str] = frozenset()
    """The written files whose earlier content was kept."""

    @property
    def files(self) -> frozenset[str]:
        return self.opened | self.probed

    def __or__(self, other: Reads) -> Reads:
        return Reads(*(getattr(self, f.name) | getattr(other, f.name) for f in fields(self)))


class ReadLog:
    """The file to which the processes of one version append what they use."""

    @cached_property
    def path(self) -> Path:
        descriptor, name = tempfile.mkstemp(prefix="rbot-reads-")
        os.close(descriptor)
        weakref.finalize(self, Path(name).unlink, missing_ok=True)
        return Path(name)

    def reads(self, folder: str = ".") -> Reads:
        """All that is logged so far, with paths spelled from this folder of the repository."""
        if "path" not in self.__dict__:
            return Reads()
        names: dict[str, set[str]] = defaultdict(set)
        for line in dict.fromkeys(self.path.read_bytes().split(b"\n")[:-1]):
            kind, name = json.loads(line)
            if kind in ("read", "probed", "listed", "wrote", "appended", "escaped"):
                if not _TOOLING.isdisjoint(name.split("/")):
                    continue
                name = posixpath.relpath(f"/{name}", f"/{folder}")
            if kind != "read" or name not in names["wrote"]:
                names[kind].add(name)
        return Reads(
            observed="started" in names,
            spawned="spawned" in names,
            opened=frozenset(names["read"]),
            probed=frozenset(names["probed"] - names["read"] - names["wrote"]),
            folders=frozenset(names["listed"]),
            written=frozenset(names["wrote"]),
            escaped=frozenset(names["escaped"]),
            variables=frozenset(names["variable"]),
            appended=frozenset(names["appended"]),
        )
