"""The cache saves time, and whatever happens to it never changes a result."""

import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.model.suite import Query
from rbot_retrieval.stages.in_process import InProcess
from rbot_retrieval.system.cache import Cache
from rbot_retrieval.system.workspace import Workspace
from support.pipelines import FRUIT, corpus_of, docs, run_pipeline

VALUES = {f"key {number}": f"value {number} ".encode() * 20 for number in range(200)}
BM25 = 'stages.s = {type = "bm25"}'


def test_values_come_back_only_in_their_own_namespace(tmp_path):
    Cache(tmp_path, "one").put_many(VALUES)
    assert Cache(tmp_path, "one").get_many([*VALUES, "other"]) == VALUES
    assert Cache(tmp_path, "two").get_many(VALUES) == Cache(None, "one").get_many(VALUES) == {}


def test_a_damaged_file_gives_misses_and_never_a_wrong_value(tmp_path):
    cache, rng = Cache(tmp_path, "n"), random.Random(0)
    cache.put_many(VALUES)
    (file,) = tmp_path.iterdir()
    whole, misses = file.read_bytes(), 0
    for attempt in range(150):
        damaged = bytearray(whole[: rng.randrange(1, len(whole))] if attempt % 5 == 0 else whole)
        for _ in range(rng.choice([1, 10, 100])):
            damaged[rng.randrange(min(len(damaged), rng.choice([100, 12288, 10**9])))] ^= (
                1 << rng.randrange(8)
            )
        file.write_bytes(damaged)
        found = cache.get_many(VALUES)
        assert found.items() <= VALUES.items()
        misses += len(VALUES) - len(found)
        cache.put_many({"key 1": VALUES["key 1"]})
    assert misses


def test_a_file_that_is_no_cache_is_replaced_and_a_folder_that_cannot_be_one_is_ignored(tmp_path):
    cache = Cache(tmp_path, "n")
    cache.put_many(VALUES)
    (file,) = tmp_path.iterdir()
    file.write_text("not a database " * 100)
    assert cache.get_many(VALUES) == {}
    cache.put_many(VALUES)
    assert cache.get_many(VALUES) == VALUES
    Cache(file / "below", "n").put_many(VALUES)
    assert Cache(file / "below", "n").get_many(VALUES) == {}


def test_an_entry_under_anothers_key_is_a_miss(tmp_path):
    cache = Cache(tmp_path, "n")
    cache.put_many(VALUES)
    with closing(sqlite3.connect(next(tmp_path.iterdir()))) as database, database:
        database.execute(
            "UPDATE entries SET (checksum, value) = (SELECT checksum, value FROM entries LIMIT 1)"
        )
    assert cache.get_many(VALUES) == {"key 0": VALUES["key 0"]}


def test_a_full_cache_drops_its_oldest_entries(tmp_path):
    cache = Cache(tmp_path, "n", max_bytes=100_000)
    for number in range(40):
        cache.put_many({str(number): bytes(10_000)})
    kept = cache.get_many(map(str, range(40)))
    assert "39" in kept and "0" not in kept and len(kept) <= 10


def test_a_second_run_is_answered_from_the_cache_with_the_same_hits(tmp_path):
    workspace = Workspace(tmp_path, tmp_path / "cache")
    cold, warm = (run_pipeline(BM25, workspace)["red"] for _ in range(2))
    assert cold.seconds is not None and warm.seconds is None
    assert (warm.hits, warm.tied, warm.stages) == (cold.hits, cold.tied, cold.stages)


@pytest.mark.parametrize(
    "change",
    [
        {"config": 'stages.s = {type = "bm25", b = 0}'},
        {"config": f"k = 1\n{BM25}"},
        {"config": f'chunker = {{type = "fixed", size = 17}}\n{BM25}'},
        {"queries": [Query("red", "yellow")]},
        {"queries": [Query("red", "red", filters={"doc": "c"})]},
        {"corpus": corpus_of(a="apples are tan", b=FRUIT["b"].text, c=FRUIT["c"].text)},
        {"corpus": Corpus(Document(each.id, each.text, "red") for each in FRUIT)},
    ],
)
def test_any_changed_input_is_run_anew(tmp_path, change):
    workspace, changed = Workspace(tmp_path, tmp_path / "cache"), {"config": BM25, **change}
    before = run_pipeline(BM25, workspace)["red"].hits
    cached, fresh = (run_pipeline(where=w, **changed)["red"].hits for w in (workspace, tmp_path))
    assert cached == fresh != before


def test_user_code_is_never_answered_from_the_cache(tmp_path):
    workspace, answers = Workspace(tmp_path, tmp_path / "cache"), iter("ab")
    app = InProcess(function=lambda query: [next(answers)])
    assert [docs(run_pipeline("", workspace, app=app)["red"]) for _ in range(2)] == [["a"], ["b"]]


def test_runs_of_different_trees_can_share_a_cache_while_it_is_being_damaged(tmp_path):
    workspace = Workspace(tmp_path, tmp_path / "cache")

    def search(number):
        if number % 7 == 6:
            for file in workspace.cache.glob("*.sqlite"):
                with file.open("ab") as stream:
                    stream.truncate(5000)
        corpus = corpus_of(**{"other": "blue", f"d{number % 3}": "red"})
        return docs(run_pipeline(BM25, workspace, corpus=corpus)["red"])

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(search, range(60))) == [[f"d{n % 3}"] for n in range(60)]
