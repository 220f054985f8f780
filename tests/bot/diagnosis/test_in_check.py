import pytest

from rbot.check.checks import run_check
from rbot.diagnosis import finding as diagnosis
from rbot.review.reviews import ReviewOptions
from support.planted import LEXICAL, ONLY_NEW, findings, planted, stage, topics


@pytest.fixture
def filtered(tmp_path):
    """A change that adds a filter, which loses half of the answers."""
    repository = topics(tmp_path, "[report]\nmax_queries = 2\n" + LEXICAL, git=True).baseline()
    repository.replace("rbot.toml", LEXICAL, ONLY_NEW)
    return repository


def test_every_miss_has_a_cause_even_without_its_details(filtered):
    report = filtered.check()
    causes = {query["id"]: query["cause"] for query in report["queries"]}
    assert causes == {f"q{n}": "filter" if n % 2 else None for n in range(40)}
    (count,) = report["pipeline"]["causes"]
    assert (count["stage"], count["labels"], count["recall"]) == ("fresh", 20, 0.5)
    added = report["pipeline"]["stages"][-1]["contribution"]
    assert (added["tier"], added["overall"]["delta"]) == ("observed_ablation", -0.5)


def test_the_comment_says_why_and_folds_the_stages(filtered):
    comment = filtered.rbot("check", "--format", "md").out
    assert "Lost by a filter. `lexical` had it at rank 1, and `fresh` removed it." in comment
    assert "the filter “fresh” costs 0.500 of recall" in comment.partition("<details>")[2]


def test_none_is_looked_for_unless_wanted_and_run(filtered):
    report = run_check(filtered.root / "rbot.toml", ReviewOptions(explain=False))
    assert report.pipeline.causes is None and not any(query.misses for query in report.queries)
    assert filtered.baseline().check()["pipeline"]["causes"] is None


def test_a_diagnosis_that_breaks_leaves_the_verdict(filtered, monkeypatch):
    gates = filtered.check()["gates"]
    monkeypatch.setattr(diagnosis, "Diagnoser", None)
    report = filtered.check()
    assert report["gates"] == gates and "pipeline" in report["not_measured"]


def test_a_check_asks_user_code_nothing_more_but_explain_does(tmp_path):
    repository = planted(tmp_path, stage("app", "python", target="app.py:search"), git=True)
    repository.write(
        "app.py",
        "def search(query, k):\n"
        "    with open('calls', 'a') as calls:\n"
        "        calls.write(f'{k} ')\n"
        "    return ['noise1', 'noise2', 'noise3', 'answer'][:k]\n",
    )
    assert repository.check()["queries"][0]["cause"] == "not_returned"
    assert set(repository.read("calls").split()) == {"3"}
    assert findings(repository, "explain", "q")["query"]["cause"] == "below_k"


def test_an_arm_before_a_reranker_is_measured_at_the_fusion(tmp_path):
    stages = (
        ONLY_NEW
        + stage("vectors", "dense", model="hashing")
        + stage("hybrid", "rrf", inputs=["fresh", "vectors"])
        + stage("app", "python", target="app.py:keep", role="reranker", inputs=["hybrid"])
    )
    repository = topics(tmp_path, stages, git=True)
    repository.write("app.py", "def keep(query, hits):\n    return hits\n")
    added = {s["name"]: s["contribution"] for s in repository.check()["pipeline"]["stages"]}
    assert (added["vectors"]["measured_at"], added["vectors"]["overall"]["delta"]) == (
        "hybrid",
        0.5,
    )
    assert (added["hybrid"]["tier"], added["hybrid"]["overall"]) == ("not_replayable", None)
