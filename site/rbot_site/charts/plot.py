"""A plot with two axes. Positions are percentages, so it fits any width and its text stays put."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from markupsafe import Markup

from rbot_analyzers.wording import clip
from rbot_reporter.render.blocks import Table
from rbot_site.charts.axes import ChartAxis

Position = tuple[float, float]

_Box = tuple[float, float, float, float]
"""A middle, and half the width and height, in pixels."""

_SMALLEST = 230, 288
"""The size of a plot with labels on a narrow phone, in pixels."""
_CHARACTER = 8
_STRETCHED = Markup(
    '<svg viewBox="0 0 1000 1000" preserveAspectRatio="none"><path class="{}" d="{}"/></svg>'
)


@dataclass(frozen=True, slots=True)
class Chart:
    title: str
    svg: Markup
    numbers: Table | None
    """The chart's data as a table, or None if the page gives it elsewhere."""
    legend: tuple[tuple[str, str], ...] = ()
    """Each key's class, and what it stands for."""


@dataclass(frozen=True, slots=True)
class Plot:
    """Marks are drawn in the order given. `kind` is a mark's class in the style sheet."""

    x: ChartAxis
    y: ChartAxis
    _marks: list[Markup] = field(default_factory=list)

    def line(self, points: Iterable[Position], kind: str) -> None:
        self._marks.append(_STRETCHED.format(f"line {kind}", f"M{' '.join(self._pairs(points))}"))

    def band(self, lows: Sequence[Position], highs: Sequence[Position]) -> None:
        outline = " ".join(self._pairs([*lows, *reversed(highs)]))
        self._marks.append(_STRETCHED.format("band", f"M{outline}z"))

    def cloud(self, points: Iterable[Position], kind: str) -> None:
        """Many dots in few bytes: each is a line of no length, with a cap."""
        path = "".join(f"M{pair}h0" for pair in self._pairs(points))
        self._marks.append(_STRETCHED.format(f"cloud {kind}", path))

    def dot(self, point: Position, kind: str, title: str, url: str | None = None) -> None:
        mark = Markup('<circle class="dot {}" cx="{:g}%" cy="{:g}%" r="4">').format(
            kind, *self._place(point)
        ) + Markup("<title>{}</title></circle>").format(title)
        if url is not None:
            # The table of numbers has the same links, so the keyboard need not visit each dot.
            link = Markup('<a href="{}" tabindex="-1" aria-label="{}">{}</a>')
            mark = link.format(url, title, mark)
        self._marks.append(mark)

    def bar(self, left: float, right: float, height: float, kind: str, title: str) -> None:
        x, y = self._place((left, height))
        self._marks.append(
            Markup(
                '<rect class="bar {}" x="{:g}%" y="{:g}%" width="{:.1f}%" height="{:.1f}%">'
                "<title>{}</title></rect>"
            ).format(kind, x, y, max(self.x.at(right) - x, 0.2), 100 - y, title)
        )

    def labels(self, points: Mapping[str, Position]) -> None:
        """A short text beside each point, in order. One that finds no free place is left out."""
        width, height = _SMALLEST
        places = {text: self._place(point) for text, point in points.items()}
        taken = [(x * width / 100, y * height / 100, 4.0, 4.0) for x, y in places.values()]
        note = Markup(
            '<text class="note" x="{:g}%" y="{:g}%" dx="{:g}" dy="{:g}" text-anchor="middle">'
            "{}</text>"
        )
        for text, (x, y) in places.items():
            reach = len(text) * _CHARACTER / 2 + 1
            for dx, dy in ((0, -13), (-reach - 5, 0), (reach + 5, 0), (0, 13)):
                box = x * width / 100 + dx, y * height / 100 + dy, reach, 8.0
                # The ticks stand to the left and below.
                clear_of_ticks = box[0] - reach > -6 and box[1] < height - 3
                if clear_of_ticks and not any(_overlap(box, other) for other in taken):
                    taken.append(box)
                    self._marks.append(note.format(x, y, dx, dy + 4, text))
                    break

    def svg(self) -> Markup:
        return Markup(
            '<svg class="plot" style="--ticks:{}px" role="group" aria-label="{}">{}</svg>'
        ).format(
            self._margin,
            f"{self.y.label} by {self.x.label}",
            Markup().join([*self._axes(), *self._marks]),
        )

    @property
    def _margin(self) -> int:
        """The room that the ticks need on the left."""
        return 10 + _CHARACTER * max((len(text) for _, text in self.y.ticks), default=1)

    def _axes(self) -> Iterable[Markup]:
        for value, text in self.y.ticks:
            yield Markup(
                '<line class="grid" x2="100%" y1="{0:g}%" y2="{0:g}%"/>'
                '<text x="-8" y="{0:g}%" dy="4" text-anchor="end">{1}</text>'
            ).format(100 - self.y.at(value), text)
        for value, text in self.x.ticks:
            at = self.x.at(value)
            anchor = {0.0: "start", 100.0: "end"}.get(at, "middle") if len(text) > 5 else "middle"
            yield Markup('<text x="{:g}%" y="100%" dy="18" text-anchor="{}">{}</text>').format(
                at, anchor, text
            )
        yield Markup(
            '<line class="rule" x2="100%" y1="100%" y2="100%"/>'
            '<text x="50%" y="100%" dy="36" text-anchor="middle">{}</text>'
            '<text x="-{}" y="-22">{}</text>'
        ).format(self.x.label, self._margin, clip(self.y.label, 48))

    def _place(self, point: Position) -> Position:
        return self.x.at(point[0]), 100 - self.y.at(point[1])

    def _pairs(self, points: Iterable[Position]) -> Iterable[str]:
        return (f"{x * 10:.0f},{y * 10:.0f}" for x, y in map(self._place, points))


def _overlap(one: _Box, other: _Box) -> bool:
    return all(abs(one[axis] - other[axis]) < one[axis + 2] + other[axis + 2] for axis in (0, 1))
