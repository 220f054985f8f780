"""A bench's pipelines: quality against each thing that it costs."""

from __future__ import annotations

from itertools import pairwise

from rbot_analyzers.report.diagnosis import BenchReport
from rbot_analyzers.wording import figure
from rbot_reporter.render.blocks import Code, Table
from rbot_reporter.views.bench import COSTS, Cost, frontier, offers
from rbot_site.charts.axes import ChartAxis
from rbot_site.charts.plot import Chart, Plot

_LEGEND = (("spot head", "the best at its cost"), ("spot open base", "a cheaper one does as well"))


def pareto_plots(bench: BenchReport) -> list[Chart]:
    """A plot for each cost that was measured, with that cost's own frontier."""
    return [chart for cost in COSTS if (chart := _plot(bench, cost))]


def _plot(bench: BenchReport, cost: Cost) -> Chart | None:
    found, best = offers(bench, cost), frontier(bench, cost)
    if not found:
        return None
    plot = Plot(
        ChartAxis.around(cost.title, (each.cost for each in found), span=found[-1].cost / 2),
        ChartAxis.around(bench.metric, (each.value for each in found)),
    )
    if corners := [(x, a.value) for a, b in pairwise(best) for x in (a.cost, b.cost)]:
        plot.line([*corners, (best[-1].cost, best[-1].value)], "head thin")
    numbers = {each.name: str(number) for number, each in enumerate(bench.pipelines, 1)}
    # Labels go to these first, where there is no room for all.
    wanted = sorted(found, key=lambda each: (each.pipeline.kind != "current", each not in best))
    for each in reversed(wanted):
        plot.dot(
            (each.cost, each.value), "head" if each in best else "open base", each.pipeline.name
        )
    plot.labels({numbers[each.pipeline.name]: (each.cost, each.value) for each in wanted})
    rows = [
        (Code(p.name), numbers[p.name], figure(value), figure(spent, 4))
        for p, spent, value in found
    ]
    table = Table(("pipeline", "dot", bench.metric, cost.title), rows)
    return Chart("", plot.svg(), table, _LEGEND)
