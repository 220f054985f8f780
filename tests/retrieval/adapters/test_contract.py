"""What every adapter must do, against the real stores, clients and frameworks."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest

from rbot_retrieval.model.chunks import Chunks
from rbot_retrieval.model.filters import allows, parse_filters
from rbot_retrieval.model.runs import Hit
from rbot_retrieval.model.suite import Query
from rbot_retrieval.pipeline import Pipeline
from rbot_retrieval.stages import STAGES
from rbot_retrieval.system.workspace import Workspace
from support import stores
from support.loopback import Loopback
from support.pipelines import spec_of
from support.stores import CHUNKS, CORPUS, HOSTILE, MODEL, nearest, search

FRAMEWORKS = ("langchain", "llamaindex")
SLOW = (
    *("qdrant", "qdrant-server", "chroma", "chroma-server", "pgvector-json", "pgvector-columns"),
    *FRAMEWORKS,
)
PACKAGES = {
    "qdrant": "qdrant_client",
    "chroma": "chromadb",
    "langchain": "langchain_core",
    "llamaindex": "llama_index.core",
}


@dataclass
class Adapter:
    name: str
    settings: dict
    root: Path
    pipeline: Pipeline

    def ask(self, text, k=3, **filters):
        run = self.pipeline.run([Query("q", text, filters=filters)], k=k)
        assert run["q"].error is None, run["q"].error
        return run


def settings_of(name, root, request, stack):
    def served(handler):
        return stack.enter_context(Loopback(handler)).url

    kind, _, form = name.partition("-")
    if kind in PACKAGES:
        pytest.importorskip(PACKAGES[kind])
    if name == "http":
        return {"type": "http", "url": served(stores.search_service), "body": stores.SERVICE_BODY}
    if name in FRAMEWORKS:
        return stores.framework(root, name)
    if kind == "pgvector":
        environment = stack.enter_context(pytest.MonkeyPatch.context())
        environment.setenv("DATABASE_URL", request.getfixturevalue("postgres_url"))
        return {"type": kind, "table": "nested" if form == "json" else "public.flat", **MODEL}
    if form == "server":
        api = stores.qdrant_api() if kind == "qdrant" else request.getfixturevalue("chroma_api")
        return {"type": kind, "url": served(api), "collection": "library", **MODEL}
    return stores.qdrant_folder(root) if kind == "qdrant" else stores.chroma_folder(root)


@pytest.fixture(
    scope="module", params=["http", *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW)]
)
def adapter(request, tmp_path_factory):
    root = tmp_path_factory.mktemp(request.param)
    with ExitStack() as stack:
        settings = settings_of(request.param, root, request, stack)
        spec = spec_of("", store=STAGES[settings["type"]](**settings))
        pipeline = Pipeline(spec, Workspace(root), CORPUS, lambda: Chunks.whole(CORPUS))
        yield Adapter(request.param, settings, root, stack.enter_context(pipeline))


def span(chunk):
    return chunk["doc"], chunk["start"], chunk["start"] + len(chunk["text"])


def spans(run):
    return [hit[:3] for hit in run["q"].hits]


@pytest.mark.parametrize("query", ["refund policy", "parking policy refund", "nobody policy notes"])
def test_hits_come_best_first_and_are_located(adapter, query):
    run = adapter.ask(query)
    assert spans(run) == [span(chunk) for chunk, _ in nearest(query)[:3]]
    assert not run.warnings
    assert run["q"].seconds > 0


def test_a_higher_score_is_better(adapter):
    scores = [hit.score for hit in adapter.ask("refund policy")["q"].hits]
    similarities = [score for _, score in nearest("refund policy")[:3]]
    # A LangChain retriever gives no scores.
    assert scores == (
        [None] * 3 if adapter.name == "langchain" else pytest.approx(similarities, abs=1e-5)
    )


def test_k_beyond_the_store_gives_each_chunk_once(adapter):
    run = adapter.ask("policy", k=50)
    assert sorted(spans(run)) == sorted(map(span, CHUNKS))
    assert not run.warnings


def test_equal_text_in_two_documents_keeps_its_document(adapter):
    hits = adapter.ask("shared footer", k=2)["q"].hits
    assert sorted(hit.doc for hit in hits) == ["parking.md", "travel.md"]


def test_a_query_is_only_ever_text(adapter):
    assert adapter.ask(f"parking {HOSTILE}")["q"].hits[0].doc == "parking.md"


def test_metadata_reaches_later_stages(adapter):
    assert adapter.ask("annual plans")["q"].hits[0].metadata["team"] == "sales"


def test_the_same_query_gives_the_same_hits(adapter):
    assert adapter.ask("policy", k=7)["q"].hits == adapter.ask("policy", k=7)["q"].hits


@pytest.mark.parametrize(
    "filters",
    [
        {"team": "sales"},
        {"team": HOSTILE},
        {"team": "nobody"},
        {"team": ["sales", "people"]},
        {"team": []},
        {"team": {"ne": "sales"}},
        {"public": False},
        {"tags": "money"},
        {"tags": {"ne": "legal"}},
        {"year": 2024},
        {"year": [2023, 2025]},
        {"year": {"gt": 2023, "lte": 2025}, "public": True},
        {"year": {"lt": 2023.5}},
        {"timestamp": {"gte": "2024-06-01"}},
        {"timestamp": {"lt": "2024-01-01T00:00:00Z"}},
        {"timestamp": "2024-06-01T00:00:00Z"},
        {"doc": "notes é.md"},
    ],
    ids=str,
)
def test_filters_mean_what_they_do_in_rbot_or_are_said_to_be_unused(adapter, filters):
    run = adapter.ask("policy", k=20, **filters)
    if adapter.name in FRAMEWORKS:
        assert "filters were not passed" in run.warnings[0]
        return
    conditions = parse_filters(filters)
    allowed = [
        chunk
        for chunk in CHUNKS
        if allows(conditions, Hit(chunk["doc"], metadata=chunk["metadata"]), None)
    ]
    assert sorted(spans(run)) == sorted(map(span, allowed))
    assert not run.warnings


def test_without_a_corpus_hits_keep_their_text_and_nothing_is_written(adapter):
    def files():
        paths = (path for path in adapter.root.rglob("*") if "__pycache__" not in path.parts)
        return {path: path.read_bytes() for path in paths if path.is_file()}

    before = files()
    best = search(adapter.settings, adapter.root, ["parking"], corpus=None)["parking"].hits[0]
    assert (best.doc, best.text) == ("parking.md", "Parking policy")
    assert files() == before
