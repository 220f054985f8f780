"""Exposure in words and tables, for the comment and for `rbot exposure`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from rbot_analyzers.report import Report
from rbot_analyzers.report.base import Location
from rbot_analyzers.report.exposure import (
    ChangedText,
    Duplicates,
    Exposed,
    ExposureFigures,
    ExposureSection,
    Gold,
    Obstacle,
    SelfQuery,
    Spread,
    Unit,
)
from rbot_analyzers.wording import clip, count, figure, some
from rbot_reporter.render.blocks import (
    Block,
    Code,
    Heading,
    Line,
    Paragraph,
    Section,
    Strong,
    Table,
    joined,
    prose,
)
from rbot_reporter.render.escaping import to_csv
from rbot_reporter.views.links import Links

_TEXT = 80
_OBSTACLES: dict[Obstacle, str] = {
    "outranked": "others rank higher",
    "duplicate": "a copy is returned instead",
    "no_results": "nothing is returned",
    "no_terms": "it has no words to search for",
    "error": "the retriever failed",
}
_FIGURES: dict[str, Callable[[Spread], str]] = {
    "returned for some question": lambda spread: f"{spread.reached:,} of {spread.total:,}",
    "dark: returned for none": lambda spread: f"{spread.dark:,}",
    "coverage: the share returned": lambda spread: figure(spread.coverage),
    "coverage of what these questions could reach": lambda spread: figure(spread.ceiling_coverage),
    "Gini: 0 if all are returned equally, 1 if only one is": lambda spread: figure(spread.gini),
    "share of results taken by the top 5": lambda spread: figure(spread.top5_share),
    "share of results taken by the top 10": lambda spread: figure(spread.top10_share),
}

_ROWS = 5
_MEASURES = ("coverage", "gini", "hubs", "lost-gold", "overlap")


def exposure_summary(section: ExposureSection) -> str:
    """What the change did to the text that questions reach or, if nothing, how much they reach."""
    parts = []
    if (blast := section.blast_radius) and blast.removed:
        parts.append(f"{count(blast.removed, blast.unit)} in use went with deleted documents")
    if blast := section.recut or blast:
        parts += [f"{count(blast.went_dark, blast.unit)} no longer returned"] * bool(
            blast.went_dark
        )
        parts += [f"{count(blast.rescued, blast.unit)} newly returned"] * bool(blast.rescued)
    if not parts:
        head = section.head
        unit = "chunk" if _chunked(head) else "document"
        parts.append(f"questions reach {head.reached:,} of {count(head.total, unit)}")
    if (asked := section.self_query) and asked.surfaced < asked.asked:
        parts.append(f"{count(asked.asked - asked.surfaced, 'passage')} hard to find")
    if (text := section.changed_text) and text.uncovered:
        parts.append(f"{count(text.uncovered, 'changed section')} untested")
    return ", ".join(parts)


def audit_blocks(section: ExposureSection, rows: int | None) -> Iterator[Block]:
    view = ExposureView(section, rows)
    yield Heading(f"Exposure: {exposure_summary(section)}")
    for part in (view.figures, view.blast_radius, view.hubs, view.dark_matter, view.gold):
        yield from part()
    yield from view.duplicates()
    yield from view.self_query()
    if rows is not None:
        yield Paragraph(prose("`--full` gives the whole lists."))


def blast_radius_csv(section: ExposureSection) -> str:
    return to_csv(
        ["change", "unit", "id", "doc", "start", "end", "base", "head", "location", "text"],
        (
            [name, blast.unit, e.id, e.doc, e.start, e.end, e.base_count, e.count, *_ending(e)]
            for blast in section.blasts
            for name, entries in (
                ("removed", blast.removed_list),
                ("went_dark", blast.went_dark_list),
                ("rescued", blast.rescued_list),
            )
            for e in entries
        ),
    )


def counts_csv(entries: Iterable[Exposed]) -> str:
    return to_csv(
        ["id", "doc", "start", "end", "count", "location", "text"],
        ([e.id, e.doc, e.start, e.end, e.count, *_ending(e)] for e in entries),
    )


def _ending(entry: Exposed) -> tuple[str | None, str | None]:
    return str(entry.location) if entry.location else None, entry.text


def _chunked(figures: ExposureFigures) -> bool:
    return figures.total != figures.by("document").total


@dataclass(frozen=True, slots=True)
class ExposureView:
    """The parts of an exposure section as blocks. A part with no findings is empty."""

    section: ExposureSection
    rows: int | None
    """The most rows in a list."""
    link: Callable[[Location], Line] = lambda location: Code(str(location))

    def figures(self) -> Iterator[Block]:
        section, head = self.section, self.section.head
        sides = {"before": section.base, "now": head} if section.base else {"": head}
        units: list[Unit] = ["document"]
        if any(map(_chunked, sides.values())):
            units.insert(0, "chunk")
        columns = {
            ", ".join(filter(None, (f"{unit}s", side))): figures.by(unit)
            for unit in units
            for side, figures in sides.items()
        }
        yield Table(
            ["", *columns],
            [[name, *map(cell, columns.values())] for name, cell in _FIGURES.items()],
        )
        text = f"Counted over the top {section.k} of {count(section.queries, 'question')}"
        if section.workload_queries:
            text += f", {section.workload_queries:,} of them from the workload"
        if head.ceiling < head.total:
            text += f". They can reach at most {count(head.ceiling, units[0])}"
        text += ". Higher coverage is better, and so are a lower Gini and lower shares."
        yield Paragraph(prose(" ".join([text, *section.notes])))

    def hubs(self) -> Iterator[Block]:
        section = self.section
        lead = f"the {section.unit}s that the most questions retrieve. They can crowd out answers."
        yield from self._exposed("Hubs", lead, section.unit, section.hubs)

    def blast_radius(self) -> Iterator[Block]:
        """What went with a deleted document, what went dark, and what was rescued."""
        for blast in self.section.blasts:
            for title, total, entries, which in (
                ("Deleted", blast.removed, blast.removed_list, "questions used to retrieve"),
                ("Went dark", blast.went_dark, blast.went_dark_list, "no question now retrieves"),
                ("Rescued", blast.rescued, blast.rescued_list, "no question retrieved before"),
            ):
                lead = f"{count(total, blast.unit)} whose text {which}."
                yield from self._exposed(title, lead, blast.unit, entries, total)

    def dark_matter(self) -> Iterator[Block]:
        head = self.section.head
        documents = self.section.dark_documents[: self.rows]
        if not documents:
            return
        unit = "chunk" if _chunked(head) else "document"
        lead = f"no question retrieves {count(head.dark, unit)}"
        if unit == "document":
            names = joined([Code(each.doc) for each in documents], ", ")
            more = "such as " if len(documents) < head.dark else "namely "
            yield Paragraph([Strong("Dark:"), f" {lead}, {more}", names, "."])
            return
        yield Paragraph([Strong("Dark:"), f" {lead}. These documents have the most."])
        yield Table(
            ["document", "dark", "chunks"],
            [[Code(each.doc), f"{each.dark:,}", f"{each.chunks:,}"] for each in documents],
        )

    def gold(self, *, only_new: bool = False) -> Iterator[Block]:
        gold: Gold | None = self.section.head.gold
        if gold is None:
            return
        lost = [each for each in gold.lost_passages if each.new or not only_new]
        if only_new and not lost:
            return
        before = self.section.base and self.section.base.gold
        yield Paragraph(
            [
                Strong("Out of reach:"),
                f" {gold.lost:,} of {count(gold.passages, 'known answer')}",
                " are in no question's results",
                f" ({before.lost:,} before)." if before else ".",
            ]
        )
        rows = [
            [self._place(each.location, each.doc), prose(some(each.queries)), _text(each.quote)]
            for each in lost
        ]
        header = ["newly lost" if only_new else "where", "answers", "text"]
        yield from self._table(header, rows, len(lost) if only_new else gold.lost, "lll")

    def duplicates(self) -> Iterator[Block]:
        found: Duplicates = self.section.duplicates
        if not found.groups:
            return
        text = f" {count(found.redundant, 'chunk')} could go, from {count(found.groups, 'group')}"
        yield Paragraph([Strong("Duplicates:"), f"{text} with exactly the same text."])
        rows = [
            [
                joined([self._name(each) for each in group.chunks[: self.rows and 3]], ", "),
                f"{group.copies:,}",
                f"{group.appearances:,}",
                _text(group.chunks[0].text if group.chunks else None),
            ]
            for group in found.largest
        ]
        yield from self._table(["where", "copies", "retrieved", "text"], rows, found.groups, "lrrl")

    def self_query(self) -> Iterator[Block]:
        asked: SelfQuery | None = self.section.self_query
        if asked is None:
            return
        noun = "added or edited passage" if asked.scope == "change" else "chunk"
        sample = f" (a sample of {asked.passages:,})" if asked.asked < asked.passages else ""
        text = f" {asked.surfaced:,} of {count(asked.asked, noun)}{sample} came back"
        yield Paragraph([Strong("Self-query:"), f"{text} when searched for in their own words."])
        rows = [
            [
                self._place(each.location, each.id),
                _OBSTACLES[each.obstacle],
                Code(each.instead) if each.instead else "",
                _text(each.query),
            ]
            for each in asked.unsurfaced
        ]
        header = ["hard to find", "why", "first hit", "query"]
        yield from self._table(header, rows, asked.asked - asked.surfaced, "llll")

    def changed_text(self) -> Iterator[Block]:
        changed: ChangedText | None = self.section.changed_text
        if changed is None:
            return
        covered = changed.sections - changed.uncovered
        text = f" your questions cover {covered:,} of {changed.sections:,}."
        advice = " Add a question for each of these, and a later change cannot lose it unseen."
        yield Paragraph([Strong("Changed sections:"), text, advice if changed.uncovered else ""])
        rows = [
            [self._place(each.location, each.doc), f"{each.retrieved_by:,}", _text(each.heading)]
            for each in changed.uncovered_list
        ]
        yield from self._table(["untested", "retrieved", "section"], rows, changed.uncovered, "lrl")

    def _exposed(
        self, title: str, lead: str, unit: Unit, entries: Sequence[Exposed], total: int = 0
    ) -> Iterator[Block]:
        if not entries:
            return
        yield Paragraph([Strong(f"{title}:"), f" {lead}"])
        compared = self.section.blast_radius is not None
        rows = [
            [
                self._name(each),
                *(["new" if each.base_count is None else f"{each.base_count:,}"] * compared),
                f"{each.count:,}",
                _text(each.text),
            ]
            for each in entries
        ]
        header = [unit, *(["questions before", "now"] if compared else ["questions"]), "text"]
        yield from self._table(header, rows, total, "lrrl" if compared else "lrl")

    def _table(
        self, header: list[str], rows: Sequence[Sequence[Line]], total: int, align: str
    ) -> Iterator[Block]:
        """A table whose last column holds users' text, and is left out if that is hidden."""
        rows = rows[: self.rows]
        if not rows:
            return
        width = len(header) - (not any(row[-1] for row in rows))
        yield Table(header[:width], [row[:width] for row in rows], align)
        if total > len(rows):
            yield Paragraph(f"And {total - len(rows):,} more.")

    def _name(self, entry: Exposed) -> Line:
        return self._place(entry.location, entry.id, entry.doc)

    def _place(self, location: Location | None, name: str, doc: str | None = None) -> Line:
        """A passage's location, with its name if the file holds many documents."""
        if location is None:
            return Code(name)
        if location.path.endswith(doc or name.rpartition("#")[0] or name):
            return self.link(location)
        return [Code(name), " (", self.link(location), ")"]


def _text(text: str | None) -> str:
    return clip(text or "", _TEXT)


def exposure_section(report: Report, links: Links) -> Section | None:
    """The change's effect on exposure. Hubs are listed if one is new or a gate is broken."""
    section = report.exposure
    if section is None:
        return None
    view = ExposureView(section, _ROWS, partial(links.to, report))
    gated = any(
        gate.rule.partition(":")[0] in _MEASURES and (gate.verdict != "pass" or gate.accepted_by)
        for gate in report.gates
    )
    blast = section.blast_radius
    blocks: list[Block] = [*view.self_query(), *view.changed_text(), *view.figures()]
    if gated or blast is None or any(hub.new for hub in section.hubs[:_ROWS]):
        blocks += view.hubs()
    blocks += [*view.blast_radius(), *view.gold(only_new=blast is not None)]
    if blast is None:
        blocks += view.duplicates()
    commit = report.base and report.base.commit
    if commit and any(max(b.removed, b.went_dark, b.rescued) > _ROWS for b in section.blasts):
        words = ["rbot exposure", report.project.option, f"--base {commit[:7]} --format csv"]
        blocks.append(Paragraph(["The whole lists: ", Code(" ".join(filter(None, words)))]))
    return Section("Exposure", exposure_summary(section), blocks, urgent=gated)
