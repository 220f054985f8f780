"""Running the pipeline and writing its lock."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from rbot.project.inputs import ABSENT, lists_packages, read_hashes
from rbot.project.measurement import measure, settled_to_lock
from rbot.project.versions import Project
from rbot.vcs.copies import is_env_file
from rbot.vcs.trees import from_folder
from rbot_analyzers.gates.evidence import evidence_gates
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.scoring.ties import same_scores
from rbot_retrieval.lock import Lock, LockedQuery
from rbot_retrieval.lock.text import NewerLockError, lock_text, read_lock, refuse_newer
from rbot_retrieval.system import globs
from rbot_retrieval.system.atomic import write_atomically
from rbot_retrieval.system.errors import RbotError

UNTRACKED = "untracked"
"""Stands for the hash of a file that code opened, and that git ignores."""


class Snapshot(NamedTuple):
    side: Side
    faults: list[Gate]
    """Why no lock was written, if none was."""
    changed: bool = False


def take_snapshot(project: Project, path: Path | None = None) -> Snapshot:
    """Write the lock, unless the run is too broken to serve as a baseline."""
    path = path or lock_path(project)
    if path.is_file():
        refuse_newer(path)
    side = measure(project)
    if faults := unfit_for_lock(project, side):
        return Snapshot(side, faults)
    return Snapshot(side, [], write_lock(lock_of(project, side, lock_on_disk(project)), path))


def lock_path(project: Project) -> Path:
    return project.root / project.file.lock_name


def unfit_for_lock(project: Project, side: Side) -> list[Gate]:
    """What makes a run unfit for a lock: crashes, or ids that match nothing."""
    gates = evidence_gates(Comparison(None, side), project.file.policy)
    returned = any(result.hits for result in side.run.results.values())
    return [g for g in gates if g.verdict == "fail" and (g.rule != "scored" or not returned)]


def lock_of(project: Project, side: Side, old: Lock | None = None) -> Lock:
    """The run's lock. It keeps the order and scores of `old` where only rounding differs."""
    scores = project.config.lock.scores
    entries = side.locked(scores=scores)
    if old is not None and entries != old.queries:
        if (kept := settled_to_lock(project, side, old)) is not side:
            entries = kept.locked(scores=scores)
        entries = {q: _scores_kept(entry, old.queries.get(q)) for q, entry in entries.items()}
    extractors = () if project.corpus is None else project.corpus.extractors
    return Lock(project.fingerprints, entries, _reads_to_lock(project), extractors=extractors)


def _scores_kept(entry: LockedQuery, old: LockedQuery | None) -> LockedQuery:
    """The entry with the old one's scores, if only rounding sets them apart."""
    if old is None or not same_scores(old.hits, entry.hits):
        return entry
    pairs = zip(entry.hits, old.hits, strict=True)
    return replace(entry, hits=tuple(new._replace(score=kept.score) for new, kept in pairs))


def _reads_to_lock(project: Project) -> dict[str, str] | None:
    """What user code was seen to read and the fingerprints lack, and the lists of its packages."""
    known = project.tree.known
    if not project.spec.traits.user_code or known is None:
        return None
    reads, build = project.runner.reads, project.runner.build
    made = from_folder(build.changes if build else (), project.tree.folder) - known
    listed = (path for path in known if lists_packages(path, project.runner.reads.opened))
    names = [
        name
        for name in {*reads.files, *listed, *(f"{folder}/" for folder in reads.folders)}
        if name not in project.fingerprints.files
        and not _is_left_out(project, name)
        and not globs.matches(name, [*made, *reads.written - known])
        and (name in known or not is_env_file(name))
    ]
    hashes = hashes_of_reads(project, names)
    for name in (name for name in names if hashes[name] == ABSENT):
        if name in reads.opened and not build and (project.root / name).is_file():
            hashes[name] = UNTRACKED
        elif (project.root / name).exists():
            del hashes[name]
    return hashes


def hashes_of_reads(project: Project, names: Collection[str]) -> dict[str, str]:
    """Today's value for each name that a lock's `reads` may hold."""
    return read_hashes(names, project.tree, partial(_is_left_out, project))


def _is_left_out(project: Project, path: str) -> bool:
    """The lock has its own lines for these. A folder of documents would change with each."""
    if project.file.is_own_file(path) or path in (project.file.name, *project.file.suite_files):
        return True
    return project.corpus is not None and path in project.corpus.paths


def lock_on_disk(project: Project, *, newer_is_absent: bool = True) -> Lock | None:
    """The project's lock, or None if it is absent or cannot be read."""
    path = lock_path(project)
    try:
        return read_lock(path, project.file.lock_name) if path.is_file() else None
    except RbotError as error:
        if isinstance(error, NewerLockError) and not newer_is_absent:
            raise
        return None


def write_lock(lock: Lock, path: Path) -> bool:
    """Whether the file changed. One that says the same is left alone, whatever its line ends."""
    content = lock_text(lock).encode("utf-8", "backslashreplace")
    if path.is_dir():
        raise RbotError("is a folder.", path=path, fix="Name a file for the lock.")
    if path.is_file() and path.read_bytes().replace(b"\r\n", b"\n") == content:
        return False
    write_atomically(path, content)
    return True
