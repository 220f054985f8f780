"""A loss is planted at each kind of stage, and `rbot explain` must name it."""

from typing import get_args

import pytest

from rbot_analyzers.report.misses import CAUSES, Cause
from support.planted import ANSWER, LEXICAL, ONLY_NEW, document, findings, planted, stage

BLIND = stage("blind", "transform", replace=[[".+", "filler"]])
HAZY = stage("blind", "transform", replace=[[".+", "filler frame window"]])
VECTORS = stage("vectors", "dense", model="hashing")
LINKING = document("guide", "Refund window: see [the terms](answer).")
FAN_OUT = document("hub", "Refund window, refund window.", related=["noise1", "noise2", "noise3"])
QUOTE = {
    "labels": [
        {"doc": "answer", "quote": f"{ANSWER} Ask support to start it, by mail or by phone."}
    ]
}


def fused(*weights):
    return stage("hybrid", "rrf", inputs=["lexical", "vectors"], weights=weights)


def user(role, **settings):
    return stage("app", "python", target=f"app.py:{role}", role=role, **settings)


APP = """
def reranker(query, hits):
    return hits[::-1]

def source(query, k):
    found = ["answer", "noise1", "noise2", "noise3"]
    if query == "crash":
        raise ValueError("no index")
    return {"hits": found[1:], "stages": [
        {"name": "search", "hits": found},
        {"name": "timed", "role": "filter", "seconds": 0.1},
        {"name": "rerank", "role": "reranker", "hits": found[::-1]},
    ]}
"""
PLANTED = {
    "filter": ({"stages": ONLY_NEW}, "filter", "fresh"),
    "filter below k": ({"stages": ONLY_NEW, "ahead": 4}, "filter", "fresh"),
    "query's filter": ({"query": {"filters": {"kind": "new"}}}, "filter", None),
    "reranker": ({"stages": LEXICAL + user("reranker", inputs=["lexical"])}, "reranker", "app"),
    "inner reranker": ({"stages": user("source")}, "reranker", "app/rerank"),
    "boost": (
        {
            "stages": LEXICAL
            + stage("age", "boost", inputs=["lexical"], factor=0.001)
            + 'where = { kind = "old" }'
        },
        "boost",
        "age",
    ),
    "expansion": (
        {
            "stages": LEXICAL + stage("more", "expand", inputs=["lexical"], links="related"),
            "docs": [FAN_OUT],
        },
        "expansion",
        "more",
    ),
    "lexical arm": (
        {"stages": BLIND + LEXICAL + VECTORS + 'inputs = ["blind"]\ndepth = 12\n' + fused(1, 9)},
        "lexical_only",
        "hybrid",
    ),
    "dense arm": (
        {"stages": BLIND + VECTORS + LEXICAL + 'inputs = ["blind"]\n' + fused(9, 1)},
        "dense_only",
        "hybrid",
    ),
    "fusion": (
        {"stages": HAZY + VECTORS + LEXICAL + 'inputs = ["blind"]\n' + fused(9, 1)},
        "fusion",
        "hybrid",
    ),
    "router": (
        {
            "stages": BLIND
            + VECTORS
            + LEXICAL
            + 'inputs = ["blind"]\n'
            + stage("lanes", "router", inputs=["lexical", "vectors"], default="lexical")
            + 'routes = [{ lane = "vectors", min_words = 9 }]'
        },
        "router",
        "lanes",
    ),
    "transform": ({"stages": BLIND + LEXICAL + 'inputs = ["blind"]'}, "transform", "blind"),
    "chunker": (
        {
            "stages": '[chunker]\ntype = "fixed"\nsize = 20\n',
            "answer": QUOTE["labels"][0]["quote"],
            "query": QUOTE,
        },
        "chunk_boundary",
        None,
    ),
    "just below": ({"ahead": 4}, "below_k", "bm25"),
    "far below": ({"ahead": 9}, "ranked_low", "bm25"),
    "link": ({"answer": "Thirty days.", "docs": [LINKING]}, "link_not_followed", None),
    "no shared word": ({"answer": "Thirty days."}, "never_candidate", "bm25"),
    "label": ({"query": {"labels": [{"doc": "gone"}]}}, "stale_label", None),
    "crash": ({"stages": user("source"), "query": {"text": "crash"}}, "error", "app"),
    "crowd": (
        {
            "ahead": 3,
            "query": {"labels": [{"doc": d} for d in ("answer", "ahead0", "ahead1", "ahead2")]},
        },
        "no_room",
        None,
    ),
}


@pytest.mark.parametrize(("setup", "cause", "culprit"), PLANTED.values(), ids=PLANTED)
def test_a_planted_loss_gets_its_cause(tmp_path, setup, cause, culprit):
    repository = planted(tmp_path, **setup)
    repository.write("app.py", APP)
    query = findings(repository, "explain", "q")["query"]
    (miss,) = query["misses"]
    assert (query["cause"], miss["cause"], miss["stage"]) == (cause, cause, culprit), miss["reason"]
    assert query["detail"]["labels"][0]["miss"] == miss


def test_every_cause_has_a_title_and_is_planted():
    assert set(get_args(Cause)) == set(CAUSES)
    assert {cause for _, cause, _ in PLANTED.values()} == set(CAUSES) - {"not_returned", "fixed_k"}


def test_an_answer_that_is_found_has_no_cause(tmp_path):
    query = findings(planted(tmp_path), "explain", "q")["query"]
    assert (query["cause"], query["misses"]) == (None, [])


def test_a_near_miss_has_its_rank_and_what_stood_in_its_place(tmp_path):
    repository = planted(tmp_path, ahead=4)
    (miss,) = findings(repository, "explain", "q")["query"]["misses"]
    assert (miss["rank"], miss["usurper"]["name"]) == (5, "ahead0")
    told = repository.rbot("explain", "q").out
    assert "It is at rank 5, and k is 3." in told
    assert "In its place, at rank 1: ahead0 “Refund window, refund window.”" in told


def test_a_filter_is_not_blamed_for_what_it_never_reached(tmp_path):
    stages = LEXICAL + stage("few", "filter", inputs=["lexical"], per_document=1)
    assert (
        findings(planted(tmp_path, stages, ahead=4), "explain", "q")["query"]["cause"] == "below_k"
    )


def test_a_loss_that_another_arm_makes_good_is_not_the_cause(tmp_path):
    stages = (
        ONLY_NEW
        + VECTORS
        + stage("hybrid", "rrf", inputs=["fresh", "vectors"], weights=[0.001, 1])
        + stage("age", "boost", inputs=["hybrid"], factor=0.001)
        + 'where = { kind = "old" }'
    )
    (miss,) = findings(planted(tmp_path, stages), "explain", "q")["query"]["misses"]
    assert miss["stage"] == "age"
