"""Formats of queries and labels that have a reader of their own."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from rbot_retrieval.formats.text import suffix_of
from rbot_retrieval.model.documents import Place
from rbot_retrieval.model.suite import Query
from rbot_retrieval.system.registry import Registry, blaming, plugin_of

_NEVER_FOR_PLUGINS = (".json", ".jsonl", ".ndjson", ".csv", ".tsv")


class SuiteReader(ABC):
    """Reads one format of queries, of labels, or of both."""

    SUFFIXES: ClassVar[tuple[str, ...]] = ()

    def recognises(self, path: Path) -> bool:
        """Whether the file is in this format. Override it to look at the content."""
        return suffix_of(path.name) in self.SUFFIXES

    @abstractmethod
    def rows(self, path: Path) -> Iterable[Query]:
        """Each row as written. Rows may share an id, and one that only labels needs no text."""


SUITE_READERS: Registry[type[SuiteReader]] = Registry("rbot.readers", {}, SuiteReader, r"[^.].*")


def recognised_rows(path: Path, name: str) -> list[Query] | None:
    """A file's rows by the first reader that recognises it, or None if no reader does."""
    if not path.is_file():
        return None
    for kind in SUITE_READERS.built_in if suffix_of(name) in _NEVER_FOR_PLUGINS else SUITE_READERS:
        reader = SUITE_READERS[kind]
        with blaming(plugin_of(reader)):
            if reader().recognises(path):
                return [
                    replace(row, source=row.source or Place(name)) for row in reader().rows(path)
                ]
    return None
