"""What locks say on their own, without the config, the queries or the documents."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Literal

from pydantic import Field

from rbot_analyzers.report.base import Model
from rbot_analyzers.report.metrics import MetricChange
from rbot_analyzers.report.queries import DiffSummary, HitView, Movement
from rbot_analyzers.scoring.diff import Differ, summarize
from rbot_analyzers.scoring.metrics import Metric
from rbot_analyzers.scoring.scores import Assessment, Pair, PairScorer, Scorer
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.scoring.ties import settle
from rbot_analyzers.summaries.metrics import difference, level
from rbot_retrieval.lock import Lock, LockedQuery
from rbot_retrieval.model.runs import Result
from rbot_retrieval.model.suite import Query, Suite

_FAMILIES = ("recall", "ndcg", "mrr")


class LockedQueryView(Model):
    id: str
    labels: int
    found: tuple[int, ...]
    """The ranks at which its labels were found."""
    failed: bool = False
    hits: tuple[HitView, ...]


class LockView(Model):
    schema_version: Literal[1] = Field(default=1, alias="schema")
    k: int
    parts: tuple[str, ...]
    files: tuple[str, ...]
    documents: int | None
    """Null without a corpus, and for one so large that the lock keeps buckets."""
    metrics: dict[str, MetricChange]
    queries: tuple[LockedQueryView, ...]


class QueryDiff(Model):
    id: str
    movement: Movement
    base: tuple[HitView, ...]
    head: tuple[HitView, ...]


class LockDiff(Model):
    schema_version: Literal[1] = Field(default=1, alias="schema")
    inputs: tuple[str, ...]
    """The inputs whose fingerprints differ."""
    added: tuple[str, ...]
    removed: tuple[str, ...]
    rewritten: tuple[str, ...]
    """Queries with other text or filters. Their hits are not compared."""
    diff: DiffSummary | None
    metrics: dict[str, MetricChange]
    """On the labels that both locks hold."""
    queries: tuple[QueryDiff, ...]
    """The queries whose hits or scores differ, the most changed first."""


def view_lock(lock: Lock, ids: Iterable[str], min_grade: float) -> LockView:
    """The lock, with the hits of the given queries."""
    inputs, side = lock.inputs, _side(lock)
    scorer = Scorer((_assessed(q, e, e.labels) for q, e in lock.queries.items()), min_grade)
    scores = {str(metric): scorer.scores(metric) for metric in _metrics(inputs.k)}
    listed = inputs.corpus is not None and not inputs.corpus.bucketed
    return LockView(
        k=inputs.k,
        parts=tuple(inputs.parts),
        files=tuple(inputs.files),
        documents=len(inputs.corpus.hashes) if inputs.corpus and listed else None,
        metrics={name: level(each) for name, each in scores.items() if each},
        queries=tuple(_query_view(query, lock.queries[query], side) for query in ids),
    )


def _query_view(query: str, entry: LockedQuery, side: Side) -> LockedQueryView:
    positive = [label.evidence for label in entry.labels.values() if label.evidence.grade > 0]
    return LockedQueryView(
        id=query,
        labels=len(positive),
        found=tuple(sorted(found.rank for each in positive if (found := each.found))),
        failed=entry.failed,
        hits=tuple(_hits(entry, Differ.ranks(entry.hits, side), {})),
    )


def diff_locks(old: Lock, new: Lock, min_grade: float) -> LockDiff:
    both = [query for query in old.queries if query in new.queries]
    same = [q for q in both if old.queries[q].fingerprint == new.queries[q].fingerprint]
    new = _with_ties_as_in(old, new, same)
    differ = Differ(_side(old), _side(new))
    movements = {q: differ.between(old.queries[q].result, new.queries[q].result) for q in same}
    moved = [q for q, movement in movements.items() if movement.changed or movement.rescored]
    moved.sort(key=lambda q: (movements[q].text_kept, movements[q].rbo, q))
    scorer = PairScorer((_pair(q, old.queries[q], new.queries[q]) for q in same), min_grade)
    paired = {str(metric): scorer.paired(metric) for metric in _metrics(old.inputs.k)}
    return LockDiff(
        inputs=tuple(old.inputs.differences(new.inputs)),
        added=tuple(query for query in new.queries if query not in old.queries),
        removed=tuple(query for query in old.queries if query not in new.queries),
        rewritten=tuple(query for query in both if query not in movements),
        diff=summarize(movements.values(), differ.k),
        metrics={name: difference(each) for name, each in paired.items() if each},
        queries=tuple(
            _query_diff(q, old.queries[q], new.queries[q], movements[q], differ) for q in moved
        ),
    )


def _with_ties_as_in(old: Lock, new: Lock, ids: Iterable[str]) -> Lock:
    """Where scores show that hits only swapped within a near tie, the old entry stands."""
    suite = Suite(Query(query, "") for query in ids)
    before, after = replace(_side(old), suite=suite), replace(_side(new), suite=suite)
    run = settle(after, before, same_pipeline=False).run
    kept = {q.id: old.queries[q.id] for q in suite if run[q.id] is not after.run[q.id]}
    return replace(new, queries={**new.queries, **kept})


def _query_diff(
    query: str, old: LockedQuery, new: LockedQuery, movement: Movement, differ: Differ
) -> QueryDiff:
    before = differ.ranks(old.hits[: differ.k], differ.base)
    after = differ.ranks(new.hits[: differ.k], differ.head)
    base, head = tuple(_hits(old, before, after)), tuple(_hits(new, after, before))
    return QueryDiff(id=query, movement=movement, base=base, head=head)


def _hits(
    entry: LockedQuery, own: Mapping[Hashable, int], other: Mapping[Hashable, int]
) -> Iterator[HitView]:
    evidence = [label.evidence for label in entry.labels.values() if label.evidence.grade > 0]
    relevant = {touch.rank for each in evidence for touch in each.touches}
    for (key, rank), hit in zip(own.items(), entry.hits, strict=False):
        yield HitView(
            name=hit.name,
            start=hit.start,
            end=hit.end,
            size=hit.size,
            score=hit.score,
            other_rank=other.get(key),
            relevant=rank in relevant,
        )


def _side(lock: Lock) -> Side:
    return Side(Suite(()), lock.run(), corpus_print=lock.inputs.corpus)


def _metrics(k: int) -> list[Metric]:
    return [Metric(family, k) for family in _FAMILIES]


def _assessed(query: str, entry: LockedQuery, keys: Iterable[str]) -> Assessment:
    evidence = tuple(entry.labels[key].evidence for key in keys)
    anchored = tuple(each for each in evidence if not each.orphaned)
    return Assessment(Query(query, ""), Result(entry.hits), (), (), anchored)


def _pair(query: str, old: LockedQuery, new: LockedQuery) -> Pair:
    keys = [k for k, label in old.labels.items() if k in new.labels and not label.evidence.orphaned]
    base = _assessed(query, old, keys)
    evidence = tuple(
        new.labels[key].evidence._replace(grade=own.grade)
        for key, own in zip(keys, base.evidence, strict=True)
    )
    return Pair(base, base._replace(result=Result(new.hits), evidence=evidence))
