"""Hosted and user embedders, and what the cache spares them."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from rbot_retrieval.model.chunks import Chunks
from rbot_retrieval.model.suite import Query
from rbot_retrieval.pipeline import Pipeline
from rbot_retrieval.stages.dense.hashing import hashed
from rbot_retrieval.stages.dense.stage import Dense
from rbot_retrieval.system.workspace import Workspace
from support import help_desk
from support.loopback import Loopback, fail, throttle
from support.pipelines import FRUIT, corpus_of, docs, run_pipeline, spec_of, write
from support.repository import Repository, failed

KEY = "sk-1234567890"


def embeddings(request):
    """OpenAI's reply, in reverse: only `index` says which is which."""
    vectors = hashed(request.json["input"], 64).tolist()
    return {"data": [{"index": at, "embedding": each} for at, each in enumerate(vectors)][::-1]}


class Hosted:
    def __init__(self, server, root):
        self.server, self.workspace = server, Workspace(root, root / "cache")

    def stage(self, **settings):
        return Dense(
            **{"type": "dense", "model": "m", "endpoint": f"{self.server.url}/v1", **settings}
        )

    def run(self, corpus=FRUIT, config="k = 2", **settings):
        self.server.requests.clear()
        return run_pipeline(config, self.workspace, corpus=corpus, dense=self.stage(**settings))[
            "red"
        ]

    @property
    def sent(self):
        return [text for request in self.server.requests for text in request.json["input"]]


@pytest.fixture
def hosted(tmp_path):
    with Loopback(embeddings) as server:
        yield Hosted(server, tmp_path)


def test_a_text_above_the_models_limit_is_named_by_its_document(hosted):
    def limited(request):
        too_long = any(len(text) > 100 for text in request.json["input"])
        return fail(400, "maximum context length is 25 tokens") if too_long else embeddings(request)

    hosted.server.handler = limited
    error = hosted.run(corpus_of(a="red", manual="pear " * 40, c="red plum")).error
    assert "`manual` (200 characters)" in error and "smaller `size`" in error
    assert "25 tokens" in error


def test_a_batch_that_is_too_large_is_split_and_a_wrong_setting_blames_no_text(hosted):
    hosted.server.handler = lambda r: fail(413) if len(r.json["input"]) > 1 else embeddings(r)
    assert docs(hosted.run()) == ["a", "c"]
    hosted.server.handler = lambda request: fail(400, "no such model")
    error = hosted.run(model="other").error
    assert "no such model" in error and "characters" not in error


def test_an_openai_compatible_endpoint_gets_only_the_key_that_is_named(hosted, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-another-host")
    monkeypatch.setenv("KEY", KEY)
    hosted.server.script(throttle("0"))
    assert docs(hosted.run()) == ["a", "c"]
    first = hosted.server.requests[0]
    assert (first.path, first.json["model"]) == ("/v1/embeddings", "m")
    assert "authorization" not in first.headers
    hosted.run(model="other", endpoint_key_env="KEY")
    assert hosted.server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert not any(KEY.encode() in file.read_bytes() for file in hosted.workspace.cache.iterdir())


def test_a_missing_key_fails_even_with_a_warm_cache(hosted, monkeypatch):
    monkeypatch.setenv("KEY", KEY)
    assert docs(hosted.run(endpoint_key_env="KEY"))
    monkeypatch.setenv("KEY", "")
    assert "KEY is not set" in hosted.run(endpoint_key_env="KEY").error


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (fail(401, f"bad key {KEY}"), "answered 401"),
        ({"data": [{"embedding": [1.0]}]}, "for each of the 3 texts"),
        ({"data": [{"embedding": [float("nan")]}] * 3}, "NaN"),
    ],
)
def test_a_bad_reply_fails_the_queries_and_is_not_kept(hosted, monkeypatch, reply, message):
    monkeypatch.setenv("KEY", KEY)
    hosted.server.script(reply)
    error = hosted.run(endpoint_key_env="KEY").error
    assert message in error
    assert KEY not in error
    assert docs(hosted.run(endpoint_key_env="KEY")) == ["a", "c"]


def test_after_an_edit_only_the_changed_chunk_is_embedded(hosted):
    config = '[chunker]\ntype = "recursive"\nsize = 20'
    hosted.run(corpus_of(a="apples are red\n\npears are green", b="bananas"), config)
    assert hosted.sent == ["pears are green", "apples are red", "bananas", "red"]
    hosted.run(corpus_of(a="plums\n\napples are red\n\npears are green", z="bananas"), config)
    assert hosted.sent == ["plums"]


def test_a_check_after_an_edit_embeds_only_the_changed_chunk(hosted, tmp_path):
    stage = f'[stages.dense]\ntype = "dense"\nmodel = "m"\nendpoint = "{hosted.server.url}"\n'
    write(tmp_path, {**help_desk.project(), "rbot.toml": help_desk.config(more=stage)})
    repository = Repository(tmp_path).baseline()
    hosted.server.requests.clear()
    repository.replace("docs/billing.md", "# billing", "# About billing")
    assert not failed(repository.check())
    # The rest is the query with which the exposure audit probes that chunk.
    chunks = [text for text in hosted.sent if text.startswith("#")]
    assert chunks == [repository.read("docs/billing.md").strip()]


@pytest.mark.parametrize(
    ("change", "sent"),
    [
        ({"query_prefix": "query: "}, ["query: red"]),
        ({"passage_prefix": "passage: "}, ["passage: apples"]),
        ({"model": "other"}, ["apples", "red"]),
        ({"revision": "2"}, ["apples", "red"]),
        ({"dimensions": 32}, ["apples", "red"]),
        ({"index": "hnsw"}, []),
    ],
)
def test_a_setting_is_in_the_fingerprint_and_embeds_what_it_changes(hosted, change, sent):
    hosted.run(corpus_of(a="apples"))
    hosted.run(corpus_of(a="apples"), **change)
    assert hosted.sent == sent
    assert hosted.stage(**change).identity() != hosted.stage().identity()


def test_a_run_that_measures_time_embeds_its_queries_again(hosted):
    hosted.run()
    hosted.server.requests.clear()
    spec = spec_of("", dense=hosted.stage())
    with Pipeline(spec, hosted.workspace, FRUIT, lambda: Chunks.whole(FRUIT), reuse=False) as fresh:
        fresh.run([Query("red", "red")])
    assert hosted.sent == ["red"]


def test_a_damaged_cache_gives_the_same_result(hosted):
    clean = hosted.run().hits
    (file,) = hosted.workspace.cache.iterdir()
    whole, vector = file.read_bytes(), hashed(["apples are red"], 64).tobytes()
    assert vector in whole
    for damaged in (whole.replace(vector, vector[::-1]), whole[:5000], b"junk" * 999):
        file.write_bytes(damaged)
        assert hosted.run().hits == clean


def test_runs_that_share_a_cache_at_once_agree(hosted):
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda _: hosted.run(), range(4)))
    assert [docs(result) for result in results] == [["a", "c"]] * 4


EMBEDDER = """
from pathlib import Path

def embed(texts, kind):
    with open("calls.log", "a") as log:
        print(kind, len(texts), file=log)
    word = Path("word.txt").read_text()
    return [[1.0, 0.0] if kind == "query" or word in text else [0.0, 1.0] for text in texts]
"""


@pytest.mark.parametrize("watch", [None, ["word.txt"]])
def test_your_embedder_is_cached_only_by_the_files_that_it_watches(tmp_path, watch):
    write(tmp_path, {"e.py": EMBEDDER, "word.txt": "yellow"})
    stage = Dense(type="dense", embedder="e.py:embed", python=sys.executable, watch=watch)

    def best():
        return docs(run_pipeline("k = 1", Workspace(tmp_path, tmp_path / "c"), dense=stage)["red"])

    assert best() == best() == ["b"]
    assert (tmp_path / "calls.log").read_text() == "passage 3\nquery 1\n" * (1 if watch else 2)
    write(tmp_path, {"word.txt": "small"})
    assert best() == ["c"]
    assert not stage.traits.replayable


@pytest.mark.slow
def test_a_misspelt_watch_caches_no_vectors(tmp_path):
    stage = Dense(type="dense", embedder="e.py:embed", python=sys.executable, watch=("wrod.txt",))
    for word, best in (("yellow", "b"), ("small", "c")):
        write(tmp_path, {"e.py": EMBEDDER, "word.txt": word})
        run = run_pipeline("k = 1", Workspace(tmp_path, tmp_path / "c"), dense=stage)
        assert docs(run["red"]) == [best]


@pytest.mark.parametrize(
    ("body", "message"),
    [("return 1 / 0", "ZeroDivisionError"), ("return [[1.0]]", "3 vectors were expected")],
)
def test_an_embedder_that_misbehaves_fails_the_queries(tmp_path, body, message):
    write(tmp_path, {"e.py": f"def embed(texts):\n    {body}\n"})
    stage = Dense(type="dense", embedder="e.py:embed", python=sys.executable)
    assert message in run_pipeline("", tmp_path, dense=stage)["red"].error


@pytest.mark.slow
def test_langchains_embeddings_work_as_they_are(tmp_path):
    pytest.importorskip("langchain_core")
    code = (
        "from langchain_core.embeddings import DeterministicFakeEmbedding as E\nmodel = E(size=8)"
    )
    write(tmp_path, {"e.py": code})
    stage = Dense(type="dense", embedder="e.py:model", python=sys.executable)
    query = "bananas are yellow"
    assert docs(run_pipeline("k = 1", tmp_path, [query], dense=stage)[query]) == ["b"]
