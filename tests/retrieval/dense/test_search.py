"""Vector search: exact, approximate, and in an index that the user built."""

import json

import faiss
import numpy as np
import pytest
from pydantic import ValidationError

from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.model.suite import Query
from rbot_retrieval.stages.dense.hashing import hashed
from rbot_retrieval.stages.dense.search import Index
from rbot_retrieval.stages.dense.stage import Dense
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.workspace import Workspace
from support.pipelines import FRUIT, corpus_of, docs, run_pipeline, write

TEXTS = [document.text for document in FRUIT]


def dense(where, queries=("red",), corpus=FRUIT, k=10, **settings):
    if "query_vectors" not in settings:
        settings = {"model": "hashing", **settings}
    return run_pipeline(f"k = {k}", where, queries, corpus, dense=Dense(type="dense", **settings))


def cloud(count, seed=0):
    return np.random.default_rng(seed).standard_normal((count, 24)).astype(np.float32)


@pytest.mark.parametrize("metric", ["cosine", "dot", "l2"])
def test_exact_search_equals_plain_arithmetic(metric):
    vectors, queries = cloud(500), cloud(30, seed=1)
    products = queries.astype(float) @ vectors.T
    lengths = np.linalg.norm(vectors, axis=1)
    scores = {"cosine": products / lengths, "dot": products, "l2": 2 * products - lengths**2}
    found = Index(vectors, metric).search(queries, 10)
    assert [each.rows.tolist() for each in found] == np.argsort(-scores[metric])[:, :10].tolist()


def test_a_querys_scores_do_not_depend_on_its_batch():
    index, queries = Index(cloud(500), "cosine"), cloud(64, seed=1)
    together, alone = index.search(queries, 5)[7], index.search(queries[7:8], 5)[0]
    assert together.scores.tobytes() == alone.scores.tobytes()


@pytest.mark.parametrize(("kind", "options"), [("HNSW16", (64, 100)), ("IVF20,Flat", (12,))])
def test_an_approximate_index_finds_most_and_the_same_each_time(kind, options):
    vectors, queries = cloud(1000), cloud(20, seed=1)

    def rows(approximate):
        index = Index(vectors, "cosine")
        if approximate:
            index.approximate(kind, *options)
        return {(at, row) for at, each in enumerate(index.search(queries, 10)) for row in each.rows}

    assert rows(True) == rows(True)
    assert len(rows(True) & rows(False)) >= 180


@pytest.mark.parametrize("index", ["exact", "hnsw", "ivf"])
class TestEveryIndex:
    def test_k_beyond_the_index_gives_no_padding(self, tmp_path, index):
        assert docs(dense(tmp_path, ["are red"], index=index, k=50)["are red"]) == ["a", "c", "b"]

    def test_a_query_that_shares_no_word_has_no_hits(self, tmp_path, index):
        run = dense(tmp_path, ["zebra", "?"], index=index)
        assert docs(run["zebra"]) == docs(run["?"]) == []

    def test_a_filter_applies_before_the_cut(self, tmp_path, index):
        corpus = Corpus(
            Document(f"d{n:02}", "red" + " filler" * n, metadata={"n": n}) for n in range(30)
        )
        queries = [Query(str(n), "red", filters={"n": {"gte": n}}) for n in (0, 25, 99)]
        run = dense(tmp_path, queries, corpus, k=2, index=index)
        assert [docs(run[n]) for n in ("0", "25", "99")] == [["d00", "d01"], ["d25", "d26"], []]


def test_a_long_tie_goes_by_document_id_and_is_noted(tmp_path):
    corpus = corpus_of(**{f"d{n:03}": "red" for n in range(200)})
    result = dense(tmp_path, corpus=corpus, k=2)["red"]
    assert (docs(result), result.tied) == (["d000", "d001"], True)


def test_hashed_vectors_never_change_since_locks_hold_their_rankings():
    vector = hashed(["Refund ＲＥＦＵＮＤ 日本"], 1024)[0]
    assert np.flatnonzero(vector).tolist() == [62, 138, 198, 401, 469, 569]


@pytest.mark.parametrize("form", ["npz", "jsonl"])
def test_precomputed_vectors_need_no_model(tmp_path, form):
    def save(name, vectors):
        if form == "npz":
            np.savez(tmp_path / name, ids=list(vectors), vectors=list(vectors.values()))
        else:
            lines = (json.dumps({"_id": key, "embedding": each}) for key, each in vectors.items())
            (tmp_path / name).write_text("\r\n".join(lines), "utf-16", newline="")
        return name

    chunks = save(f"chunks.{form}", {"c": [1, 0], "a": [0, 1], "b": [1, 1]})
    asked = save(f"queries.{form}", {7: [1, 0.1]})
    workspace = Workspace(tmp_path, tmp_path / "cache")

    def ranking():
        return docs(dense(workspace, ["7"], vectors=chunks, query_vectors=asked)["7"])

    assert ranking() == ["c", "b", "a"]
    save(asked, {7: [0.1, 1]})
    assert ranking() == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v.jsonl", '{"id": "a", "vector": [1]}', "no vector for 2 of 3 ids"),
        ("v.jsonl", '{"id": "a", "vector": [1]}\n{"id": "a", "vector": [2]}', "'a' twice"),
        ("v.jsonl", '{"id": "a", "vector": [1]}\n{"id": "b", "vector": [1, 2]}', "of one length"),
        ("v.jsonl", '{"id": "a", "vector": [1e99]}', "NaN or infinity"),
        ("v.jsonl", '{"id": "a", "vector": [1]}\n{"id": "b"}', "v.jsonl:2: is not an id with"),
        ("v.jsonl", "\n".join(f'{{"id": "{d}", "vector": [1]}}' for d in "abc"), "same model"),
        ("v.npz", "version https://git-lfs.github.com/spec/v1", "not a file of vectors"),
        ("other.npz", None, "other.npz: cannot be read"),
    ],
)
def test_a_bad_file_of_vectors_is_named(tmp_path, name, content, message):
    write(tmp_path, {} if content is None else {name: content})
    with pytest.raises(RbotError, match=message):
        dense(tmp_path, vectors=name)


@pytest.mark.parametrize("kind", ["Flat", "HNSW8", "IVF1,Flat"])
@pytest.mark.parametrize("metric", [faiss.METRIC_L2, faiss.METRIC_INNER_PRODUCT])
def test_an_index_file_is_searched_as_it_is(tmp_path, kind, metric):
    index, vectors = faiss.index_factory(1024, kind, metric), hashed(TEXTS[::-1], 1024)
    index.train(vectors)
    index.add(vectors)
    faiss.write_index(index, str(tmp_path / "i.faiss"))
    (tmp_path / "ids.txt").write_bytes(b"\xef\xbb\xbfc\r\nb\r\na\r\n\r\n")
    queries = ["are red", Query("some", "are red", filters={"doc": ["b", "c"]})]
    run = dense(tmp_path, queries, index_file="i.faiss", index_ids="ids.txt")
    assert docs(run["are red"]) == ["a", "c", "b"]
    assert run["are red"].hits[0].score > run["are red"].hits[1].score
    assert docs(run["some"]) == ["c", "b"]


def test_an_index_with_labels_needs_neither_ids_nor_a_corpus(tmp_path):
    index = faiss.index_factory(1024, "IDMap,Flat")
    index.add_with_ids(hashed(TEXTS, 1024), np.array([70, 7, 700]))
    faiss.write_index(index, str(tmp_path / "i.faiss"))
    assert docs(dense(tmp_path, corpus=None, k=2, index_file="i.faiss")["red"]) == ["70", "700"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"index_file": "absent"}, "does not exist"),
        ({"index_file": "ids.json"}, "is not a FAISS index"),
        ({}, "holds no ids"),
        ({"index_ids": "short.txt"}, "2 ids, which do not match the 3 rows"),
        ({"index_ids": "ids.json", "metric": "dot"}, "was built for `l2`"),
    ],
)
def test_an_index_file_that_does_not_fit_is_refused(tmp_path, settings, message):
    index = faiss.IndexFlatL2(1024)
    index.add(hashed(TEXTS, 1024))
    faiss.write_index(index, str(tmp_path / "i.faiss"))
    write(tmp_path, {"ids.json": '["a", "b", "c"]', "short.txt": "a\nb\n"})
    with pytest.raises(RbotError, match=message):
        dense(tmp_path, **{"index_file": "i.faiss", **settings})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "exactly one of"),
        ({"model": "hashing", "embedder": "e.py:f"}, "exactly one of"),
        ({"model": "hashing", "nprobe": 4}, "`nprobe` has no effect"),
        ({"model": "m", "endpoint": "https://h.example", "backend": "onnx"}, "does not go with"),
        ({"model": "m", "endpoint": "https://h.example/?api-key=abc"}, "holds a secret"),
        ({"query_vectors": "q.npz"}, "needs `vectors`"),
    ],
)
def test_settings_that_contradict_each_other_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        Dense(type="dense", **settings)
