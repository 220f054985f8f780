from dataclasses import replace

import pytest

from rbot_analyzers.gates import retrieval_gates
from rbot_analyzers.gates.grading import policy_gate
from rbot_analyzers.gates.policy import GateSettings, Policy
from rbot_analyzers.gates.rules import parse_rule
from rbot_analyzers.scoring.comparison import Comparison
from rbot_retrieval.model.suite import Label, Suite
from rbot_retrieval.system.errors import RbotError
from support.sides import side


def finding(found, total):
    """A side on which the first queries find their answer. The last ten are the stratum `rare`."""
    ids = [f"q{n:03}" for n in range(total)]
    hits = {query: ["yes" if n < found else "no"] for n, query in enumerate(ids)}
    one = side({query: [Label("yes")] for query in ids}, hits)
    strata = (replace(q, stratum="rare" if q.id in ids[-10:] else "common") for q in one.suite)
    return replace(one, suite=Suite(strata))


def verdicts(base, head, *rules):
    policy = Policy.of(GateSettings(rules=rules), 10)
    return {gate.rule: gate.verdict for gate in retrieval_gates(Comparison(base, head), policy)}


@pytest.mark.parametrize(
    ("rule", "total", "before", "after", "verdict"),
    [
        ("recall@10:-0.02", 100, 90, 88, "pass"),
        ("recall@10:-0.02", 100, 90, 86, "inconclusive"),
        ("recall@10:-0.02", 100, 90, 85, "fail"),
        ("recall@10:-0.02", 1000, 900, 885, "pass"),
        ("recall@10:-0.02", 3, 3, 1, "fail"),
        ("recall@10:-0.02", 4, 4, 2, "inconclusive"),
        ("recall@10:-0.02:exact", 100, 90, 87, "fail"),
        ("recall@10:-10%", 100, 50, 45, "pass"),
        ("recall@10:-10%", 100, 50, 44, "fail"),
        ("recall@10:0.7", 100, 71, 70, "pass"),
        ("recall@10:0.7", 100, 70, 69, "fail"),
        ("recall@10:0.7", 100, 60, 60, "pass"),
        ("recall@10:ci-lower:0.7", 100, 76, 75, "fail"),
        ("recall@10:ci-lower:0.7", 100, 86, 85, "pass"),
        ("worst-stratum:recall@10:0.7", 100, 100, 97, "pass"),
        ("worst-stratum:recall@10:0.7", 100, 100, 96, "fail"),
        ("worst-stratum:recall@10:-0.1", 100, 100, 99, "pass"),
        ("worst-stratum:recall@10:-0.1", 100, 100, 94, "fail"),
        ("recall@4000c:-0.02", 10, 9, 9, "fail"),
    ],
)
def test_a_rule_gives_its_verdict(rule, total, before, after, verdict):
    assert verdicts(finding(before, total), finding(after, total), rule)[rule] == verdict


def test_two_metrics_that_move_together_cost_no_more_than_one():
    rules = "recall@10:-0.02", "ndcg@10:-0.02"
    assert verdicts(finding(20, 20), finding(16, 20), *rules)[rules[0]] == "inconclusive"
    assert verdicts(finding(20, 20), finding(15, 20), *rules)[rules[0]] == "fail"


@pytest.mark.parametrize(("lost", "verdict"), [(5, None), (6, "inconclusive"), (10, "fail")])
def test_a_stratum_that_collapses_while_the_mean_holds_is_no_plain_pass(lost, verdict):
    base = finding(100, 100)
    missing = finding(0, 100).run.results
    first = {query: missing[query] for query in sorted(missing)[:lost]}
    base = replace(base, run=replace(base.run, results={**base.run.results, **first}))
    found = verdicts(base, finding(100 - lost, 100), "recall@10:-0.02", "ndcg@10:-0.02")
    assert (found["recall@10:-0.02"], found.get("strata")) == ("pass", verdict)


@pytest.mark.parametrize(("hits", "verdict"), [("bca", "pass"), ("bcda", "fail"), ("bc", "fail")])
def test_a_pinned_label_may_fall_two_ranks(hits, verdict):
    labels = {"q": [Label("a", pin=True), Label("b")]}
    assert verdicts(side(labels, {"q": "abc"}), side(labels, {"q": hits}))["pins"] == verdict


@pytest.mark.parametrize(
    ("head", "k", "verdict"),
    [
        ({}, 5, "pass"),
        ({"rules": ["recall@10:-0.02:exact", "ndcg@10:-0.01", "context:max:+5%"]}, 10, "pass"),
        ({"rules": ["recall@10:-0.03", "ndcg@10:-0.02", "context:max:+50%"]}, 10, "fail"),
        ({"rules": ["recall@99:-0.02", "ndcg@10:-0.02", "context:max:+50%"]}, 10, "fail"),
        ({"exposure": False}, 10, "fail"),
        ({"max_error_rate": 0.1}, 10, "fail"),
        ({"max_pin_drop": 3}, 10, "fail"),
    ],
)
def test_loosening_is_told_from_tightening(head, k, verdict):
    base = Policy.of(GateSettings(), 10)
    assert policy_gate(base, Policy.of(GateSettings(**head), k), None).verdict == verdict


@pytest.mark.parametrize(
    "text",
    ["recall@10", "recall@10:+0.02", "recall@10:-2", "recall@0:0.5", "gini:-0.05", "chrun:1"],
)
def test_a_rule_that_cannot_be_meant_is_refused_with_a_fix(text):
    with pytest.raises(RbotError) as caught:
        parse_rule(text)
    assert caught.value.fix
