"""Real LangChain and LlamaIndex objects as targets."""

from pathlib import Path

import pytest

from rbot_retrieval.stages.in_process import InProcess
from rbot_retrieval.worker.guest.calls import Caller
from support.pipelines import FRUIT, corpus_of, docs, run_pipeline

pytestmark = pytest.mark.slow


def run(source, reranker=None, corpus=FRUIT):
    stages = {"first": InProcess(function=source)}
    if reranker is not None:
        stages["then"] = InProcess(function=reranker, role="reranker", inputs=["first"])
    return run_pipeline("", Path(), ["bananas are yellow"], corpus, **stages)["bananas are yellow"]


@pytest.fixture
def store():
    pytest.importorskip("langchain_core")
    from langchain_core.embeddings import DeterministicFakeEmbedding
    from langchain_core.vectorstores import InMemoryVectorStore

    texts, sources = [each.text for each in FRUIT], [{"source": each.id} for each in FRUIT]
    return InMemoryVectorStore.from_texts(texts, DeterministicFakeEmbedding(size=16), sources)


@pytest.fixture
def index():
    core = pytest.importorskip("llama_index.core")
    documents = [core.Document(id_=each.id, text=each.text) for each in FRUIT]
    return core.VectorStoreIndex.from_documents(
        documents,
        embed_model=core.MockEmbedding(embed_dim=4),
        transformations=[core.node_parser.SentenceSplitter(tokenizer=str.split)],
    )


def test_a_langchain_retriever_keeps_its_own_k(store):
    result = run(store.as_retriever(search_kwargs={"k": 2}))
    assert len(result.hits) == 2 and result.hits[0][:3] == ("b", 0, 18)


def test_a_langchain_store_and_its_scored_search_work_too(store):
    assert docs(run(store, corpus=None))[0] == "b"
    assert run(store.similarity_search_with_score).hits[0].score == pytest.approx(1)


def test_a_langchain_compressor_reranks(store):
    from langchain_core.documents import BaseDocumentCompressor

    class Longest(BaseDocumentCompressor):
        def compress_documents(self, documents, query, callbacks=None):
            return sorted(documents, key=lambda each: -len(each.page_content))[:2]

    assert [hit[:3] for hit in run(store, Longest()).hits] == [("c", 0, 26), ("b", 0, 18)]


def test_a_llamaindex_retriever_and_postprocessor_work_as_they_are(index):
    from llama_index.core.postprocessor import LongContextReorder

    retriever = index.as_retriever(similarity_top_k=3)
    expected = [(each.node.ref_doc_id, 0, len(each.text)) for each in retriever.retrieve("x")]
    assert [hit[:3] for hit in run(retriever).hits] == expected
    reordered = LongContextReorder().postprocess_nodes(retriever.retrieve("x"))
    assert docs(run(retriever, LongContextReorder())) == [n.node.ref_doc_id for n in reordered]


def test_a_llamaindex_query_engine_gives_its_sources_and_its_answer(index):
    from llama_index.core.llms import MockLLM

    result = run(index.as_query_engine(llm=MockLLM(max_tokens=2), similarity_top_k=1))
    assert len(docs(result)) == 1 and result.answer == "text text"


def test_embedding_objects_embed_queries_and_passages(store, index):
    from llama_index.core import MockEmbedding

    for model, length in ((store.embedding, 16), (MockEmbedding(embed_dim=4), 4)):
        for kind in ("query", "passage"):
            vectors = Caller(model, "embedder", {}).call({"texts": ["x", "y"], "kind": kind})
            assert [len(vector) for vector in vectors] == [length, length]


def test_langchains_splitter_is_a_chunker_with_its_size_in_the_config(tmp_path):
    pytest.importorskip("langchain_text_splitters")
    config = """
    stages.words.type = "bm25"
    [chunker]
    type = "python"
    target = "langchain_text_splitters:RecursiveCharacterTextSplitter()"
    options = {chunk_size = 12, chunk_overlap = 0}
    """
    result = run_pipeline(config, tmp_path, corpus=corpus_of(a="red fox\n\nblue jay\n\nred fox"))
    assert [hit[:3] for hit in result["red"].hits] == [("a", 0, 7), ("a", 19, 26)]
