"""Retiring the labels whose answers an accepted change removes."""

from __future__ import annotations

from contextlib import suppress

from rbot.labels.survey import files_of
from rbot.review.reviews import Review
from rbot_analyzers.labels.retirement import retirements
from rbot_retrieval.system.errors import RbotError


def retire_labels(review: Review, reason: str = "Its removal was accepted") -> tuple[str, ...]:
    """Mark or delete those labels in place, and return the names of the files that changed."""
    head, base = review.head, review.base
    edits = list(retirements(head.suite, review.comparison.head.anchors, reason))
    if base is None or base.tree.borrowed(base.project.file.suite_files):
        # Only the lock knows the base's labels, and it takes a deletion for an edit of the test.
        edits = [edit for edit in edits if edit.new is not None]
    files, drafts = files_of(head), []
    # A file that cannot be edited keeps its labels, which block nobody after the merge.
    with suppress(RbotError):
        drafts = files.drafts(edits)
    files.write(drafts)
    return tuple(draft.name for draft in drafts)
