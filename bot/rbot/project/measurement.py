"""The one way to measure a version: run it, settle its near ties, and match it to its labels."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from rbot.project.corpus_history import corpus_changes
from rbot.project.versions import Project
from rbot_analyzers.anchors.history import CorpusHistory
from rbot_analyzers.anchors.labels import Anchors
from rbot_analyzers.anchors.locked import LockedAnchors
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.scoring.ties import Hits, settle
from rbot_retrieval.lock import Lock
from rbot_retrieval.model.runs import Result, Run
from rbot_retrieval.model.suite import Query, Suite
from rbot_retrieval.pipeline.node import StandIn
from rbot_retrieval.pipeline.stage import Reply
from rbot_retrieval.system.errors import OutOfTimeError, RbotError


@dataclass(frozen=True, slots=True)
class Budget:
    """The time for a series of measurements, from when it is made."""

    seconds: float
    started: float = field(default_factory=time.monotonic)

    def left(self) -> float:
        """Raises `OutOfTimeError` if there is none."""
        if (left := self.seconds - (time.monotonic() - self.started)) <= 0:
            raise OutOfTimeError
        return left


def measure(
    project: Project,
    suite: Suite | None = None,
    *,
    k: int | None = None,
    reuse: bool = True,
    anchors: Anchors | None = None,
    like: Side | None = None,
    same_pipeline: bool = False,
    budget: Budget | None = None,
    brief: bool = False,
    max_error_rate: float | None = None,
) -> Side:
    """A run of the project's suite, or of another.

    Near ties take the order that they have in `like`, so that rounding is no change. A `brief`
    side keeps only the final hits, and stays usable once the project is closed. With
    `max_error_rate`, a run that is not usable raises `RbotError`, and failed queries are warned of.
    """
    suite = project.suite if suite is None else suite
    if budget is not None:
        budget.left()
    try:
        run = project.runner.run(suite.queries, k=k, reuse=reuse)
    except RbotError:
        if budget is not None:
            budget.left()
        raise
    side = side_of(project, run, anchors, suite)
    if budget is not None and side.faults.errors:
        # The budget may be what cut those queries short.
        budget.left()
    if max_error_rate is not None:
        project.warnings.add(*side.faults.require(max_error_rate))
    if like is not None:
        side = settled(project, side, like, same_pipeline=same_pipeline)
    if brief:
        results = {query: replace(each, stages=()) for query, each in side.run.results.items()}
        side = replace(side, run=replace(side.run, results=results))
        if project.corpus is not None and (chunker := project.spec.chunker):
            _ = chunker.traits.user_code and project.chunks()
    return side


def anchors_of(
    project: Project, earlier: Anchors | None = None, lock: Lock | None = None
) -> Anchors:
    """Finds labels in a corpus. Given the base's anchors or lock, it follows what moved."""
    corpus, suite = project.corpus, project.suite
    if corpus is None:
        return Anchors(None, None, earlier, suite=suite)
    recorded = None if lock is None else LockedAnchors(lock, corpus)
    history = CorpusHistory(partial(corpus_changes, project))
    return Anchors(corpus, project.chunks, earlier, suite=suite, recorded=recorded, history=history)


def side_of(
    project: Project, run: Run, anchors: Anchors | None = None, suite: Suite | None = None
) -> Side:
    """Results that are at hand, matched to the labels of the project's suite or of another."""
    return Side(
        project.suite if suite is None else suite,
        run,
        anchors or anchors_of(project),
        None if project.corpus is None else project.chunks,
        corpus_print=project.fingerprints.corpus,
        min_grade=project.config.min_grade,
    )


def settled(project: Project, side: Side, earlier: Side, *, same_pipeline: bool) -> Side:
    """The project's side with its near ties in the earlier order. It may ask a few queries."""
    return settle(side, earlier, same_pipeline=same_pipeline, ask=partial(_ask, project))


def settled_to_lock(project: Project, side: Side, lock: Lock) -> Side:
    hashes = {query: entry.fingerprint for query, entry in lock.queries.items()}
    suite = Suite(query for query in side.suite if hashes.get(query.id) == query.fingerprint)
    earlier = Side(suite, lock.run(), corpus_print=lock.inputs.corpus)
    # Scores are better evidence than fingerprints, which miss what no config names.
    scored = any(hit.score is not None for entry in lock.queries.values() for hit in entry.hits)
    same = not scored and lock.inputs.is_same_pipeline(project.fingerprints)
    return settled(project, side, earlier, same_pipeline=same)


def _ask(project: Project, query: Query, k: int, given: Mapping[str, Hits]) -> Result:
    stand_ins = {name: _giving(hits) for name, hits in given.items()}
    return project.runner.probe([query], k, stand_ins)[query.id]


def _giving(hits: Hits) -> StandIn:
    return lambda request: Reply(hits)
