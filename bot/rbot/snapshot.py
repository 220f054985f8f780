"""Running the pipeline and writing its lock."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from rbot.project import Project
from rbot.ties import settled_to_lock, with_scores_kept
from rbot_analyzers.comparison import Comparison
from rbot_analyzers.gates.evidence import evidence_gates
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.scoring.sides import Side
from rbot_retrieval.atomic import write_atomically
from rbot_retrieval.errors import RbotError
from rbot_retrieval.lock import Lock
from rbot_retrieval.lock.text import lock_text, read_lock, refuse_newer


class Snapshot(NamedTuple):
    side: Side
    faults: list[Gate]
    """Why no lock was written, if none was."""
    changed: bool = False


def take_snapshot(project: Project, path: Path | None = None) -> Snapshot:
    """Write the lock, unless the run is too broken to serve as a baseline."""
    path = path or project.lock_path
    if path.is_file():
        refuse_newer(path)
    side = project.side(project.run())
    if faults := faults_of(project, side):
        return Snapshot(side, faults)
    return Snapshot(side, [], write_lock(lock_of(project, side, lock_on_disk(project)), path))


def faults_of(project: Project, side: Side) -> list[Gate]:
    """What makes a run unfit for a lock: crashes, or ids that match nothing."""
    gates = evidence_gates(Comparison(None, side, project.config.min_grade), project.policy)
    returned = any(result.hits for result in side.run.results.values())
    return [g for g in gates if g.verdict == "fail" and (g.rule != "scored" or not returned)]


def lock_of(project: Project, side: Side, old: Lock | None = None) -> Lock:
    """The run's lock. It keeps the order and scores of `old` where only rounding differs."""
    scores = project.config.lock.scores
    entries = side.locked(scores=scores)
    if old is not None and entries != old.queries:
        if (kept := settled_to_lock(project, side, old)) is not side:
            entries = kept.locked(scores=scores)
        entries = {q: with_scores_kept(entry, old.queries.get(q)) for q, entry in entries.items()}
    return Lock(project.fingerprints, entries)


def lock_on_disk(project: Project) -> Lock | None:
    """None if it is absent or cannot be read."""
    path = project.lock_path
    try:
        return read_lock(path, project.file.lock_name) if path.is_file() else None
    except RbotError:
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
