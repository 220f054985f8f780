"""What `rbot init` reads from an app's code and settings."""

import pytest

from rbot.onboarding.app import read_app
from rbot.onboarding.survey import project_files

RETRIEVER = "import langchain_core\n{}\nretriever = db.as_retriever(search_kwargs={{'k': {}}})\n"


def app_of(folder, files):
    folder.write(files)
    return read_app(folder.root, project_files(folder.root))


@pytest.mark.parametrize(
    ("before", "value", "files", "place"),
    [
        ("", "7", {}, "rag.py:3"),
        ("HITS = 7", "HITS", {"config.yaml": "hits: 2"}, "rag.py:2"),
        ("from conf import HITS", "HITS", {"conf.py": "\nHITS: int = 7"}, "conf.py:2"),
        (
            "",
            "cfg['search']['k']",
            {"config/base.yml": "llm: {k: 40}\nsearch: {k: 7}"},
            "config/base.yml, as search.k",
        ),
        ("", "cfg.get('n', 3)", {"settings.toml": "[a]\nn = 7"}, "settings.toml, as a.n"),
        ("", "cfg.get('n', 7)", {"settings.toml": "not toml"}, "rag.py:3"),
        ("", "cfg.COUNT", {"config.json": '{"COUNT": 7}'}, "config.json, as COUNT"),
        ("", "int(os.getenv('N', '3'))", {".env": "export N='7' # hits"}, ".env, as N"),
        ("", "int(os.environ.get('N', '7'))", {}, "rag.py:3"),
        ("import s", "s.all.n", {"s.py": "class S:\n  n: int = Field(default=7)"}, "s.py:2"),
    ],
)
def test_k_is_followed_to_its_setting(folder, before, value, files, place):
    k = app_of(folder, {"rag.py": RETRIEVER.format(before, value)} | files).k
    assert (k.value, k.place) == (7, place)


@pytest.mark.parametrize(
    ("source", "k"),
    [
        ("import langchain\nretriever = db.as_retriever()", 4),
        ("import llama_index.core\nretriever = index.as_retriever()", 2),
        ("def search(query, top_k=6): ...", 6),
        ("def search(query, top_k=6): return best(db.find(query, top_k=20), top_k)", 6),
        ("TOP_K = 3\ndef search(query): return ranked(query)[:TOP_K]", 3),
        ("def search(query): return rerank(db.find(query, k=30), top_n=5)", 5),
        ("k = k\ndef search(query): return db.find(query, k=k)", None),
    ],
)
def test_k_is_what_the_app_gets(folder, source, k):
    assert getattr(app_of(folder, {"rag.py": source}).k, "value", None) == k


@pytest.mark.parametrize(
    ("call", "size"),
    [
        ("RecursiveCharacterTextSplitter(chunk_size=N, length_function=len)", 220),
        ("RecursiveCharacterTextSplitter(chunk_size=N, length_function=count_tokens)", 880),
        ("RecursiveCharacterTextSplitter.from_tiktoken_encoder(chunk_size=N)", 880),
        ("CharacterTextSplitter.from_huggingface_tokenizer(tokenizer, chunk_size=N)", 880),
        ("SentenceSplitter(chunk_size=N)", 880),
    ],
)
def test_tokens_are_not_taken_for_characters(folder, call, size):
    assert app_of(folder, {"a.py": f"import langchain\nN = 220\n{call}"}).splitter.size == size


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("class Finder:\n  def search(self, query): ...", "Finder().search"),
        ("class Finder:\n  def __init__(self, db): ...\n  def search(self, query): ...", None),
        ("class Finder(ABC):\n  def search(self, query): ...", None),
        ("def search(query, db): ...", None),
        ("def context(question): return db.similarity_search(question)", "context"),
        ("def ask(question): return llm.invoke(db.similarity_search(question))", None),
        ("engine = index.as_query_engine()", "engine.retriever"),
        ("engine = index.as_query_engine(node_postprocessors=[rerank])", "engine"),
        (
            "def make(a): return RetrievalQA.from_llm(a)\ndef bot():\n  qa = make(1)\n  return qa",
            "bot().retriever",
        ),
    ],
)
def test_the_target_searches_and_does_not_answer(folder, source, target):
    found = app_of(folder, {"a.py": f"import langchain\n{source}"}).retrievers
    assert found == ((f"a.py:{target}",) if target else ())


def test_a_pipeline_comes_before_the_parts_that_it_joins(folder):
    searcher = "class {}:\n  def search(self, query): ..."
    files = {
        "bm25.py": searcher.format("Words"),
        "whole.py": "import bm25\n" + searcher.format("Hybrid"),
    }
    assert app_of(folder, files).retrievers[0] == "whole.py:Hybrid().search"


def test_a_retriever_is_found_in_a_module_that_imports_no_framework(folder):
    files = {
        "store.py": "import langchain_chroma\ndb = Chroma()",
        "rag.py": "from store import db\nretriever = db.as_retriever()",
    }
    assert app_of(folder, files).retrievers[0] == "rag.py:retriever"


def test_a_retriever_of_documents_comes_before_one_of_memories(folder):
    source = "def get_retriever(): ...\ndef get_memory_retriever(): ..."
    assert app_of(folder, {"a.py": source}).retrievers[0] == "a.py:get_retriever()"


@pytest.mark.parametrize(
    ("files", "build"),
    [
        ({"ingest.py": "def main(): ..."}, ""),
        ({"load.py": "import llama_index\nindex.storage_context.persist()"}, "python load.py"),
        (
            {"tools/build_index.py": "import a\na.run()", "tools/a.py": ""},
            "python tools/build_index.py",
        ),
        ({"tools/ingest.py": "import rag.db\nrun()", "rag/db.py": ""}, "python -m tools.ingest"),
        ({"src/desk/ingest.py": "from . import db\nrun()"}, "python -m desk.ingest"),
    ],
)
def test_the_ingest_script_is_run_in_a_way_that_finds_its_imports(folder, files, build):
    assert " ".join(app_of(folder, files).build) == build
