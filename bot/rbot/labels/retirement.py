"""Taking out of the suite the labels whose answers an accepted change removes."""

from __future__ import annotations

from contextlib import suppress

from rbot.labels.survey import files_of
from rbot.review.reviews import Review
from rbot_analyzers.labels.retirement import retirements
from rbot_retrieval.system.errors import RbotError


def retire_labels(review: Review) -> tuple[str, ...]:
    """Delete those labels in place, and return the names of the files that changed.

    Where git does not hold the suite, only the lock knows the base's labels. Deleting one would
    read as an edit of the test there, so it stays, and is left out of the metrics.
    """
    head, base = review.head, review.base
    if base is None or base.tree.borrowed(base.project.file.suite_files):
        return ()
    files = files_of(head)
    drafts = []
    # A file that cannot be edited keeps its labels, which block nobody after the merge.
    with suppress(RbotError):
        drafts = files.drafts(list(retirements(head.suite, review.comparison.head.anchors)))
    files.write(drafts)
    return tuple(draft.name for draft in drafts)
