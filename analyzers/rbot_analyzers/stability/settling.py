"""Giving a run the order of an earlier one, wherever only near ties set the two apart.

The diff, the metrics, the pins and the lock then all see equal lists, and need no rule of their
own for ties.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import replace
from functools import cache, cached_property

from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.stability.ties import MAX_TIED, Ties, same_scores
from rbot_retrieval.queries import Query
from rbot_retrieval.runs import Hit, Result

Hits = tuple[Hit, ...]
Ask = Callable[[Query, int, Mapping[str, Hits]], Result]
"""Runs a query again for so many hits, with the named stages giving the given hits."""

_MAX_TRIALS = 4


def settle(side: Side, earlier: Side, *, same_pipeline: bool, ask: Ask | None = None) -> Side:
    """`side` itself if there is nothing to put back.

    Under one pipeline, a tie now was a tie before. Another pipeline may have made the tie, as by
    dropping a boost, so then the earlier scores must be known and be the same. Without `ask`, ties
    across the cutoff and ahead of a fusion go unseen.
    """
    if side.run.k != earlier.run.k or side.run is earlier.run:
        return side
    settler = _Settler(side, earlier, same_pipeline, ask)
    results = {
        query.id: _with_hits(side.run[query.id], hits)
        for query in side.suite
        if (old := earlier.suite.get(query.id)) is not None
        and (hits := settler.restored(query, earlier.run[query.id].hits)) is not None
        and old.fingerprint == query.fingerprint
    }
    if not results:
        return side
    return replace(side, run=replace(side.run, results={**side.run.results, **results}))


def _with_hits(result: Result, hits: Hits) -> Result:
    """A hit that a tie puts back past the cutoff is still part of what the app returned."""
    surplus = result.surplus
    if surplus is not None and surplus.hits:
        displaced = sum(hit.size or 0 for hit in result.hits) - sum(hit.size or 0 for hit in hits)
        surplus = surplus._replace(size=max(0, surplus.size + displaced))
    return replace(result, hits=hits, surplus=surplus)


def identity(hit: Hit, side: Side) -> tuple[Hashable, Hashable]:
    return hit.doc, side.digest(hit) or (hit.doc, hit.id, hit.start, hit.end)


class _Settler:
    def __init__(self, side: Side, earlier: Side, same_pipeline: bool, ask: Ask | None) -> None:
        self._side, self._earlier = side, earlier
        self._same_pipeline, self._ask = same_pipeline, ask
        self._ties_of = cache(self._stage_ties)

    def restored(self, query: Query, old: Hits) -> Hits | None:
        """The query's hits in the earlier order, if they differ and ties explain all of it."""
        result = self._side.run[query.id]
        if not old or len(old) != len(result.hits) or result.hits[0].score is None:
            return None
        if not self._same_pipeline and old[0].score is None:
            return None
        wanted, now = [identity(hit, self._earlier) for hit in old], self._keys(result.hits)
        places = [at for at in range(len(now)) if wanted[at] != now[at]]
        # Both lists count, since a hit that fell past the cutoff is only in the earlier one.
        moved = [hits[at] for at in places for hits in (old, result.hits)]
        # A new or edited document that ties with an old one is the change's own doing.
        if not moved or not all(self._is_unchanged(hit.doc) for hit in moved):
            return None
        for hits in self._candidates(query, result, wanted):
            if hits is not None and (self._same_pipeline or same_scores(old, hits)):
                return hits
        return None

    def _candidates(
        self, query: Query, result: Result, wanted: list[tuple[Hashable, Hashable]]
    ) -> Iterator[Hits | None]:
        yield self._ties.arranged(result.hits, wanted)
        if self._ask is None:
            return
        k, now = self._side.run.k, self._keys(result.hits)
        if self._ties.telling and len(now) == k and self._differ_at_cutoff(result.hits, wanted):
            deeper = self._ask(query, k + MAX_TIED, {}).hits
            # A retriever may rank otherwise when it is asked for more.
            if self._ties.arranged(deeper, now) is not None:
                yield self._ties.arranged(deeper, wanted)
        pairs = zip(wanted, now, strict=True)
        suspects = {key for pair in pairs if pair[0] != pair[1] for key in pair}
        for given, _ in zip(self._swaps(result, suspects), range(_MAX_TRIALS), strict=False):
            yield self._ties.arranged(self._ask(query, k, given).hits, wanted)

    def _differ_at_cutoff(self, hits: Hits, wanted: list[tuple[Hashable, Hashable]]) -> bool:
        """Whether all but the last hit, and those that tie with it, are accounted for."""
        last = len(hits) - 1
        start = next((span.start for span in self._ties.groups(hits) if last in span), last)
        return self._ties.arranged(hits, wanted[:start]) is not None

    def _swaps(
        self, result: Result, suspects: set[tuple[Hashable, Hashable]]
    ) -> Iterator[dict[str, Hits]]:
        """The sources' hits with one near tie turned round.

        Fusion by rank makes a clear difference in score out of a swap in its input.
        """
        sources = {r.name: r.hits for r in result.stages[:-1] if r.role == "source"}
        sources = {name: hits for name, hits in sources.items() if "/" not in name}
        for name, hits in sources.items():
            for span in self._ties_of(name).groups(hits):
                for at in span[:-1]:
                    a, b = hits[at : at + 2]
                    if not suspects.isdisjoint(self._keys((a, b))) and all(
                        self._is_unchanged(hit.doc) for hit in (a, b)
                    ):
                        yield {**sources, name: (*hits[:at], b, a, *hits[at + 2 :])}

    @cached_property
    def _ties(self) -> Ties:
        return Ties((result.hits for result in self._side.run.results.values()), self._key)

    def _stage_ties(self, name: str) -> Ties:
        """Judged by the top of its lists: the tail of any ranking is crowded."""
        run = self._side.run
        records = (record for result in run.results.values() for record in result.stages)
        return Ties((r.hits[: max(run.k, 10)] for r in records if r.name == name), self._key)

    def _is_unchanged(self, doc: str | None) -> bool:
        now, before = self._side.corpus_print, self._earlier.corpus_print
        return doc is None or now is None or before is None or now.agrees_on(doc, before)

    def _key(self, hit: Hit) -> tuple[Hashable, Hashable]:
        return identity(hit, self._side)

    def _keys(self, hits: Hits) -> list[tuple[Hashable, Hashable]]:
        return [self._key(hit) for hit in hits]
