import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from rbot.history.folder import HistoryFolder
from rbot.project.versions import open_project
from rbot_analyzers.history.runs import Entry, QueryValues, Summary, stored_fingerprint
from rbot_analyzers.report.stored import parse_report

MODEL = "retrieval.difficulty.json"
TRAIN = ("difficulty", "train", "--format", "json")


@pytest.fixture(autouse=True)
def project(tmp_path):
    """Ninety queries. Every third is put in words that the corpus lacks, and finds nothing."""
    documents = [{"id": str(n), "text": f"Topic{n} is covered."} for n in range(90)]
    queries = [
        {"id": f"q{n}", "text": f"topic{n}" if n % 3 else f"slang{n}", "relevant": [str(n)]}
        for n in range(90)
    ]
    for name, rows in (("corpus", documents), ("queries", queries)):
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "rbot.toml").write_text('corpus = "corpus.jsonl"\nqueries = "queries.jsonl"\n')
    return tmp_path


def store_run(project, run, hard, errors=0):
    suite = open_project(project / "rbot.toml").suite
    values = QueryValues(
        ids=[query.id for query in suite],
        fingerprints=[stored_fingerprint(query) for query in suite],
        strata=[None] * len(suite),
        metrics={"recall@10": [float(query.id not in hard) for query in suite]},
    )
    summary = Summary(verdict="pass", queries=values, errors=errors)
    now = datetime(2026, 1, 1, tzinfo=UTC)
    entry = Entry(project="retrieval", commit=f"{run:040x}", time=now, run=run, summary=summary)
    HistoryFolder(project / "history").add("runs", entry, {})


@pytest.mark.slow
def test_a_model_trained_on_the_working_tree_segments_the_suite_and_the_traffic(rbot, project):
    assert rbot(*TRAIN)["skill"]["accuracy"] == 1
    predicted = rbot("difficulty", "predict", "topic7", "lingo1", "--format", "json")["queries"]
    assert [one["level"] for one in predicted] == ["easy", "hard"]
    (project / "log.csv").write_text("query,count,num_results\ntopic4,30,1\nlingo1,10,0\n")
    rbot("traces", "import", "log.csv")
    assert rbot("difficulty", "report", "--format", "json")["levels"] == [
        {"level": "easy", "queries": 60, "score": 1, "traffic": 0.75},
        {"level": "hard", "queries": 30, "score": 0, "traffic": 0.25},
    ]
    assert "majority class" in rbot("difficulty", "report")
    [hotspot] = rbot("traces", "stats", "--format", "json")["hotspots"]
    assert (hotspot["segment"], hotspot["value"]) == ("predicted difficulty", "hard")


@pytest.mark.slow
def test_past_runs_count_unless_they_crashed(rbot, project):
    for run in (1, 2):
        store_run(project, run, hard={f"q{n}" for n in range(0, 60, 3)})
    store_run(project, 3, hard={f"q{n}" for n in range(90)}, errors=90)
    model = rbot(*TRAIN, "--history", "history")["model"]
    assert (model["runs"], model["skill"]["hard"]) == (2, 20)


def test_a_query_that_was_rewritten_or_relabelled_loses_its_past(rbot, project):
    store_run(project, 1, hard={"q1"})
    suite = project / "queries.jsonl"
    suite.write_text(suite.read_text().replace('"topic2"', '"other"').replace('["4"]', '["5"]'))
    declined = rbot(*TRAIN, "--history", "history")["declined"]
    assert "88 scored queries, 1 of them hard" in declined
    assert not (project / MODEL).exists()


def test_a_missing_or_damaged_model_says_how_to_get_one(rbot, project):
    assert "rbot difficulty train" in rbot("difficulty", "predict", "tax", exits=2)
    (project / MODEL).write_text("<<<<<<< HEAD")
    assert "rbot difficulty train" in rbot("traces", "stats", exits=2)


def test_a_file_of_queries_is_predicted_with_its_ids(rbot, project):
    shutil.copy(Path(__file__).parents[2] / "fixtures/formats/difficulty-1.json", project / MODEL)
    (project / "new.csv").write_text("id,query\nhooks,webhooks do not arrive\n")
    [one] = rbot("difficulty", "predict", "--queries", "new.csv", "--format", "json")["queries"]
    assert (one["id"], one["level"]) == ("hooks", "hard")


@pytest.mark.slow
def test_it_has_skill_on_real_questions_from_the_reports_of_real_checks(rbot, project, data):
    files = {"corpus": "corpus.jsonl", "queries": "queries.jsonl", "labels": "qrels/test.tsv"}
    config = (
        f"{key} = {json.dumps(str(data / 'scifact' / name))}\n" for key, name in files.items()
    )
    (project / "rbot.toml").write_text("".join(config))
    rbot("snapshot")
    report = parse_report(json.dumps(rbot("check", "--format", "json")).encode(), "report.json")
    now, summary = datetime(2026, 1, 1, tzinfo=UTC), Summary.of(report)
    for run in (1, 2):
        entry = Entry(project="retrieval", commit=f"{run:040x}", time=now, run=run, summary=summary)
        HistoryFolder(project / "history").add("runs", entry, {})
    model = rbot(*TRAIN, "--history", "history")["model"]
    assert (model["runs"], model["skill"]["queries"]) == (2, 300)
    assert model["skill"]["auc"] > 0.75
