"""Why a label was not among the hits."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal

from rbot_analyzers.report.base import Location, Model

Cause = Literal[
    "error",
    "stale_label",
    "no_room",
    "filter",
    "reranker",
    "boost",
    "expansion",
    "fusion",
    "lexical_only",
    "dense_only",
    "router",
    "transform",
    "chunk_boundary",
    "below_k",
    "link_not_followed",
    "ranked_low",
    "fixed_k",
    "never_candidate",
    "not_returned",
]

CAUSES: Mapping[Cause, str] = {
    "error": "The query failed",
    "stale_label": "No longer in the documents",
    "no_room": "More answers than results",
    "filter": "Lost by a filter",
    "reranker": "Lost by a reranker",
    "boost": "Lost by a boost",
    "expansion": "Pushed out by expansion",
    "fusion": "Lost in fusion",
    "lexical_only": "Found only by the lexical arm",
    "dense_only": "Found only by the dense arm",
    "router": "Sent down the wrong lane",
    "transform": "Lost by a rewrite of the query",
    "chunk_boundary": "Cut by a chunk boundary",
    "below_k": "Ranked just below the cutoff",
    "link_not_followed": "Behind a link that was not followed",
    "ranked_low": "Ranked far below the cutoff",
    "fixed_k": "Not within the retriever's fixed k",
    "never_candidate": "Never a candidate",
    "not_returned": "Not returned, with nothing deeper on record",
}
"""What to call each cause."""


class Usurper(Model):
    """The hit that stood in a missed label's place."""

    rank: int
    name: str
    location: Location | None = None


class Miss(Model):
    """One positive label that the head's hits lack."""

    label: int
    """Its index among all of the query's labels."""
    doc: str | None = None
    cause: Cause
    reason: str
    """One sentence, in which backticks mark code. It holds no text of a query or a passage."""
    stage: str | None = None
    """The stage that lost it, if one did."""
    found_by: str | None = None
    """The stage or lane that ranked it best, or the document that links to it."""
    found_rank: int | None = None
    """Its rank there."""
    rank: int | None = None
    """Its rank in the output past the cutoff, where that is known."""
    usurper: Usurper | None = None


class CauseCount(Model):
    """The misses of one cause at one stage."""

    cause: Cause
    stage: str | None = None
    labels: int
    queries: int
    recall: float
    """The mean recall that they cost. Stale labels are not scored, and cost none."""
    examples: tuple[str, ...] = ()
    """The ids of the first few queries."""


Misses = Mapping[str, tuple[Miss, ...]]
"""By query id. A query without misses is absent."""


def main_cause(misses: Sequence[Miss]) -> Cause | None:
    """The most common cause and, of equals, the first label's."""
    return Counter(miss.cause for miss in misses).most_common(1)[0][0] if misses else None
