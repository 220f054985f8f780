"""Retiring the labels whose answers an accepted change removes."""

from __future__ import annotations

from contextlib import suppress

from rbot.labels.survey import files_of
from rbot.project.versions import Project
from rbot.review.reviews import Review
from rbot_analyzers.anchors.labels import Anchors
from rbot_analyzers.labels.retirement import retirements
from rbot_retrieval.system.errors import RbotError

_ACCEPTED = "Its removal was accepted"


def retire_labels(review: Review, reason: str = _ACCEPTED) -> tuple[str, ...]:
    """Mark or delete those labels in place, and return the names of the files that changed."""
    base = review.base
    tracked = base is not None and not base.tree.borrowed(base.project.file.suite_files)
    return retire_lost_labels(review.head, review.comparison.head.anchors, reason, tracked=tracked)


def retire_lost_labels(
    head: Project, anchors: Anchors, reason: str = _ACCEPTED, *, tracked: bool = True
) -> tuple[str, ...]:
    """The same without a review, given anchors that can consult the base."""
    edits = list(retirements(head.suite, anchors, reason))
    if not tracked:
        # Only the lock knows the base's labels, and it takes a deletion for an edit of the test.
        edits = [edit for edit in edits if edit.new is not None]
    files, drafts = files_of(head), []
    # A file that cannot be edited keeps its labels, which block nobody after the merge.
    with suppress(RbotError):
        drafts = files.drafts(edits)
    files.write(drafts)
    return tuple(draft.name for draft in drafts)
