"""Carrying a label through the past changes to the documents, one change at a time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

from rbot_analyzers.anchors.labels import Anchors, Sighting, may_be_guessed
from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.model.suite import Label

_AROUND = 3
"""A rebased branch may copy a page in one commit and delete it in another. So a change that
loses a label is tried once more, together with this many on each side."""


@dataclass(frozen=True)
class CorpusChange:
    """One change to the documents. They are read only if a label may concern them."""

    may_touch: Callable[[str | None], bool]
    """Whether the change may have edited or removed the document with this id."""
    read: Callable[[], tuple[Corpus, Corpus]]
    """The documents in the files that the change touched, before it and after."""
    _stood: dict[Label, bool] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def anchors(self) -> Anchors:
        before, after = self.read()
        return Anchors(_differing(after, before), earlier=Anchors(_differing(before, after)))

    def began_with(self, label: Label) -> bool:
        """Whether the label stood as it is written, in a document that this change touched."""
        if label not in self._stood:
            earlier = self.anchors.earlier if self.may_touch(label.doc) else None
            self._stood[label] = earlier is not None and earlier.stands(label)
        return self._stood[label]


def _differing(corpus: Corpus, other: Corpus) -> Corpus:
    return Corpus(document for document in corpus if other.get(document.id) != document)


def _joined(newest_first: Sequence[CorpusChange]) -> tuple[Corpus, Corpus]:
    before: dict[str, Document | None] = {}
    after: dict[str, Document | None] = {}
    for change in newest_first:
        old, new = (change.anchors.earlier or change.anchors).texts, change.anchors.texts
        for document in (*old.corpus, *new.corpus):
            before[document.id] = old.corpus.get(document.id)
            after.setdefault(document.id, new.corpus.get(document.id))
    return Corpus(filter(None, before.values())), Corpus(filter(None, after.values()))


class CorpusChanges(NamedTuple):
    newest_first: Sequence[CorpusChange] = ()
    is_cut: bool = False
    """Whether there were earlier ones, which are not at hand."""


class CorpusHistory:
    """The changes that led to one version of the corpus. They are listed when first needed."""

    def __init__(self, changes: Callable[[], CorpusChanges | None]) -> None:
        """`changes` gives None for documents whose history nobody keeps."""
        self._list = changes
        self._joined: dict[tuple[int, int], CorpusChange] = {}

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
        at, certain, written, earlier = first, True, label, dict[int, Label]()
        while at >= 0:
            earlier[at], change = label, changes[at]
            if change.began_with(label):
                if may_be_guessed(label) and change.anchors.of(label).status == "orphaned":
                    newest, oldest = max(at - _AROUND, 0), min(at + _AROUND, len(changes) - 1)
                    whole, then = self._together(newest, oldest), earlier.get(oldest, written)
                    if whole.began_with(then) and whole.anchors.of(then).status != "orphaned":
                        at, change, label, certain = newest, whole, then, False
                anchor = change.anchors.of(label)
                label, certain = change.anchors.label_at(label, anchor), certain and anchor.certain
            at -= 1
        return Sighting(label, certain)

    def _together(self, newest: int, oldest: int) -> CorpusChange:
        """Some changes in a row as one, the way that a review of their branch saw them."""
        if (newest, oldest) not in self._joined and self._changes is not None:
            read = partial(_joined, self._changes.newest_first[newest : oldest + 1])
            self._joined[newest, oldest] = CorpusChange(lambda doc: True, read)
        return self._joined[newest, oldest]

    @cached_property
    def _changes(self) -> CorpusChanges | None:
        return self._list()
