"""Each part of a change with its share of the effect, as tables and lists."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from rbot_analyzers.report import Report
from rbot_analyzers.report.attribution import (
    TEXT_KEPT,
    AttributionSection,
    AxisShare,
    BlamedDocument,
    Interaction,
    QueryCause,
)
from rbot_analyzers.report.base import Interval, Location
from rbot_analyzers.report.change import SettingChange
from rbot_analyzers.wording import clip, count, signed
from rbot_reporter.render.blocks import (
    Block,
    Bullets,
    Code,
    Line,
    Link,
    Paragraph,
    Section,
    Table,
    Verbatim,
    joined,
    prose,
)
from rbot_reporter.views.links import Links
from rbot_reporter.views.terms import TIERS

_ROLES = {
    "lost_answer": ("the removal of ", ""),
    "displaced": ("new text at ", ", which outranks the answer"),
    "edited": ("the edit of ", ", whose answer fell"),
}
"""The words before and after a blamed document."""
_STATUSES = {
    "confirmed": "by one part alone",
    "ambiguous": "by any of several parts",
    "combination": "only by parts together",
    "unexplained": "by nothing that was replayed",
}
_MAX_NAMED = 3

_ROWS = 8


@dataclass(frozen=True)
class AttributionView:
    section: AttributionSection
    url: Callable[[Location], str | None] = lambda location: None

    @property
    def measure(self) -> str:
        metric = self.section.metric
        return "of the retrieved text" if metric == TEXT_KEPT else clip(metric, 40)

    def linked(self, name: str, location: Location | None) -> Line:
        return Link(Code(clip(name, 120)), None if location is None else self.url(location))

    def place(self, location: Location) -> Line:
        return self.linked(str(location), location)

    def edit(self, location: Location) -> Line:
        """An edit's place. A removal points at the base, as the head no longer has the line."""
        return ["the removal of " * (location.side == "base"), self.place(location)]

    def name(self, share: AxisShare) -> Line:
        """A part of the change, such as `chunker.size` 800 → 400, linked to its line."""
        if share.kind == "corpus":
            # Its documents may have changed too, so its settings are never named alone.
            settings = listed(list(map(self.setting, share.settings)))
            return [settings, " and the documents, as one"] if share.settings else "the documents"
        if not share.settings:
            return self.linked(share.axis, share.location)
        if share.kind == "package":
            first, *others = map(self._package, share.settings)
            first = [first, " in ", self.place(share.location)] if share.location else first
        else:
            by_key = {each.key: each for each in share.settings}
            first, *others = (self._part(name, by_key) for name in share.axis.split(" + "))
        return [first, " with ", listed(others)] if others else first

    def _package(self, package: SettingChange) -> Line:
        old, new = (clip(version or "", 60) for version in (package.base, package.head))
        moved = f"{old} → {new}" if old and new else f"{old} removed" if old else f"{new} added"
        return [Code(clip(package.key, 120)), f" {moved}"]

    def _part(self, name: str, settings: Mapping[str, SettingChange]) -> Line:
        """A config key with its values, or a config table that was added or removed."""
        if name in settings:
            return self.setting(settings[name])
        if (kind := settings.get(f"{name}.type")) is None:
            return Code(clip(name, 120))
        return [self.linked(name, kind.location), " added" if kind.base is None else " removed"]

    def setting(self, setting: SettingChange) -> Line:
        values = f" {clip(setting.base or 'unset', 60)} → {clip(setting.head or 'unset', 60)}"
        return [self.linked(setting.key, setting.location), values]

    def document(self, document: BlamedDocument) -> Line:
        return self.documents([document])

    def documents(self, documents: Sequence[BlamedDocument]) -> Line:
        """Documents with the same role, such as "the removal of a.md:3 and a.md:9"."""
        before, after = _ROLES[documents[0].role]
        places = [
            self.place(each.location)
            if each.location is not None and each.location.path.endswith(each.doc)
            else self.linked(each.doc, each.location)
            for each in documents
        ]
        return [before, listed(places), after]

    def query(self, cause: QueryCause) -> Line:
        """What reproduces one query's loss, and how sure that is."""
        names = [Code(clip(axis, 80)) for axis in cause.axes]
        if cause.status == "unexplained":
            return "nothing that was replayed"
        text: Line = [names[0], " (confirmed)"] if names else ""
        if cause.status == "ambiguous":
            text = [listed(names, "or"), ", each alone (ambiguous)"]
        elif cause.status == "combination":
            text = [listed(names), ", only in combination"]
        return joined([text, joined(list(map(self.document, cause.documents)), "; ")], ": ")

    def blocks(self, rows: int) -> Iterator[Block]:
        yield from self._shares(rows)
        yield from self.remarks(rows)

    def remarks(self, rows: int) -> Iterator[Block]:
        """What was not replayed, the interactions, the documents to blame, and the notes."""
        section = self.section
        yield from self._unreplayed(rows)
        if section.interactions:
            yield Bullets([self._interaction(each) for each in section.interactions[:rows]])
        if documents := [each for share in section.axes for each in share.documents]:
            lines = [
                [f"For {count(each.queries, 'question')}: ", self.document(each)]
                for each in documents
            ]
            yield Bullets(lines[:rows])
        if section.method is not None and section.queries:
            statuses = Counter(cause.status for cause in section.queries).most_common()
            text = ", ".join(f"{number:,} {_STATUSES[name]}" for name, number in statuses)
            fell = "Results moved" if section.metric == TEXT_KEPT else f"{self.measure} fell"
            yield Paragraph(f"{fell} for {count(len(section.queries), 'question')}: {text}.")
        if section.notes:
            yield Paragraph(joined([prose(clip(note, 300)) for note in section.notes[:rows]]))

    def queries(self, rows: int) -> Iterator[Block]:
        if self.section.method is not None and (causes := self.section.queries[:rows]):
            table = [[Code(clip(c.id, 60)), signed(c.delta, 2), self.query(c)] for c in causes]
            yield Table(["query", "change", "cause"], table, "lrl")

    def _shares(self, rows: int) -> Iterator[Block]:
        section = self.section
        measured = [share for share in section.axes if share.delta is not None]
        if not measured:
            return
        shown = sorted(measured, key=lambda share: (share.no_effect, -abs(share.delta or 0)))[:rows]
        table: list[Sequence[Line]] = [
            [
                self.name(share),
                "no effect" if share.no_effect else signed(share.delta) + _interval(share.ci),
                "" if share.no_effect else signed(share.alone),
                TIERS[share.tier],
            ]
            for share in measured
            if share in shown
        ]
        if rest := [share.delta or 0 for share in measured if share not in shown]:
            table.append([f"{len(rest):,} more", signed(sum(rest)), "", ""])
        if section.unexplained:
            table.append(["unexplained", signed(section.unexplained), "", ""])
        table.append([f"all, {self.measure}", signed(section.total), "", ""])
        header = ["part of the change", "its share (95% range)", "alone", "measured"]
        yield Table(header, table, "lrrl")

    def _unreplayed(self, rows: int) -> Iterator[Block]:
        by_reason: dict[str, list[AxisShare]] = {}
        for share in self.section.axes:
            if share.delta is None:
                by_reason.setdefault(share.reason or "", []).append(share)
        if by_reason:
            lines = [
                [
                    "Not replayed: ",
                    listed(list(map(self.name, shares))),
                    ". ",
                    prose(clip(why, 400)),
                ]
                for why, shares in by_reason.items()
            ]
            yield Bullets(lines[:rows])
        if detail := next((share.detail for share in self.section.axes if share.detail), None):
            yield Verbatim(detail[:600])

    def _interaction(self, each: Interaction) -> Line:
        size = signed(each.delta) + _interval(each.ci)
        text = (
            f"harm only together: {size}"
            if each.only_together
            else f"together differ from the sum of their own effects by {size}"
        )
        return ["Interaction: ", listed([Code(clip(axis, 80)) for axis in each.axes]), f" {text}."]


def listed(lines: Sequence[Line], word: str = "and") -> Line:
    """The first few lines, joined as in "a, b and 3 more"."""
    if len(lines) > _MAX_NAMED + 1:
        lines = [*lines[:_MAX_NAMED], f"{len(lines) - _MAX_NAMED:,} more"]
    return joined([joined(lines[:-1], ", "), *lines[-1:]], f" {word} ")


def _interval(ci: Interval | None) -> str:
    return "" if ci is None else f" ({signed(ci[0])}, {signed(ci[1])})"


def attribution_section(report: Report, links: Links) -> Section | None:
    section = report.attribution
    if section is None or not section.axes:
        return None
    replayed = sum(share.delta is not None for share in section.axes)
    parts = count(len(section.axes), "part")
    summary = f"{parts} replayed"
    if replayed < len(section.axes):
        summary = f"{replayed:,} of {summary}"
    view = AttributionView(section, partial(links.file, report))
    lead = "rbot reran the search with parts of the change undone, to see what each does."
    return Section("Parts of the change", summary, [Paragraph(lead), *view.blocks(_ROWS)])


def query_cause(query_id: str, report: Report, links: Links) -> Line | None:
    """What reproduces one query's loss, where that says more than the cause of the whole."""
    section = report.attribution
    if section is None or section.method is None:
        return None
    cause = next((each for each in section.queries if each.id == query_id), None)
    movers = sum(not share.no_effect for share in section.axes)
    if cause is None or (movers == 1 and not cause.documents):
        return None
    return ["Cause: ", AttributionView(section, partial(links.file, report)).query(cause)]
