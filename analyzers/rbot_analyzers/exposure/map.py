"""A sample of the chunks on a plane, where like words lie together."""

from __future__ import annotations

import numpy as np

from rbot_analyzers.exposure.counterparts import GONE
from rbot_analyzers.exposure.spread import Ints, evenly, highest
from rbot_analyzers.exposure.terms import stem_counts
from rbot_analyzers.report.exposure import MapPoint
from rbot_analyzers.statistics import Values
from rbot_retrieval.model.chunks import Chunks

_POINTS = 800
_HUBS = 10
_TERMS = 1000
_ROUNDS = 12
_SPARE_AXES = 6


def draw_map(chunks: Chunks, counts: Ints, base_counts: Ints | None) -> tuple[MapPoint, ...]:
    """The hubs and evenly spaced other chunks, on the two main axes of their tf-idf vectors."""
    sample = np.union1d(evenly(len(chunks), _POINTS - _HUBS), highest(counts, _HUBS)).tolist()
    if not sample:
        return ()
    xs, ys = map(_spread_out, _main_axes(_vectors([chunks.indexed_text(at) for at in sample])))
    return tuple(
        MapPoint(
            id=chunks.id(at),
            x=x,
            y=y,
            count=int(counts[at]),
            base_count=None
            if base_counts is None or base_counts[at] == GONE
            else int(base_counts[at]),
        )
        for at, x, y in zip(sample, xs, ys, strict=True)
    )


def _vectors(texts: list[str]) -> Values:
    counts = stem_counts(texts)
    row, term, holders = counts.rows, counts.terms, counts.holders
    kept = highest(np.where(2 * holders <= len(texts), holders, 0), _TERMS)
    columns = np.full(len(holders), -1)
    columns[kept] = np.arange(len(kept))
    used = columns[term] >= 0
    vectors = np.zeros((len(texts), max(len(kept), 2)))
    weights = (1 + np.log(counts.uses)) * np.log(len(texts) / holders[term])
    vectors[row[used], columns[term[used]]] = weights[used]
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    centred: Values = vectors - vectors.mean(axis=0)
    return centred


def _main_axes(vectors: Values) -> list[Values]:
    """Each row's place on the first two principal components, by seeded subspace iteration."""
    basis = np.random.default_rng(0).standard_normal((vectors.shape[1], 2 + _SPARE_AXES))
    for _ in range(_ROUNDS):
        basis = np.linalg.qr(vectors.T @ (vectors @ basis))[0]
    reduced = vectors @ basis
    places = (reduced @ np.linalg.eigh(reduced.T @ reduced)[1][:, [-1, -2]]).round(6)
    # An axis has no direction of its own, and libraries differ in which they return.
    return [axis if (axis**3).sum() >= 0 else -axis for axis in places.T]


def _spread_out(axis: Values) -> list[float]:
    """Halfway between value and rank, so that a few outliers do not press the rest together."""
    values, ranks = np.unique(axis, return_inverse=True)
    if len(values) == 1:
        return [0.5] * len(axis)
    scaled = (axis - values[0]) / (values[-1] - values[0])
    places: list[float] = ((scaled + ranks / (len(values) - 1)) / 2).round(3).tolist()
    return places
