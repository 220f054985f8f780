import json
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from rbot_analyzers.report.stored import parse_stored
from rbot_analyzers.report.traces import SCHEMA, TrafficReport
from rbot_analyzers.traces import significance
from rbot_analyzers.traces.analysis import TrafficOptions, analyse
from rbot_analyzers.traces.signals import Thresholds, churn
from rbot_retrieval.model.runs import Hit, StageRecord
from rbot_retrieval.model.suite import Query, Suite
from rbot_retrieval.traces.model import Trace
from support.traces import DAY, START, hits, served, week

DEFAULTS = TrafficOptions()


def signals(traces, options=DEFAULTS):
    return {rate.signal: (rate.count, rate.measured) for rate in analyse(traces, options).signals}


def drifted(traces, **more):
    return {shift.measure for shift in analyse(traces, DEFAULTS, **more).drift.drifted}


def test_each_signal_counts_only_the_traces_that_can_show_it():
    traces = [
        served(1, seconds=0.1),
        served(2, results=(), seconds=1.5),
        Trace("3", "only logged"),
        Trace("4", "logged with a count", found=0),
        Trace("5", "crashed", error="OSError"),
    ]
    assert signals(traces) == {
        "error": (1, 5),
        "no_results": (2, 3),
        "slow": (1, 2),
        "low_score": (0, 0),
        "churn": (0, 0),
    }
    assert analyse(traces, DEFAULTS).suspected == 3


@pytest.mark.parametrize(
    ("after", "inputs", "expected"),
    [
        (range(10), [range(100)], 0),
        (range(9, -1, -1), [range(100)], 0),
        ([0, *range(50, 59)], [range(100)], 0.9),
        ([0, 100, 1, 101], [range(100), range(100, 200)], 0),
        ([50], [range(100)], None),
    ],
    ids=["cut", "reordered", "replaced", "fused", "too short to tell"],
)
def test_churn_is_what_a_stage_replaced_at_the_top(after, inputs, expected):
    assert churn(hits(*after), [hits(*given) for given in inputs], k=10) == expected


@pytest.mark.parametrize("step", [-0.01, 0.01], ids=["similarities", "distances"])
def test_a_low_score_is_an_outlier_on_the_worse_side(step):
    def trace(number, top):
        return served(number, results=(Hit(id="a", score=top), Hit(id="b", score=top + step)))

    usual = [trace(number, 0.45 + number / 1000) for number in range(100)]
    assert signals(usual)["low_score"] == (0, 100)
    odd = [trace("low", 0.05), trace("lower", 0.01), trace("high", 0.95)]
    expected = 2 if step < 0 else 1
    assert signals(usual + odd)["low_score"] == (expected, 103)
    assert signals(odd, TrafficOptions(Thresholds(min_score=0.5)))["low_score"] == (expected, 3)


def test_a_failing_segment_is_a_hotspot_and_chance_differences_are_not():
    rng = random.Random(0)
    traces = []
    for number in range(2000):
        segments = {"locale": rng.choice(["de", "en", "fr"]), "shard": str(rng.randrange(40))}
        failed = rng.random() < (0.3 if segments["locale"] == "de" else 0.05)
        traces.append(served(number, results=() if failed else None, segments=segments))
    [hotspot] = analyse(traces, DEFAULTS).hotspots
    assert (hotspot.segment, hotspot.value, hotspot.signal) == ("locale", "de", "no_results")
    assert (hotspot.rate, hotspot.elsewhere) == pytest.approx((0.3, 0.05), abs=0.04)


def test_a_segment_of_people_names_nobody():
    traces = [served(number, segments={"user": f"user-{number}"}) for number in range(300)]
    assert "user-" not in analyse(traces, DEFAULTS).model_dump_json()


def test_failures_are_put_down_to_the_stage_that_caused_them():
    stages = (
        StageRecord("dense", "source", hits(*range(30)), seconds=0.1),
        StageRecord("rerank", "reranker", hits(*range(20, 30)), ("dense",), seconds=2),
        StageRecord("allowed", "filter", (), ("rerank",)),
        StageRecord("fresh", "boost", (), ("allowed",)),
    )
    report = analyse([Trace("1", "q", seconds=2.1, hits=(), stages=stages)], DEFAULTS)
    assert {s.name: (s.churned, s.slowest, s.emptied) for s in report.stages} == {
        "dense": (0, 0, 0),
        "rerank": (1, 1, 0),
        "allowed": (0, 0, 1),
        "fresh": (0, 0, 0),
    }


def long_is_hard(query):
    return "hard" if len(query) > 30 else "easy"


@pytest.mark.parametrize(
    ("before", "after", "trials"),
    [
        (40, 40, 100),
        *(
            pytest.param(*sizes, 200, marks=pytest.mark.slow)
            for sizes in [(100, 100), (300, 300), (600, 40)]
        ),
    ],
)
def test_drift_fires_in_at_most_5_percent_of_trials_without_any(before, after, trials):
    fired = sum(
        bool(drifted([*week(seed, before), *week(seed, after, 7)], difficulty=long_is_hard))
        for seed in range(trials)
    )
    print(f"fired in {fired} of {trials}")
    assert fired <= 0.05 * trials


@pytest.mark.parametrize(
    ("shift", "expected"),
    [
        ({"words": 8}, {"query_length", "difficulty"}),
        ({"latency": 0.15}, {"latency"}),
        ({"empty": 0.15}, {"no_results"}),
        ({"popular": 2}, {"documents"}),
    ],
)
def test_a_planted_shift_is_found_and_nothing_else(shift, expected):
    assert drifted([*week(0, 600), *week(0, 600, 7, **shift)], difficulty=long_is_hard) == expected


def test_a_certain_but_tiny_change_is_not_drift():
    traces = [
        served(number, time=START + number * DAY / 100, seconds=0.1 if number < 700 else 0.1001)
        for number in range(1400)
    ]
    shifts = {shift.measure: shift for shift in analyse(traces, DEFAULTS).drift.shifts}
    assert shifts["latency"].p < 1e-9 and not shifts["latency"].drifted


def test_windows_are_the_last_two_weeks_or_a_split_or_the_halves():
    def sizes(traces, options=DEFAULTS):
        drift = analyse(traces, options).drift
        return drift and (drift.before.traces, drift.after.traces)

    traces = [*week(0, 40), *week(0, 50, 7), *week(0, 60, 14)]
    assert sizes(traces) == (50, 60)
    assert sizes(traces, TrafficOptions(split=START + 7 * DAY + 1)) == (40, 110)
    assert sizes(week(0, 100)) == (50, 50)
    assert sizes(week(0, 40)) is None


@pytest.mark.slow
def test_the_tests_agree_with_scipy():
    from scipy import stats

    fisher = stats.fisher_exact([[12, 88], [20, 380]], alternative="greater")
    assert significance.excess_p(12, 100, 20, 400) == pytest.approx(fisher.pvalue)
    before, after = np.array([30, 50, 20]), np.array([80, 70, 55])
    chi_squared = stats.chi2_contingency([before, after])
    assert significance.of_counts(before, after).p == pytest.approx(chi_squared.pvalue)
    first, second = np.random.default_rng(0).normal([[0], [0.1]], size=(2, 2000))
    size, p = significance.of_values(first, second)
    expected = stats.ks_2samp(first, second)
    assert (size, p) == (pytest.approx(expected.statistic), pytest.approx(expected.pvalue, rel=0.1))


SUITE = Suite(
    [Query("refund", "How long is the refund window?"), Query("reset", "Reset my password")]
)
ASKED = (
    ["how long is the  REFUND window"] * 5
    + ["window for refunds"]
    + ["forgot password"] * 2
    + ["webhook retries", "webhook signature", "signature of webhooks", "webhooks keep failing"]
)
TRAFFIC = [served(number, query) for number, query in enumerate(ASKED)]


def test_traffic_weights_the_suite_and_a_topic_it_lacks_is_a_gap():
    scores = {"recall@10": {"refund": 0.0, "reset": 1.0}}
    report = analyse(TRAFFIC, TrafficOptions(show_text=True), SUITE, scores)
    assert report.matches == {"refund": 5, "reset": 0}
    assert report.suite.weights == pytest.approx({"refund": 6 / 12, "reset": 2 / 12})
    [metric] = report.suite.metrics
    assert (metric.plain, metric.weighted, metric.effective_queries) == pytest.approx(
        (0.5, 0.25, 1.6)
    )
    [gap] = report.suite.gaps
    assert (gap.traces, gap.share, gap.documents) == (4, 4 / 12, ("a",))
    assert gap.terms[0].startswith("webhook")


def test_without_the_opt_in_the_report_holds_no_word_of_any_query():
    failing = [replace(trace, hits=()) for trace in TRAFFIC]
    shown, hidden = (analyse(failing, TrafficOptions(show_text=on), SUITE) for on in (True, False))
    assert shown.suspects and shown.suite.gaps[0].examples
    assert "webhook" not in hidden.model_dump_json()
    assert hidden == shown.without_text().model_copy(update={"shows_text": False})


def test_the_order_of_traces_does_not_matter():
    options = TrafficOptions(show_text=True)
    assert analyse(TRAFFIC, options, SUITE) == analyse(reversed(TRAFFIC), options, SUITE)


def test_queries_without_words_or_spaces_are_handled():
    asked = ["???", "the", "退款期限是多久", "如何重置密码", "重置密码失败", "忘记密码"]
    suite = Suite([Query("refund", "退款期限")])
    fit = analyse([served(*pair) for pair in enumerate(asked)], DEFAULTS, suite).suite
    assert ([*fit.weights], [gap.queries for gap in fit.gaps]) == (["refund"], [3])
    assert analyse([served(1, "?")], DEFAULTS, Suite([Query("1", "!")])).suite.gaps == ()


@pytest.mark.parametrize("topic", ["finance.md", "state_of_the_union.md", "wikitexts.md"])
def test_a_topic_left_out_of_a_real_suite_is_the_largest_gap(data, topic):
    lines = (data / "evidence/queries.jsonl").read_text("utf-8").splitlines()
    questions = [(q["text"], q["labels"][0]["doc"]) for q in map(json.loads, lines)]
    # No question of the traffic is in the suite, not even those of the topics that it covers.
    suite = Suite(Query(text, text) for text, doc in questions[::2] if doc != topic)
    traffic = [served(text, text, hits(doc)) for text, doc in questions[1::2]]
    assert analyse(traffic, DEFAULTS, suite).suite.gaps[0].documents[0] == topic


def test_results_that_were_only_counted_are_neither_empty_nor_churned_nor_a_document():
    stages = (
        StageRecord("search", "source", (Hit(),) * 5),
        StageRecord("rerank", "reranker", hits(*"abc"), ("search",)),
    )
    traces = [replace(served(n, results=hits(*"abc")), stages=stages) for n in range(40)]
    traces += [served(n, results=(Hit(),) * 3, time=START + n) for n in range(40, 140)]
    report = analyse(traces, DEFAULTS, SUITE)
    assert report.suspected == 0


def test_new_wordings_of_tested_topics_make_next_to_no_gap(data):
    lines = (data / "evidence/queries.jsonl").read_text("utf-8").splitlines()
    questions = [json.loads(line)["text"] for line in lines]
    suite = Suite(Query(text, text) for text in questions[::2])
    gaps = analyse([served(text, text) for text in questions[1::2]], DEFAULTS, suite).suite.gaps
    assert len(gaps) <= 1 and sum(gap.share for gap in gaps) < 0.05


def test_report_format_1_opens():
    content = (Path(__file__).parents[1] / "fixtures/formats/traffic-1.json").read_bytes()
    report = parse_stored(TrafficReport, content, "f", what="traffic", newest=SCHEMA, fix="")
    assert report.matches["refund"] > 0 and report.hotspots and report.suite.gaps
    assert "latency" in {shift.measure for shift in report.drift.drifted}
