"""Near ties: telling them from real differences, and giving them the order of an earlier run."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import pairwise

from rbot_analyzers.scoring.sides import Side
from rbot_retrieval.model.runs import Hit, Result
from rbot_retrieval.model.suite import Query

TOLERANCE = 1e-5
"""About a hundred times the precision of float32, and twice that of a score in the lock."""
MAX_TIED = 3
"""The most distinct texts in one tie. More are a plateau of the scoring function."""

_MAX_TIED_SHARE = 0.25
_COARSE_DIGITS = 4

Key = Callable[[Hit], tuple[Hashable, Hashable]]
"""A hit's document, and what identifies its text."""


def is_near(a: float, b: float, scale: float = 0.0) -> bool:
    return abs(a - b) <= TOLERANCE * max(abs(a), abs(b), scale)


def same_scores(old: Sequence[Hit], new: Sequence[Hit]) -> bool:
    """Whether two lists have a score for every hit, and only rounding sets those apart."""
    before, after = _scores(old), _scores(new)
    if before is None or after is None or len(before) != len(after):
        return False
    scale = _scale(after)
    return all(is_near(a, b, scale) for a, b in zip(before, after, strict=True))


class Ties:
    """The ties in one stage's lists, judged by what its scores are like over a whole run."""

    def __init__(self, lists: Iterable[Sequence[Hit]], key: Key) -> None:
        self._key = key
        self._lists_with: Counter[float] = Counter()
        neighbours = tied = 0
        for hits in lists:
            scores = _scores(hits) or []
            scale = _scale(scores)
            self._lists_with.update(set(scores))
            for at, (a, b) in enumerate(pairwise(scores)):
                neighbours += 1
                tied += is_near(a, b, scale) and key(hits[at])[1] != key(hits[at + 1])[1]
        self.discriminating = bool(self._lists_with) and tied <= _MAX_TIED_SHARE * neighbours
        """Whether the scores set most neighbours apart."""

    def groups(self, hits: Sequence[Hit]) -> list[range]:
        """The positions of each near tie in one list."""
        scores = _scores(hits)
        if not self.discriminating or not scores or not _is_sorted(scores):
            return []
        scale = _scale(scores)
        near = [is_near(a, b, scale) for a, b in pairwise(scores)]
        cuts = [at for at, tied in enumerate(near, 1) if not tied]
        spans = (range(*ends) for ends in pairwise([0, *cuts, len(scores)]))
        return [
            span
            for span in spans
            if len(span) > 1
            and len({self._key(hits[at])[1] for at in span}) <= MAX_TIED
            and not self._is_coarse({scores[at] for at in span})
        ]

    def arranged(self, hits: Sequence[Hit], wanted: Sequence[Hashable]) -> tuple[Hit, ...] | None:
        """The first of `hits` in the wanted order, if swaps within near ties can bring it about."""
        if len(hits) < len(wanted):
            return None
        order = list(hits)
        ends = {at: span.stop for span in self.groups(hits) for at in span}
        for at, key in enumerate(wanted):
            reach = range(at, ends.get(at, at + 1))
            found = next((other for other in reach if self._key(order[other]) == key), None)
            if found is None:
                return None
            order[at], order[found] = order[found], order[at]
        return tuple(order[: len(wanted)])

    def _is_coarse(self, scores: set[float]) -> bool:
        """An exact tie at a round value, or at one that other queries get too, is by design."""
        if len(scores) > 1:
            return False
        (score,) = scores
        rounded = float(f"{score:.{_COARSE_DIGITS}g}")
        # Within float32's precision, since 0.3 comes out of a model as 0.30000001192.
        return abs(score - rounded) <= 1e-7 * abs(score) or self._lists_with[score] > 1


def _scores(hits: Sequence[Hit]) -> list[float] | None:
    scores = [hit.score for hit in hits if hit.score is not None]
    return scores if len(scores) == len(hits) else None


def _scale(scores: Sequence[float]) -> float:
    """Scores of both signs are sums that cancel: those near 0 carry the error of the largest."""
    low, high = min(scores, default=0.0), max(scores, default=0.0)
    return max(-low, high) if low < 0 < high else 0.0


def _is_sorted(scores: Sequence[float]) -> bool:
    """In either direction, since distances rise."""
    scale = _scale(scores)
    return len({a < b for a, b in pairwise(scores) if not is_near(a, b, scale)}) <= 1


Hits = tuple[Hit, ...]
Ask = Callable[[Query, int, Mapping[str, Hits]], Result]
"""Runs a query again for so many hits, with the named stages giving the given hits."""

_MAX_TRIALS = 4


def settle(side: Side, earlier: Side, *, same_pipeline: bool, ask: Ask | None = None) -> Side:
    """`side` with its near ties in the order of `earlier`; the very object if none moved.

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


class _Settler:
    def __init__(self, side: Side, earlier: Side, same_pipeline: bool, ask: Ask | None) -> None:
        self._side, self._earlier = side, earlier
        self._same_pipeline, self._ask = same_pipeline, ask
        self._ties_of = cache(self._stage_ties)

    def restored(self, query: Query, old: Hits) -> Hits | None:
        """The query's hits in the earlier order, if they differ and ties explain all of it."""
        result = self._side.run[query.id]
        if not old or len(old) != len(result.hits):
            return None
        if (copies := self._copies_put_back(query, result, old)) is None:
            return self._ties_put_back(query, result, old)
        return self._ties_put_back(query, replace(result, hits=copies), old) or copies

    def _copies_put_back(self, query: Query, result: Result, old: Hits) -> Hits | None:
        """The hits with each copy of a text exchanged for the copy that had its rank before.

        A store orders equal texts by chance, with or without scores. A label may tell them apart.
        """
        ranks: dict[Hashable, list[int]] = defaultdict(list)
        for at, (was, hit) in enumerate(zip(old, result.hits, strict=True)):
            if was[:2] != hit[:2] and self._are_copies(was, hit):
                ranks[self._side.digest(hit)].append(at)
        asked = self._earlier.suite.get(query.id)
        if not ranks or asked is None or not (self._side.corpus or query.labels):
            return None

        def evidence(hits: Hits) -> object:
            labels = (*query.labels, *asked.labels)
            return self._side.assess(query, replace(result, hits=hits), labels).evidence

        hits, held = result.hits, evidence(result.hits)
        for places in ranks.values():
            here = {hits[at][:2]: hits[at] for at in places}
            # Another pipeline may have dropped the copy that is gone, as a filter would.
            if not all(old[at][:2] in here for at in places) and not (
                self._same_pipeline or same_scores(old, hits)
            ):
                continue
            trial = list(hits)
            for at in places:
                was = old[at]
                moved = hits[at]._replace(doc=was.doc, start=was.start, end=was.end, id=was.id)
                trial[at] = here.get(was[:2], moved)._replace(score=hits[at].score)
            distinct = len({hit[:3] for hit in trial}) == len({hit[:3] for hit in hits})
            faithful = all(
                self._side.identity(trial[at]) == self._earlier.identity(old[at]) for at in places
            )
            if distinct and faithful and evidence(tuple(trial)) == held:
                hits = tuple(trial)
        return None if hits is result.hits else hits

    def _are_copies(self, was: Hit, hit: Hit) -> bool:
        return (
            self._is_unchanged(was.doc)
            and self._is_unchanged(hit.doc)
            and (digest := self._side.digest(hit)) is not None
            and digest == self._earlier.digest(was)
        )

    def _ties_put_back(self, query: Query, result: Result, old: Hits) -> Hits | None:
        if result.hits[0].score is None:
            return None
        if not self._same_pipeline and old[0].score is None:
            return None
        wanted, now = [self._earlier.identity(hit) for hit in old], self._keys(result.hits)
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
        if (
            self._ties.discriminating
            and len(now) == k
            and self._differ_at_cutoff(result.hits, wanted)
        ):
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
        return Ties(
            (result.hits for result in self._side.run.results.values()), self._side.identity
        )

    def _stage_ties(self, name: str) -> Ties:
        """A stage's ties, judged by the top of its lists: the tail of any ranking is crowded."""
        run = self._side.run
        records = (record for result in run.results.values() for record in result.stages)
        return Ties(
            (r.hits[: max(run.k, 10)] for r in records if r.name == name), self._side.identity
        )

    def _is_unchanged(self, doc: str | None) -> bool:
        now, before = self._side.corpus_print, self._earlier.corpus_print
        return doc is None or now is None or before is None or now.agrees_on(doc, before)

    def _keys(self, hits: Hits) -> list[tuple[Hashable, Hashable]]:
        return [self._side.identity(hit) for hit in hits]
