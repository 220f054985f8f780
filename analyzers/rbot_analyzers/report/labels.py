"""Whether the labels still hold."""

from __future__ import annotations

from typing import Literal

from rbot_analyzers.report.base import Location, Model, PassageText

LabelStatus = Literal["valid", "re_anchorable", "merged", "split", "orphaned"]
OrphanReason = Literal["edited", "deleted", "document_gone"]


class LabelCounts(Model):
    valid: int = 0
    re_anchorable: int = 0
    merged: int = 0
    split: int = 0
    orphaned: int = 0

    @property
    def total(self) -> int:
        return self.valid + self.re_anchorable + self.merged + self.split + self.orphaned


class LabelFinding(Model):
    """A label that is not simply valid."""

    query: str
    key: str
    status: LabelStatus
    doc: str | None = None
    quote: PassageText = None
    reason: OrphanReason | None = None
    new: bool = False
    """Whether this change brought it about."""
    location: Location | None = None
    """Where the label is written."""
    removed_at: Location | None = None
    """Where its text stood."""


class LabelsSection(Model):
    counts: LabelCounts
    findings: tuple[LabelFinding, ...] = ()
