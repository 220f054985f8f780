import asyncio

import pytest

from rbot.recorder import Recorder
from support.traces import graph, recorded

pytestmark = pytest.mark.slow

TEXTS = {"refunds.md": "Refunds take 30 days.", "tax.md": "Tax is added at checkout."}


@pytest.fixture
def langchain_retriever():
    from langchain_core.embeddings import DeterministicFakeEmbedding
    from langchain_core.vectorstores import InMemoryVectorStore

    metadata = [{"source": name, "start_index": 0} for name in TEXTS]
    store = InMemoryVectorStore.from_texts(
        list(TEXTS.values()), DeterministicFakeEmbedding(size=8), metadata
    )
    return store.as_retriever(search_kwargs={"k": 2})


def invoke(runnable, recorder, query, awaited):
    config = {"callbacks": [recorder.langchain()]}
    if awaited:
        return asyncio.run(runnable.ainvoke(query, config))
    return runnable.invoke(query, config)


@pytest.mark.parametrize("awaited", [False, True])
def test_a_langchain_chain_gives_one_span_for_each_retriever(
    tmp_path, langchain_retriever, awaited
):
    from langchain_core.retrievers import BaseRetriever
    from langchain_core.runnables import RunnableParallel

    class Ensemble(BaseRetriever):
        def _get_relevant_documents(self, query, *, run_manager):
            both = RunnableParallel(
                {name: langchain_retriever.with_config(run_name=name) for name in ("a", "b")}
            )
            return both.invoke(query, {"callbacks": run_manager.get_child()})["a"][:1]

    recorder = Recorder(tmp_path)
    chain = Ensemble() | (lambda documents: documents[0].metadata["source"])
    assert invoke(chain, recorder, TEXTS["tax.md"], awaited) == "tax.md"
    recorder.flush()
    [trace] = recorded(tmp_path)
    assert sorted((name, role, sorted(inputs)) for name, role, inputs in graph(trace)) == [
        ("Ensemble", "fusion", ["a", "b"]),
        ("a", "source", []),
        ("b", "source", []),
    ]
    assert (trace.query, [hit[:3] for hit in trace.hits]) == (TEXTS["tax.md"], [("tax.md", 0, 25)])


@pytest.mark.parametrize("awaited", [False, True])
def test_a_langchain_retriever_joins_the_applications_trace(tmp_path, langchain_retriever, awaited):
    recorder = Recorder(tmp_path)
    with recorder.trace("tax"):
        found = invoke(langchain_retriever, recorder, "tax", awaited)
        recorder.stage("top", "filter")(lambda: found[:1])()
    recorder.flush()
    assert [graph(trace) for trace in recorded(tmp_path)] == [
        [("VectorStoreRetriever", "source", ()), ("top", "filter", ("VectorStoreRetriever",))]
    ]


def test_a_langchain_batch_gives_a_trace_for_each_query(tmp_path, langchain_retriever):
    recorder = Recorder(tmp_path)
    langchain_retriever.batch(["one", "two", "one"], {"callbacks": [recorder.langchain()]})
    recorder.flush()
    assert sorted(trace.query for trace in recorded(tmp_path)) == ["one", "one", "two"]


@pytest.mark.parametrize("awaited", [False, True])
def test_a_llamaindex_engine_gives_one_span_for_each_retriever(tmp_path, monkeypatch, awaited):
    from llama_index.core import MockEmbedding, VectorStoreIndex
    from llama_index.core.instrumentation import get_dispatcher
    from llama_index.core.llms import MockLLM
    from llama_index.core.postprocessor import SimilarityPostprocessor
    from llama_index.core.query_engine import RetrieverQueryEngine
    from llama_index.core.retrievers import QueryFusionRetriever
    from llama_index.core.schema import TextNode

    monkeypatch.setattr(get_dispatcher(), "span_handlers", [])
    recorder = Recorder(tmp_path)
    recorder.llamaindex()
    recorder.llamaindex()
    nodes = [TextNode(text=text, metadata={"file_name": name}) for name, text in TEXTS.items()]
    index = VectorStoreIndex(nodes, embed_model=MockEmbedding(embed_dim=4))
    retrievers = [index.as_retriever(similarity_top_k=k) for k in (1, 2)]
    engine = RetrieverQueryEngine.from_args(
        QueryFusionRetriever(retrievers, llm=MockLLM(), num_queries=1),
        llm=MockLLM(),
        node_postprocessors=[SimilarityPostprocessor(similarity_cutoff=0.1)],
    )
    response = asyncio.run(engine.aquery("tax")) if awaited else engine.query("tax")
    recorder.flush()
    [trace] = recorded(tmp_path)
    assert sorted(graph(trace)) == [
        ("QueryFusionRetriever", "fusion", ("VectorIndexRetriever", "VectorIndexRetriever#2")),
        ("SimilarityPostprocessor", "filter", ("QueryFusionRetriever",)),
        ("VectorIndexRetriever", "source", ()),
        ("VectorIndexRetriever#2", "source", ()),
    ]
    assert trace.query == "tax"
    assert [(hit.doc, hit.id) for hit in trace.hits] == [
        (node.metadata["file_name"], node.node_id) for node in response.source_nodes
    ]
