import json

import pytest

from rbot.history import read_history
from support.repository import Repository

WORDS = ("refund", "invoice", "export", "backup", "password", "webhook", "quota", "region")
CONFIG = 'corpus = "docs"\nqueries = "queries.jsonl"\nk = 1\n'
INGEST = """\
import json, pathlib
SKIPPED = 0
pages = sorted(pathlib.Path("docs").glob("*.md"))[SKIPPED:]
json.dump({page.name: page.read_text() for page in pages}, open("index.json", "w"))
open({log!r}, "a").write("build\\n")
"""
ADAPTER = """\
import json
INDEX = json.load(open("index.json"))
def search(query, k):
    if query == "refund limit":
        open({log!r}, "a").write("asked\\n")
    return [name for name, text in INDEX.items() if query.split()[0] in text] or ["region.md"]
"""


def documents(root):
    repository = Repository(root)
    for word in WORDS:
        repository.write(f"docs/{word}.md", f"The {word} limit is {len(word)} days.\n")
    return repository


def add_rbot(repository, more=""):
    queries = [{"id": w, "text": f"{w} limit", "labels": [{"doc": f"{w}.md"}]} for w in WORDS]
    repository.write_records("queries.jsonl", queries)
    repository.write("rbot.toml", CONFIG + more)


def backtest(repository, *options):
    done = repository.rbot("backtest", "--format", "json", *options)
    assert done.code == 0, done.err
    return json.loads(done.out)


def verdicts(result):
    return [(commit["title"], commit["verdict"]) for commit in result["commits"]]


@pytest.fixture
def past(tmp_path):
    repository = Repository(tmp_path / "repository")
    repository.write("README.md", "Nothing yet.\n")
    repository.commit("Start")
    documents(repository.root).commit("Add the documents")
    repository.write("README.md", "Documents.\n")
    repository.commit("Reword the README")
    repository.git("checkout", "-qb", "topic")
    for word in WORDS[:6]:
        repository.write(f"docs/a-{word}.md", f"{word} limit, {word} limit\n")
        repository.commit(f"Add a stub on {word}")
    repository.git("checkout", "-q", "main")
    message = "Merge pull request #7 from team/topic\n\nAdd stubs"
    repository.git("merge", "--no-ff", "-m", message, "topic")
    repository.replace("docs/quota.md", "days", "working days")
    repository.commit("Clarify the quota")
    add_rbot(repository)
    return repository


def test_merges_from_before_rbot_are_judged_and_no_file_is_touched(past):
    past.write("docs/region.md", "Work in progress.\n")
    status = past.git("status", "--porcelain")
    result = backtest(past)
    assert verdicts(result) == [
        ("Add the documents", "unknown"),
        ("Reword the README", "pass"),
        ("Add stubs (#7)", "fail"),
        ("Clarify the quota", "pass"),
    ]
    stubs = result["commits"][2]
    assert (stubs["commit"], stubs["base"], stubs["head"]) == (
        past.git("rev-parse", "HEAD~"),
        1,
        0.25,
    )
    assert [commit["reviewed"] for commit in result["commits"]] == [False, False, True, True]
    assert result["blocked_share"] == pytest.approx(1 / 3)
    assert past.git("status", "--porcelain") == status
    assert "1 of 2 commits would have been blocked" in past.rbot("backtest", "--last", 2).out


def test_the_runs_reach_a_folder_and_the_data_branch_in_order(past, tmp_path):
    past.git("init", "-q", "--bare", str(tmp_path / "origin"))
    past.git("remote", "add", "origin", "../origin")
    backtest(past, "--history", tmp_path / "history", "--push")
    past.git("fetch", "-q", "origin")
    for source in (tmp_path / "history", "rbot-data"):
        runs = read_history(source, past.root).project("retrieval").runs
        assert [run.title for run in runs] == ["Add stubs (#7)", "Clarify the quota"]
        assert [run.report().head.commit for run in runs] == [run.commit for run in runs]
    assert past.rbot("site", "build", "--history", tmp_path / "history").code == 0
    assert past.rbot("backtest", "--history", "docs").code == 2


def test_each_version_of_an_app_is_built_and_asked_once(tmp_path):
    repository, log = documents(tmp_path / "repository"), tmp_path / "log"
    repository.write(".gitignore", "index.json\n")
    repository.write("ingest.py", INGEST.replace("{log!r}", repr(str(log))))
    repository.commit("Start")
    for title, name, old, new in [
        ("Skip pages", "ingest.py", "= 0", "= 6"),
        ("Ignore logs", ".gitignore", "json", "json\n*.log"),
        ("Take them back", "ingest.py", "= 6", "= 0"),
        ("Break the build", "ingest.py", "import", "imprt"),
        ("Mend the build", "ingest.py", "imprt json, pathlib", "import pathlib, json"),
    ]:
        repository.replace(name, old, new)
        repository.commit(title)
    repository.write("adapter.py", ADAPTER.format(log=str(log)))
    stage = '[stages.app]\ntype = "python"\ntarget = "adapter.py:search"\nwatch = ["ingest.py"]\n'
    add_rbot(repository, stage)
    refused = repository.rbot("backtest")
    assert refused.code == 2
    assert "replay = true" in refused.err
    add_rbot(repository, f'{stage}replay = true\nbuild = ["python", "ingest.py"]\n')
    repository.commit("Add rbot")
    found = [verdict for _, verdict in verdicts(backtest(repository, "--no-cache"))]
    assert found == ["fail", "pass", "pass", "fail", "unknown", "pass"]
    # The third version is the first again, and takes its build.
    assert log.read_text().split() == ["build", "asked"] * 2 + ["asked", "build", "asked"]
    assert not (repository.root / "index.json").exists()
