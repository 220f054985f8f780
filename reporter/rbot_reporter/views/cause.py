"""The line that names the part of a change that caused its effect."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from functools import partial

from rbot_analyzers.report import Report
from rbot_analyzers.report.attribution import AttributionSection, AxisShare, Revert
from rbot_analyzers.report.base import Location
from rbot_analyzers.report.change import InputChanges
from rbot_analyzers.wording import clip, count, signed, some
from rbot_reporter.render.blocks import Block, Code, Heading, Line, Paragraph, Strong, joined, prose
from rbot_reporter.views.attribution import AttributionView, listed
from rbot_reporter.views.inputs import changes_line
from rbot_reporter.views.links import Links

_ROWS = 10
_KINDS = ("setting", "package", "file", "corpus")
"""The order of kinds in a list. Documents are many, so they come last, where a list is cut."""
_VISIBLE = 0.0005
"""The smallest change that does not print as 0.000."""
_MAJOR = 0.2
"""A share is major from this fraction of the largest share, or of the unexplained rest."""


def cause_line(report: Report, links: Links) -> Line | None:
    section = report.attribution
    view = None if section is None else AttributionView(section, partial(links.file, report))
    if view is not None and (line := _measured_cause(view, report.changes)):
        return line
    if (changed := changes_line(report, links)) is None:
        return None
    axes = section.axes if section is not None and report.verdict != "pass" else ()
    why = ""
    if reason := next((share.reason for share in axes if share.reason), None):
        names = some([share.axis for share in axes if share.reason == reason])
        why = f" No cause was measured, as {names} could not be replayed. {clip(reason, 300)}"
    return [Strong("Changed:"), " ", changed, prose(why)]


def attribution_blocks(
    section: AttributionSection, changes: InputChanges, full: bool
) -> Iterator[Block]:
    """All that `rbot attribute` prints."""
    view, rows = AttributionView(section), sys.maxsize if full else _ROWS
    if section.axes:
        yield Heading(f"The change: {signed(section.total)} {view.measure}")
    if cause := _measured_cause(view, changes):
        yield Paragraph(cause)
    if section.revert is not None and section.revert.locations:
        places: list[Line] = [
            [view.place(each), " of the base" * (each.side == "base")]
            for each in section.revert.locations
        ]
        yield Paragraph(["Revert: ", joined(places, ", ")])
    yield from view.blocks(rows)
    yield from view.queries(rows)


def _measured_cause(view: AttributionView, changes: InputChanges | None) -> Line | None:
    """The cause, the revert and what else changed. None if replays found no cause."""
    section = view.section
    if not (named := causes(section)):
        return None
    cause: Line = [Strong("Cause:"), " ", _named(view, named), "."]
    revert = "" if section.revert is None else _reverted(view, section.revert, named)
    return joined([cause, revert, *_rest(view, named, changes)])


def _size(share: AxisShare) -> float:
    return abs(share.delta or 0)


def _major(section: AttributionSection) -> float:
    return max(_VISIBLE, _MAJOR * max([abs(section.unexplained), *map(_size, section.axes)]))


def causes(section: AttributionSection) -> list[AxisShare]:
    """The largest shares with the sign of the total change, and those that must be reverted."""
    reverted = section.revert.axes if section.revert else ()
    # Where the metric rose and a gate fails all the same, the gains are not the cause.
    way = -1 if section.total < 0 or reverted else 1 if section.total >= _VISIBLE else 0
    major = _major(section)
    movers = [share for share in section.axes if (share.delta or 0) * way >= major]
    if section.total >= 0 and reverted:
        movers = []
    if not any(share.axis in reverted for share in movers):
        movers = [share for share in section.axes if share.axis in reverted] + movers
    return sorted(movers, key=lambda share: (share.axis not in reverted, -_size(share)))


def _named(view: AttributionView, named: Sequence[AxisShare]) -> Line:
    names = {share.axis for share in named}
    pairs = [each.axes for each in view.section.interactions if each.only_together]
    joint = {axis for pair in pairs if names.issuperset(pair) for axis in pair}
    parts: list[Line] = []
    if together := [share for share in named if share.axis in joint]:
        size = signed(sum(share.delta or 0 for share in together))
        both = listed([_name(view, share) for share in together])
        parts.append([both, f", which harm only together (an interaction, {size} {view.measure})"])
    for share in (share for share in named if share.axis not in joint):
        unit = "" if parts else f" {view.measure}"
        size = f" ({signed(share.delta)}{unit})" if _size(share) >= _VISIBLE else ""
        parts.append([_name(view, share), size])
    return listed(parts)


def _name(view: AttributionView, share: AxisShare) -> Line:
    if share.documents:
        others = len({each.doc for each in share.documents}) - 1
        more = f", with {count(others, 'more document')} to blame" if others else ""
        within: Line = [view.name(share), ": "] if share.settings else ""
        return [within, view.document(share.documents[0]), more]
    # Only the search for the revert tells which of a file's edits it was.
    revert = view.section.revert
    if revert is not None and len(places := _edits(share, revert)) == 1:
        return view.edit(places[0])
    return view.name(share)


def _edits(share: AxisShare, revert: Revert) -> list[Location]:
    """Where the revert changes a file axis."""
    path = share.axis.removeprefix("./")
    return [each for each in revert.locations if share.kind == "file" and each.path == path]


def _rest(
    view: AttributionView, named: Sequence[AxisShare], changes: InputChanges | None
) -> Iterator[Line]:
    section, major = view.section, _major(view.section)
    mentioned = {*(share.axis for share in named), *(section.revert.axes if section.revert else ())}
    rest = [share for share in section.axes if share.axis not in mentioned]
    measured = [share for share in rest if share.delta is not None]

    def subject(shares: Sequence[AxisShare]) -> Line:
        ordered = sorted(shares, key=lambda share: share.kind != "corpus")
        return listed(
            [_documents(changes) if s.kind == "corpus" else Code(clip(s.axis, 80)) for s in ordered]
        )

    if large := [share for share in measured if _size(share) >= major]:
        yield [subject(large), f" moved it by {signed(sum(each.delta or 0 for each in large))}."]
    if small := [share for share in measured if share not in large and not share.no_effect]:
        yield [subject(small), " made little difference."]
    if idle := [share for share in measured if share.no_effect]:
        yield [subject(idle), " had no effect."]
    if unknown := [share for share in rest if share.delta is None]:
        left = abs(section.unexplained) >= _VISIBLE
        gap = f", which leaves {signed(section.unexplained)} unexplained" if left else ""
        yield [subject(unknown), f" could not be replayed{gap}."]


def _documents(changes: InputChanges | None) -> str:
    """The changed documents as a subject, such as "The 3 edited documents"."""
    changes = changes or InputChanges()
    counts = {
        "edited": changes.documents_edited,
        "new": changes.documents_added,
        "removed": changes.documents_removed,
    }
    kinds, number = [kind for kind in counts if counts[kind]], sum(counts.values())
    noun = f"{kinds[0] if len(kinds) == 1 else 'changed'} document"
    return f"The {count(number, noun) if number > 1 else noun}" if number else "The corpus"


def _reverted(view: AttributionView, revert: Revert, named: Sequence[AxisShare]) -> Line:
    shares = [share for share in view.section.axes if share.axis in revert.axes]
    # "That" and "those" may stand only for what the cause has spelled out in full.
    named_in_full = all(
        s.kind in ("setting", "package") or len(_edits(s, revert)) == 1 for s in shares
    )
    what: Line
    if not named_in_full or set(revert.axes) != {share.axis for share in named}:
        ordered = sorted(shares, key=lambda share: _KINDS.index(share.kind))
        what = listed([part for share in ordered for part in _parts(view, share, revert)])
    elif len(shares) > 1:
        what = "those"
    elif revert.lines is None or [each.side for each in revert.locations] != ["head"]:
        what = "that"
    else:
        what = "that line" if revert.lines == 1 else f"the {revert.lines:,} lines there"
    return ["With ", what, " reverted, ", prose(_outcome(revert))]


def _parts(view: AttributionView, share: AxisShare, revert: Revert) -> list[Line]:
    if share.kind != "corpus":
        return list(map(view.edit, _edits(share, revert))) or [Code(clip(share.axis, 80))]
    if revert.documents:
        return [Code(clip(doc, 80)) for doc in revert.documents]
    return ["the whole change to the corpus"]


def _outcome(revert: Revert) -> str:
    if revert.check_passes:
        return "the check passes."
    if revert.still_failing:
        verb = "does" if len(revert.still_failing) == 1 else "do"
        return f"the results pass their gates, but {some(revert.still_failing)} {verb} not pass."
    return f"the results pass their gates; {some(revert.unverified)} could not be replayed."
