"""Exposure as charts: the Lorenz curves, the histogram and the map."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from rbot_analyzers.report.exposure import Bin, ExposureSection, MapPoint, Spread, Unit
from rbot_analyzers.wording import count
from rbot_reporter.render.blocks import Table
from rbot_reporter.views.metrics import share
from rbot_site.charts.axes import ChartAxis
from rbot_site.charts.plot import Chart, Plot

_LEVELS = {
    "never": "never retrieved",
    "once": "by 1 question",
    "few": "by 2 to 4",
    "many": "by 5 or more",
    "lost": "went dark",
}
_SIDES = {"base": "before", "head": "now"}
_NAMED_HUBS = 12


def lorenz(section: ExposureSection, unit: Unit) -> Chart:
    curves = {name: each.lorenz for name, each in _sides(section, unit).items() if each.lorenz}
    plot = Plot(
        ChartAxis.shares(f"{unit}s, the least retrieved first"), ChartAxis.shares("of all results")
    )
    plot.line([(0, 0), (1, 1)], "even")
    for name, curve in curves.items():
        plot.line(curve, name)
    rows = [
        [
            f"{tenth / 10:.0%}",
            *(share(float(np.interp(tenth / 10, *np.array(c).T))) for c in curves.values()),
        ]
        for tenth in range(1, 11)
    ]
    legend = (*((f"line {n}", _SIDES[n]) for n in curves), ("line even", "if all were equal"))
    title = f"How evenly {unit}s are returned (Lorenz curve): nearer the diagonal is better"
    return Chart(title, plot.svg(), Table([f"{unit}s", *(_SIDES[n] for n in curves)], rows), legend)


def histogram(section: ExposureSection, unit: Unit) -> Chart:
    sides = {name: each.histogram for name, each in _sides(section, unit).items()}
    longest = max(sides.values(), key=len)
    names = [_name(each) for each in longest]
    sizes = {
        side: [each.count for each in bins] + [0] * (len(names) - len(bins))
        for side, bins in sides.items()
    }
    plot = Plot(
        ChartAxis.categories("times retrieved, up to", [str(each.high) for each in longest]),
        ChartAxis.around(
            f"{unit}s", [0, *(size for each in sizes.values() for size in each)], span=4
        ),
    )
    width = 0.8 / len(sides)
    for place, (side, column) in enumerate(sizes.items()):
        for index, size in enumerate(column):
            left = index - 0.4 + place * width
            title = f"{_SIDES[side]}: {count(size, unit)} retrieved {names[index]} times"
            plot.bar(left, left + width * 0.9, size, side, title)
    rows = [[name, *(f"{each[at]:,}" for each in sizes.values())] for at, name in enumerate(names)]
    legend = tuple((f"bar {side}", _SIDES[side]) for side in sides)
    numbers = Table(["times retrieved", *(_SIDES[side] for side in sides)], rows)
    return Chart(f"How often {unit}s are returned", plot.svg(), numbers, legend)


def chunk_map(section: ExposureSection) -> Chart | None:
    if not section.map:
        return None
    plot = Plot(
        ChartAxis("first direction of the chunks' words", -0.02, 1.02, ()),
        ChartAxis("second direction", -0.02, 1.02, ()),
    )
    groups = {
        level: points
        for level in _LEVELS
        if (points := [(each.x, each.y) for each in section.map if _level(each) == level])
    }
    for level, points in groups.items():
        plot.cloud(points, level)
    for hub in sorted(section.map, key=lambda point: -point.count)[:_NAMED_HUBS]:
        if _level(hub) == "many":
            plot.dot((hub.x, hub.y), "hub", f"{hub.id}: {count(hub.count, 'query')}")
    rows = [(_LEVELS[level], f"{len(points):,}") for level, points in groups.items()]
    return Chart(
        f"Map of {count(len(section.map), 'chunk')}: those with like words are near each other",
        plot.svg(),
        Table(("exposure", "chunks"), rows),
        tuple((f"spot {level}", _LEVELS[level]) for level in groups),
    )


def _level(point: MapPoint) -> str:
    if not point.count:
        return "lost" if point.base_count else "never"
    return "once" if point.count == 1 else "few" if point.count < 5 else "many"


def _sides(section: ExposureSection, unit: Unit) -> Mapping[str, Spread]:
    sides = {"base": section.base, "head": section.head}
    return {name: figures.by(unit) for name, figures in sides.items() if figures is not None}


def _name(each: Bin) -> str:
    return str(each.low) if each.low == each.high else f"{each.low}–{each.high}"
