"""Vectors: checking those that come from elsewhere, and reading them from files."""

from __future__ import annotations

import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rbot_retrieval.formats.fields import Fields, as_id, as_mapping
from rbot_retrieval.formats.jsonlines import read_json
from rbot_retrieval.system.errors import RbotError

Vectors = NDArray[np.float32]

_RECORD = Fields(id="id _id", vector="vector embedding values")
_FORMATS = (
    'Write one {"id": ..., "vector": [...]} a line, '
    "or save the arrays `ids` and `vectors` with numpy.savez."
)


def unit(vectors: Vectors) -> Vectors:
    """The rows scaled to length 1. A row of zeros stays as it is."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1), np.float32)


def as_vectors(values: object, count: int) -> Vectors:
    """`count` rows of finite numbers. Anything else raises a `ValueError` that describes it."""
    try:
        with np.errstate(over="ignore"):
            vectors = np.asarray(values, np.float32)
    except (ValueError, TypeError, OverflowError):
        raise ValueError("vectors that are not lists of numbers of one length") from None
    if vectors.ndim != 2 or len(vectors) != count or not vectors.shape[1]:
        raise ValueError(f"an array of shape {vectors.shape} where {count} vectors were expected")
    if not np.isfinite(vectors).all():
        raise ValueError("a vector with NaN or infinity in it")
    return vectors


@dataclass(frozen=True, eq=False)
class VectorFile:
    """Precomputed vectors by id."""

    name: str
    rows: dict[str, int]
    vectors: Vectors

    def take(self, ids: Sequence[str]) -> Vectors:
        if missing := [key for key in ids if key not in self.rows]:
            raise RbotError(
                f"has no vector for {len(missing)} of {len(ids)} ids, such as {missing[:3]}. "
                f"Its own ids look like {list(self.rows)[:3]}.",
                path=self.name,
                fix="Compute the vectors again, with the ids of the chunks and of the queries.",
            )
        return self.vectors[[self.rows[key] for key in ids]]


def read_vectors(path: Path, name: str) -> VectorFile:
    """A `.npz` or JSONL file of vectors. `name` is the path as the config gives it."""
    try:
        if path.suffix in (".npz", ".npy"):
            if not zipfile.is_zipfile(path) and path.is_file():
                raise ValueError("it has no arrays named `ids` and `vectors`.")
            with np.load(path, allow_pickle=False) as arrays:
                ids, values = [str(key) for key in arrays["ids"].tolist()], arrays["vectors"]
        else:
            pairs = list(_lines(path, name))
            ids, values = [key for key, _ in pairs], [vector for _, vector in pairs]
    except OSError as error:
        raise RbotError(f"cannot be read: {error.strerror or error}.", path=name) from None
    except (KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise RbotError(f"is not a file of vectors: {error}", path=name, fix=_FORMATS) from None
    try:
        vectors = as_vectors(values, len(ids))
    except ValueError as error:
        raise RbotError(f"holds {error}.", path=name, fix=_FORMATS) from None
    rows = {key: row for row, key in enumerate(ids)}
    if twice := [key for row, key in enumerate(ids) if rows[key] != row]:
        raise RbotError(f"has the id {twice[0]!r} twice.", path=name, fix="Keep one vector an id.")
    return VectorFile(name, rows, vectors)


def _lines(path: Path, name: str) -> Iterator[tuple[str, NDArray[np.float64]]]:
    for number, record in read_json(path, name):
        try:
            known, _ = _RECORD.split(as_mapping(record, "a line"))
            yield as_id(known["id"], "its id"), np.asarray(known["vector"], float)
        except (ValueError, KeyError, TypeError, OverflowError):
            raise RbotError(
                "is not an id with a vector.", path=name, line=number, fix=_FORMATS
            ) from None
