"""What a synthetic suite may decide, and how it keeps up with the documents."""

import json
import shutil

import pytest

from support.repository import HANDBOOK, Repository, failed, gate
from support.site_scenes import Recorder

BM25 = 'corpus = "docs"\nqueries = "eval/queries.jsonl"\nk = 3\n[chunker]\ntype = "recursive"\n'
HASHED = '[stages.vectors]\ntype = "dense"\nmodel = "hashing"\n'
BADGES = """# Badges

## Visitors

Visitor badges open the loading dock on weekdays, until the last warehouse shift has ended.
"""


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    repository = Repository(tmp_path_factory.mktemp("started"))
    shutil.copytree(HANDBOOK / "docs", repository.root / "docs")
    done = repository.rbot("init", "--no-workflows")
    assert "without a model" in " ".join(done.out.split())
    repository.write("rbot.toml", BM25)
    return repository.baseline()


@pytest.fixture
def project(started, tmp_path):
    return Repository(shutil.copytree(started.root, tmp_path / "project"), git=False)


def test_a_drop_from_another_method_is_inconclusive_until_the_queries_are_the_teams_own(project):
    project.write("rbot.toml", f"{BM25}{HASHED}dimensions = 128\n")
    report = project.check()
    assert report["verdict"] == "inconclusive"
    assert "Only synthetic queries lost" in gate(report, "ndcg@3:-0.02")["reason"]

    project.write("rbot.toml", BM25)
    own = ({**query, "origin": {}} for query in project.records("eval/queries.jsonl"))
    project.write_records("eval/queries.jsonl", own)
    project.baseline().write("rbot.toml", f"{BM25}{HASHED}dimensions = 128\n")
    assert "ndcg@3:-0.02" in failed(project.check())


@pytest.mark.parametrize("broken", [f"{BM25}size = 30\n", f"{BM25}{HASHED}dimensions = 8\n"])
def test_breakage_still_fails(project, broken):
    project.write("rbot.toml", broken)
    assert "recall@3:-0.02" in failed(project.check())


def test_a_new_section_is_offered_a_question_until_one_covers_it(project, tmp_path):
    recorder, out = Recorder(tmp_path / "history"), tmp_path / "out"

    def offered():
        done = project.rbot("scheduled", "--output", out, "--history", recorder.folder)
        assert done.code == 0, done.err
        files = {path.stem: path.read_text("utf-8") for path in out.glob("*.json")}
        recorder.add("scheduled", files.pop("report"), **files)
        advice = json.loads(files["advice"])["recommendations"]
        assert ("additions" in [each["id"] for each in advice]) == additions.exists()
        return additions.exists()

    additions = out / "additions.jsonl"
    project.write("rbot.toml", f"{BM25}[advisor]\nbudget = 0\n[forge]\nshapes = ['case']\n")
    project.baseline()
    assert not offered()
    project.write("docs/badges.md", BADGES)
    project.baseline()
    assert offered() and offered()
    [query] = project.records(additions)
    assert query["labels"][0]["doc"] == "badges.md"
    assert project.rbot("forge", "promote", "--from", additions).code == 0
    project.baseline()
    assert not offered()


def test_a_gain_on_synthetic_queries_is_advised_with_that_warning(project):
    project.write("rbot.toml", f"{BM25}size = 30\n")
    advice = json.loads(project.baseline().rbot("advise", "--format", "json").out)
    best = advice["recommendations"][0]
    assert best["status"] == "holds" and "Confirm the gain on real ones" in best["result"]
