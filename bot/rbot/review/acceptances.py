"""The files under `retrieval.accepted/`. Each covers the failures of one change."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field

from rbot.config.file import ACCEPTED_FOLDER
from rbot.vcs.git import Git
from rbot_analyzers.report.base import Model
from rbot_analyzers.report.gates import Acceptance, AcceptedFailure
from rbot_analyzers.report.stored import parse_stored
from rbot_retrieval.formats.text import read_text
from rbot_retrieval.system.atomic import write_atomically
from rbot_retrieval.system.digests import digest

VERSION = 1
_MAX_SLUG = 40


class StoredAcceptance(Model):
    schema_version: Literal[1] = Field(default=1, alias="schema")
    reason: str = Field(min_length=1)
    author: str | None = None
    """The GitHub login of whoever gave `/rbot accept`."""
    suite: str
    """The name of the config's lock, since several configs may share the folder."""
    base: str | None = None
    """The base commit; outside git, a hash of the lock. It makes each change's file differ."""
    failures: tuple[AcceptedFailure, ...]


def parse_acceptance(content: str, name: str) -> StoredAcceptance:
    fix = "Delete it, and run `rbot accept` again."
    return parse_stored(
        StoredAcceptance, content, name, what="an acceptance", newest=VERSION, fix=fix
    )


def write_acceptance(
    root: Path,
    suite: str,
    base: str | None,
    reason: str,
    failures: Sequence[AcceptedFailure],
    *,
    author: str | None = None,
) -> Path:
    """Write a new file, named by its content so that two branches never conflict."""
    stored = StoredAcceptance(
        reason=reason, author=author, suite=suite, base=base, failures=tuple(failures)
    )
    values = stored.model_dump(mode="json", exclude_none=True)
    text = json.dumps(values, indent=2, ensure_ascii=False) + "\n"
    slug = "-".join(re.findall("[a-z0-9]+", reason.lower()))[:_MAX_SLUG].rstrip("-")
    path = root / ACCEPTED_FOLDER / f"{slug or 'accepted'}-{digest(text, 8)}.json"
    write_atomically(path, text)
    return path


def new_acceptances(root: Path, suite: str, git: Git | None, base: str | None) -> list[Acceptance]:
    """The acceptances that the base lacks. An old one, renamed or edited, is not new."""
    paths = sorted((root / ACCEPTED_FOLDER).glob("*.json"))
    if not paths:
        return []
    old = {} if git is None or base is None else dict(_stored_at(git, base))
    found = []
    for path in paths:
        if path.name in old:
            continue
        name = f"{ACCEPTED_FOLDER}/{path.name}"
        stored = parse_acceptance(read_text(path, name), name)
        if stored.suite != suite or (git is None and stored.base != base):
            continue
        if git is None or git.text("hash-object", "--", str(path)) not in old.values():
            found.append(
                Acceptance(
                    file=name, reason=stored.reason, author=stored.author, failures=stored.failures
                )
            )
    return found


def _stored_at(git: Git, commit: str) -> Iterator[tuple[str, str]]:
    """The name and blob of each acceptance at a commit, in any folder: projects can move."""
    for entry in git.paths("ls-tree", "-r", "-z", "--full-tree", commit):
        details, _, path = entry.partition("\t")
        if path.split("/")[-2:-1] == [ACCEPTED_FOLDER]:
            yield path.rpartition("/")[2], details.split()[2]


def base_mark(commit: str | None, git: Git | None, lock: Path) -> str | None:
    """What an acceptance records as its base."""
    return digest(lock.read_bytes()) if git is None and lock.is_file() else commit
