"""Where the base's results come from."""

import shutil

import pytest

from support.repository import HANDBOOK, Repository, failed, gate
from support.retrievers import change_search, harm

RECALL = "recall@3:-0.02"


@pytest.mark.parametrize("damage", ["absent", "stale", "conflicted"])
def test_without_a_valid_lock_the_base_tree_is_run(handbook, damage):
    if damage == "absent":
        handbook.git("rm", "-q", "retrieval.lock")
    elif damage == "stale":
        handbook.write("docs/new.md", "Ferns.\n")
    else:
        handbook.write("retrieval.lock", "<<<<<<< HEAD\n" + handbook.read("retrieval.lock"))
    handbook.commit()
    assert handbook.check("--base", "HEAD")["verdict"] == "pass"
    handbook.replace("rbot.toml", "800", "200")
    report = handbook.check("--base", "HEAD")
    assert "recall@10:-0.02" in failed(report)
    assert report["base"]["source"] == "run"
    assert "its tree was run" in report["base"]["note"]


def test_the_default_base_is_where_the_branch_left_main(handbook):
    start = handbook.git("rev-parse", "main")
    handbook.replace("rbot.toml", "800", "200")
    handbook.baseline()
    handbook.git("checkout", "-q", "main")
    moved = handbook.commit("Later work")
    assert handbook.check()["base"]["commit"] == moved
    handbook.git("checkout", "-q", "change")
    report = handbook.check()
    assert (report["base"]["commit"], report["verdict"]) == (start, "fail")


def test_an_unknown_base_is_a_usage_error(handbook):
    done = handbook.rbot("check", "--base", "nowhere")
    assert done.code == 2
    assert "'nowhere'" in done.err


def test_a_lock_from_a_later_release_says_to_upgrade(handbook):
    handbook.replace("retrieval.lock", '{"lock":1', '{"lock":99')
    for command in ("check", "snapshot", "show"):
        done = handbook.rbot(command)
        assert (done.code, "Upgrade rbot" in done.err) == (2, True)


def test_mending_a_broken_base_needs_an_acceptance(handbook):
    good = handbook.read("rbot.toml")
    handbook.write("rbot.toml", "corpsu = 1\n" + good)
    handbook.commit()
    handbook.write("rbot.toml", good)
    assert "corpsu" in gate(handbook.check("--base", "HEAD"), "baseline")["detail"]
    handbook.rbot("accept", "--base", "HEAD", "--reason", "Mends the config")
    assert handbook.check("--base", "HEAD")["verdict"] == "pass"


def test_documents_behind_a_link_are_read_at_the_base(handbook):
    handbook.git("mv", "docs", "real")
    (handbook.root / "docs").symlink_to("real")
    handbook.git("rm", "-q", "retrieval.lock")
    handbook.commit()
    shutil.rmtree(handbook.root / "real/api")
    assert "labels" in failed(handbook.check("--base", "HEAD"))


def test_for_an_ignored_corpus_the_lock_is_the_record_of_the_base(handbook):
    handbook.git("rm", "-rq", "--cached", "docs")
    handbook.write(".gitignore", "docs/\n")
    handbook.commit()
    shutil.rmtree(handbook.root / "docs/api")
    report = handbook.check("--base", "HEAD")
    assert report["base"]["source"] == "lock"
    assert "labels" in failed(report)


def test_outside_git_the_base_is_the_lock_on_disk(tmp_path):
    shutil.copytree(HANDBOOK, tmp_path, dirs_exist_ok=True)
    folder = Repository(tmp_path, git=False)
    assert "rbot snapshot" in gate(folder.check(), "baseline")["fix"]
    folder.rbot("snapshot")
    assert folder.check()["verdict"] == "pass"
    folder.write("docs/new.md", "Ferns.\n")
    assert folder.check()["metrics"]["recall@10"]["delta"] == 0
    folder.replace("rbot.toml", "800", "300")
    assert "recall@10:-0.02" in failed(folder.check())
    folder.rbot("accept", "--reason", "Intended")
    assert folder.check()["verdict"] == "pass"
    folder.rbot("snapshot")
    folder.write_records("queries.jsonl", folder.records("queries.jsonl")[1:])
    report = folder.check()
    assert (failed(report), report["acceptances"]) == ({"suite"}, [])


def test_user_code_is_compared_with_the_lock_without_a_rerun(app):
    repository = app(stage="")
    harm(repository)
    report = repository.check()
    assert RECALL in failed(report)
    assert report["base"]["source"] == "lock"


def test_user_code_with_replay_is_rerun_in_the_base_tree(app):
    repository = app(lock=False)
    harm(repository)
    report = repository.check()
    assert RECALL in failed(report)
    assert report["metrics"]["recall@3"]["base"] == 1


@pytest.mark.parametrize(
    ("stage", "why"), [("", "replay = true"), ("replay = true", "environment.yml")]
)
def test_a_base_that_cannot_be_rerun_fails_and_says_how_to_get_a_baseline(app, stage, why):
    repository = app(lock=False, stage=stage)
    repository.write("environment.yml", "dependencies: [numpy=2.0]\n")
    report = repository.check()
    assert (failed(report), report["base"]) == ({"baseline"}, None)
    assert why in gate(report, "baseline")["reason"]
    assert "rbot snapshot" in gate(report, "baseline")["fix"]


def test_the_change_that_only_adds_the_missing_lock_passes(app):
    repository = app(lock=False, stage="")
    repository.rbot("snapshot")
    assert repository.check()["verdict"] == "pass"


@pytest.mark.parametrize(("stage", "source"), [('watch = ["app.py"]', "lock"), ("", "run")])
def test_only_user_code_with_watch_is_assumed_unchanged(app, stage, source):
    repository = app(stage=stage)
    repository.write("README.md", "Hello\n")
    report = repository.check()
    assert (report["verdict"], report["head"]["source"]) == ("pass", source)


def test_a_retriever_with_no_corpus_is_scored_by_its_text(app):
    repository = app(corpus=False, stage="")
    report = repository.check()
    assert (report["verdict"], report["labels"]) == ("pass", None)
    assert report["metrics"]["recall@3"]["base"] == 1
    assert "corpus" in report["not_measured"]["labels"]
    harm(repository)
    assert RECALL in failed(repository.check())


def test_a_store_that_moved_on_its_own_is_not_blamed_on_the_change(app, tmp_path, monkeypatch):
    store = tmp_path / "store.txt"
    store.write_text("0")
    monkeypatch.setenv("STORE", str(store))
    repository = app(corpus=False, lock=False)
    skip = "int(open(__import__('os').environ['STORE']).read())"
    change_search(repository, f"return ranked(query, k + 1)[{skip}:][:k]")
    repository.baseline()
    store.write_text("1")
    repository.write("app.py", repository.read("app.py") + "# A comment.\n")
    report = repository.check()
    assert report["metrics"]["recall@3"]["delta"] == 0
    assert report["store_drift"]["metrics"]["recall@3"]["delta"] == -1
    assert "Store drift" in repository.rbot("check", "--format", "md").out
