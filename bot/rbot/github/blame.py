"""The lines to blame, placed on a pull request's diff."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from rbot_analyzers.report import Report
from rbot_analyzers.report.attribution import AttributionSection
from rbot_analyzers.report.base import Location
from rbot_analyzers.wording import clip, code, signed, some
from rbot_reporter.render.escaping import printable
from rbot_reporter.views.cause import causes

MOST = 50
"""What one request takes. More would not be read."""

Level = Literal["notice", "warning", "failure"]


@dataclass(frozen=True, slots=True)
class Annotation:
    path: str
    line: int
    level: Level
    title: str
    message: str


@dataclass(frozen=True, slots=True)
class _BlamedLine:
    location: Location
    level: Level
    title: str
    message: str
    needs_repair: bool = False
    """The line is worth showing although the change did not touch it."""


def annotate(
    report: Report, patches: Mapping[str, str] | None, *, trusted: bool = True
) -> tuple[Annotation, ...]:
    """Annotations on the lines that `patches` show; without patches, on any line of the head.

    A report that is not trusted cannot place one outside the pull request's own files.
    """
    placed: dict[tuple[str, int, str], Annotation] = {}
    for blame in _blames(report):
        place = blame.location
        path = posixpath.normpath(posixpath.join(report.project.folder, place.path))
        if trusted and (patches is None or blame.needs_repair):
            line = (place.line or 1) if place.side == "head" else None
        else:
            line = _line_in_diff(patches[path], place) if patches and path in patches else None
        if line and line > 0 and not path.startswith(("/", "../")):
            title, message = printable(clip(blame.title, 120)), printable(clip(blame.message, 900))
            placed.setdefault(
                (path, line, title), Annotation(path, line, blame.level, title, message)
            )
        if len(placed) == MOST:
            break
    return tuple(placed.values())


def _blames(report: Report) -> Iterator[_BlamedLine]:
    level: Level = "failure" if report.blocks else "warning"
    if report.verdict != "pass":
        yield from _causes(report, level)
    for gate in report.gates:
        if gate.verdict != "pass":
            message = " ".join(filter(None, [gate.reason, gate.fix]))
            for location in gate.locations:
                gate_level = level if gate.verdict == "fail" or report.strict else "warning"
                yield _BlamedLine(location, gate_level, gate.title or gate.rule, message)
    for label in report.labels.findings if report.labels else ():
        if label.new and label.status == "orphaned":
            query = code(label.query)
            if label.removed_at:
                message = f"The text that answered query {query} stood here."
                yield _BlamedLine(label.removed_at, "warning", "This removes an answer", message)
            if label.location:
                message = f"The text of a label of {query} is gone. Run `rbot labels review`."
                yield _BlamedLine(
                    label.location, "warning", "Stale label", message, needs_repair=True
                )


def _causes(report: Report, level: Level) -> Iterator[_BlamedLine]:
    """What a replay showed to do harm. A setting that was not replayed is only a suspect."""
    shares = report.attribution.axes if report.attribution else ()
    metric = report.attribution.metric if report.attribution else report.metric
    if report.attribution:
        yield from _replayed(report.attribution, level)
    moved = report.metrics.get(metric or "")
    if moved is None or moved.delta is None or round(moved.delta, 3) >= 0:
        return
    measured = [share for share in shares if share.delta is not None]
    replayed = {name for s in measured for name in (s.axis, *(each.key for each in s.settings))}
    for setting in report.changes.settings if report.changes else ():
        if setting.location and setting.key not in replayed:
            message = f"{code(setting.key)} changed, and {metric} moved by {signed(moved.delta)}."
            yield _BlamedLine(setting.location, "warning", f"This may lower {metric}", message)


def _replayed(section: AttributionSection, level: Level) -> Iterator[_BlamedLine]:
    """The causes that the comment names, each at the lines that the revert found."""
    revert = section.revert
    for share in causes(section):
        harms = share.delta is not None and round(share.delta, 3) < 0
        sentences = [
            f"{code(share.axis)} accounts for {signed(share.delta)} of {section.metric}."
        ] * harms
        places = [share.location, *(each.location for each in share.documents)]
        if revert is not None and share.axis in revert.axes:
            sentences.append(f"With {some(revert.axes)} reverted, the results pass their gates.")
            if share.kind == "file" and share.location:
                places += [each for each in revert.locations if each.path == share.location.path]
        title = f"This lowers {section.metric}" if harms else "This fails the gates"
        for place in filter(None, places if sentences else ()):
            yield _BlamedLine(place, level, title, " ".join(sentences))


def _line_in_diff(patch: str, place: Location) -> int | None:
    """The head's line that stands for a place. A removed line gives the one that follows it."""
    if not patch:
        return place.line if place.line and place.side == "head" else 1
    old = new = last = 0
    for row in patch.split("\n"):
        if header := re.match(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,(\d+))? @@", row):
            old, new = int(header[1]), int(header[2])
            last = new + int(header[3] or 1) - 1
        elif not row.startswith("\\"):
            in_old, in_new = not row.startswith("+"), not row.startswith("-")
            here = (old, in_old) if place.side == "base" else (new, in_new)
            if here == (place.line, True) or (place.line is None and in_old != in_new):
                return max(min(new, last), 1)
            old, new = old + in_old, new + in_new
    return None
