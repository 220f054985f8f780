"""One side's hits, counted for the chunks and documents that they show."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, repeat
from operator import itemgetter

import numpy as np

from rbot_analyzers.exposure.spread import Ints, Levels, Mask
from rbot_analyzers.report.exposure import ExposureFigures, Gold, Unit
from rbot_retrieval.model.chunks import UNLOCATED, Chunks
from rbot_retrieval.model.runs import Hit


@dataclass(frozen=True, eq=False)
class Appearances:
    """Distinct pairs of a query and a unit (a chunk or a document), by query and then by rank."""

    queries: int
    units: int
    query: Ints
    rank: Ints
    """From 0."""
    unit: Ints

    @classmethod
    def of(cls, queries: int, units: int, query: Ints, rank: Ints, unit: Ints) -> Appearances:
        """From ordered hits. A repeat counts once, and a negative unit not at all."""
        given = cls(queries, units, query, rank, unit).where(unit >= 0)
        pairs = given.pairs
        ordered = np.sort(pairs)
        if (ordered[1:] != ordered[:-1]).all():
            return given
        firsts = np.zeros(len(pairs), dtype=np.bool_)
        firsts[np.unique(pairs, return_index=True)[1]] = True
        return given.where(firsts)

    @property
    def pairs(self) -> Ints:
        """One number for each pair."""
        return self.query * self.units + self.unit

    @cached_property
    def counts(self) -> Ints:
        """How many queries retrieve each unit, zeros included."""
        return np.bincount(self.unit, minlength=self.units)

    @property
    def lengths(self) -> Ints:
        """How many units each query retrieves."""
        return np.bincount(self.query, minlength=self.queries)

    def among(self, other: Appearances) -> Mask:
        """Which of the pairs the other has too."""
        if not len(self.unit) or not len(other.unit):
            return np.zeros(len(self.unit), dtype=np.bool_)
        return np.isin(self.pairs, other.pairs, assume_unique=True, kind="sort")

    def where(self, kept: Mask) -> Appearances:
        if kept.all():
            return self
        return replace(self, query=self.query[kept], rank=self.rank[kept], unit=self.unit[kept])

    def first(self, depths: Ints) -> Appearances:
        """Each query's best units, as many as its depth."""
        lengths = self.lengths
        places = np.arange(len(self.query)) - (np.cumsum(lengths) - lengths)[self.query]
        return self.where(places < depths[self.query])


# Hits are taken to be the chunks themselves while at least this share of them are.
_MOSTLY = 0.9


class Reach:
    """The top `k` of each ranking, placed among the chunks.

    A hit that is no chunk counts for each chunk that it holds half of or, failing that, for the
    one that it overlaps most.
    """

    def __init__(self, chunks: Chunks, rankings: Sequence[Sequence[Hit]], k: int) -> None:
        self.chunks, self.k, self.queries = chunks, k, len(rankings)
        tops = [ranking[:k] for ranking in rankings]
        self._hits = hits = list(chain.from_iterable(tops))
        lengths = np.fromiter(map(len, tops), np.int64, len(tops))
        self.longest = int(lengths.max(initial=0))
        self._query = np.repeat(np.arange(len(tops)), lengths)
        self._rank = np.arange(len(hits)) - (np.cumsum(lengths) - lengths)[self._query]
        positions = map(chunks.corpus.positions.get, map(itemgetter(0), hits), repeat(-1))
        self._doc = np.fromiter(positions, np.int64, len(hits))
        self._start, self._end = _offsets(hits, 1), _offsets(hits, 2)
        self.whole = len(chunks) == len(chunks.corpus) and bool(np.diff(chunks.docs).all())
        """Whether each document is one chunk."""

    def by(self, unit: Unit) -> Appearances:
        return self._by_document if unit == "document" or self.whole else self._by_chunk

    def only(self, ranks: Mapping[int, Iterable[int]]) -> Reach:
        """The hits at these ranks, from 1, of the queries at these positions."""
        firsts = self._query.searchsorted(np.arange(self.queries + 1)).tolist()
        rankings: list[Sequence[Hit]] = [()] * self.queries
        for at, kept in ranks.items():
            hits = self._hits[firsts[at] : firsts[at + 1]]
            rankings[at] = [hits[rank - 1] for rank in kept if rank <= len(hits)]
        return Reach(self.chunks, rankings, self.k)

    def figures(self, gold: Gold | None = None) -> ExposureFigures:
        places = self.queries * self.k
        documents = Levels(self.by("document").counts).spread(places)
        chunks = documents if self.whole else Levels(self.by("chunk").counts).spread(places)
        return ExposureFigures(**dict(chunks), by_document=documents, gold=gold)

    @property
    def fits(self) -> bool:
        """Whether the retriever returns these chunks, and not pieces that it cuts itself."""
        return int((self._same_chunk >= 0).sum()) >= _MOSTLY * len(self._hits)

    @property
    def unplaced(self) -> int:
        """How many hits count for no chunk."""
        if self.whole:
            return int((self._doc < 0).sum())
        return int(((self._same_chunk < 0) & (self._start == UNLOCATED)).sum())

    def spans_in(self, doc: str) -> list[tuple[int, int]]:
        """The distinct spans of a document's located hits, in order."""
        order, docs = self._sorted_by_document
        position = self.chunks.corpus.positions[doc]
        own = order[docs.searchsorted(position) : docs.searchsorted(position + 1)]
        own = own[self._start[own] != UNLOCATED]
        return sorted(set(zip(self._start[own].tolist(), self._end[own].tolist(), strict=True)))

    @cached_property
    def _sorted_by_document(self) -> tuple[Ints, Ints]:
        order = np.argsort(self._doc)
        return order, self._doc[order]

    @cached_property
    def _by_document(self) -> Appearances:
        documents = len(self.chunks.corpus)
        return Appearances.of(self.queries, documents, self._query, self._rank, self._doc)

    @cached_property
    def _by_chunk(self) -> Appearances:
        chunk, query, rank = self._same_chunk, self._query, self._rank
        others = np.flatnonzero((chunk < 0) & (self._doc >= 0) & (self._start != UNLOCATED))
        if len(others):
            shown = [self._overlapped(self._hits[at]) for at in others.tolist()]
            widths = np.ones(len(chunk), dtype=np.int64)
            widths[others] = [len(each) for each in shown]
            source = np.repeat(np.arange(len(chunk)), widths)
            chunk, query, rank = chunk[source], query[source], rank[source]
            chunk[np.isin(source, others)] = np.concatenate(shown)
        return Appearances.of(self.queries, len(self.chunks), query, rank, chunk)

    @cached_property
    def _same_chunk(self) -> Ints:
        """The chunk that each hit is, or −1."""
        chunks = self.chunks
        if not len(chunks):
            return np.full(len(self._hits), -1)
        keys, wanted = chunks.docs << 32 | (chunks.starts + 1), self._doc << 32 | (self._start + 1)
        # Searching in order keeps the keys in the processor's cache.
        order = np.argsort(wanted)
        found = np.empty_like(wanted)
        found[order] = np.minimum(keys.searchsorted(wanted[order]), len(keys) - 1)
        same = (keys[found] == wanted) & (chunks.ends[found] == self._end)
        found[~same | (self._start == UNLOCATED)] = -1
        if chunks.ids is not None or chunks.rewritten:
            for at in np.flatnonzero((found < 0) & (self._doc >= 0)).tolist():
                found[at] = self._named(self._hits[at])
        return found

    def _named(self, hit: Hit) -> int:
        """The chunk that a hit is, where its span alone does not tell."""
        chunks = self.chunks
        own = chunks.of_document(hit.doc or "")
        if hit.start is not None:
            starts, ends = chunks.starts[own.start : own.stop], chunks.ends[own.start : own.stop]
            equal = np.flatnonzero((starts == hit.start) & (ends == hit.end))
            return own[equal[0]] if len(equal) else -1
        index = None if hit.id is None else chunks.index_of(hit.id)
        if index is not None and index in own:
            return index
        text = hit.digest_in(None)
        loose = (index for index in own if text and index in chunks.rewritten)
        return next((index for index in loose if chunks.hit(index).digest_in(None) == text), -1)

    def _overlapped(self, hit: Hit) -> Ints:
        own = self.chunks.of_document(hit.doc or "")
        starts = self.chunks.starts[own.start : own.stop]
        ends = self.chunks.ends[own.start : own.stop]
        shared = np.minimum(ends, hit.end or 0) - np.maximum(starts, hit.start or 0)
        covered = np.flatnonzero((shared > 0) & (2 * shared >= ends - starts))
        if not len(covered) and shared.max(initial=0) > 0:
            covered = np.array([shared.argmax()])
        return covered + own.start


def _offsets(hits: Sequence[Hit], field: int) -> Ints:
    try:
        return np.fromiter(map(itemgetter(field), hits), np.int64, len(hits))
    except TypeError:
        given = map(itemgetter(field), hits)
        return np.array([UNLOCATED if at is None else at for at in given], dtype=np.int64)
