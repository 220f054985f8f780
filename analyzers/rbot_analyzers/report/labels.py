"""Whether the labels still hold."""

from __future__ import annotations

from typing import Annotated, Literal

from rbot_analyzers.report.base import Location, Model, PassageText, Private, Verdict
from rbot_analyzers.report.gates import Gate

LabelStatus = Literal["valid", "re_anchorable", "merged", "split", "orphaned"]
OrphanReason = Literal["edited", "deleted", "document_gone", "unknown_chunk"]
RepairKind = Literal["stored_text", "moved", "merged", "re_anchored", "removed_duplicate"]


class LabelCounts(Model):
    valid: int = 0
    re_anchorable: int = 0
    merged: int = 0
    split: int = 0
    orphaned: int = 0

    @property
    def total(self) -> int:
        return self.valid + self.re_anchorable + self.merged + self.split + self.orphaned

    @property
    def decayed(self) -> float:
        """The share of labels that are not valid."""
        return (self.total - self.valid) / self.total if self.total else 0.0


class WordChange(Model):
    kind: Literal["kept", "removed", "added"]
    text: str


class Suggestion(Model):
    """The passage that an orphan's text seems to have been edited into."""

    doc: str
    quote: PassageText = None
    likeness: float
    """From 0 to 1."""
    location: Location | None = None
    diff: Annotated[tuple[WordChange, ...], Private.PASSAGE] = ()


class LabelFinding(Model):
    """A label that is not simply valid."""

    query: str
    key: str
    status: LabelStatus
    doc: str | None = None
    chunk_id: str | None = None
    quote: PassageText = None
    reason: OrphanReason | None = None
    new: bool = False
    """Whether this change brought it about."""
    blocks: bool = False
    """Whether it fails the check: an answer is removed, or a chunk's text is about to be lost."""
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
