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
from rbot_reporter.render.blocks import Block, Heading, Line, Paragraph, Strong, joined, prose
from rbot_reporter.views.attribution import AttributionView, listed
from rbot_reporter.views.gates import is_about_answers, leading_gate, nothing_ran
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
    """What brought about the thing that the headline tells or, failing that, what changed."""
    section, gate = report.attribution, leading_gate(report)
    # Shares are of a metric. They explain no other gate, unless a revert has shown that they do.
    on_metrics = gate is None or is_about_answers(gate, report) or gate.rule == "replaced"
    if section is not None and (on_metrics or section.revert is not None):
        view = AttributionView(section, partial(links.file, report))
        if line := _measured_cause(view, report.changes, harm=gate is not None):
            return line
    if (changed := changes_line(report, links)) is None:
        return None
    axes = section.axes if section is not None and gate and not nothing_ran(report) else ()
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


def _measured_cause(
    view: AttributionView, changes: InputChanges | None, *, harm: bool = False
) -> Line | None:
    """The cause, the revert and what else changed. None if replays found no cause."""
    section = view.section
    if not (named := causes(section, harm=harm)):
        return None
    cause: Line = [Strong("Cause:"), " ", _named(view, named, changes), "."]
    revert = "" if section.revert is None else _reverted(view, section.revert, named)
    return joined([cause, revert, *_rest(view, named, changes)])


def _size(share: AxisShare) -> float:
    return abs(share.delta or 0)


def _major(section: AttributionSection) -> float:
    return max(_VISIBLE, _MAJOR * max([abs(section.unexplained), *map(_size, section.axes)]))


def causes(section: AttributionSection, *, harm: bool = False) -> list[AxisShare]:
    """The largest shares with the sign of the total change, and those that must be reverted.

    With `harm`, a failure is to be explained, and no gain can do that.
    """
    reverted = section.revert.axes if section.revert else ()
    # Where the metric rose and a gate fails all the same, the gains are not the cause.
    way = -1 if section.total < 0 or reverted or harm else 1 if section.total >= _VISIBLE else 0
    major = _major(section)
    movers = [share for share in section.axes if (share.delta or 0) * way >= major]
    if section.total >= 0 and reverted:
        movers = []
    if not any(share.axis in reverted for share in movers):
        movers = [share for share in section.axes if share.axis in reverted] + movers
    return sorted(movers, key=lambda share: (share.axis not in reverted, -_size(share)))


def _named(view: AttributionView, named: Sequence[AxisShare], changes: InputChanges | None) -> Line:
    names = {share.axis for share in named}
    pairs = [each.axes for each in view.section.interactions if each.only_together]
    joint = {axis for pair in pairs if names.issuperset(pair) for axis in pair}
    parts = [_name(view, share, changes) for share in named if share.axis not in joint]
    if together := [_name(view, share, changes) for share in named if share.axis in joint]:
        parts.insert(0, [listed(together), ", which harm only together"])
    return listed(parts)


def _name(view: AttributionView, share: AxisShare, changes: InputChanges | None) -> Line:
    if share.documents:
        alike = [each for each in share.documents if each.role == share.documents[0].role]
        others = len({each.doc for each in share.documents} - {each.doc for each in alike})
        more = f", with {count(others, 'more document')} to blame" if others else ""
        within: Line = [view.name(share), ": "] if share.settings else ""
        return [within, view.documents(alike), more]
    if share.kind == "corpus" and not share.settings:
        names = f" {some(changes.documents)}" if changes and changes.documents else ""
        return prose(f"t{_documents(changes)[1:]}{names}")
    # Only the search for the revert tells which of a file's edits it was.
    revert = view.section.revert
    if revert is not None and len(places := _edits(share, revert)) == 1:
        value = next((each for each in revert.values if each.location == places[0]), None)
        return [[view.setting(value), " in "] if value else "", view.edit(places[0])]
    if share.kind == "setting" and share.location is not None:
        return [view.name(share), " in ", view.place(share.location)]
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
            [
                _documents(changes) if s.kind == "corpus" else view.linked(s.axis, s.location)
                for s in ordered
            ]
        )

    if large := [share for share in measured if _size(share) >= major]:
        way = "helped" if sum(each.delta or 0 for each in large) > 0 else "did harm"
        yield [subject(large), f" {way}."]
    if small := [share for share in measured if share not in large and not share.no_effect]:
        yield [subject(small), " made little difference."]
    if idle := [share for share in measured if share.no_effect]:
        yield [subject(idle), " had no effect."]
    if unknown := [share for share in rest if share.delta is None]:
        left = abs(section.unexplained) >= _VISIBLE
        gap = ", which leaves a part unexplained" if left else ""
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
        return list(map(view.edit, _edits(share, revert))) or [
            view.linked(share.axis, share.location)
        ]
    if revert.documents:
        places = {each.doc: each.location for each in reversed(share.documents)}
        return [view.linked(doc, places.get(doc)) for doc in revert.documents]
    return ["the whole change to the documents"]


def _outcome(revert: Revert) -> str:
    if revert.check_passes:
        return "the check passes."
    if revert.still_failing:
        verb = "does" if len(revert.still_failing) == 1 else "do"
        return f"the results pass their gates, but {some(revert.still_failing)} {verb} not pass."
    return f"the results pass their gates; {some(revert.unverified)} could not be replayed."
