"""What happened to each query."""

from __future__ import annotations

import re
from typing import Literal

from rbot_analyzers.report.base import Location, Model, PassageText, QueryText
from rbot_analyzers.report.labels import LabelStatus
from rbot_analyzers.report.misses import Cause, Miss
from rbot_retrieval.model.suite import LabelKind

Outcome = Literal["error", "worse", "better", "changed", "same", "new"]
Fate = Literal["failed", "lost", "removed", "lower", "gained", "higher"]


class Movement(Model):
    """How a list of hits differs from the base's; in a summary, the totals and means."""

    added: int = 0
    removed: int = 0
    moved: int = 0
    beyond_k: int = 0
    """For how many queries the hits beyond `k` changed in number or in size."""
    rescored: int | None = None
    """Only where both sides have scores."""
    churn: float = 0.0
    jaccard: float = 1.0
    rbo: float = 1.0
    text_kept: float = 1.0
    """The share of the base's retrieved text that is still retrieved, however it is cut."""

    @property
    def changed(self) -> bool:
        return bool(self.added or self.removed or self.moved or self.beyond_k)


class DiffSummary(Model):
    k: int
    """The depth of the comparison: the smaller of the two sides'."""
    queries: int
    changed: int
    """How many queries have other hits, or the same in another order."""
    movement: Movement


class Mark(Model):
    """Labelled text inside a hit's passage."""

    label: int
    """Its index in the query's labels."""
    start: int
    end: int
    cut_before: bool = False
    """The label begins before the hit does: a chunk boundary cut it."""
    cut_after: bool = False


class HitView(Model):
    """One hit. Its rank is its place in the list, from 1."""

    name: str
    """Its document or, failing that, its id."""
    start: int | None = None
    end: int | None = None
    size: int | None = None
    score: float | None = None
    location: Location | None = None
    other_rank: int | None = None
    """Its rank on the other side; null if it is not there."""
    text_kept: float | None = None
    """Where `other_rank` is null, the share of its text that the other side returns all the same,
    cut otherwise or edited."""
    relevant: bool = False
    """Whether it touches a positive label."""
    passage: str | None = None
    """The key of its text in the report's `passages`."""
    skipped: int = 0
    """How many characters of a long hit come before the stored passage."""
    marks: tuple[Mark, ...] = ()

    @property
    def is_unmatched(self) -> bool:
        """Whether it is gone or new: the other side returns less than half of its text."""
        return self.other_rank is None and (self.text_kept or 0) < 0.5


class LabelView(Model):
    kind: LabelKind
    doc: str | None = None
    quote: PassageText = None
    grade: float = 1
    pin: bool = False
    status: LabelStatus | None = None
    base_rank: int | None = None
    head_rank: int | None = None
    """Where it was found; for a split label, where any of it was."""
    location: Location | None = None
    """Where the labelled text stands."""
    miss: Miss | None = None
    """Why the head missed it. It is one of the query's `misses`."""

    @property
    def lost(self) -> bool:
        return self.base_rank is not None and self.head_rank is None


class StageStep(Model):
    """One stage on a query's path through the head's pipeline."""

    stage: str
    candidates: int
    ranks: tuple[int | None, ...]
    """Where each of the query's labels stood among the candidates."""
    lane: str | None = None
    query: QueryText = None


class QueryDetail(Model):
    labels: tuple[LabelView, ...] = ()
    """The positive labels."""
    base: tuple[HitView, ...] | None = None
    """Null without a base, or when its hits are the head's."""
    head: tuple[HitView, ...] = ()
    path: tuple[StageStep, ...] = ()


class AnswerChange(Model):
    """What became of a query's answer; of several, the one that moved most."""

    fate: Fate
    """`lost` or `gained`: fewer or more of its answers are found. `lower` or `higher`: as many,
    in worse or better places. `removed`: the change takes one out of the documents. `failed`:
    the query raised an error."""
    base_rank: int | None = None
    head_rank: int | None = None
    doc: str | None = None
    location: Location | None = None
    """Where the answer stands, or stood before it was removed."""
    others_found: int = 0
    """How many of the query's other answers the head finds."""


class QueryReport(Model):
    id: str
    text: QueryText = None
    stratum: str | None = None
    origin: str | None = None
    """`person`, `model`, `forge` or `production`, if the query says."""
    fingerprint: str
    """A hash of its text and filters."""
    labels_fingerprint: str | None = None
    """A hash of its labels. Values from two runs compare only if both hashes agree."""
    location: Location | None = None
    outcome: Outcome
    answer: AnswerChange | None = None
    """Null if its answers stand where they stood."""
    base: dict[str, float] | None = None
    head: dict[str, float] = {}
    """Each metric's value. Empty for a query with no positive label."""
    movement: Movement | None = None
    error: QueryText = None
    tied: bool = False
    """Whether a tie in scores decided which hit came last."""
    cause: Cause | None = None
    """The most common cause of its misses. Null if it has none, or none was looked for."""
    misses: tuple[Miss, ...] = ()
    """Each positive label that the head's hits lack."""
    detail: QueryDetail | None = None
    """Kept for the first `report.max_queries` queries."""

    def delta(self, metric: str) -> float | None:
        if self.base is None or metric not in self.base or metric not in self.head:
            return None
        return self.head[metric] - self.base[metric]

    @property
    def change(self) -> AnswerChange | None:
        """`answer` or, in a report from before it was stored, what the values and labels show."""
        if self.answer is not None or self.outcome not in ("error", "worse", "better"):
            return self.answer
        if self.outcome == "error":
            return AnswerChange(fate="failed")
        recalls = (name for name in self.head if re.fullmatch(r"recall@\d+", name))
        found = self.delta(max(recalls, key=lambda name: (len(name), name), default=""))
        fate: Fate = "lower" if self.outcome == "worse" else "higher"
        if found:
            fate = "lost" if found < 0 else "gained"
        if self.detail is None or len(self.detail.labels) != 1:
            return AnswerChange(fate=fate)
        label = self.detail.labels[0]
        return AnswerChange(
            fate="removed" if label.status == "orphaned" else fate,
            base_rank=label.base_rank,
            head_rank=label.head_rank,
            doc=label.doc,
            location=label.location,
        )

    @property
    def fate(self) -> Fate | None:
        change = self.change
        return None if change is None else change.fate


class SuiteSummary(Model):
    """The queries, and what the change did to them. The lists hold query ids."""

    queries: int = 0
    compared: int = 0
    """How many have a positive label and count in the metrics."""
    unlabelled: int = 0
    errors: int = 0
    worse: int = 0
    better: int = 0
    answers: dict[Fate, int] = {}
    """How many queries have each `answer.fate`."""
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    rewritten: tuple[str, ...] = ()
    labels_added: tuple[str, ...] = ()
    labels_changed: tuple[str, ...] = ()
    """A label was removed, rewritten, regraded or unpinned."""
    labels_replaced: tuple[str, ...] = ()
    """A new quote stands in for one whose text the change removed."""
