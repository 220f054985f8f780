"""Edits to the label files: drafted by the job that runs the code, and committed by another."""

from __future__ import annotations

import base64
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import Field

from rbot.config.action import DRAFTS_FILE
from rbot.github.outcome import read_file
from rbot_analyzers.report.base import Model
from rbot_analyzers.report.stored import parse_stored
from rbot_retrieval.system.atomic import write_atomically
from rbot_retrieval.system.digests import digest
from rbot_retrieval.system.globs import tidy


class FileDraft(Model):
    path: str
    """From the config's folder."""
    before: str
    """The digest of the file that it was made from, or of no bytes. It fits no other."""
    encoded: str = Field(pattern=r"^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}[A-Za-z0-9+/=]=)?$")

    @property
    def content(self) -> bytes:
        return base64.b64decode(self.encoded)


class Drafts(Model):
    schema_version: Literal[1] = Field(default=1, alias="schema")
    fix: tuple[FileDraft, ...] = ()
    """What `rbot labels fix` writes."""
    accept: tuple[FileDraft, ...] = ()
    """What `rbot accept` does to the labels, both before and after that."""


def parse_drafts(content: bytes | None) -> Drafts:
    if content is None:
        return Drafts()
    fix = "Run the review again."
    return parse_stored(Drafts, content, DRAFTS_FILE, what="rbot's drafts", newest=1, fix=fix)


def read_drafts(folder: Path) -> Drafts:
    file = folder / DRAFTS_FILE
    return parse_drafts(read_file(file) if file.exists() else None)


def write_drafts(config: Path | None, base: str | None, folder: Path) -> None:
    """Run the commands' own edits, and note what they do. The files end up as they were."""
    from rbot.labels.repairs import fix_labels
    from rbot.labels.retirement import retire_lost_labels
    from rbot.labels.survey import with_base
    from rbot.project.versions import open_project

    def retire() -> None:
        with open_project(config) as now, with_base(now, base) as (anchors, _):
            retire_lost_labels(now, anchors)

    with open_project(config) as project:
        root, names = project.root, [tidy(name) for name in project.file.suite_files]
        # Files that git does not track cannot be committed, and must not be published.
        if not {name for name in names if (root / name).exists()} <= (project.tree.known or set()):
            return
        fix = _drafted(root, names, lambda: fix_labels(project, base))
    accept = _drafted(root, names, retire)
    if fix and accept:
        with applied(root, fix):
            accept += _drafted(root, names, retire)
    write_atomically(folder / DRAFTS_FILE, Drafts(fix=fix, accept=accept).model_dump_json())


def _drafted(root: Path, names: Sequence[str], edit: Callable[[], object]) -> tuple[FileDraft, ...]:
    """What `edit` does to these files, which are then put back as they were."""
    with _restored(root, names) as before:
        edit()
        return tuple(
            FileDraft(path=name, before=digest(old), encoded=base64.b64encode(new).decode())
            for name, new in _contents(root, names).items()
            if new != (old := before.get(name, b""))
        )


@contextmanager
def applied(root: Path, drafts: Sequence[FileDraft]) -> Iterator[None]:
    """The working tree with the drafts in it, for as long as the block lasts."""
    with _restored(root, [draft.path for draft in drafts]):
        for draft in drafts:
            (root / draft.path).write_bytes(draft.content)
        yield


@contextmanager
def _restored(root: Path, names: Sequence[str]) -> Iterator[dict[str, bytes]]:
    """The files that exist. One that the block adds is removed again."""
    before = _contents(root, names)
    try:
        yield before
    finally:
        for name in names:
            if name in before:
                (root / name).write_bytes(before[name])
            else:
                (root / name).unlink(missing_ok=True)


def _contents(root: Path, names: Sequence[str]) -> dict[str, bytes]:
    return {name: (root / name).read_bytes() for name in names if (root / name).exists()}
