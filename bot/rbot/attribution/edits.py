"""The separate edits within one changed file, each of which can be reverted by itself."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from rbot.review.base import Base
from rbot_analyzers.report.base import Location

_MAX_BYTES = 256 * 1024
_MAX_LINES = 5000


class LineEdit(NamedTuple):
    """Lines of the base that became lines of the head, counted from 0."""

    old: range
    new: range

    @property
    def lines(self) -> int:
        return max(len(self.old), len(self.new))


@dataclass(frozen=True)
class EditedFile:
    path: str
    old: tuple[bytes, ...] = ()
    new: tuple[bytes, ...] = ()
    removed: bool = False

    @classmethod
    def of(cls, base: Base, path: str) -> EditedFile:
        """A file has no edits if it is added, removed, large or not text."""
        file = base.head.root / path
        if (new := _lines(file)) is None or path not in base.tree.known:
            return cls(path, removed=not file.exists())
        base.tree.provide([path])
        old = _lines(base.tree.root / path)
        return cls(path) if old is None else cls(path, old, new)

    @cached_property
    def edits(self) -> tuple[LineEdit, ...]:
        old, new = ([line.rstrip(b"\r\n") for line in side] for side in (self.old, self.new))
        edits = []
        for kind, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes():
            if kind == "replace" and b - a == d - c:
                # Neighbouring constants are the usual case, and are separate decisions.
                edits += [
                    LineEdit(range(i, i + 1), range(j, j + 1))
                    for i, j in zip(range(a, b), range(c, d), strict=True)
                ]
            elif kind != "equal":
                edits.append(LineEdit(range(a, b), range(c, d)))
        return tuple(edits)

    def location(self, edit: LineEdit | None = None) -> Location:
        """Where an edit begins; by default, the first."""
        if (edit := edit or next(iter(self.edits), None)) is None:
            return Location(path=self.path, side="base" if self.removed else "head")
        if edit.new:
            return Location(path=self.path, line=edit.new.start + 1)
        return Location(path=self.path, line=edit.old.start + 1, side="base")

    def reverting(self, edits: Collection[LineEdit]) -> bytes:
        lines = list(self.new)
        for edit in sorted(edits, key=lambda edit: (edit.new.start, edit.new.stop), reverse=True):
            lines[edit.new.start : edit.new.stop] = self.old[edit.old.start : edit.old.stop]
        return b"".join(line if line.endswith((b"\n", b"\r")) else line + b"\n" for line in lines)


def _lines(file: Path) -> tuple[bytes, ...] | None:
    if file.is_symlink() or not file.is_file() or file.stat().st_size > _MAX_BYTES:
        return None
    content = file.read_bytes()
    lines = tuple(content.splitlines(keepends=True))
    return None if b"\0" in content or len(lines) > _MAX_LINES else lines
