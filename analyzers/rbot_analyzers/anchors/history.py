"""Carrying a label through the past changes to the documents, one change at a time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from rbot_analyzers.anchors.labels import Anchors, Sighting
from rbot_retrieval.model.documents import Corpus
from rbot_retrieval.model.suite import Label


@dataclass(frozen=True)
class CorpusChange:
    """One change to the documents. They are read only if a label may concern them."""

    may_touch: Callable[[str | None], bool]
    """Whether the change may have edited or removed the document with this id."""
    read: Callable[[], tuple[Corpus, Corpus]]
    """The documents in the files that the change touched, before it and after."""

    @cached_property
    def anchors(self) -> Anchors:
        before, after = self.read()
        return Anchors(_differing(after, before), earlier=Anchors(_differing(before, after)))

    def began_with(self, label: Label) -> bool:
        """Whether the label stood as it is written, in a document that this change touched."""
        earlier = self.anchors.earlier if self.may_touch(label.doc) else None
        return earlier is not None and earlier.stands(label)


def _differing(corpus: Corpus, other: Corpus) -> Corpus:
    return Corpus(document for document in corpus if other.get(document.id) != document)


class CorpusChanges(NamedTuple):
    newest_first: Sequence[CorpusChange] = ()
    is_cut: bool = False
    """Whether there were earlier ones, which are not at hand."""


class CorpusHistory:
    """The changes that led to one version of the corpus. They are listed when first needed."""

    def __init__(self, changes: Callable[[], CorpusChanges | None]) -> None:
        """`changes` gives None for documents whose history nobody keeps."""
        self._list = changes

    @property
    def is_kept(self) -> bool:
        return self._changes is not None

    @property
    def is_cut(self) -> bool:
        return self._changes is not None and self._changes.is_cut

    def last_seen(self, label: Label) -> Sighting | None:
        """The label as it would read had every change repaired it. None if it never stood.

        A label whose text was removed stays as it last read, since that text may come back.
        """
        changes = () if self._changes is None else self._changes.newest_first
        first = next((at for at, change in enumerate(changes) if change.began_with(label)), None)
        if first is None:
            return None
        certain = True
        for change in reversed(changes[: first + 1]):
            if change.began_with(label):
                anchor = change.anchors.of(label)
                label, certain = change.anchors.label_at(label, anchor), certain and anchor.certain
        return Sighting(label, certain)

    @cached_property
    def _changes(self) -> CorpusChanges | None:
        return self._list()
