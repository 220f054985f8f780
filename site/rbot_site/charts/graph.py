"""The stage graph, laid out in columns from the query to the results."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from rbot_analyzers.report.pipeline import StageView

NODE_WIDTH, NODE_HEIGHT = 188, 96
_HALF = NODE_HEIGHT // 2
_COLUMN, _ROW, _END, _GAP = NODE_WIDTH + 44, NODE_HEIGHT + 20, 64, 44


@dataclass(frozen=True, slots=True)
class StageBox:
    stage: StageView
    x: int
    y: int
    """`x` and `y` give the box's top left corner."""


@dataclass(frozen=True, slots=True)
class Graph:
    width: int
    height: int
    nodes: tuple[StageBox, ...]
    edges: tuple[str, ...]
    """SVG paths."""


def stage_graph(stages: Sequence[StageView]) -> Graph:
    """An edge that skips a column takes a row of it, so that it never runs behind a stage."""
    depths: dict[str, int] = {}
    sizes: dict[int, int] = defaultdict(int)
    slots: dict[tuple[str | None, int], int] = {}
    routes: list[list[tuple[str | None, int]]] = []

    def slot(name: str | None, depth: int) -> tuple[str | None, int]:
        if (name, depth) not in slots:
            slots[name, depth] = sizes[depth]
            sizes[depth] += 1
        return name, depth

    for stage in stages:
        inputs = {name: depths[name] for name in stage.inputs if name in depths}
        depth = depths[stage.name] = max(inputs.values(), default=-1) + 1
        sources: list[tuple[str | None, int]] = [*inputs.items()] or [(None, -1)]
        end = slot(stage.name, depth)
        for name, first in sources:
            routes.append([*(slot(name, between) for between in range(first, depth)), end])
    rows = max(sizes.values(), default=1)

    def middle(place: tuple[str | None, int]) -> int:
        return (2 * slots[place] + 1 + rows - sizes[place[1]]) * _ROW // 2

    def path(route: Sequence[tuple[str | None, int]]) -> str:
        x, y = _left(route[0][1]) + NODE_WIDTH, middle(route[0])
        steps = [f"M{x},{y}"]
        for place in route[1:]:
            left, to = _left(place[1]), middle(place)
            steps.append(f"H{left - _GAP}C{left - 20},{y} {left - 28},{to} {left - 6},{to}")
            y = to
        return "".join(steps)

    columns = max(depths.values(), default=-1) + 1
    edges = [path(route) for route in routes]
    if stages:
        output = stages[-1].name, depths[stages[-1].name]
        edges.append(path([output, slot(None, columns)]))
    nodes = tuple(
        StageBox(each, _left(depths[each.name]), middle((each.name, depths[each.name])) - _HALF)
        for each in stages
    )
    return Graph(_left(columns) + _END, rows * _ROW, nodes, tuple(edges))


def _left(depth: int) -> int:
    return _END + _GAP + depth * _COLUMN
