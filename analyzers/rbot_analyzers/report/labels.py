"""Whether the labels still hold."""

from __future__ import annotations

from typing import Annotated, Literal

from rbot_analyzers.report.base import Location, Model, PassageText, Private, QueryText, Verdict
from rbot_analyzers.report.gates import Gate

LabelStatus = Literal["valid", "re_anchorable", "followed", "merged", "split", "orphaned"]
OrphanReason = Literal["edited", "deleted", "document_gone", "unknown_chunk"]
Alteration = Literal["figure", "negation"]
RepairKind = Literal[
    "stored_text", "followed", "moved", "merged", "re_anchored", "removed_duplicate"
]


class LabelCounts(Model):
    valid: int = 0
    re_anchorable: int = 0
    followed: int = 0
    merged: int = 0
    split: int = 0
    orphaned: int = 0

    @property
    def total(self) -> int:
        return sum(number for _, number in self)

    @property
    def decayed(self) -> float:
        """The share of labels that are not valid."""
        return (self.total - self.valid) / self.total if self.total else 0.0


class WordChange(Model):
    kind: Literal["kept", "removed", "added"]
    text: str


class Suggestion(Model):
    """The passage that a label followed its text to, or that an orphan's seems to have become."""

    doc: str
    quote: PassageText = None
    likeness: float
    """From 0 to 1."""
    location: Location | None = None
    diff: Annotated[tuple[WordChange, ...], Private.PASSAGE] = ()
    """From the text that was first judged."""
    alters: tuple[Alteration, ...] = ()
    """What the edit changes that may change the answer."""


class LabelFinding(Model):
    """A label that is not simply valid."""

    query: str
    key: str
    status: LabelStatus
    question: QueryText = None
    doc: str | None = None
    chunk_id: str | None = None
    quote: PassageText = None
    reason: OrphanReason | None = None
    new: bool = False
    """Whether this change brought it about."""
    blocks: bool = False
    """Whether it fails the check: an answer is removed, or a chunk's text is about to be lost."""
    synthetic: bool = False
    """Whether a program made the label, so that losing its answer blocks only among many."""
    location: Location | None = None
    """Where the label is written."""
    removed_at: Location | None = None
    """Where its text stood."""
    suggestion: Suggestion | None = None
    moved_to: str | None = None
    """The document that has it now, if that is another."""
    chunks: tuple[str, ...] = ()
    """The live chunks that hold a chunk label's text."""
    certain: bool = False
    """Whether `rbot labels fix` can repair it."""
    fleeting: bool = False
    """Whether only the base commit tells what it means, so that it must be fixed before a merge."""


class LabelsSection(Model):
    counts: LabelCounts
    base_counts: LabelCounts | None = None
    findings: tuple[LabelFinding, ...] = ()
    """Those that block first, then the worst."""
    unscored: int = 0
    """How many queries have lost every positive label."""
    omitted: int = 0
    """How many more findings there are than are listed."""


class LabelsCheck(LabelsSection):
    """What `rbot labels check` finds."""

    verdict: Verdict
    gates: tuple[Gate, ...] = ()


class Repair(Model):
    query: str
    kind: RepairKind
    doc: str | None = None
    location: Location | None = None


class LabelsFix(Model):
    """What `rbot labels fix` did, or would do."""

    written: bool
    files: tuple[str, ...]
    repairs: tuple[Repair, ...]
    to_review: int
    """How many labels need a person."""
    lock: str | None = None
    """The lock, if there is one. It names the labels, so it needs writing again after a repair."""
    diff: PassageText = None
