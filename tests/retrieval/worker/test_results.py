"""An app's own result, which holds the ranking among other things, is taken as it is."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from rbot_retrieval.stages.in_process import InProcess
from support.pipelines import FRUIT, docs, run_pipeline

BACKWARDS = list(FRUIT)[::-1]
RANKED = [SimpleNamespace(content=each.text, meta={"source": each.id}) for each in BACKWARDS]


def result_of(function, corpus=FRUIT):
    return run_pipeline("", Path(), ["fruit"], corpus, app=InProcess(function=function))["fruit"]


@pytest.mark.parametrize(
    "returned",
    [
        SimpleNamespace(answer="Yellow.", documents=RANKED, sources=["a"]),
        SimpleNamespace(answer="Yellow.", retrieved_chunks=RANKED, tokens=["Yellow", "."]),
        {"result": "Yellow.", "source_documents": RANKED},
        {"answer": "Yellow.", "context": RANKED},
        {"answer": "Yellow.", "context": "All as one text.", "results": RANKED},
    ],
)
def test_the_ranking_and_the_answer_are_found_under_their_usual_names(returned):
    result = result_of(lambda query: returned)
    assert (docs(result), result.answer) == ([each.id for each in BACKWARDS], "Yellow.")


def test_a_list_of_cited_sources_is_not_taken_for_the_ranking():
    result = result_of(lambda query: {"answer": "Yellow.", "sources": ["b"]})
    assert not result.hits and "`hits`" in result.error


@pytest.mark.slow
def test_chromas_reply_is_read_by_rows(tmp_path):
    chromadb = pytest.importorskip("chromadb")
    client = chromadb.PersistentClient(tmp_path, chromadb.Settings(anonymized_telemetry=False))
    collection = client.create_collection("fruit", embedding_function=None)
    collection.add(
        ids=["1", "2", "3"],
        embeddings=[[1, 0], [5, 0], [3, 0]],
        documents=["one", "five", "three"],
        metadatas=[{"source": name} for name in "abc"],
    )
    result = result_of(lambda query: collection.query([[6, 0]], n_results=2), corpus=None)
    found = [(hit.doc, hit.text, hit.score) for hit in result.hits]
    assert found == [("b", "five", 1), ("c", "three", 9)]
