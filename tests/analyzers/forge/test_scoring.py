from random import Random

import pytest

from rbot_analyzers.anchors.labels import Anchors
from rbot_analyzers.forge.scores import score
from rbot_analyzers.forge.sets import StressSet
from rbot_analyzers.forge.shapes import SHAPES
from rbot_analyzers.report.forge import ForgeReport
from rbot_analyzers.report.judgements import Agreement, Judged
from rbot_analyzers.scoring.metrics import parse_metric
from rbot_analyzers.scoring.sides import Side
from rbot_retrieval.model.runs import Hit, Result, Run
from rbot_retrieval.model.suite import Label, Query, Suite

LABELS = (Label("right"), Label("twin", grade=0))
RETURNED = {"+": ["right"], "-": ["other"], "?": ["twin", "right"]}


def side(queries, marks):
    results = {
        query.id: Result(tuple(Hit(doc) for doc in RETURNED[mark]))
        for query, mark in zip(queries, marks, strict=True)
    }
    return Side(Suite(queries), Run(10, results), Anchors(None))


def scored(shape, own, forged, previous=None, metric="recall@10"):
    """A mark for each query: found, missed, or found after its twin."""
    paired = shape == "typos"
    team = [Query(f"q{n}", "text", LABELS[:1]) for n in range(len(own))]
    made = [
        Query(f"f{n}", "txet", LABELS, origin={"original": f"q{n}"} if paired else {})
        for n in range(len(forged))
    ]
    sets = [StressSet(SHAPES[shape], "queries" if paired else "corpus", tuple(made))]
    sides = side(made, forged), side(team, own)
    return score(sets, *sides, parse_metric(metric), seed=0, previous=previous).shapes[0]


def test_a_variation_is_held_against_its_own_original():
    shape = scored("typos", "++++++--++" + "-" * 10, "--------++")
    assert (shape.score, shape.baseline, shape.delta) == pytest.approx((0.2, 0.8, -0.6))
    assert (shape.p, shape.weak) == (1 / 2**6, True)
    assert shape.failing == tuple(f"f{n}" for n in range(6))
    assert (shape.examples[0].original, shape.examples[0].found_instead) == ("text", "other")


def test_a_few_misses_are_shown_and_not_called_a_weakness():
    for shape in (scored("typos", "+" * 20, "--" + "+" * 18), scored("exact", "+" * 99, "--")):
        assert (len(shape.failing), shape.weak) == (2, False)


def test_a_twin_that_comes_first_fails_the_query_though_recall_holds():
    shape = scored("temporal", "+++", "+?-")
    assert (shape.confused, shape.failing, shape.scores["f1"]) == (1, ("f1", "f2"), 1)


def test_a_shape_as_hard_as_the_suite_is_seldom_called_weak_and_a_hard_one_always():
    dice = Random(0)

    def weak(rate):
        own = dice.choices("+-", (0.8, 0.2), k=60)
        return scored("exact", own, dice.choices("+-", (rate, 1 - rate), k=30)).weak

    assert sum(weak(0.8) for _ in range(100)) <= 8
    assert all(weak(0.2) for _ in range(10))


def test_only_a_query_that_passed_before_is_newly_failing():
    before = ForgeReport(seed=0, metric="recall@10", shapes=(scored("exact", "+", "-+-"),))
    shape = scored("exact", "+", "--+-", before)
    assert (shape.newly_failing, shape.fixed) == (("f1",), ("f2",))
    assert (shape.examples[0].id, shape.examples[0].new) == ("f1", True)
    assert scored("exact", "+", "--+-", before, "mrr@10").newly_failing == ()


def test_judged_values_match_the_textbook():
    assert Judged.of([1.0] * 10).ci == pytest.approx((0.7225, 1), abs=1e-4)
    assert Judged.of([1.0] * 81 + [0.0] * 182).ci == pytest.approx((0.2553, 0.3662), abs=1e-4)
    table = {(True, True): 20, (True, False): 5, (False, True): 10, (False, False): 15}
    assert Agreement.of([p for p, n in table.items() for _ in range(n)]).kappa == pytest.approx(0.4)
    assert Agreement.of([(True, True)]).kappa is None
