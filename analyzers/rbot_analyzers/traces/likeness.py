"""Which real queries resemble the suite's, and the clusters of those that do not."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rbot_analyzers.traces.sample import Sampled
from rbot_analyzers.traces.terms import terms_of
from rbot_retrieval.model.suite import Suite
from rbot_retrieval.traces.model import query_key

ALIKE = 0.2
"""The cosine of two queries' IDF-weighted terms from which they count as alike."""

_LINKED = 0.03
_MOST_CLUSTERED = 3000
_FEWEST_TRACES = 3
_LEAST_SHARE = 0.005
_UNDER_TESTED = 4
_BLOCK = 256


@dataclass(frozen=True, slots=True)
class Asked:
    """One distinct query of the sample."""

    text: str
    traces: tuple[Sampled, ...]


@dataclass(frozen=True, slots=True)
class Cluster:
    queries: tuple[Asked, ...]
    """The most asked first, then the most typical."""
    terms: tuple[str, ...]

    @property
    def traces(self) -> list[Sampled]:
        return [trace for query in self.queries for trace in query.traces]


@dataclass(frozen=True, slots=True)
class Likeness:
    sampled: int
    weights: dict[str, float]
    gaps: tuple[Cluster, ...]
    """The largest first."""


def gap_id(position: int) -> str:
    return f"gap-{position + 1}"


def distinct(sample: Sequence[Sampled]) -> list[Asked]:
    """The sample by query, the most asked first."""
    by_key: dict[str, list[Sampled]] = {}
    for trace in sample:
        by_key.setdefault(query_key(trace.query), []).append(trace)
    ordered = sorted(by_key.values(), key=len, reverse=True)
    return [Asked(min(trace.query for trace in traces), tuple(traces)) for traces in ordered]


def likeness_of(sample: Sequence[Sampled], suite: Suite) -> Likeness:
    """Give each sampled trace to its nearest suite query, and cluster those that have none."""
    asked = distinct(sample)
    terms = [terms_of(query.text) for query in (*asked, *suite)]
    vectors = _vectors(terms)
    exact: dict[str, list[int]] = {}
    for index, query in enumerate(suite):
        exact.setdefault(query_key(query.text), []).append(index)
    weights = np.zeros(len(suite))
    unlike = []
    tested = vectors[len(asked) :].T.tocsr()
    for start in range(0, len(asked), _BLOCK):
        block = (vectors[start : min(start + _BLOCK, len(asked))] @ tested).toarray()
        for index, row in enumerate(block, start):
            best = row.max(initial=0)
            nearest = exact.get(query_key(asked[index].text))
            if nearest is None and best >= ALIKE:
                nearest = np.flatnonzero(row > best - 1e-9).tolist()
            if nearest is not None:
                weights[nearest] += len(asked[index].traces) / len(nearest) / len(sample)
            elif terms[index]:
                unlike.append(index)
    in_suite = Counter(term for row in terms[len(asked) :] for term in row)
    expected = {term: count * len(sample) / len(suite) for term, count in in_suite.items()}
    clusters = [
        _cluster([asked[i] for i in members], [terms[i] for i in members], vectors[members])
        for members in _groups(vectors, unlike[:_MOST_CLUSTERED])
        if _core([asked[i] for i in members], [terms[i] for i in members], expected)
        >= max(_FEWEST_TRACES, _LEAST_SHARE * len(sample))
    ]
    clusters.sort(key=lambda cluster: (-len(cluster.traces), cluster.terms))
    shares = {query.id: float(w) for query, w in zip(suite, weights, strict=True) if w}
    return Likeness(len(sample), shares, tuple(clusters))


def _vectors(terms: Sequence[dict[str, str]]) -> Any:
    """A sparse matrix with a unit row for each query."""
    from scipy.sparse import csr_array

    columns: dict[str, int] = {}
    indices = np.array([columns.setdefault(t, len(columns)) for row in terms for t in row], np.intp)
    rows = np.repeat(np.arange(len(terms)), [len(row) for row in terms])
    # A floor on the count keeps one stray word, such as a typo, from outweighing all the others.
    counts = np.maximum(np.bincount(indices), len(terms) / 200)
    values = np.log(1 + len(terms) / counts)[indices]
    values /= np.sqrt(np.bincount(rows, values**2))[rows]
    return csr_array((values, (rows, indices)), shape=(len(terms), max(1, len(columns))))


def _groups(vectors: Any, members: list[int]) -> list[list[int]]:
    """Average-linkage clusters, which do not chain unrelated topics through one shared word."""
    if len(members) < 2:
        return [members] if members else []
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    chosen = vectors[members]
    distances = 1 - squareform((chosen @ chosen.T).toarray(), checks=False)
    labels = fcluster(linkage(distances.clip(0), "average"), 1 - _LINKED, "distance")
    groups: dict[int, list[int]] = {}
    for member, label in zip(members, labels.tolist(), strict=True):
        groups.setdefault(label, []).append(member)
    return list(groups.values())


def _core(asked: list[Asked], terms: list[dict[str, str]], expected: dict[str, float]) -> int:
    """The most traces that ask one query, or share a term which the suite all but lacks.

    Any traffic has one-off wordings of tested topics, which cluster on words that the suite has
    too. `expected` is how many traces would hold a term if traffic were like the suite.
    """
    holding: Counter[str] = Counter()
    for query, row in zip(asked, terms, strict=True):
        holding.update(dict.fromkeys(row, len(query.traces)))
    lacking = (n for term, n in holding.items() if n >= _UNDER_TESTED * expected.get(term, 0))
    return max([*lacking, *(len(query.traces) for query in asked)])


def _cluster(asked: list[Asked], terms: list[dict[str, str]], vectors: Any) -> Cluster:
    typical: NDArray[np.float64] = vectors @ vectors.sum(axis=0)
    order = sorted(range(len(asked)), key=lambda i: (-len(asked[i].traces), -typical[i]))
    counts = Counter(stem for i in order for stem in terms[i])
    words = {stem: word for i in reversed(order) for stem, word in terms[i].items()}
    return Cluster(
        tuple(asked[i] for i in order), tuple(words[stem] for stem, _ in counts.most_common(5))
    )
