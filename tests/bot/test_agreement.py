"""Every command gives one run the same figures, and treats its faults alike."""

import json
import re

import pytest

import rbot
from rbot_reporter.views.terms import meaning
from support.repository import Repository, failed
from support.retrievers import TOPICS, change_search, write_project

METRICS = ("recall@3", "ndcg@3", "mrr@3")


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    """Each query finds its label of grade 2 at rank 2, and never its label of grade 1."""
    repository = write_project(Repository(tmp_path_factory.mktemp("graded")))
    others = dict(zip(TOPICS, TOPICS[1:] + TOPICS[:1], strict=True))
    labels = {t: {f"{t}.md": 2, f"{others[others[t]]}.md": 1} for t in TOPICS}
    rankings = {t: [f"{others[t]}.md", f"{t}.md"] for t in TOPICS}
    queries = [{"id": t, "text": t, "labels": labels[t]} for t in TOPICS]
    repository.write_records("queries.jsonl", queries)
    repository.write_records("run.jsonl", [{"query_id": t, "hits": rankings[t]} for t in TOPICS])
    repository.write("app.py", f"def search(query, k):\n    return {rankings!r}[query]\n")
    repository.replace("rbot.toml", "k = 3", "k = 3\nmin_grade = 2")
    return repository.baseline(), labels, rankings


def printed(repository, *command):
    done = repository.rbot(*command, "--format", "json")
    assert done.code == 0, done.err
    return json.loads(done.out)


def test_all_commands_give_the_figures_worked_by_hand(graded, tmp_path):
    repository, labels, rankings = graded
    second = 2 / 1.584962500721156
    expected = dict(zip(METRICS, (1, second / (2 + second / 2), 0.5), strict=True))
    current = printed(repository, "bench")["pipelines"][0]
    data = rbot.Dataset({t: t for t in TOPICS}, labels)
    evaluation = rbot.evaluate(lambda query: rankings[query], data, k=3, min_grade=2)
    found = {
        "check": repository.check("--html", tmp_path / "report.html")["metrics"],
        "show": printed(repository, "show")["metrics"],
        "diff": printed(repository, "diff", "retrieval.lock")["metrics"],
        "score": printed(repository, "score", "run.jsonl")["metrics"],
        "bench": current["metrics"],
        "compare": rbot.compare(evaluation, evaluation).report.model_dump()["metrics"],
        "evaluate": {name: {"head": evaluation[name]} for name in METRICS},
    }
    for command, metrics in found.items():
        assert {name: metrics[name]["head"] for name in METRICS} == pytest.approx(expected), command
    page = re.sub(r"<[^>]+>", " ", (tmp_path / "report.html").read_text("utf-8"))
    for name, value in expected.items():
        row = rf"{name}\s+(may drop 0.02\s+)?{meaning(name)}\s+{value:.3f}\s+{value:.3f}"
        assert re.search(row, page), name


def test_compare_and_check_lead_with_the_metric_that_failed(tmp_path):
    """Two queries lose their answer, which could be chance, and all others fall a rank."""
    old = {t: [f"{t}.md", "welcome.md"] for t in TOPICS}
    new = {t: ["welcome.md", *[f"{t}.md"] * (at > 1)] for at, t in enumerate(TOPICS)}
    repository = write_project(Repository(tmp_path))
    repository.write("docs/welcome.md", "Hello\n")
    repository.write("app.py", f"def search(query):\n    return {old!r}[query.split()[0]]\n")
    repository.baseline().replace("app.py", repr(old), repr(new))
    data = rbot.Dataset({t: t for t in TOPICS}, {t: [f"{t}.md"] for t in TOPICS})
    outcome = rbot.compare(*(rbot.evaluate(lambda q, r=r: r[q], data, k=3) for r in (old, new)))
    for report in (repository.check(), outcome.report.model_dump()):
        verdicts = {gate["rule"]: gate["verdict"] for gate in report["gates"]}
        assert (verdicts["recall@3:-0.02"], report["metric"]) == ("inconclusive", "ndcg@3")


COMMANDS = [
    ["bench"],
    ["ablate"],
    ["exposure"],
    ["difficulty", "train"],
    ["forge", "run"],
    ["labels", "convert", "--what", "run", "--to", "trec"],
]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "rule", "words"),
    [
        ("return ['row-17']", "unknown-ids", "`row-17`, which the corpus does not have"),
        ("raise KeyError('shelf')", "errors", "failed and scored 0"),
    ],
)
def test_no_command_scores_a_run_that_the_check_calls_broken(tmp_path, body, rule, words):
    repository = write_project(Repository(tmp_path)).baseline()
    change_search(repository, body)
    assert rule in failed(repository.check())
    for command in [*COMMANDS, ["snapshot"]]:
        done = repository.rbot(*command)
        assert (done.code > 0, words in done.err) == (True, True), command


@pytest.mark.slow
def test_a_contender_whose_ids_match_nothing_is_named_and_not_scored(tmp_path):
    repository = write_project(Repository(tmp_path))
    repository.write("other.py", "def search(query, k):\n    return ['row-17']\n")
    sweep = '[bench]\nbuiltins = []\nsweep.stages.app.target = ["other.py:search"]\n'
    repository.write("rbot.toml", repository.read("rbot.toml") + sweep)
    bench = printed(repository, "bench")
    assert [each["name"] for each in bench["pipelines"]] == ["current"]
    assert "which the corpus does not have" in bench["not_run"][0]["error"]
