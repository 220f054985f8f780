"""The review's sections on what was compared, and on what could not be measured."""

from __future__ import annotations

from collections.abc import Iterator

from rbot_analyzers.report import Report
from rbot_analyzers.report.base import Location
from rbot_analyzers.report.change import InputChanges, SettingChange
from rbot_analyzers.report.queries import DiffSummary
from rbot_analyzers.wording import clip, count, some
from rbot_reporter.render.blocks import Bullets, Code, Line, Link, Section, joined, prose
from rbot_reporter.views.attribution import listed
from rbot_reporter.views.links import Links
from rbot_retrieval.model.documents import NOT_TEXT

_MAX_SETTINGS = 20

_MAX_NOTES = 12


def setting_line(change: SettingChange, report: Report, links: Links) -> Line:
    """A changed setting, such as `chunker.size` 800 → 400, with the key linked to its line."""
    url = links.file(report, change.location) if change.location else None
    key = Link(Code(clip(change.key, 80)), url)
    return [key, f" {clip(change.base or 'unset', 60)} → {clip(change.head or 'unset', 60)}"]


def documents_text(changes: InputChanges) -> str:
    """Such as "3 documents edited, 1 added"; empty if none changed."""
    counts = {
        "edited": changes.documents_edited,
        "added": changes.documents_added,
        "removed": changes.documents_removed,
    }
    named = [(verb, number) for verb, number in counts.items() if number]
    return ", ".join(
        f"{f'{number:,}' if place else count(number, 'document')} {verb}"
        for place, (verb, number) in enumerate(named)
    )


def changes_line(report: Report, links: Links) -> Line | None:
    """The changed inputs in a few words, for when no cause has been measured."""
    changes = report.changes
    if changes is None or not changes.any:
        return None
    parts = [setting_line(change, report, links) for change in changes.settings[:3]]
    if len(changes.settings) > 3:
        parts.append(count(len(changes.settings) - 3, "more setting"))
    if documents := documents_text(changes):
        parts.append(prose(f"{documents} ({some(changes.documents)})"))
    files = [links.to(report, Location(path=clip(path, 200))) for path in changes.files]
    parts.append(listed(files))
    return [joined(parts, "; "), "."]


def inputs_section(report: Report, links: Links) -> Section | None:
    lines = [*_inputs(report, links), *_suite(report), *_sources(report), *_limits(report)]
    return Section("What was compared", "", [Bullets(lines)]) if lines else None


def _inputs(report: Report, links: Links) -> Iterator[Line]:
    changes = report.changes or InputChanges()
    yield from (setting_line(each, report, links) for each in changes.settings[:_MAX_SETTINGS])
    if changes.documents:
        yield prose(f"{documents_text(changes)}: {some(changes.documents, 8)}")
    if changes.files:
        yield prose(f"Changed files that the pipeline may read: {some(changes.files, 8)}")


def _suite(report: Report) -> Iterator[Line]:
    suite = report.suite
    for named, ids in (
        ("Queries added, which gate from the next change on", suite.added),
        ("Queries removed", suite.removed),
        ("Queries rewritten", suite.rewritten),
        ("Queries with new labels", suite.labels_added),
        ("Queries whose labels were removed or rewritten", suite.labels_changed),
        ("Queries with a new quote for text that was reworded", suite.labels_replaced),
    ):
        if ids:
            yield prose(f"{named}: {some(ids, 8)}")


def _sources(report: Report) -> Iterator[Line]:
    if (base := report.base) is not None and report.head is not None:
        at = f" at `{base.commit[:7]}`" if base.commit else " on disk"
        yield prose(base.note or f"The baseline is the lock{at}.")
    if report.head is not None and report.head.note:
        yield prose(report.head.note)
    if (diff := report.diff) is not None and diff.changed:
        yield movement_text(diff)


def movement_text(diff: DiffSummary, *, scores: bool = False) -> str:
    moved = diff.movement
    rescored = f", {moved.rescored:,} rescored" if scores and moved.rescored else ""
    beyond = f" Beyond them, {count(moved.beyond_k, 'query')} got more or less text than before."
    return (
        f"In the top {diff.k}: {count(moved.added, 'hit')} added, {moved.removed:,} removed, "
        f"{moved.moved:,} moved{rescored}. Rank churn {moved.churn:.2f}, Jaccard "
        f"{moved.jaccard:.2f}, rank-biased overlap {moved.rbo:.2f}; "
        f"{moved.text_kept:.0%} of the text stayed.{beyond if moved.beyond_k else ''}"
    )


def _limits(report: Report) -> Iterator[Line]:
    by_reason: dict[str, list[str]] = {}
    for key, reason in report.not_measured.items():
        by_reason.setdefault(reason, []).append(key)
    for reason, keys in list(by_reason.items())[:_MAX_NOTES]:
        yield ["Not measured: ", Code(clip(", ".join(keys), 200)), ". ", prose(clip(reason, 300))]
    if tied := sum(query.tied for query in report.queries):
        yield f"A tie in scores decided the last hit of {count(tied, 'query')}."


def warnings_section(report: Report, links: Links) -> Section | None:
    """Nobody can act on the news that images are not searched, so a review leaves that out."""
    warnings = [each for each in report.warnings if f"({NOT_TEXT})" not in each]
    notes = [prose(clip(warning, 500)) for warning in warnings[:_MAX_NOTES]]
    summary = count(len(warnings), "warning")
    return Section("Notes", summary, [Bullets(notes)], urgent=True) if notes else None
