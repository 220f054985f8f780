"""Repeatable nearest-neighbour search with FAISS, and reading an index that the user built."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rbot_retrieval.formats.fields import as_id
from rbot_retrieval.formats.jsonlines import parse_json
from rbot_retrieval.formats.text import read_text, suffix_of
from rbot_retrieval.stages.dense.vectors import Vectors, unit
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.workspace import Workspace

Metric = Literal["cosine", "dot", "l2"]
Rows = NDArray[np.int64]
Mask = NDArray[np.bool_]

# FAISS is asked for a few more rows than are wanted, to see past a tie at the cutoff.
_SPARE = 6
# How far its float32 sums may be off, relative to their size.
_NOISE = 1e-5
_IDS_FIX = "Name a file in `index_ids` with each row's id: one a line, or as a JSON list."


class Neighbours(NamedTuple):
    """One query's rows, best first. A higher score is better, so a distance is negated."""

    rows: Rows
    scores: Vectors
    tied: bool


class Index:
    """Searches `vectors` exactly, or through a FAISS index. Ties go to the lower row.

    FAISS only picks the candidates where the vectors are known. They are scored again one by one,
    because its sums vary with a vector's position, the size of the batch and the processor.
    """

    def __init__(self, vectors: Vectors | None, metric: Metric, floor: float = -np.inf) -> None:
        """Rows that score no more than `floor` match nothing, and are dropped."""
        self._vectors = unit(vectors) if metric == "cosine" and vectors is not None else vectors
        self._metric = metric
        self._floor = floor
        self._faiss: Any = None
        self._effort: int | None = None

    @classmethod
    def of_faiss(cls, index: Any, metric: Metric, effort: int | None) -> Index:
        """An index that is already built. Its rows are its labels."""
        opened = cls(None, metric)
        opened._faiss, opened._effort = index, effort
        return opened

    def approximate(self, description: str, effort: int, construction: int | None = None) -> None:
        """Build what `description` names in FAISS's factory. `effort` is efSearch or nprobe."""
        import faiss

        index = faiss.index_factory(self.dimensions, description, self._faiss_metric)
        if construction is None:
            index.cp.min_points_per_centroid = 1  # Or it prints warnings about small corpora.
        else:
            index.hnsw.efConstruction = construction
        with _one_thread():
            index.train(self._vectors)
            index.add(self._vectors)
        self._faiss, self._effort = index, effort

    @property
    def dimensions(self) -> int:
        return int(self._faiss.d if self._vectors is None else self._vectors.shape[1])

    def search(self, queries: Vectors, k: int, allowed: Mask | None = None) -> list[Neighbours]:
        """The best `k` of the allowed rows, for each query."""
        queries = unit(queries) if self._metric == "cosine" else queries
        total = int(self._faiss.ntotal if self._vectors is None else len(self._vectors))
        total = total if allowed is None else min(total, int(allowed.sum()))
        found = [Neighbours(np.empty(0, np.int64), np.empty(0, np.float32), False)] * len(queries)
        # A query of zeros has no direction: everything would tie.
        waiting = np.flatnonzero(queries.any(axis=1) | (self._metric == "l2")).tolist()
        width = min(k + _SPARE, total)
        while waiting and width:
            scores, rows = self._candidates(queries[waiting], width, allowed)
            unsettled = []
            for at, query in enumerate(waiting):
                real = rows[at] >= 0  # FAISS pads with -1.
                ranked, exact = self._rank(queries[query], rows[at][real], scores[at][real])
                tied = len(ranked) > k and bool(exact[k] == exact[k - 1])
                found[query] = Neighbours(ranked[:k], exact[:k], tied)
                if len(ranked) == width < total and self._too_close(exact[k - 1], exact[-1]):
                    unsettled.append(query)
            waiting, width = unsettled, min(width * 8, total)
        return found

    def _too_close(self, last_kept: float, last_seen: float) -> bool:
        return bool(last_kept - last_seen <= _NOISE * max(1.0, abs(last_kept)))

    def _candidates(self, queries: Vectors, k: int, allowed: Mask | None) -> tuple[Vectors, Rows]:
        import faiss

        if self._faiss is not None:
            bits = None if allowed is None else np.packbits(allowed, bitorder="little")
            selector = None if bits is None else faiss.IDSelectorBitmap(bits)
            scores, rows = self._faiss.search(queries, k, params=self._parameters(selector, k))
        elif allowed is None:
            scores, rows = faiss.knn(queries, self._vectors, k, self._faiss_metric)
        else:
            assert self._vectors is not None
            scores, rows = faiss.knn(queries, self._vectors[allowed], k, self._faiss_metric)
            rows = np.where(rows >= 0, np.flatnonzero(allowed)[rows], -1)
        return (-scores if self._metric == "l2" else scores), rows

    def _parameters(self, selector: object, k: int) -> Any:
        import faiss

        index = self._faiss
        while isinstance(index, faiss.IndexIDMap | faiss.IndexPreTransform):
            index = faiss.downcast_index(index.index)
        chosen = {} if selector is None else {"sel": selector}
        if isinstance(index, faiss.IndexHNSW):
            depth = max(self._effort or index.hnsw.efSearch, k)
            return faiss.SearchParametersHNSW(efSearch=depth, **chosen)
        if isinstance(index, faiss.IndexIVF):
            return faiss.SearchParametersIVF(nprobe=self._effort or index.nprobe, **chosen)
        return faiss.SearchParameters(**chosen) if chosen else None

    def _rank(self, query: Vectors, rows: Rows, scores: Vectors) -> tuple[Rows, Vectors]:
        if self._vectors is not None:
            candidates = self._vectors[rows].astype(np.float64)
            if self._metric == "l2":
                candidates -= query
                scores = -np.einsum("ij,ij->i", candidates, candidates).astype(np.float32)
            else:
                scores = np.einsum("ij,j->i", candidates, query.astype(float)).astype(np.float32)
        order = np.lexsort((rows, -scores))
        order = order[scores[order] > self._floor]
        return rows[order], scores[order]

    @property
    def _faiss_metric(self) -> int:
        import faiss

        return int(faiss.METRIC_L2 if self._metric == "l2" else faiss.METRIC_INNER_PRODUCT)


@contextmanager
def _one_thread() -> Iterator[None]:
    """Run FAISS on one thread, since several would build a different graph on each run."""
    import faiss

    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(threads)


def read_index(name: str, ids_name: str | None, workspace: Workspace) -> tuple[Any, dict[int, str]]:
    """The index, and the id of each label that it can return."""
    import faiss

    path = workspace.path(name)
    if not path.is_file():
        raise RbotError("does not exist.", path=name, fix="Build the index before rbot runs.")
    try:
        index = faiss.read_index(str(path))
    except (RuntimeError, MemoryError):
        raise RbotError(
            "is not a FAISS index of float vectors.",
            path=name,
            fix="Save it with faiss.write_index. If it is kept in Git LFS, run `git lfs pull`.",
        ) from None
    if index.metric_type not in (faiss.METRIC_L2, faiss.METRIC_INNER_PRODUCT):
        raise RbotError("uses a metric other than L2 or the inner product.", path=name)
    mapped = isinstance(index, faiss.IndexIDMap)
    labels = faiss.vector_to_array(index.id_map).tolist() if mapped else range(index.ntotal)
    if ids_name is None:
        if not mapped:
            raise RbotError("holds no ids, only numbered rows.", path=name, fix=_IDS_FIX)
        return index, {label: str(label) for label in labels}
    ids = _read_ids(ids_name, workspace)
    if len(ids) != index.ntotal or (mapped and ids.keys() != set(labels)):
        raise RbotError(
            f"has {len(ids)} ids, which do not match the {index.ntotal} rows of {name}.",
            path=ids_name,
            fix="Write both files in the same step.",
        )
    return index, ids


def _read_ids(name: str, workspace: Workspace) -> dict[int, str]:
    text = read_text(workspace.path(name), name)
    if suffix_of(name) != ".json" and not text.lstrip().startswith(('["', "[\n", "{")):
        return dict(enumerate(filter(None, map(str.strip, text.split("\n")))))
    ids = parse_json(text, name)
    try:
        pairs = ids.items() if isinstance(ids, Mapping) else enumerate(ids)
        return {int(label): as_id(key, "an id") for label, key in pairs}
    except (ValueError, TypeError) as error:
        raise RbotError(f"is not a list of ids: {error}", path=name, fix=_IDS_FIX) from None
