"""Marks stand where their numbers say."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbot_analyzers.report import Report
from rbot_analyzers.report.attribution import AttributionSection
from rbot_analyzers.report.pipeline import StageView
from rbot_analyzers.report.queries import HitView, LabelView, Mark
from rbot_site.charts.axes import ChartAxis
from rbot_site.charts.graph import NODE_HEIGHT, NODE_WIDTH, stage_graph
from rbot_site.charts.rows import Whisker, intervals, waterfall
from rbot_site.charts.spread import spread
from rbot_site.pages.queries import marked_passage
from support.pages import Page


def percent(element, key):
    return float(element[key].removesuffix("%"))


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False)), st.booleans())
def test_an_axis_encloses_any_values_with_a_few_distinct_ticks(values, changes):
    axis = ChartAxis.around("x", values, changes=changes)
    assert 2 <= len({text for _, text in axis.ticks}) == len(axis.ticks) <= 7
    slack = (axis.high - axis.low) * 1e-6
    assert all(axis.low - slack <= v <= axis.high + slack for v in values if abs(v) < 1e15)


def test_a_flat_perfect_score_is_not_drawn_on_an_axis_beyond_one():
    assert ChartAxis.around("recall", [1.0, 1.0], span=0.05).high == 1


def test_an_interval_is_drawn_against_its_tolerance():
    column = intervals("change", [Whisker(-0.1, (-0.2, 0.05), tolerance=0.05)])
    assert (column.axis.low, column.axis.high) == (-0.2, 0.1)
    cell = Page(column.cells[0])
    lines = {line["class"]: line for line in cell.all("line")}
    assert percent(lines["limit"], "x1") == 50
    assert [percent(lines["whisker base"], end) for end in ("x1", "x2")] == [0, 83.3]
    assert percent(cell.all("circle")[0], "cx") == 33.3


def test_each_bar_of_the_waterfall_starts_where_the_last_ended():
    shares = [("a", -0.3, "exact"), ("b", 0.1, "exact"), ("c", None, "not_replayable")]
    axes = [{"axis": axis, "delta": delta, "tier": tier} for axis, delta, tier in shares]
    section = AttributionSection(metric="m", axes=axes, unexplained=-0.2, total=-0.4)
    bars = [Page(cell).all("rect") for cell in waterfall(section).cells]
    assert [[(percent(b, "x"), percent(b, "width")) for b in row] for row in bars] == [
        [(25, 75)],
        [(25, 25)],
        [],
        [(0, 50)],
        [(0, 100)],
    ]


def test_the_spread_counts_each_moved_query_once():
    moves = [(1, 0), (1, 0.5), (0.5, 0.5), (0, 0.05), (0, 1)]
    queries = [
        {"id": str(n), "fingerprint": "", "outcome": "changed", "base": {"m": a}, "head": {"m": b}}
        for n, (a, b) in enumerate(moves)
    ]
    report = Report(verdict="pass", rbot="1", project={"name": "p"}, metric="m", queries=queries)
    assert spread(report).title == "m changed for 4 of 5 questions"
    assert dict(spread(report).numbers.rows) == dict.fromkeys(
        ["−1.0 to −0.9", "−0.5 to −0.4", "0.0 to 0.1", "0.9 to 1.0"], "1"
    )


def test_no_edge_of_the_graph_runs_behind_a_stage():
    reads = {"a": (), "b": (), "c": ("a",), "d": ("c",), "e": ("d", "b", "a")}
    graph = stage_graph(
        [StageView(name=n, type="t", role="source", inputs=i) for n, i in reads.items()]
    )
    assert len(graph.edges) == 2 + 5 + 1
    for edge in graph.edges:
        for x, y, end in re.findall(r"(\d+),(\d+)H(\d+)", edge):
            for node in graph.nodes:
                beside = int(end) <= node.x or int(x) >= node.x + NODE_WIDTH
                assert beside or not node.y <= int(y) <= node.y + NODE_HEIGHT


@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        ([(0, 2, 5)], "a <1>b&lt;c</> d"),
        ([(0, 0, 4), (1, 2, 7)], "<1>a </><1, 2>b&lt;</><2>c d</>"),
        ([(0, 6, 7, False, True)], "a b&lt;c <1>d</>[chunk boundary][ e f]"),
        ([(0, 5, 99), (7, 0, 1)], "a b&lt;c d"),
    ],
)
def test_labelled_text_is_marked_with_the_boundary_that_cut_it(marks, expected):
    hit = HitView(
        name="d", marks=[Mark(**dict(zip(Mark.model_fields, m, strict=False))) for m in marks]
    )
    html = str(marked_passage("a b<c d", hit, [LabelView(kind="quote", quote="d e f")] * 2))
    brief = re.sub(r'<mark data-label="(.*?)">', r"<\1>", html).replace("</mark>", "</>")
    assert re.sub(r"<span.*?>(.*?)</span>", r"[\1]", brief) == expected
