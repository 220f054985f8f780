"""What a change takes out of every query's results, and what it brings in."""

from __future__ import annotations

import numpy as np

from rbot_analyzers.exposure.counterparts import GONE, Documents
from rbot_analyzers.exposure.listing import Listing
from rbot_analyzers.exposure.spread import Ints, highest
from rbot_analyzers.report.exposure import BlastRadius, Exposed
from rbot_retrieval.model.chunks import UNLOCATED

_WITH_TEXT = 25


def blast_radius(
    head: Listing, most: int | None, deleted: Listing | None = None
) -> BlastRadius | None:
    """The largest losses and gains first. None without a base.

    `deleted` holds the base's units, with counts only for those of deleted documents.
    """
    if head.base_counts is None:
        return None
    before, after = head.base_counts, head.counts
    lost, gained = np.where(after == 0, before, 0), np.where(before == 0, after, 0)
    removed = _listed(deleted, deleted.counts, most) if deleted else ()
    return BlastRadius(
        unit=head.unit,
        shared=int((before != GONE).sum()),
        went_dark=int((lost > 0).sum()),
        rescued=int((gained > 0).sum()),
        removed=int((deleted.counts > 0).sum()) if deleted else 0,
        went_dark_list=_listed(head, lost, most),
        rescued_list=_listed(head, gained, most),
        removed_list=tuple(map(_on_the_base, removed)),
    )


def recut(base: Listing, head: Listing, documents: Documents) -> Listing:
    """The head's chunks, each with the most queries that retrieved its text on the base.

    Two chunks hold the same text if they share half of the shorter. Edited documents are left out.
    """
    old, new = base.chunks, head.chunks
    known = np.isin(new.docs, documents.onto[documents.unchanged]) & (new.starts != UNLOCATED)
    before = np.where(known, 0, GONE)
    retrieved = (base.counts > 0) & documents.unchanged[old.docs] & (old.starts != UNLOCATED)
    for at in np.flatnonzero(retrieved).tolist():
        own = new.of_document(new.corpus.documents[documents.onto[old.docs[at]]].id)
        start, end, span = old.starts[at], old.ends[at], slice(own.start, own.stop)
        shared = np.minimum(new.ends[span], end) - np.maximum(new.starts[span], start)
        shorter = np.minimum(new.ends[span] - new.starts[span], end - start)
        same = own.start + np.flatnonzero((shared > 0) & (2 * shared >= shorter))
        before[same] = np.maximum(before[same], base.counts[at])
    return Listing(new, "chunk", head.counts, before)


def _listed(listing: Listing, values: Ints, most: int | None) -> tuple[Exposed, ...]:
    return tuple(
        listing.entry(at, text=most is None or place < _WITH_TEXT)
        for place, at in enumerate(highest(values, most).tolist())
    )


def _on_the_base(entry: Exposed) -> Exposed:
    location = entry.location and entry.location.model_copy(update={"side": "base"})
    return entry.model_copy(update={"count": 0, "base_count": entry.count, "location": location})
