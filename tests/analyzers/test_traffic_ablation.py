from dataclasses import replace

import pytest

from rbot_analyzers.traces.ablation import Grader
from rbot_analyzers.traces.analysis import TrafficOptions, analyse
from rbot_retrieval.model.runs import StageRecord
from rbot_retrieval.model.suite import Label, Query, Suite
from rbot_retrieval.traces.model import Trace
from support.traces import hits

SUITE = Suite(Query(f"q{n}", f"question {n}", (Label("right"),)) for n in range(40))


def reciprocal_rank(query, found):
    ids = [hit.id for hit in found]
    return 1 / (ids.index("right") + 1) if "right" in ids else 0.0


def stage(name, role, ids, *inputs):
    return StageRecord(name, role, hits(*ids.split()), inputs)


def trace(number, *stages, repeat=0):
    return Trace(f"{number}-{repeat}", f"Question {number}?", hits=stages[-1].hits, stages=stages)


def ablation(traces, score=reciprocal_rank):
    return analyse(traces, TrafficOptions(), SUITE, grader=Grader("mrr@10", score)).ablation


def effects(*stages):
    found = ablation([trace(number, *stages) for number in range(40)])
    return {one.stage: (one.measured_at, one.with_it, one.without_it) for one in found.stages}


def test_a_stage_is_bypassed_and_an_arm_is_left_out_of_its_fusion():
    assert effects(
        StageRecord("rewrite", "transform", query="better"),
        stage("words", "source", "a b c", "rewrite"),
        stage("vectors", "source", "x right", "rewrite"),
        stage("allowed", "filter", "right", "vectors"),
        stage("hybrid", "fusion", "a right b c", "words", "allowed"),
        stage("rerank", "reranker", "a b c right", "hybrid"),
    ) == {
        "allowed": ("allowed", 1, 1 / 2),
        "words": ("hybrid", 1 / 2, 1),
        "vectors": ("hybrid", 1 / 2, 0),
        "rerank": ("rerank", 1 / 4, 1 / 2),
    }


def test_three_arms_are_fused_alike_with_and_without_each():
    found = effects(
        stage("one", "source", "right a"),
        stage("two", "source", "right b"),
        stage("three", "source", "a"),
        stage("own formula", "fusion", "b a right", "one", "two", "three"),
    )
    assert (found["two"], found["three"]) == (("own formula", 1, 1 / 2), ("own formula", 1, 1))


def test_a_reranker_of_two_sources_keeps_its_order_without_either():
    assert effects(
        stage("one", "source", "a b"),
        stage("two", "source", "c right"),
        stage("rerank", "reranker", "a right c", "one", "two"),
    ) == {"one": ("rerank", 1 / 2, 1), "two": ("rerank", 1 / 2, 0)}


def test_a_query_asked_a_thousand_times_is_one_piece_of_evidence():
    stages = stage("search", "source", "a right"), stage("rerank", "reranker", "right", "search")
    [once] = ablation([trace(0, *stages, repeat=repeat) for repeat in range(1000)]).stages
    assert (once.queries, once.delta, once.q, once.low_power) == (1, 0.5, 1, True)
    [many] = ablation([trace(number, *stages) for number in range(40)]).stages
    assert (many.queries, many.low_power, many.tier) == (40, False, "observed_ablation")
    assert many.q < 0.001


@pytest.mark.parametrize(
    "change", [{"query": "unlabelled"}, {"filters": {"year": 2020}}, {"hits": None}]
)
def test_a_trace_that_the_labels_do_not_speak_of_gives_no_number(change):
    assert ablation([replace(trace(0, stage("search", "source", "right")), **change)]) is None


def test_hits_that_cannot_be_scored_are_counted_apart_and_not_as_misses():
    found = ablation([trace(0, stage("search", "source", "a"))], score=lambda *_: None)
    assert (found.queries, found.unscored, found.served) == (0, 1, None)
