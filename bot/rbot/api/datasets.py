"""Queries, labels and documents, from memory or from files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

from rbot_analyzers.wording import count, some
from rbot_retrieval.formats.corpus import parse_document, read_corpus
from rbot_retrieval.formats.public_sets import read_public_set
from rbot_retrieval.formats.records import parse_row
from rbot_retrieval.formats.suite import build_suite, read_suite
from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.model.suite import Query, Suite
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.workspace import Workspace

Record = Mapping[str, Any]
Records = Mapping[Any, str | Record] | Iterable[str | Record]
"""Texts or records by id, or a list of records that hold their ids."""


class Dataset:
    """Queries with their labels and, if it is at hand, the corpus.

    Records have the fields of rbot's JSONL files. `labels` maps a query's id to its documents'
    grades, or to a list of ids or label records. A string alone is an ir_datasets id, such as
    `beir/scifact`, and gives that set's judged queries and its documents.
    """

    def __init__(
        self,
        queries: Records | str,
        labels: Mapping[Any, Mapping[Any, float] | Iterable[Any]] | None = None,
        corpus: Records | None = None,
    ) -> None:
        self._corpus: Corpus | None
        is_id = isinstance(queries, str) and not Path(queries).suffix[1:].isalpha()
        if is_id and labels is None and corpus is None:
            self._suite, self._corpus = read_public_set(str(queries))
            return
        rows = [parse_row(record) for record in _records(queries, "queries")]
        self._suite = build_suite([*rows, *_label_rows(labels or {}, rows)])
        self._corpus = None if corpus is None else _corpus(corpus)

    @classmethod
    def from_beir(cls, folder: str | PathLike[str], split: str = "test") -> Self:
        """A folder in BEIR's layout, with the queries that the split judges."""
        root, qrels = Path(folder).resolve(), f"qrels/{split}.tsv"
        for name in ("corpus.jsonl", "queries.jsonl", qrels):
            if not (root / name).is_file():
                fix = "A BEIR folder holds corpus.jsonl, queries.jsonl and qrels/SPLIT.tsv."
                raise RbotError("does not exist.", path=Path(folder, name), fix=fix)
        dataset, workspace = cls.__new__(cls), Workspace(root)
        suite = read_suite("queries.jsonl", [qrels], workspace)
        dataset._suite = Suite((query for query in suite if query.labels), suite.warnings)
        dataset._corpus = read_corpus(["corpus.jsonl"], workspace)
        return dataset

    @cached_property
    def queries(self) -> Mapping[str, str]:
        """Each query's text, by id."""
        return {query.id: query.text for query in self._suite}

    @cached_property
    def documents(self) -> Mapping[str, str]:
        """The text to index for each document, by id: its title, if any, and then its text."""
        return {d.id: f"{d.title}\n{d.text}" if d.title else d.text for d in self._corpus or ()}

    def __repr__(self) -> str:
        corpus = "no corpus" if self._corpus is None else count(len(self._corpus), "document")
        return f"<Dataset: {count(len(self._suite), 'query')}, {corpus}>"


def _records(given: Records, name: str) -> Iterator[str | Record]:
    if isinstance(given, str | bytes | PathLike) or not isinstance(given, Iterable):
        raise RbotError(
            f"`{name}` should be a mapping or a list, and is a `{type(given).__name__}`.",
            fix="For files, use `Dataset.from_beir`, or a config and `check_project`.",
        )
    if hasattr(given, "columns"):
        fix = 'Pass its rows, as from `to_dict("records")`.'
        raise RbotError(f"`{name}` is a table, which would be read as its header.", fix=fix)
    if not isinstance(given, Mapping):
        yield from given
        return
    for key, value in given.items():
        yield {**value, "id": key} if isinstance(value, Mapping) else {"id": key, "text": value}


def _label_rows(labels: Mapping[Any, Any], queries: list[Query]) -> list[Query]:
    if not isinstance(labels, Mapping):
        fix = 'Write `{"q1": {"doc": 1}}` or `{"q1": ["doc"]}`.'
        raise RbotError("`labels` should map queries' ids to their labels.", fix=fix)
    ids = {query.text: query.id for query in queries} | {query.id: query.id for query in queries}
    rows = [
        # A lone id is whole: only a table's cell is split at commas.
        parse_row({"id": key, "labels": [value] if isinstance(value, str) else value})
        for key, value in labels.items()
    ]
    if unknown := [row.id for row in rows if row.id not in ids]:
        known = some([query.id for query in queries])
        raise RbotError(
            f"`labels` names {some(unknown)}, which `queries` lacks. Its ids look like {known}.",
            fix="Use the same ids in both, and leave out the labels of other queries.",
        )
    return [replace(row, id=ids[row.id]) for row in rows]


def _corpus(given: Records) -> Corpus:
    documents: dict[str, Document] = {}
    for number, record in enumerate(_records(given, "corpus"), 1):
        try:
            document = parse_document(record)
        except ValueError as error:
            fix = 'Write `{"id": "text"}`, or records with `id` and `text`.'
            raise RbotError(f"Document {number} of `corpus`: {error}.", fix=fix) from None
        if documents.setdefault(document.id, document) is not document:
            raise RbotError(f"`corpus` has the id {document.id!r} twice.", fix="Ids must differ.")
    if not documents:
        raise RbotError("`corpus` holds no documents.", fix="Add some, or leave it out.")
    return Corpus(documents.values())
