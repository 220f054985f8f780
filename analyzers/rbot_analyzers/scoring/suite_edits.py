"""What a change did to the queries and labels that grade it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field

from rbot_analyzers.anchors.labels import Anchors
from rbot_retrieval.model.suite import Label, Query, Suite
from rbot_retrieval.text.quotes import squeeze

# How much of an old quote a new one must share, out of 100, to stand in for it when the change
# did not write the new one's text.
_MIN_LIKENESS = 80
# Nor may it be a mere scrap of the old one, which any passage could hold.
_MIN_SHARE = 0.25
_MIN_SIZE = 16


@dataclass(frozen=True, slots=True)
class SuiteEdits:
    """Query ids by what happened to them."""

    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    rewritten: tuple[str, ...] = ()
    labels_added: tuple[str, ...] = ()
    labels_changed: tuple[str, ...] = ()
    restratified: tuple[str, ...] = ()
    replacements: Mapping[str, Mapping[Label, Label]] = field(default_factory=dict)
    """For each query, the head's labels that stand in for base labels whose text is gone."""
    changed_labels: tuple[str, ...] = ()
    """Each changed label as `query:key`, so that an acceptance covers those and no others."""
    retired: tuple[str, ...] = ()
    """The removed queries that the documents no longer answer, which could not be scored anyway."""
    successors: Mapping[tuple[str, Label], Label | None] = field(default_factory=dict)
    """For each base label of an edited query, the head's form of it, or None if it is deleted.

    A label that has a stand-in is not among these.
    """

    @property
    def any(self) -> bool:
        lists = self.added, self.removed, self.rewritten, self.labels_added, self.labels_changed
        return any(lists) or bool(self.replacements)


def suite_edits(base: Suite, head: Suite, anchors: Anchors) -> SuiteEdits:
    """Compare two suites. `anchors` are the head's, with the base's as their `earlier`."""
    if base is head:
        return SuiteEdits()
    successors = _successors(base, head)
    kept = [(query, successors[query.id]) for query in base if query.id in successors]
    edits = {
        old.id: _LabelEdits(old, new, anchors)
        for old, new in kept
        if (old.labels, old.origin) != (new.labels, new.origin)
    }
    removed = [query for query in base if query.id not in successors]
    taken = {query.id for query in successors.values()}
    return SuiteEdits(
        added=tuple(query.id for query in head if query.id not in taken),
        removed=tuple(query.id for query in removed),
        rewritten=tuple(old.id for old, new in kept if _asked(old) != _asked(new)),
        labels_added=tuple(query for query, edit in edits.items() if edit.added),
        labels_changed=tuple(query for query, edit in edits.items() if edit.changed),
        restratified=tuple(old.id for old, new in kept if old.stratum not in (None, new.stratum)),
        replacements={query: edit.replaced for query, edit in edits.items() if edit.replaced},
        changed_labels=tuple(
            f"{query}:{label.key}" for query, edit in edits.items() for label in edit.changed
        ),
        retired=tuple(query.id for query in removed if _is_unanswered(query, anchors)),
        successors={(query.id, label): None for query in removed for label in query.labels}
        | {
            (query, label): successor
            for query, edit in edits.items()
            for label, successor in edit.successors.items()
            if label not in edit.replaced
        },
    )


def _is_unanswered(query: Query, anchors: Anchors) -> bool:
    statuses = {anchors.of(label).status for label in query.labels if label.grade > 0}
    return statuses == {"orphaned"}


def _asked(query: Query) -> tuple[str, Mapping[str, object]]:
    return query.text, query.filters


def _successors(base: Suite, head: Suite) -> dict[str, Query]:
    """Each base query's counterpart: itself, its text under another id, or a text under its id."""
    free = {query.id: query for query in head}
    successors: dict[str, Query] = {}
    keys: tuple[Callable[[Query], Hashable], ...] = (
        lambda query: (query.id, query.fingerprint),
        lambda query: query.fingerprint,
        lambda query: query.id,
    )
    for key in keys:
        waiting: dict[Hashable, list[str]] = {}
        for query in free.values():
            waiting.setdefault(key(query), []).append(query.id)
        for query in base:
            if query.id not in successors and (ids := waiting.get(key(query))):
                successors[query.id] = free.pop(ids.pop(0))
    return successors


class _LabelEdits:
    """One query's labels, compared by what they point at, so that a repair is no rewrite."""

    def __init__(self, old: Query, new: Query, anchors: Anchors) -> None:
        self._anchors = anchors
        self._earlier = anchors.earlier or anchors
        self.changed: list[Label] = []
        self.replaced: dict[Label, Label] = {}
        present = {self._target(label): label for label in new.labels}
        by_key = {label.key: label for label in new.labels}
        self.successors = successors = {
            label: by_key.get(label.key) or present.get(self._target(label)) for label in old.labels
        }
        self.added = [label for label in new.labels if label not in successors.values()]
        for label, successor in successors.items():
            if successor is None and self._earlier.of(label).status == "orphaned":
                continue
            if successor is None and (successor := self._replacement(label)) is not None:
                self.replaced[label] = successor
                self.added.remove(successor)
            if successor is None and anchors.of(label).status == "orphaned":
                # The gate on labels reports the removed answer, and one failure is enough.
                continue
            if successor is None or successor.grade != label.grade or successor.pin < label.pin:
                self.changed.append(label)

    def _target(self, label: Label) -> Hashable:
        anchor = self._anchors.of(label)
        if anchor.status == "orphaned" and (old := self._anchors.before(label)) is not None:
            # A label that was repaired before its text went is still the same label.
            return "gone", old.doc, old.chunk, frozenset(old.spans) or old.text
        if anchor.status in (None, "orphaned"):
            return label.key
        return anchor.doc, anchor.chunk, frozenset(anchor.spans) or anchor.text

    def _replacement(self, label: Label) -> Label | None:
        """The new label that takes the place of one whose text the change removed or edited."""
        gone = self._anchors.of(label)
        if gone.status != "orphaned" and not self._anchors.is_edited(label):
            return None
        from rapidfuzz.fuzz import partial_ratio

        candidates = []
        for new in self.added:
            anchor = self._anchors.of(new)
            # A whole document is easier to find than a quote, so it cannot stand in for one.
            if anchor.status == "orphaned" or (anchor.text is None and gone.text is not None):
                continue
            if gone.text is None and anchor.text is not None:
                if self._earlier.of(new).doc == gone.doc:
                    candidates.append((False, 0.0, new))
                continue
            old, text = squeeze(gone.text or "\0"), squeeze(anchor.text or "\1")
            likeness = partial_ratio(old, text)
            enough = len(text) >= min(len(old), max(_MIN_SIZE, _MIN_SHARE * len(old)))
            if (likeness >= _MIN_LIKENESS and enough) or self._earlier.of(new).status in (
                None,
                "orphaned",
            ):
                candidates.append((anchor.doc == gone.doc, likeness, new))
        return max(candidates, key=lambda item: item[:2])[2] if candidates else None
