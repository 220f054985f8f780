"""The Advisor's trends in words, and the comparison of two runs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from rbot_analyzers.advisor.trends import amount
from rbot_analyzers.report.advisor import Advice, RunComparison, RunRef, Shift
from rbot_analyzers.wording import clip, code, count, figure, signed
from rbot_reporter.render.blocks import (
    Block,
    Bullets,
    Code,
    Heading,
    Item,
    Line,
    Link,
    Paragraph,
    Section,
    Strong,
    Table,
    joined,
    prose,
)
from rbot_reporter.views.links import NO_LINKS, Links
from rbot_reporter.views.metrics import metrics_table
from rbot_reporter.views.terms import explained

_MAX_SERIES = 4
_MAX_MOVED = 10
_MAX_NAMED = 3


@dataclass(frozen=True, slots=True)
class Known:
    """What a site knows of the questions and the runs that advice names only by id."""

    links: Links = NO_LINKS
    texts: Mapping[str, str] = field(default_factory=dict)
    pages: Mapping[str, str] = field(default_factory=dict)
    """By commit, the address of its report."""

    def question(self, query_id: str) -> Line:
        text = self.texts.get(query_id)
        name = f"“{clip(text, 80)}”" if text else prose(code(query_id))
        return Link(name, self.links.query(query_id))

    def run(self, run: RunRef) -> Line:
        name = joined([Code(run.commit[:7]) if run.commit else "", clip(run.title, 80)])
        return Link(name, self.pages.get(run.commit, run.url))


NOTHING_KNOWN = Known()


def shift_items(advice: Advice, known: Known, *, unresolved: bool) -> list[Item]:
    """A bullet for each commit or range of commits, with every series that moved there."""
    groups: dict[str, list[Shift]] = {}
    order = {trend.key: at for at, trend in enumerate(advice.trends)}
    for shift in sorted(advice.shifts, key=lambda shift: order.get(shift.trend, 0)):
        if shift.standing == unresolved:
            groups.setdefault(shift.id, []).append(shift)
    return [_shift(shifts, advice, known) for shifts in groups.values()]


def _shift(shifts: Sequence[Shift], advice: Advice, known: Known) -> Item:
    first, others = shifts[0], shifts[1:]
    kind = "Step down" if first.worse else "Step up"
    trends = {trend.key: trend for trend in advice.trends}
    also: list[Line] = [
        [prose(trend.title), f" {amount(s.before, trend.unit)} → {amount(s.after, trend.unit)}"]
        for s in others[:_MAX_SERIES]
        if (trend := trends.get(s.trend))
    ]
    also += [f"and {len(others) - _MAX_SERIES} more"] * (len(others) > _MAX_SERIES)
    children = list(_blamed(first, advice, known))
    children += [["With it: ", joined(also, ", "), "."]] if also else []
    if named := list(map(known.question, first.queries[:_MAX_NAMED])):
        more = len(first.queries) - len(named)
        ending = f" and {more:,} more." if more else "."
        children.append(["Questions that moved: ", joined(named, ", "), ending])
    old, new = advice.runs[first.start], advice.runs[first.end]
    if old.commit != new.commit:
        command = f"rbot advise --compare {old.commit[:7]} {new.commit[:7]}"
        children.append(["Look closer: ", Code(command)])
    title: Line = Strong("Slow decline.")
    if first.kind == "step":
        title = Link(Strong(f"{kind}."), known.pages.get(new.commit, new.url))
    return Item([title, " ", prose(first.summary), " (", Code(first.id), ")"], children)


def _blamed(shift: Shift, advice: Advice, known: Known) -> Iterator[Line]:
    """The merges that lost most in a slow decline, the oldest first."""
    trend = next((each for each in advice.trends if each.key == shift.trend), None)
    if shift.kind != "erosion" or trend is None or trend.unit != "score":
        return
    for at, before, after in zip(trend.runs[1:], trend.values, trend.values[1:], strict=False):
        if at in shift.suspects:
            yield [known.run(advice.runs[at]), f": {signed(after - before)}"]


def trend_blocks(advice: Advice, known: Known) -> Iterator[Block]:
    if past := shift_items(advice, known, unresolved=False):
        yield Paragraph("Gains, and losses that were made good or muted:")
        yield Bullets(past)
    elif not advice.shifts:
        yield Paragraph(
            "No step or slow decline stands out, allowing for how many were looked for."
        )
    rows: list[list[Line]] = [
        [
            prose(t.title),
            amount(t.values[0], t.unit),
            amount(t.values[-1], t.unit),
            "higher" if t.higher_is_better else "lower",
        ]
        for t in advice.trends
        if len(t.values) > 1
    ]
    yield Table(["", "first", "latest", "better if"], rows)
    restated = "Where questions were added or dropped, earlier values are restated for today's."
    scores = (trend.key for trend in advice.trends if trend.group == "metric")
    yield Paragraph(joined([explained(*scores), restated]))


def comparison_blocks(found: RunComparison) -> Iterator[Block]:
    yield Heading([NOTHING_KNOWN.run(found.before), " → ", NOTHING_KNOWN.run(found.after)])
    text = f"On the {count(found.shared, 'query')} that both runs ask with the same labels."
    if found.only_before or found.only_after:
        text += (
            f" Left out: {found.only_before:,} of the first, {found.only_after:,} of the second."
        )
    yield Paragraph(text)
    if table := metrics_table(found.metrics, sides=("before", "after")):
        yield table
    if table := metrics_table(found.strata, sides=("before", "after")):
        yield Section("Strata", found.metric, [table])
    if found.moved:
        lead = found.metrics[found.metric]
        rows: list[list[Line]] = [
            [Code(clip(move.id, 80)), figure(move.before), figure(move.after)]
            for move in found.moved[:_MAX_MOVED]
        ]
        summary = f"{lead.worse or 0:,} worse, {lead.better or 0:,} better"
        yield Section("Queries", summary, [Table(["the worst first", "before", "after"], rows)])
    if found.figures:
        rows = [[f.title, amount(f.before, f.unit), amount(f.after, f.unit)] for f in found.figures]
        yield Section("On each whole suite", "", [Table(["", "before", "after"], rows)])
