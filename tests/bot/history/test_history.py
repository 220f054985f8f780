import os
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from rbot.history import read_history
from rbot.history.branch import download_branch, update_branch
from rbot.history.folder import HistoryFolder, Retention
from rbot.vcs.remote import Remote
from rbot_analyzers.history.runs import Entry, Summary, project_slug
from rbot_analyzers.report import Report
from rbot_retrieval.system.errors import RbotError
from support.github_server import StandInGitHub, git
from support.github_team import Team

FIXTURE = Path(__file__).parents[2] / "fixtures" / "formats" / "history-1"
NOW = datetime(2026, 3, 2, tzinfo=UTC)
REPORT = Report.model_validate(
    {
        "verdict": "pass",
        "rbot": "0.1.0",
        "project": {"name": "docs"},
        "metric": "recall@10",
        "metrics": {"recall@10": {"base": 1, "head": 1, "delta": 0, "suite": 2 / 3}},
        "queries": [
            {"id": "b", "fingerprint": "1", "outcome": "new", "head": {"recall@10": 1 / 3}},
            {"id": "a", "fingerprint": "2", "outcome": "same", "head": {"recall@10": 1}},
            {"id": "unlabelled", "fingerprint": "3", "outcome": "same"},
        ],
    }
)


def add(history, run, kind="runs", number=None, commit=None, content=None):
    entry = Entry(
        project="docs",
        commit=commit or f"{run:040x}",
        time=NOW,
        run=run,
        number=number,
        summary=Summary.of(REPORT),
    )
    history.add(kind, entry, {"report.json": content or REPORT.model_dump_json().encode()})


def stored(source, repository=None):
    return read_history(source, repository).project("docs")


@pytest.fixture
def github(tmp_path):
    with StandInGitHub(tmp_path / "github", private=True) as server:
        yield server


@pytest.fixture
def remote(github):
    return Remote(f"{github.url}/acme/search.git", github.token())


def test_version_1_opens():
    (project,) = read_history(FIXTURE).projects
    (run,) = project.runs
    assert run.summary.metrics["recall@10"].value == pytest.approx(2 / 3)
    assert sorted(run.summary.queries.values("recall@10").values()) == [0.3333, 1]
    assert run.report().verdict == "pass"


def test_a_newer_version_asks_for_an_upgrade(tmp_path):
    (tmp_path / "rbot-history.json").write_text('{"schema": 2}')
    with pytest.raises(RbotError, match="Upgrade rbot"):
        read_history(tmp_path)


def test_an_empty_folder_is_an_empty_history_and_another_folder_is_none(tmp_path):
    assert read_history(tmp_path).projects == ()
    (tmp_path / "notes.txt").touch()
    with pytest.raises(RbotError, match="not a history"):
        read_history(tmp_path)


def test_a_relabelled_query_is_not_shared_with_earlier_runs():
    relabelled = REPORT.queries[0].model_copy(update={"labels_fingerprint": "other"})
    later = REPORT.model_copy(update={"queries": (relabelled, REPORT.queries[1])})
    before, after = (Summary.of(r).queries.values("recall@10") for r in (REPORT, later))
    assert [query for query, _ in before.keys() & after.keys()] == ["a"]


def test_no_two_names_share_a_folder_and_none_leaves_the_history():
    names = ["docs", "Docs", "a/b", "a-b", "../..", "文档", "検索", "", "x" * 300]
    slugs = [project_slug(name) for name in names]
    assert slugs[0] == "docs" and len(set(slugs)) == len(names)
    assert all(slug.replace("-", "").isalnum() and len(slug) < 60 for slug in slugs)


def test_runs_that_finish_out_of_order_are_read_in_order(tmp_path):
    history = HistoryFolder(tmp_path)
    for run in (10, 9, 11):
        add(history, run)
    add(history, 12, commit=f"{9:040x}")
    add(history, 21, "pulls", number=7)
    add(history, 20, "pulls", number=7)
    assert [entry.run for entry in stored(tmp_path).runs] == [10, 11, 12]
    assert [entry.run for entry in stored(tmp_path).pulls] == [21]


def test_old_runs_thin_out_to_their_summaries_and_then_go(tmp_path):
    history = HistoryFolder(tmp_path, Retention(entries={"runs": 4}, reports={"runs": 2}))
    for run in range(1, 7):
        add(history, run)
    runs = stored(tmp_path).runs
    assert [(e.run, e.thinned) for e in runs] == [(3, True), (4, True), (5, False), (6, False)]
    assert runs[0].report() is None and runs[0].summary == runs[-1].summary


def test_byte_limits_spare_the_newest_run(tmp_path):
    history = HistoryFolder(tmp_path, Retention(report_bytes=10, queries_bytes=10))
    add(history, 1)
    add(history, 2)
    old, new = stored(tmp_path).runs
    assert (old.thinned, old.summary.queries) == (True, None)
    assert new.report() == REPORT and new.summary.queries


def test_a_pull_request_expires_two_weeks_after_it_closes(tmp_path):
    history = HistoryFolder(tmp_path)
    for number in (1, 2, 3):
        add(history, number, "pulls", number=number)
    closed = {1: NOW - timedelta(days=15), 2: NOW - timedelta(days=1), 3: None}
    history.expire_pulls(closed.get, NOW)
    assert [(e.number, e.closed_at) for e in stored(tmp_path).pulls] == [(2, closed[2]), (3, None)]


@pytest.mark.slow
def test_the_branch_reads_the_same_from_a_clone_and_a_download(github, remote, tmp_path):
    assert not download_branch(remote, "rbot-data", tmp_path / "copy")
    for run in (1, 2):
        update_branch(remote, "rbot-data", lambda history, run=run: add(history, run))
    assert download_branch(remote, "rbot-data", tmp_path / "copy")
    git(tmp_path, "clone", str(github.bare), "clone")
    for project in (stored(tmp_path / "copy"), stored("rbot-data", tmp_path / "clone")):
        assert [entry.report() for entry in project.runs] == [REPORT, REPORT]
        assert project.runs[0].summary == Summary.of(REPORT)


@pytest.mark.slow
def test_eight_writers_at_once_lose_nothing(github, remote):
    def write(run):
        update_branch(remote, "rbot-data", lambda history: add(history, run))

    with ThreadPoolExecutor(8) as writers:
        list(writers.map(write, range(1, 9)))
    folders = github.git("ls-tree", "--name-only", "rbot-data:docs/runs").split()
    assert [int(name.split("-")[0]) for name in folders] == list(range(1, 9))


@pytest.mark.slow
def test_git_keeps_no_thinned_report_and_a_push_sends_only_the_new_one(github, remote, tmp_path):
    size = 100_000

    def add_noise(history, run):
        small = HistoryFolder(history.root, Retention(entries={"runs": 9}, reports={"runs": 3}))
        add(small, run, content=random.Random(run).randbytes(size))

    for run in range(1, 9):
        update_branch(remote, "rbot-data", lambda history, run=run: add_noise(history, run))
    git(tmp_path, "clone", "--bare", github.bare.as_uri(), "fresh")
    objects = (tmp_path / "fresh" / "objects").rglob("*.pack")
    assert sum(map(os.path.getsize, objects)) < 3.3 * size
    assert max(github.pushed_bytes) < 1.2 * size


@pytest.mark.slow
def test_a_branch_that_is_not_a_history_is_left_alone(github, remote, tmp_path):
    main = Team(github, tmp_path / "clone").push({"app.py": ""}).sha
    with pytest.raises(RbotError, match="not rbot's history"):
        update_branch(remote, "main", lambda history: add(history, 1))
    assert github.git("rev-parse", "main") == main


@pytest.mark.slow
def test_a_refused_push_names_the_fix(github, remote):
    read_only = Remote(remote.url, github.token({"contents": "read"}))
    with pytest.raises(RbotError, match="contents: write"):
        update_branch(read_only, "rbot-data", lambda history: add(history, 1))
    github.protect("rbot-data")
    with pytest.raises(RbotError, match="a rule protects"):
        update_branch(remote, "rbot-data", lambda history: add(history, 1))
