"""The same change in the many kinds of checkout, and changes that only move things."""

import shutil
import signal
import subprocess
import sys

import pytest

from support.repository import HANDBOOK, Repository, failed
from support.retrievers import change_search

pytestmark = pytest.mark.slow
RECALL = "recall@10:-0.02"


def clone(source, target, *options):
    source.git("clone", "-q", *options, source.root.as_uri(), target)
    return Repository(target, git=False)


def test_a_clone_of_the_branch_alone_is_not_compared_with_itself(handbook, tmp_path):
    handbook.replace("rbot.toml", "800", "200")
    handbook.baseline()
    handbook.git("checkout", "-q", "main")
    done = clone(handbook, tmp_path / "clone", "--depth=1", "--branch=change").rbot("check")
    assert (done.code, "--base" in done.err) == (2, True)


def test_a_sparse_checkout_is_refused_only_if_it_lacks_an_input(handbook):
    handbook.git("sparse-checkout", "set", "--no-cone", "/*", "!/README.md")
    assert handbook.check()["verdict"] == "pass"
    handbook.git("sparse-checkout", "set", "--no-cone", "/*", "!/docs/api/")
    for command in ("check", "snapshot"):
        done = handbook.rbot(command)
        assert (done.code, "sparse checkout lacks `docs/api/" in done.err) == (2, True)


def test_a_disk_that_takes_no_more_is_no_reason_to_accept(handbook):
    resource = pytest.importorskip("resource")

    def fill():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    handbook.write("docs/new.md", "Ferns.\n")
    command = [sys.executable, "-B", "-m", "rbot", "check"]
    done = subprocess.run(command, cwd=handbook.root, preexec_fn=fill, capture_output=True)
    assert (done.returncode, b"free space" in done.stderr, done.stdout) == (2, True, b"")


def test_a_detached_clone_with_windows_line_ends_gives_the_same_verdicts(handbook, tmp_path):
    handbook.git("checkout", "-q", "main")
    copy = clone(handbook, tmp_path / "clone", "--config=core.autocrlf=true")
    copy.git("checkout", "-q", "--detach")
    assert b"\r\n" in (copy.root / "retrieval.lock").read_bytes()
    report = copy.check("--locked")
    assert (report["verdict"], report["head"]["source"]) == ("pass", "lock")
    copy.replace("rbot.toml", "800", "200")
    assert RECALL in failed(copy.check())


def test_a_hook_of_a_worktree_finds_the_base_of_a_subfolder(tmp_path, monkeypatch):
    shutil.copytree(HANDBOOK, tmp_path / "main/search")
    main = Repository(tmp_path / "main")
    main.baseline("--config", "search/rbot.toml")
    main.git("worktree", "add", "-q", "-b", "change", tmp_path / "other")
    other = Repository(tmp_path / "other", git=False)
    other.replace("search/rbot.toml", "800", "200")
    monkeypatch.setenv("GIT_DIR", other.git("rev-parse", "--absolute-git-dir"))
    assert RECALL in failed(other.check(cwd="search"))


@pytest.mark.parametrize(
    ("old", "new"),
    [("docs", "content"), ("queries.jsonl", "golden.jsonl"), ("retrieval.lock", "x.lock")],
)
def test_moving_an_input_is_no_change_and_hides_none(handbook, old, new):
    handbook.git("mv", old, new)
    text = handbook.read("rbot.toml").replace(f'"{old}"', f'"{new}"')
    handbook.write("rbot.toml", text + f'[lock]\npath = "./{new}"\n' * new.endswith(".lock"))
    handbook.baseline()
    assert handbook.check("--locked")["verdict"] == "pass"
    handbook.replace("rbot.toml", "800", "200")
    handbook.baseline()
    assert RECALL in failed(handbook.check())


def test_widening_the_corpus_changes_every_id_and_no_verdict(handbook):
    handbook.replace("rbot.toml", '"docs"', '"."\nexclude = "README.md"')
    assert handbook.check()["verdict"] == "pass"
    assert handbook.rbot("labels", "fix").code == 0
    report = handbook.check()
    assert (report["verdict"], report["labels"]["counts"]["orphaned"]) == ("pass", 0)
    assert report["metrics"]["recall@10"]["delta"] == 0


def test_renumbering_the_queries_rewrites_none(handbook):
    queries = handbook.records("queries.jsonl")
    shifted = zip(queries, queries[1:] + queries[:1], strict=True)
    handbook.write_records("queries.jsonl", [a | {"id": b["id"]} for a, b in shifted])
    report = handbook.check()
    assert (report["verdict"], report["metrics"]["recall@10"]["delta"]) == ("pass", 0)
    handbook.replace("rbot.toml", "800", "200")
    assert RECALL in failed(handbook.check())


def test_a_line_put_first_in_a_plain_list_of_queries_rewrites_none(handbook):
    texts = "".join(f"{query['text']}\n" for query in handbook.records("queries.jsonl"))
    handbook.write("queries.txt", texts)
    handbook.replace("rbot.toml", "queries.jsonl", "queries.txt")
    handbook.baseline()
    handbook.write("queries.txt", f"Where are the ferns?\n{texts}")
    assert handbook.check("--base", "HEAD")["verdict"] == "pass"


@pytest.mark.parametrize("had", [True, False])
def test_naming_or_dropping_the_corpus_hides_no_harm(app, had):
    repository = app(corpus=had)
    text = repository.read("rbot.toml")
    line = 'corpus = "docs"\n'
    repository.write("rbot.toml", text.removeprefix(line) if had else line + text)
    report = repository.check()
    assert report["metrics"]["recall@3"]["delta"] == 0
    # Without the documents, the exposure gates would be off from then on.
    assert failed(report) == ({"coverage:-0.05", "gini:max:+0.05"} if had else set())
    change_search(repository, "return ranked(query, k + 1)[1:]")
    assert "recall@3:-0.02" in failed(repository.check())


def test_a_query_can_be_removed_with_the_feature_that_answered_it(app):
    repository = app()
    first, *others = repository.records("queries.jsonl")
    repository.write_records("queries.jsonl", others)
    change_search(repository, f"assert query != {first['text']!r}; return ranked(query, k)")
    assert {"errors", "suite"} <= failed(repository.check())
    assert repository.rbot("accept", "--reason", "That office closed").code == 0
    assert repository.check()["verdict"] == "pass"
    repository.replace("app.py", "query != ", "query[0] != 'a' and query != ")
    assert "errors" in failed(repository.check())
