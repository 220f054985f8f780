import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import pytrec_eval

import rbot
from support.github_tools import REPOSITORY
from support.repository import Repository

MANUAL = (REPOSITORY / "docs" / "python.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
IDS = [f"d{number}" for number in range(12)]
DATA = rbot.Dataset(
    {f"q{n}": str(n) for n in range(12)},
    {f"q{n}": {IDS[n]: 2, IDS[n - 3]: 1} for n in range(12)},
    {doc: f"The text of {doc}." for doc in IDS},
)


def search(query, k):
    return (IDS[int(query) :] + IDS[: int(query)])[:k]


def backwards(query, hits):
    return hits[::-1]


def test_metrics_equal_those_of_trec_eval():
    evaluation = rbot.evaluate([search, backwards], DATA, k=5)
    run = {q: {d: -n for n, d in enumerate(evaluation.ranking(q))} for q in DATA.queries}
    qrels = {f"q{n}": {IDS[n]: 2, IDS[n - 3]: 1} for n in range(12)}
    expected = pytrec_eval.RelevanceEvaluator(qrels, {"ndcg_cut.5"}).evaluate(run)
    assert evaluation.ranking("q0") == ["d11", "d10", "d9", "d8", "d7"]
    assert evaluation.per_query("ndcg@5") == pytest.approx(
        {query: values["ndcg_cut_5"] for query, values in expected.items()}
    )


@pytest.mark.slow
def test_a_beir_folder_gives_the_known_score(data):
    evaluation = rbot.evaluate({"type": "bm25"}, data / "scifact")
    assert evaluation["ndcg@10"] == pytest.approx(0.686, abs=0.005)
    assert len(evaluation.per_query("ndcg@10")) == 300


def test_a_comparison_fails_on_a_drop_and_is_false():
    good, bad = rbot.evaluate(search, DATA), rbot.evaluate([search, backwards], DATA)
    assert rbot.compare(good, good) and rbot.compare(bad, good)
    outcome = rbot.compare(good, bad)
    assert not outcome and outcome.metrics["ndcg@10"].worse == 12
    with pytest.raises(
        AssertionError, match=r"(?s)12 of 12 questions lost their answer.*Lost from rank 1"
    ):
        rbot.assert_passes(outcome)


def test_a_rule_that_a_comparison_cannot_judge_is_inconclusive():
    run = rbot.evaluate(search, DATA)
    with pytest.warns(UserWarning, match="not measured"):
        rbot.assert_passes(rbot.compare(run, run, "latency-p50:max:+10%"))
    assert not rbot.compare(run, run, "gini:max:+0.05", strict=True)


@pytest.mark.parametrize(
    ("call", "told"),
    [
        (lambda: rbot.evaluate(lambda q, k: search(q, k // int(q)), DATA), "ZeroDivisionError"),
        (lambda: rbot.evaluate(lambda q, k: ["other"], DATA), "the corpus does not have"),
        (lambda: rbot.evaluate(lambda q, k: [], DATA), "No query returned any hit"),
        (lambda: rbot.evaluate(search, rbot.Dataset({"q": "1"}, {"q": ["x"]})), "No hit matches"),
        (lambda: rbot.evaluate(search, rbot.Dataset(["1"]))["mrr@10"], "positive label"),
        (lambda: rbot.evaluate([], DATA), "empty"),
        (lambda: rbot.evaluate(search, DATA, metrics=["ndgc@3"]), "Did you mean"),
        (lambda: rbot.evaluate(search, "nowhere"), "BEIR"),
        (lambda: rbot.evaluate(search, {"q": "text"}), "should be a `Dataset`"),
        (lambda: rbot.Dataset("queries.jsonl"), "mapping or a list"),
        (lambda: rbot.Dataset({"q": "text"}, {"Q": ["d"]}), "lacks"),
        (lambda: rbot.Dataset(["q"], corpus=[{"id": 1, "text": ""}] * 2), "twice"),
        (lambda: rbot.gate({"f": [1, float("nan")]}, "f:0.5"), "no number"),
        (lambda: rbot.gate({"f": {"q": None}}, "f:0.5"), "no number"),
        (lambda: rbot.gate({"f": []}, "f:0.5"), "no values"),
        (lambda: rbot.gate({"f": 0.9}, "f:0.5"), "Estimate"),
        (lambda: rbot.gate({"f": [1]}, "g:0.5"), "none of the measures"),
        (lambda: rbot.gate({"f": [1]}, []), "no rules"),
        (lambda: rbot.gate({"f": [1]}, "f:-0.1"), "Pass `base`"),
        (lambda: rbot.gate({"f": [1]}, "f:-0.1", base={"f": [1, 0]}), "only one side"),
        (lambda: rbot.gate({"f": rbot.Estimate(0.6, 0.7, 0.8)}, "f:0.5"), "not inside"),
    ],
)
def test_missing_evidence_and_bad_usage_raise(call, told):
    with pytest.raises(rbot.RbotError, match=re.escape(told)):
        call()


def test_runs_on_other_queries_are_not_compared():
    fewer = rbot.evaluate(search, rbot.Dataset({"q0": "0"}, {"q0": "d0"}))
    with pytest.raises(rbot.RbotError, match="was not asked"):
        rbot.compare(rbot.evaluate(search, DATA), fewer)


@pytest.mark.parametrize(
    ("values", "rule", "base", "verdict"),
    [
        ([1] * 8 + [0] * 2, "f:0.75", None, "pass"),
        ([1] * 8 + [0] * 2, "f:ci-lower:0.75", None, "fail"),
        (np.array([1] * 800 + [0] * 200), "f:ci-lower:0.75", None, "pass"),
        ({"a": [2, 4], "b": [3, 3, 3]}, "f:3.5", None, "fail"),
        ([0] * 6 + [1] * 24, "f:-0.02", [1] * 30, "fail"),
        ([0] * 2 + [1] * 28, "f:-0.02", [1] * 30, "inconclusive"),
        ([0] * 2 + [1] * 28, "f:-0.02:exact", [1] * 30, "fail"),
        ({"b": 0, "a": 1}, "f:-0:exact", {"a": 1, "b": 0}, "pass"),
        ([130, 130], "f:max:+20%", [100, 100], "fail"),
        ([130, 130], "f:max:200", None, "pass"),
        (rbot.Estimate(0.78, 0.7, 0.85), "f:0.8", None, "inconclusive"),
        (rbot.Estimate(0.7, 0.65, 0.75), "f:0.8", None, "fail"),
        (rbot.Estimate(0.85, 0.75, 0.9), "f:ci-lower:0.8", None, "fail"),
        (rbot.Estimate(0.7, 0.65, 0.75), "f:-0.05", rbot.Estimate(0.9, 0.85, 0.95), "fail"),
        (rbot.Estimate(0.8, 0.7, 0.9), "f:-0.05", rbot.Estimate(0.9, 0.85, 0.95), "inconclusive"),
    ],
)
def test_own_values_are_gated_with_their_intervals(values, rule, base, verdict):
    outcome = rbot.gate({"f": values}, rule, base=base and {"f": base})
    assert outcome.verdict == verdict
    assert str(outcome).startswith(verdict.upper())


def test_importing_rbot_and_its_plugin_loads_no_other_package():
    code = """if 1:
        import sys
        before = set(sys.modules)
        import rbot, rbot.recorder
        print(*{name.split(".")[0] for name in set(sys.modules) - before})
        import pytest
        before = set(sys.modules)
        import rbot.pytest_plugin
        print(*{name.split(".")[0] for name in set(sys.modules) - before})
    """
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert set(loaded.stdout.split()) - sys.stdlib_module_names == {"rbot", "rbot_retrieval"}


def test_each_public_name_is_documented_and_hides_no_module():
    modules = {path.stem for path in Path(rbot.__file__).parent.iterdir()}
    for name in set(rbot.__all__) - {"__version__"}:
        assert getattr(rbot, name).__doc__ and f"`{name}" in MANUAL and name not in modules


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    repository = Repository.handbook(tmp_path)
    repository.write("scifact/corpus.jsonl", '{"_id": "1", "title": "Red", "text": "Apples."}')
    repository.write("scifact/queries.jsonl", '{"_id": "1", "text": "red"}')
    repository.write("scifact/qrels/test.tsv", "query-id\tcorpus-id\tscore\n1\t1\t1\n")
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in EXAMPLES:
        exec(example, names)
    assert names["review"].verdict == "pass"


@pytest.mark.slow
def test_the_fixture_gives_the_verdict_of_the_command(tmp_path):
    def run_tests(*options):
        command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *options]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")

    repository = Repository.handbook(tmp_path)
    repository.write("test_retrieval.py", next(each for each in EXAMPLES if "rbot_check" in each))
    assert run_tests().returncode == repository.rbot("check").code == 0
    repository.write(
        "rbot.toml", re.sub(r"size *= *\d+", "size = 60", repository.read("rbot.toml"))
    )
    repository.commit()
    done = run_tests("--rbot-base", "HEAD~")
    assert done.returncode == repository.rbot("check", "--base", "HEAD~").code == 1
    assert "questions lost their answer" in done.stdout and "chunker.size" in done.stdout
    assert "outcomes.py" not in done.stdout
