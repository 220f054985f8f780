import re
from datetime import UTC, datetime, timedelta

import pytest

from rbot.history.folder import HistoryFolder
from rbot_analyzers.history.runs import Entry, Summary
from rbot_analyzers.report import Report
from support.planted import findings, planted

START = datetime(2025, 3, 1, tzinfo=UTC)


def store(folder, kind, run, value, *, base=None, labels="l1", thinned=False, **entry):
    query = {
        "id": "q",
        "fingerprint": "f",
        "labels_fingerprint": labels,
        "outcome": "same",
        "base": None if base is None else {"recall@3": base},
        "head": {"recall@3": value},
        "cause": None if value else "filter",
    }
    project = {"name": "retrieval", "folder": ".", "config": "rbot.toml"}
    report = Report(verdict="pass", rbot="0", project=project, changed=True, queries=[query])
    stored = Entry(
        project="retrieval",
        commit=f"{run:07x}" + "0" * 33,
        time=START + timedelta(days=run),
        run=run,
        repository_url="https://example.invalid/acme/search",
        summary=Summary.of(report),
        **entry,
    )
    files = {} if thinned else {"report.json": report.model_dump_json().encode()}
    HistoryFolder(folder).add(kind, stored, files)


def test_the_history_names_what_moved_a_query_and_skips_a_relabelling(tmp_path):
    repository, past = planted(tmp_path / "project"), tmp_path / "history"
    past.mkdir()
    store(past, "runs", 1, 1, thinned=True)
    store(past, "pulls", 2, 0, base=1, number=7, title="Filter old pages")
    store(past, "runs", 3, 0, title="Filter old pages (#7)")
    store(past, "scheduled", 4, 0)
    store(past, "runs", 5, 0.5, labels="l2")
    store(past, "pulls", 6, 0.5, base=0.5, number=8)
    store(past, "pulls", 7, 1, base=0.5, number=9, title="Ping @all")
    lineage = findings(repository, "explain", "q", "--history", past)["lineage"]
    assert [(p["value"], p["edited"]) for p in lineage["points"]] == [
        (1, False),
        (0, False),
        (0, False),
        (0.5, True),
    ]
    assert [
        (m["number"], m["landed"], m["before"], m["after"], m["cause"]) for m in lineage["moves"]
    ] == [
        (7, True, 1, 0, "filter"),
        (9, False, 0.5, 1, None),
    ]
    told = repository.rbot("explain", "q", "--history", past, "--format", "md").out
    assert "acme/search/pull/7" in told and re.search("not merged.*0.50 → 1.00", told)
    assert " @all" not in told


def test_a_history_that_is_not_there_is_an_error_only_if_named(tmp_path):
    repository = planted(tmp_path, git=True)
    assert findings(repository, "explain", "q")["lineage"] is None
    assert repository.rbot("explain", "q", "--history", "nowhere").code == 2


def test_production_text_is_published_only_by_opt_in(tmp_path, monkeypatch):
    for name in ("CI", "GITHUB_ACTIONS"):
        monkeypatch.delenv(name, raising=False)
    origin = {"kind": "production", "first_seen": "2025-03-01"}
    repository = planted(tmp_path, query={"origin": origin})
    trace = {"rbot_trace": 1, "query": "REFUND window?", "segments": {"tenant": "initech"}}
    repository.write_records(
        ".rbot/traces/a.jsonl",
        [{**trace, "id": "t1"}, {**trace, "id": "t2"}, {**trace, "id": "t3", "query": "other"}],
    )
    told = repository.rbot("explain", "q").out
    assert "Taken from production (first_seen: 2025-03-01)" in told
    assert "asked 2 times" in told and "tenant=initech" in told
    published = str(findings(repository, "explain", "q")["traces"])
    assert "t2" in published and "initech" not in published and "REFUND" not in published
    repository.write("rbot.toml", repository.read("rbot.toml") + "[traces]\nshow_text = true\n")
    assert "initech" in str(findings(repository, "explain", "q")["traces"])


def test_hidden_text_stays_hidden(tmp_path):
    query = {"labels": [{"doc": "answer", "quote": "The refund window"}]}
    repository = planted(tmp_path, '[report]\ntext = "hide"\n', ahead=4, query=query)
    for form in ("json", "md", "term"):
        done = repository.rbot("explain", "q", "--format", form)
        assert done.code == 0 and "refund" not in done.out.lower()


def test_a_query_is_found_by_its_text_and_new_text_runs_unscored(tmp_path):
    repository = planted(tmp_path)
    assert findings(repository, "explain", "Refund  window?")["query"]["id"] == "q"
    query = findings(repository, "explain", "--new", "thirty days")["query"]
    assert (query["head"], query["detail"]["head"][0]["name"]) == ({}, "answer")


@pytest.mark.parametrize(("asked", "told"), [("refund windw", "Did you mean `q`?"), (" ", "empty")])
def test_an_unknown_query_is_refused(tmp_path, asked, told):
    done = planted(tmp_path).rbot("explain", asked)
    assert done.code == 2 and told in done.err
