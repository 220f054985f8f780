"""User code in each role of the graph, and as the chunker."""

from pathlib import Path

import numpy as np
import pytest

from rbot_retrieval.chunking.python import PythonChunker
from rbot_retrieval.stages.in_process import InProcess
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.workspace import Workspace
from support.pipelines import FRUIT, corpus_of, docs, run_pipeline, write


def after(function, role="reranker", hits=("a", "b", "c"), corpus=FRUIT):
    first = InProcess(function=lambda query: hits)
    then = InProcess(function=function, role=role, inputs=["first"])
    return run_pipeline("", Path(), corpus=corpus, first=first, then=then)["red"]


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda query, hits: hits[::-1], "cba"),
        (lambda query, hits: [hit["id"] for hit in hits if query in hit["text"]], "ac"),
        (lambda query, hits: [(hits[1]["id"], 2), (hits[0], 1)], "ba"),
        (lambda query, hits: np.array([0.1, 0.9, 0.1]), "bac"),
        (lambda query, hits: [len(hit["text"]) for hit in hits], "cba"),
        (lambda query, hits: [query in hit["text"] for hit in hits], "ac"),
        (lambda query, hits, k: hits[: k - 9], "a"),
    ],
)
def test_code_after_a_source_returns_hits_ids_scores_or_flags(function, expected):
    result = after(function)
    assert docs(result) == list(expected)
    assert all(hit.start == 0 and hit.text is None for hit in result.hits)


def test_whole_numbers_are_ids_when_they_are_the_ids_given():
    corpus = corpus_of(**{"1": "x", "2": "y", "3": "z"})
    assert docs(after(lambda q, hits: [2, 1, 3], hits=[1, 2, 3], corpus=corpus)) == ["2", "1", "3"]


def test_too_few_scores_fail_the_query():
    assert "gave 2 scores for 3 hits" in after(lambda query, hits: [1.0, 2.0]).error


@pytest.mark.parametrize("corpus", [FRUIT, None])
def test_hits_without_ids_can_be_answered_by_id(corpus):
    hits = [{"text": "cherries"}, {"text": "small"}]
    result = after(lambda query, hits: [hits[1]["id"]], hits=hits, corpus=corpus)
    assert [hit.text_in(corpus) for hit in result.hits] == ["small"]


def test_a_hit_whose_text_was_cut_gets_the_shorter_span():
    result = after(lambda query, hits: [{**hits[0], "text": "are red"}])
    assert result.hits[0][:3] == ("a", 7, 14)


def test_user_code_transforms_routes_fuses_and_expands_in_one_graph(tmp_path):
    code = """
        def spell(query): return {"query": query.replace("crimson", "red"), "tokens": 3}
        def route(query, lanes): return {"crimson": lanes[0], "yellow": lanes[1]}.get(query, "?")
        def fuse(query, rankings): return rankings[0][::-1] + rankings[1]
        def more(query, hits): return {"hits": hits + ["b"], "tokens": 4}
    """
    write(tmp_path, {"app.py": code})
    config = """[stages]
    spell = {type = "python", target = "app.py:spell", role = "transform"}
    spelled = {type = "bm25", inputs = ["spell"]}
    plain = {type = "bm25"}
    fuse = {type = "python", target = "app.py:fuse", role = "fusion", inputs = ["spelled", "plain"]}
    more = {type = "python", target = "app.py:more", role = "expansion", inputs = ["fuse"]}
    route = {type = "python", target = "app.py:route", role = "router", inputs = ["more", "plain"]}
    """
    run = run_pipeline(config, tmp_path, ["crimson", "yellow", "other"])
    assert docs(run["crimson"]) == ["c", "a", "b"] and run["crimson"].usage.tokens == 7
    assert docs(run["yellow"]) == ["b"] and run["yellow"].usage is None
    assert "chose '?'; its lanes are more, plain" in run["other"].error


REPEATS = corpus_of(a="Read this. Pay now. Read this.", b="")


def cut(folder, body, **settings):
    write(folder, {"split.py": f"def split(text, doc, size=0):\n    return {body}"})
    return PythonChunker(target="split.py:split", **settings).cut(REPEATS, Workspace(folder))


@pytest.mark.parametrize(
    "body",
    [
        "[each.strip() + '.' for each in text.split('.') if each]",
        "[(0, 10), (11, 19), (20, 30), (30, 30)] if text else []",
        "({'text': text[a:b], 'start': -1} for a, b in [(0, 10), (11, 19), (20, 30)])",
    ],
)
def test_a_splitter_returns_texts_spans_or_mappings(tmp_path, body):
    chunks = cut(tmp_path, body)
    spans = [chunks.hit(at)[:3] for at in range(len(chunks))]
    assert spans == [("a", 0, 10), ("a", 11, 19), ("a", 20, 30)]
    assert not chunks.rewritten and not chunks.warnings


def test_a_splitter_takes_options_and_gives_metadata(tmp_path):
    body = "[{'text': text[:size], 'metadata': {'of': doc}}]"
    chunks = cut(tmp_path, body, options={"size": 4}, concurrency=2)
    assert (len(chunks), chunks.text(0), chunks.metadata[0]) == (1, "Read", {"of": "a"})


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("[text[0]]", r"failed on `b`: IndexError: .* \(split.py:2\)"),
        ("text", "failed on `a`: its result must be a list of chunks"),
        ("[(9, 2)]", "a `start` and an `end` in that order"),
        ("[(90, 99)]", "past the document's end"),
        ("[]", "returned no chunks"),
        ("(", "The chunker `split.py:split` failed to load: SyntaxError"),
    ],
)
def test_a_splitter_that_fails_is_named_with_its_document(tmp_path, body, problem):
    with pytest.raises(RbotError, match=problem):
        cut(tmp_path, body)
