import json
from datetime import UTC, datetime

import pytest

from rbot.history.folder import HistoryFolder
from rbot_analyzers.history.runs import Entry, Summary
from rbot_analyzers.report.stored import parse_report
from support.repository import Repository

CONFIG = 'corpus = "docs.jsonl"\nqueries = "queries.jsonl"\nk = 1\n'


@pytest.fixture
def desks(tmp_path):
    """Makes a project whose every query needs one sentence of about 70 characters, whole."""

    def desks(config, queries=60):
        repository = Repository(tmp_path / "desks")
        answers = [
            f"The desk{n:02} team answers every written request within {n + 2} working days at most"
            for n in range(queries)
        ]
        documents = [{"id": f"d{n}", "text": text} for n, text in enumerate(answers)]
        repository.write_records("docs.jsonl", documents)
        repository.write_records(
            "queries.jsonl",
            (
                {"id": f"q{n}", "text": f"desk{n:02} team"}
                | {"labels": [{"doc": f"d{n}", "quote": text}]}
                for n, text in enumerate(answers)
            ),
        )
        repository.write("rbot.toml", CONFIG + config)
        repository.commit()
        return repository

    return desks


@pytest.fixture
def history(tmp_path):
    (tmp_path / "history").mkdir()
    return tmp_path / "history"


@pytest.fixture
def store(history):
    """Adds a run to the history, from the files that a job wrote."""
    runs = iter(range(1, 1000))

    def store(kind, files, title=""):
        report = parse_report(files["report.json"], "report.json")
        entry = Entry(
            project=report.project.name,
            commit=report.head.commit,
            time=datetime(2026, 1, 1, tzinfo=UTC),
            title=title,
            run=next(runs),
            summary=Summary.of(report),
        )
        HistoryFolder(history).add(kind, entry, files)

    return store


@pytest.fixture
def advise():
    def advise(repository, *options):
        done = repository.rbot("advise", "--format", "json", *options)
        assert done.code == 0, done.err
        advice = json.loads(done.out)
        return advice | {"by_id": {each["id"]: each for each in advice.get("recommendations", ())}}

    return advise
