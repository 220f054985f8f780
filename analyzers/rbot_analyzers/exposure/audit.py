"""The exposure section of a report."""

from __future__ import annotations

from collections.abc import Iterator

from rbot_analyzers.exposure.blast import blast_radius
from rbot_analyzers.exposure.listing import dark_documents, duplicates
from rbot_analyzers.exposure.sides import AuditSides
from rbot_analyzers.report.exposure import ExposureSection, MapPoint
from rbot_analyzers.wording import count

HUBS = 10
LISTED = 50
_LISTED_GROUPS = 20
_LISTED_BLAST = 500


def audit(sides: AuditSides, *, full: bool = False, with_map: bool = False) -> ExposureSection:
    """Figures and lists for a project with a corpus. Unless `full`, its size has a fixed bound."""
    head, base = sides.head, sides.base if sides.base_is_known else None
    counts = head.by("chunk").counts
    gold_before, gold = sides.gold()
    most, most_blasted = (None, None) if full else (LISTED, _LISTED_BLAST)
    figures = head.figures(gold.gold(most, gold_before))
    has_text = sides.comparison.base is not None and sides.comparison.base.corpus is not None
    before = gold_before.gold(0) if gold_before and has_text else None
    return ExposureSection(
        base=None if base is None else base.figures(before),
        head=figures,
        k=sides.k,
        queries=head.queries,
        workload_queries=sides.workload_queries,
        unit=sides.unit,
        notes=tuple(_notes(sides)),
        overlap=None if sides.contrast is None else sides.contrast.overlap(),
        hubs=sides.listing.hubs(HUBS),
        dark_documents=dark_documents(head.chunks, counts, most),
        duplicates=duplicates(head.chunks, counts, None if full else _LISTED_GROUPS),
        blast_radius=blast_radius(sides.listing, most_blasted, sides.deleted),
        recut=blast_radius(sides.recut, most_blasted) if sides.recut else None,
        map=_map(sides) if with_map else (),
    )


def _map(sides: AuditSides) -> tuple[MapPoint, ...]:
    from rbot_analyzers.exposure.map import draw_map

    head = sides.head
    before = sides.listing.base_counts if sides.unit == "chunk" or head.whole else None
    return draw_map(head.chunks, head.by("chunk").counts, before)


def _notes(sides: AuditSides) -> Iterator[str]:
    base, head, comparison = sides.base, sides.head, sides.comparison
    if base is not None and not sides.base_is_known:
        yield "The base's chunks are not at hand, so the sides are compared by document."
    elif base is not None and sides.unit == "document" and not (base.whole and head.whole):
        yield (
            "The two sides are chunked differently, so their chunk figures are not comparable. "
            "They are compared, and gated, by document."
        )
    if head.whole and not head.fits:
        yield (
            "The retriever returns parts of documents, and rbot knows only whole ones. "
            "For figures by chunk, describe its chunks in `[chunker]`."
        )
    elif not head.fits:
        yield "Many hits are not chunks of `[chunker]`. Each counts for those that it overlaps."
    if comparison.base is not None and comparison.base.run.k != comparison.head.run.k:
        yield f"`k` differs, so both sides are cut to {count(sides.k, 'hit')}."
    if sides.failed:
        yield f"Left out: {count(sides.failed, 'query')} that failed."
    if head.unplaced:
        yield f"Left out: {count(head.unplaced, 'hit')} that could not be placed in a chunk."
