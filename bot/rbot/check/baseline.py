"""Where the base's results come from: its lock if that can be trusted, or else a run."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil
from typing import Literal

from rbot.check.base import Base
from rbot.check.changes import (
    borrowed_files,
    changed_files,
    changed_submodules,
    keeps_pipeline,
    why_not_rerun,
)
from rbot.check.dependencies import changed_dependencies
from rbot.ties import settled
from rbot_analyzers.diff import Differ
from rbot_analyzers.drift.anchors import Anchors
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.wording import clip, count, some
from rbot_retrieval.errors import RbotError
from rbot_retrieval.lock import Lock, LockedQuery
from rbot_retrieval.lock.text import NewerLockError, read_lock
from rbot_retrieval.queries import Query, Suite
from rbot_retrieval.runs import Run

_MAX_SAMPLE = 200
_BORROWED = (
    "Git does not track the corpus and the base has no valid lock, so both sides ran on today's "
    "documents. A change to those goes unseen until you commit a lock from `rbot snapshot`."
)


class NoBaselineError(RbotError):
    """Nothing trustworthy says what the base retrieved."""

    def __init__(self, problem: str, *, fix: str, detail: str | None = None) -> None:
        super().__init__(problem, fix=fix)
        self.detail = detail


@dataclass(frozen=True)
class Baseline:
    side: Side
    source: Literal["lock", "run"]
    note: str | None = None
    """Why the results do not come from the lock."""
    locked: Side | None = None
    """What the lock says, where a store was asked again."""
    ran: bool = False
    """Whether the base's pipeline ran in this job."""
    warnings: tuple[str, ...] = field(default=())


class BaseLock:
    """The lock at the base commit, held against the base's inputs."""

    def __init__(self, base: Base) -> None:
        self._base, project = base, base.project
        name = project.file.lock_name
        base.tree.provide([name])
        self.written: Lock | None = None
        """The lock if it can be read, valid or not."""
        self.lock: Lock | None = None
        self.problem = "has no lock"
        """What follows "The base", if the lock is not valid."""
        if name not in base.tree.known:
            return
        try:
            lock = self.written = read_lock(project.lock_path, name)
        except NewerLockError:
            raise
        except RbotError:
            self.problem = "has a damaged lock"
            return
        # The lock is the only record of inputs that git does not track.
        unknown = {*borrowed_files(base), *["corpus"] * self._differs_only_outside_git(lock)}
        stale = [n for n in lock.inputs.differences(project.fingerprints) if n not in unknown]
        self.whole_corpus = lock.inputs.corpus == project.fingerprints.corpus
        lacking = [q.id for q in project.suite if not self._covers(lock.queries.get(q.id), q)]
        if stale:
            self.problem = f"has a stale lock (it does not match {some(stale)})"
        elif lacking:
            self.problem = f"has a stale lock (it lacks {count(len(lacking), 'query')} or labels)"
        else:
            self.lock = lock

    def _differs_only_outside_git(self, lock: Lock) -> bool:
        borrowed, project = self._base.borrowed_documents, self._base.project
        then, now = lock.inputs.corpus, project.fingerprints.corpus
        if not borrowed or then is None or now is None:
            return False
        return now.bucketed or all(
            now.agrees_on(document.id, then)
            for document in project.corpus or ()
            if document.source is not None and document.source.path not in borrowed
        )

    @property
    def lost_its_documents(self) -> bool:
        """Whether the lock describes other documents, none of which git can bring back."""
        corpus = self._base.project.corpus
        if self.written is None or corpus is None or self.whole_corpus:
            return False
        return self._base.borrowed_documents == corpus.paths

    def _covers(self, entry: LockedQuery | None, query: Query) -> bool:
        if entry is None or entry.fingerprint != query.fingerprint:
            return False
        if self._base.project.corpus is not None and self.whole_corpus and entry.located:
            return True
        quoted = (label for label in query.labels if label.quote is not None and label.grade > 0)
        return all(label.key in entry.labels for label in quoted)

    @cached_property
    def side(self) -> Side | None:
        if self.lock is None:
            return None
        project = self._base.project
        if self.whole_corpus:
            return replace(project.side(self.lock.run()), recorded=self.lock.queries)
        return recorded_side(self.lock, Side(project.suite, self.lock.run()))

    @cached_property
    def anchors(self) -> Anchors:
        """The base's. Where git does not hold its documents, they have the lock to consult."""
        if self.side is not None and self.whole_corpus:
            return self.side.anchors
        return self._base.project.anchors(lock=self.lock)

    def stands_for_head(self) -> Mapping[str, LockedQuery] | None:
        """The lock's entries, if running the head could only repeat them."""
        head, lock = self._base.head, self.lock
        if lock is None or not head.has_whole_fingerprints or changed_dependencies(self._base):
            return None
        scores = head.config.lock.scores, self._base.project.config.lock.scores
        same = lock.inputs == head.fingerprints and scores[0] == scores[1]
        if not same or any(entry.failed for entry in lock.queries.values()):
            return None
        covered = all(self._covers(lock.queries.get(query.id), query) for query in head.suite)
        return lock.queries if covered else None


def recorded_side(lock: Lock, side: Side) -> Side:
    """A side whose documents are not at hand: the lock says where its labels were found."""
    return replace(side, recorded=lock.queries, corpus_print=lock.inputs.corpus)


def establish(base: Base, lock: BaseLock, head: Side) -> Baseline:
    """The base's results, given the head's. Raises `NoBaselineError`."""
    project, locked = base.project, lock.side
    obstacle = why_not_rerun(base)
    if locked is not None and (obstacle or not _worth_a_run(base, lock, locked, head)):
        return Baseline(locked, "lock")
    try:
        if lock.lost_its_documents:
            obstacle = "git does not track its documents, and they differ from the lock's"
        # Without a corpus, `watch` may well leave out the documents that the user's code loads.
        doubtful = project.spec.traits.user_code and locked is not None and _differ(locked, head)
        repeat = None if lock.lost_its_documents or doubtful else _repeat_of(head, base)
        run = repeat or _rerun(base, lock, obstacle)
    except NoBaselineError as error:
        if locked is None:
            raise
        return Baseline(locked, "lock", warnings=(f"{error.problem} Its lock stands in.",))
    side = project.side(run, locked.anchors if locked and lock.whole_corpus else None)
    if locked is None:
        vouched = lock.written is not None and lock.whole_corpus
        warnings = (_BORROWED,) if base.borrowed_documents and not vouched else ()
        note = f"The base {lock.problem}, so its tree was run."
        return Baseline(side, "run", note, ran=True, warnings=warnings)
    side = settled(project, side, locked, same_pipeline=True)
    if project.asks_a_store:
        note = "A store can move on its own, so both sides were run."
        return Baseline(side, "run", note, locked, ran=True)
    if _differ(locked, side):
        note = "The base no longer gives what its lock says, so its tree was run."
        return Baseline(side, "run", note, ran=True)
    return Baseline(side, "lock", ran=True)


def _worth_a_run(base: Base, lock: BaseLock, locked: Side, head: Side) -> bool:
    """Whether to run a base that has a valid lock.

    A difference is confirmed where fingerprints cannot vouch for the lock: user code without
    `watch` may read anything, and a release of rbot or its libraries can move a built-in stage.
    """
    project = base.project
    if lock.lock is None or lock.lock.inputs != project.fingerprints:
        return False
    if project.asks_a_store:
        return True
    traits = project.spec.traits
    if traits.reads_anything or not traits.user_code:
        return _sample_differs(base, locked, head) if base.head.answered else _differ(locked, head)
    # Only the base's scores tell a near tie that it had too from one that the change made.
    return not keeps_pipeline(base) and (
        settled(base.head, head, locked, same_pipeline=True) is not head
    )


def _sample_differs(base: Base, locked: Side, head: Side) -> bool:
    """A suite that needs shards is too large to rerun, unless a sample shows its lock to be off."""
    moved, project = list(_moved(locked, head)), base.project
    if not moved:
        return False
    sample = Suite(moved[:: ceil(len(moved) / _MAX_SAMPLE)])
    try:
        side = project.side(project.run(sample.queries), locked.anchors, sample)
    except RbotError:
        return True
    return _differ(locked, settled(project, side, locked, same_pipeline=True))


def _differ(old: Side, new: Side) -> bool:
    return old.run.k != new.run.k or next(_moved(old, new), None) is not None


def _moved(old: Side, new: Side) -> Iterator[Query]:
    ranks = Differ.ranks
    return (
        query
        for query in old.suite
        if query.id in new.suite
        and ranks(old.run[query.id].hits, old) != ranks(new.run[query.id].hits, new)
    )


def _repeat_of(head: Side, base: Base) -> Run | None:
    """The head's run, where the change touched no input and so the base would give the same."""
    project = base.project
    if project.fingerprints != base.head.fingerprints or changed_files(base):
        return None
    if borrowed_files(base) or changed_submodules(base, project.inputs):
        return None
    if any(result.error for result in head.run.results.values()):
        return None
    if project.asks_a_store and not project.spec.traits.replayable:
        return None
    others = [
        query
        for query in project.suite
        if query.id not in head.suite or head.suite[query.id].fingerprint != query.fingerprint
    ]
    more = base.head.run(others).results if others else {}
    results = {query.id: more.get(query.id) or head.run[query.id] for query in project.suite}
    return Run(head.run.k, results)


def _rerun(base: Base, lock: BaseLock, obstacle: str | None) -> Run:
    project = base.project
    fix = "Run `rbot snapshot` on the base branch, and commit the lock there."
    lacks = "The base" if lock.lock else f"The base {lock.problem}, and"
    if obstacle is not None:
        raise NoBaselineError(f"{lacks} cannot be rerun: {obstacle}.", fix=fix)
    try:
        run = project.run()
    except RbotError as error:
        raise NoBaselineError(f"{lacks} does not run.", fix=fix, detail=str(error)) from None
    errors = [result.error for result in run.results.values() if result.error]
    if len(errors) > project.config.gates.max_error_rate * len(run.results):
        problem = f"{lacks} fails on {count(len(errors), 'query')} when it is rerun."
        raise NoBaselineError(problem, fix=fix, detail=clip(errors[0], 600))
    if any(result.unknown_ids for result in run.results.values()):
        raise NoBaselineError(f"{lacks} returns unknown ids when it is rerun.", fix=fix)
    return run
