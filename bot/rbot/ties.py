"""Holding a project's run to an earlier one, so that rounding is no change."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from rbot.project import Project
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.stability.settling import Hits, settle
from rbot_analyzers.stability.ties import same_scores
from rbot_retrieval.lock import Fingerprints, Lock, LockedQuery
from rbot_retrieval.pipeline.node import StandIn
from rbot_retrieval.queries import Query, Suite
from rbot_retrieval.runs import Result
from rbot_retrieval.stages.base import Reply


def is_same_pipeline(old: Fingerprints, new: Fingerprints) -> bool:
    """Whether at most the documents differ."""
    return set(old.differences(new)) <= {"corpus"}


def settled(project: Project, side: Side, earlier: Side, *, same_pipeline: bool) -> Side:
    """The project's side with its near ties in the earlier order. It may ask a few queries."""
    return settle(side, earlier, same_pipeline=same_pipeline, ask=partial(_ask, project))


def settled_to_lock(project: Project, side: Side, lock: Lock) -> Side:
    hashes = {query: entry.fingerprint for query, entry in lock.queries.items()}
    suite = Suite(query for query in side.suite if hashes.get(query.id) == query.fingerprint)
    earlier = Side(suite, lock.run(), corpus_print=lock.inputs.corpus)
    # Scores are better evidence than fingerprints, which miss what no config names.
    scored = any(hit.score is not None for entry in lock.queries.values() for hit in entry.hits)
    same = not scored and is_same_pipeline(lock.inputs, project.fingerprints)
    return settled(project, side, earlier, same_pipeline=same)


def with_scores_kept(entry: LockedQuery, old: LockedQuery | None) -> LockedQuery:
    """The entry with the old one's scores, if only rounding sets them apart."""
    if old is None or not same_scores(old.hits, entry.hits):
        return entry
    pairs = zip(entry.hits, old.hits, strict=True)
    return replace(entry, hits=tuple(new._replace(score=kept.score) for new, kept in pairs))


def _ask(project: Project, query: Query, k: int, given: Mapping[str, Hits]) -> Result:
    stand_ins = {name: _giving(hits) for name, hits in given.items()}
    return project.probe([query], k, stand_ins)[query.id]


def _giving(hits: Hits) -> StandIn:
    return lambda request: Reply(hits)
