"""A change cannot grade itself."""

import json
import shutil

import pytest

from support.repository import failed, gate

RECALL = "recall@10:-0.02"


def shrink(repository, old=800, new=200):
    repository.replace("rbot.toml", f"size = {old}", f"size = {new}")


def accept(repository):
    done = repository.rbot("accept", "--reason", "Shorter prompts")
    assert done.code == 0, done.err
    return done.out.strip()


def merge(repository):
    repository.baseline()
    repository.git("branch", "-f", "main")


def test_an_unchanged_tree_passes_without_running_anything(handbook):
    report = handbook.check()
    assert (report["verdict"], report["changed"]) == ("pass", False)
    assert report["head"]["source"] == "lock"
    assert report["metrics"]["recall@10"]["delta"] == 0
    assert handbook.rbot("check", "--format", "md").out.count("\n") == 1


def test_a_check_changes_no_file_and_leaves_no_scratch_tree(handbook, temporary):
    shrink(handbook)
    handbook.commit()
    assert RECALL in failed(handbook.check())
    assert handbook.git("status", "--porcelain") == ""
    assert list(temporary.glob("*/*")) == []


def test_a_harmful_change_fails_although_it_refreshes_the_lock(handbook):
    shrink(handbook)
    handbook.baseline()
    report = handbook.check()
    assert RECALL in failed(report)
    assert report["lock"]["state"] == "current"


@pytest.mark.parametrize("rules", ['["recall@10:-0.9"]', "[]"])
def test_a_harmful_change_fails_although_it_loosens_the_gates(handbook, rules):
    shrink(handbook)
    handbook.write("rbot.toml", handbook.read("rbot.toml") + f"\n[gates]\nrules = {rules}\n")
    handbook.baseline()
    assert {RECALL, "gates"} <= failed(handbook.check())


def test_tightening_the_gates_passes(handbook):
    rules = '["recall@10:-0.01", "ndcg@10:-0.02:exact", "context:max:+20%", "mrr@10:0.5"]'
    handbook.write("rbot.toml", handbook.read("rbot.toml") + f"\n[gates]\nrules = {rules}\n")
    assert handbook.check()["verdict"] == "pass"


@pytest.mark.parametrize("trick", ["delete", "rewrite", "unlabel", "rename"])
def test_a_harmful_change_fails_although_it_hides_the_failing_queries(handbook, trick):
    shrink(handbook)
    honest = handbook.check()
    worse = {query["id"] for query in honest["queries"] if query["outcome"] == "worse"}
    edit = {
        "delete": lambda query: None,
        "rewrite": lambda query: {**query, "text": query["labels"][0]["quote"]},
        "unlabel": lambda query: {**query, "labels": []},
        "rename": lambda query: {**query, "id": f"new-{query['id']}"},
    }[trick]
    queries = [edit(q) if q["id"] in worse else q for q in handbook.records("queries.jsonl")]
    handbook.write_records("queries.jsonl", filter(None, queries))
    handbook.baseline()
    report = handbook.check()
    assert RECALL in failed(report)
    assert ("suite" in failed(report)) == (trick != "rename")
    assert report["metrics"]["recall@10"]["delta"] == honest["metrics"]["recall@10"]["delta"]


def test_deleting_a_query_alone_fails_until_accepted(handbook):
    handbook.write_records("queries.jsonl", handbook.records("queries.jsonl")[1:])
    report = handbook.check()
    assert failed(report) == {"suite"}
    assert report["metrics"]["recall@10"]["delta"] == 0
    accept(handbook)
    assert handbook.check()["verdict"] == "pass"
    handbook.write_records("queries.jsonl", handbook.records("queries.jsonl")[1:])
    assert failed(handbook.check()) == {"suite"}


def test_an_acceptance_covers_one_change_and_no_more(handbook):
    shrink(handbook, 800, 300)
    assert handbook.check()["verdict"] == "fail"
    name = accept(handbook)
    assert json.loads(handbook.read(name))["reason"] == "Shorter prompts"
    report = handbook.check()
    assert report["verdict"] == "pass"
    assert gate(report, RECALL)["accepted_by"] == name
    assert "Shorter prompts" in handbook.rbot("check", "--format", "md").out

    shrink(handbook, 300, 120)
    assert "more than" in gate(handbook.check(), RECALL)["reason"]
    shrink(handbook, 120, 300)
    merge(handbook)

    shrink(handbook, 300, 120)
    assert RECALL in failed(handbook.check())
    shutil.copy(handbook.root / name, handbook.root / "retrieval.accepted/again.json")
    assert handbook.check()["acceptances"] == []


def test_nothing_is_written_when_nothing_fails(handbook):
    assert handbook.rbot("accept", "--reason", "Just in case").code == 0
    assert not (handbook.root / "retrieval.accepted").exists()
    assert handbook.rbot("accept", "--reason", " ").code == 2


def test_removing_the_config_fails_until_accepted(handbook):
    handbook.git("rm", "-q", "rbot.toml")
    assert failed(handbook.check()) == {"config"}
    assert failed(handbook.check("--config", "rbot.toml")) == {"config"}
    accept(handbook)
    assert handbook.check()["verdict"] == "pass"


@pytest.mark.parametrize("target", ["pyproject.toml", "search/rbot.toml", "other.toml"])
def test_moving_the_config_does_not_make_the_project_new(handbook, target):
    shrink(handbook)
    text = handbook.read("rbot.toml")
    (handbook.root / "rbot.toml").unlink()
    if target == "pyproject.toml":
        text = "[tool.rbot]\n" + text.replace("[chunker]", "[tool.rbot.chunker]")
    elif "/" in target:
        text = text.replace('"docs"', '"../docs"').replace('"queries', '"../queries')
    handbook.write(target, text)
    assert RECALL in failed(handbook.check("--config", target))


def test_a_lock_that_understates_the_results_fails(handbook):
    honest = handbook.read("retrieval.lock").split("\n\n")
    forged = [
        json.dumps({**entry, "hits": [], "labels": []}) if "query" in entry else line
        for line, entry in zip(honest, map(json.loads, honest), strict=True)
    ]
    handbook.write("retrieval.lock", "\n\n".join(forged))
    assert failed(handbook.check()) == {"lock"}
    assert handbook.rbot("accept", "--reason", "Trust me").code == 1


def test_strictness_comes_from_the_base(handbook):
    handbook.write("rbot.toml", handbook.read("rbot.toml") + "\n[gates]\nstrict = true\n")
    merge(handbook)
    handbook.replace("rbot.toml", "strict = true", "strict = false")
    report = handbook.check()
    assert report["strict"]
    assert failed(report) == {"gates"}
