"""A bench's pipelines: quality against what it costs."""

from __future__ import annotations

from collections.abc import Callable

from rbot_analyzers.report.diagnosis import BenchPipeline, BenchReport
from rbot_analyzers.wording import figure
from rbot_reporter.render.blocks import Code, Table
from rbot_site.charts.axes import ChartAxis
from rbot_site.charts.plot import Chart, Plot

_COSTS: dict[str, Callable[[BenchPipeline], float | None]] = {
    "median latency (ms)": lambda each: each.latency.p50 * 1000 if each.latency else None,
    "context (characters)": lambda each: each.context,
    "cost of a query": lambda each: each.cost,
}
_LEGEND = (("spot head", "on the Pareto frontier"), ("spot open base", "beaten by another"))


def pareto_plots(bench: BenchReport) -> list[Chart]:
    """A plot for each cost that was measured. A dot bears its pipeline's number."""
    return [chart for label in _COSTS if (chart := _plot(bench, label))]


def _plot(bench: BenchReport, label: str) -> Chart | None:
    points = {
        number: (cost, change.head)
        for number, each in enumerate(bench.pipelines, 1)
        if (cost := _COSTS[label](each)) is not None
        and (change := each.metrics.get(bench.metric))
        and change.head is not None
    }
    if not points:
        return None
    plot = Plot(
        ChartAxis.around(label, [0, *(cost for cost, _ in points.values())], span=0),
        ChartAxis.around(bench.metric, (value for _, value in points.values())),
    )
    rows = []
    for number, point in points.items():
        name = bench.pipelines[number - 1].name
        plot.dot(point, "head" if name in bench.frontier else "open base", name)
        rows.append((str(number), Code(name), figure(point[1]), figure(point[0], 4)))
    plot.labels({str(number): point for number, point in points.items()})
    numbers = Table(("dot", "pipeline", bench.metric, label), rows, "llrr")
    return Chart("", plot.svg(), numbers, _LEGEND)
