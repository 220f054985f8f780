"""The `rerank` stage, against a server that speaks Cohere's API."""

import pytest

from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.system.workspace import Workspace
from support.loopback import Loopback, fail
from support.pipelines import FRUIT, corpus_of, docs, run_pipeline, write


def by_length(request):
    scores = [len(text) / 100 for text in request.json["documents"]]
    results = [{"index": at, "relevance_score": score} for at, score in enumerate(scores)]
    return {"results": sorted(results, key=lambda result: -result["relevance_score"])}


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("KEY", "co-1234567890")
    with Loopback(by_length) as server:
        yield server


def rerank(server, where, queries=("red",), corpus=FRUIT, source='type = "bm25"'):
    config = f"""
        [stages.first]
        {source}
        [stages.second]
        type = "rerank"
        inputs = ["first"]
        model = "rerank-v3.5"
        endpoint = "{server.url}/v2"
        endpoint_key_env = "KEY"
        retries = 0
    """
    return run_pipeline(config, where, queries, corpus)


def test_candidates_take_the_order_of_their_scores(server, tmp_path):
    run = rerank(server, tmp_path, ["red", "zebra"])
    assert [hit.doc for hit in run["red"].stages[0].hits] == ["a", "c"]
    assert (docs(run["red"]), docs(run["zebra"])) == (["c", "a"], [])
    (sent,) = server.requests
    assert (sent.path, sent.headers["authorization"]) == ("/v2/rerank", "Bearer co-1234567890")
    documents = ["apples are red", "cherries are red and small"]
    assert sent.json == {"model": "rerank-v3.5", "query": "red", "documents": documents, "top_n": 2}


def test_equal_scores_keep_the_order_of_the_input(server, tmp_path):
    assert docs(rerank(server, tmp_path, corpus=corpus_of(a="red hat", b="red red"))["red"]) == [
        "b",
        "a",
    ]


def test_the_model_reads_the_title_as_the_index_did(server, tmp_path):
    rerank(server, tmp_path, corpus=Corpus([Document("a", "apples", title="Red")]))
    assert server.requests[0].json["documents"] == ["Red apples"]


def test_only_new_pairs_are_paid_for(server, tmp_path):
    workspace = Workspace(tmp_path, tmp_path / "cache")
    rerank(server, workspace, corpus=corpus_of(a="red hat"))
    run = rerank(server, workspace, corpus=corpus_of(a="red hat", b="red scarf"))
    assert docs(run["red"]) == ["b", "a"]
    assert [sent.json["documents"] for sent in server.requests] == [["red hat"], ["red scarf"]]


def test_a_reply_that_leaves_a_candidate_out_fails_that_query(server, tmp_path):
    server.script({"results": [{"index": 1, "relevance_score": 0.5}]})
    run = rerank(server, tmp_path, ["red", "yellow"])
    assert "for each of the 2 texts" in run["red"].error
    assert docs(run["yellow"]) == ["b"]


def test_a_dead_service_is_given_up_on(server, tmp_path):
    server.handler = lambda request: fail(503)
    run = rerank(server, tmp_path, [f"red {n}" for n in range(12)])
    assert all("503" in result.error for result in run.results.values())
    assert len(server.requests) == 5


def test_hits_without_text_cannot_be_reranked(server, tmp_path):
    write(tmp_path, {"run.txt": "red Q0 a 1 2.0 x\n"})
    run = rerank(server, tmp_path, corpus=None, source='type = "run"\npath = "run.txt"')
    assert "has no text to score" in run["red"].error
