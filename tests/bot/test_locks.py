"""`rbot snapshot`, `show` and `diff`."""

import json
import shutil

import pytest

from support.repository import HANDBOOK, Repository


@pytest.fixture
def handbook(tmp_path):
    return Repository.handbook(tmp_path / "handbook")


def test_snapshots_are_the_same_across_hash_seeds_folders_and_file_order(handbook, tmp_path):
    other = Repository(tmp_path / "else where", git=False)
    for path in sorted(HANDBOOK.rglob("*.*"), reverse=True):
        text = path.read_text("utf-8").replace("\n", "\r\n")
        other.write(path.relative_to(HANDBOOK).as_posix(), text)
    other.write_records("queries.jsonl", reversed(other.records("queries.jsonl")))
    for seed, folder in (("1", "."), ("2", "docs/api")):
        (other.root / "retrieval.lock").unlink(missing_ok=True)
        done = other.process("snapshot", "--no-cache", cwd=folder, env={"PYTHONHASHSEED": seed})
        assert done.code == 0, done.err
        assert other.read("retrieval.lock") == handbook.read("retrieval.lock")


def test_the_lock_holds_no_text_path_or_commit(handbook):
    lock = handbook.read("retrieval.lock")
    query = handbook.records("queries.jsonl")[0]
    assert query["id"] in lock
    for secret in (query["text"], query["labels"][0]["quote"], str(handbook.root), '"score"'):
        assert secret not in lock


def test_snapshot_replaces_a_lock_with_conflict_markers(handbook):
    good = handbook.read("retrieval.lock")
    handbook.write("retrieval.lock", f"<<<<<<< ours\n{good}=======\n{good}>>>>>>> theirs\n")
    done = handbook.rbot("show")
    assert (done.code, "rbot snapshot" in done.err) == (2, True)
    assert handbook.rbot("snapshot").code == 0
    assert handbook.read("retrieval.lock") == good


def test_show_gives_the_hits_and_the_metrics_of_a_check(handbook):
    shown = json.loads(handbook.rbot("show", "--format", "json").out)
    report = handbook.check()
    assert shown["metrics"]["ndcg@10"]["head"] == report["metrics"]["ndcg@10"]["head"]
    assert "api/limits-v3.md" in handbook.rbot("show", "--query", "api-06").out
    assert handbook.rbot("show", "--query", "nope").code == 2


def test_diff_agrees_with_a_check_and_lists_changes_to_the_queries(handbook, tmp_path):
    old = shutil.copy(handbook.root / "retrieval.lock", tmp_path / "old.lock")
    assert "The same results" in handbook.rbot("diff", old).out
    handbook.replace("rbot.toml", "800", "600")
    report = handbook.check()
    handbook.rbot("snapshot")
    diff = json.loads(handbook.rbot("diff", old, "retrieval.lock", "--format", "json").out)
    assert diff["inputs"] == ["chunker"]
    assert diff["metrics"]["ndcg@10"]["delta"] == report["metrics"]["ndcg@10"]["delta"]
    for figure in ("added", "removed", "moved", "churn", "jaccard", "rbo"):
        assert diff["diff"]["movement"][figure] == report["diff"]["movement"][figure]
    first, second, *rest = handbook.records("queries.jsonl")
    edited = [{**second, "text": "ferns"}, *rest, {"id": "new", "text": "leave"}]
    handbook.write_records("queries.jsonl", edited)
    handbook.rbot("snapshot")
    diff = json.loads(handbook.rbot("diff", old, "--format", "json").out)
    assert [diff[key] for key in ("removed", "rewritten", "added")] == [
        [first["id"]],
        [second["id"]],
        ["new"],
    ]


def test_with_scores_diff_shows_hits_that_were_only_rescored(handbook, tmp_path):
    handbook.write("rbot.toml", handbook.read("rbot.toml") + "[lock]\nscores = true\n")
    handbook.rbot("snapshot", "--output", tmp_path / "old.lock")
    handbook.write("docs/new.md", "Ferns.\n")
    handbook.rbot("snapshot")
    assert "rescored" in handbook.rbot("diff", tmp_path / "old.lock").out


def test_the_demo_fails_on_the_chunk_size(tmp_path):
    done = Repository(tmp_path, git=False).rbot("demo", "--folder", "demo")
    assert done.code == 0
    assert done.out.startswith("FAIL: ") and "lost their answer" in done.out.split("\n")[0]
    assert "chunker.size 800 → 200" in done.out
