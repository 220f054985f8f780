"""Which query retrieved which unit, as parallel arrays."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rbot_analyzers.exposure.spread import Ints, Mask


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

    def where(self, kept: Mask) -> Appearances:
        if kept.all():
            return self
        return replace(self, query=self.query[kept], rank=self.rank[kept], unit=self.unit[kept])

    def first(self, depths: Ints) -> Appearances:
        """Each query's best units, as many as its depth."""
        lengths = self.lengths
        places = np.arange(len(self.query)) - (np.cumsum(lengths) - lengths)[self.query]
        return self.where(places < depths[self.query])
