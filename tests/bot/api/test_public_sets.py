"""Sets by their ir_datasets ids, and queries that retrieve themselves."""

import json
from math import log2

import pytest

import rbot
from support.repository import Repository

BM25 = {"type": "bm25"}


@pytest.fixture(scope="module")
def name(tmp_path_factory):
    """A local set in which only the test split has labels, and each query is a document too."""
    root = tmp_path_factory.mktemp("set")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IR_DATASETS_HOME", str(root / "home"))
        ir_datasets = pytest.importorskip("ir_datasets")
        files = {
            "docs_tsv": "p1\tban cars\nc1\tcars are needed here\n"
            "p2\ttax sugar\nc2\tsugar is no harm at all\n",
            "queries_tsv": "p1\tban cars\np2\ttax sugar\np3\tnot judged\n",
            "qrels_trec": "p1 0 c1 1\np2 0 c2 1\n",
        }
        for key, content in files.items():
            (root / key).write_text(content)
        paths = {key: root / key for key in files}
        whole = ir_datasets.create_dataset(paths["docs_tsv"], paths["queries_tsv"])
        ir_datasets.registry.register("local/debates", whole)
        ir_datasets.registry.register("local/debates/test", ir_datasets.create_dataset(**paths))
        yield "local/debates"


def test_a_set_is_read_by_name_and_beirs_rule_is_offered(name):
    data = rbot.Dataset(name)
    assert list(data.queries) == ["p1", "p2"] and len(data.documents) == 4
    with pytest.warns(UserWarning, match="2 of 2 queries retrieve themselves"):
        assert rbot.evaluate(BM25, data)["ndcg@10"] == pytest.approx(1 / log2(3))
    assert rbot.evaluate(BM25, name, k=1, drop_self_hits=True)["ndcg@1"] == 1
    with pytest.raises(rbot.RbotError, match="Did you mean local/debates"):
        rbot.Dataset("local/debate")


def test_bench_and_score_take_the_rule(name, tmp_path):
    repository = Repository(tmp_path, git=False)
    done = repository.rbot("bench", "--dataset", name)
    assert done.code == 0 and "0.631" in done.out and "retrieve themselves" in done.err
    done = repository.rbot("bench", "--dataset", name, "--drop-self-hits")
    assert "1.000" in done.out and "0.631" not in done.out and "themselves" not in done.err
    repository.write("qrels.txt", "p1 0 c1 1\n")
    repository.write("run.txt", "p1 Q0 p1 1 9 t\np1 Q0 c1 2 5 t\n")
    arguments = "score run.txt --qrels qrels.txt -m ndcg@1 --drop-self-hits --format json"
    assert json.loads(repository.rbot(*arguments.split()).out)["metrics"]["ndcg@1"]["head"] == 1
