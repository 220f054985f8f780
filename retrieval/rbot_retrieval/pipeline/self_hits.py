"""Queries that are documents too, as in ArguAna and Quora, and so retrieve themselves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from rbot_retrieval.model.runs import Hit, Result, Run
from rbot_retrieval.model.suite import Query

# Where queries and documents are both numbered, a few meet their own number by chance.
_MIN_SHARE = 0.25
_MIN_QUERIES = 2


def without_self_hits(run: Run, k: int) -> Run:
    """BEIR's rule: the best `k` hits that do not have their query's id."""

    def others(query: str, hits: Sequence[Hit]) -> tuple[Hit, ...]:
        return tuple(hit for hit in hits if hit.name != query)

    def kept(query: str, result: Result) -> Result:
        stages = tuple(replace(each, hits=others(query, each.hits)) for each in result.stages)
        return replace(result, hits=others(query, result.hits)[:k], stages=stages)

    return replace(run, k=k, results={q: kept(q, result) for q, result in run.results.items()})


def self_hit_warnings(run: Run, queries: Sequence[Query]) -> tuple[str, ...]:
    """Says so if many queries have themselves as their first hit, and no label asks for that."""
    selves = sum(
        any(hit.name == query.id for hit in run[query.id].hits[:1])
        and bool(query.labels)
        and all(label.doc not in (None, query.id) for label in query.labels)
        for query in queries
    )
    if selves < max(_MIN_QUERIES, _MIN_SHARE * len(queries)):
        return ()
    return (
        f"{selves:,} of {len(queries):,} queries retrieve themselves first, which lowers every "
        "score. BEIR drops a hit that has its query's id. To do so, set `drop_self_hits` in the "
        "config or in `evaluate`, or pass `--drop-self-hits` to `score` or `bench`.",
    )
