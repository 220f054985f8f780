"""Hits beyond k, hits with no text, and a retriever with a k of its own."""

import json
import re

import pytest

from rbot_retrieval.model.runs import Surplus
from rbot_retrieval.stages.adapters.records import HitFields
from rbot_retrieval.stages.in_process import InProcess
from support.pipelines import corpus_of, docs, run_pipeline
from support.repository import Repository, failed

NAMES = "abcdef"
CORPUS = corpus_of(**{name: name * 10 for name in NAMES})
APP = 'TOP = {top}\n\ndef search(query):\n    return [f"{{n}}.md" for n in "abcdef"[:TOP]]\n'


def app(root, *, top, k=2, answer="a"):
    repository = Repository(root)
    for name in NAMES:
        repository.write(f"docs/{name}.md", name * 10)
    query = {"id": "q", "text": "which", "labels": [{"doc": f"{answer}.md"}]}
    repository.write_records("queries.jsonl", [query])
    repository.write("app.py", APP.format(top=top))
    repository.write(
        "rbot.toml",
        f'corpus = "docs"\nqueries = "queries.jsonl"\nk = {k}\n[stages.app]\ntype = "python"\n'
        'target = "app.py:search"\nwatch = ["app.py"]\nreplay = true\n',
    )
    return repository


def result(tmp_path, function, config="k = 2", **settings):
    stage = InProcess(function=function, **settings)
    return run_pipeline(config, tmp_path, corpus=CORPUS, app=stage)["red"]


def test_more_hits_than_k_fail_the_context_gate_and_the_line_is_named(tmp_path):
    repository = app(tmp_path, top=3).baseline()
    repository.write("app.py", APP.format(top=6))
    report = repository.check()
    assert failed(report) == {"context:max:+50%"}
    assert (report["context"]["base"], report["context"]["head"]) == (30, 60)
    assert report["diff"]["changed"] == 1
    (place,) = report["attribution"]["revert"]["locations"]
    assert (place["path"], place["line"]) == ("app.py", 1)


def test_a_lock_that_does_not_record_the_surplus_stays_current_and_raises_no_alarm(tmp_path):
    repository = app(tmp_path, top=6).baseline()
    lock = repository.read("retrieval.lock")
    assert '"surplus":[4,40]' in lock
    repository.write("retrieval.lock", re.sub(r',"surplus":(true|\[4,40\])', "", lock))
    repository.write("notes.txt", "x")
    repository.commit()
    assert repository.check("--locked")["verdict"] == "pass"
    repository.write("app.py", APP.format(top=6) + "# A comment.\n")
    report = repository.check()
    assert not failed(report) and report["context"]["base"] == report["context"]["head"]


def test_shards_give_the_same_lock(tmp_path):
    repository = app(tmp_path, top=6).baseline()
    whole = repository.read("retrieval.lock")
    (tmp_path / "retrieval.lock").unlink()
    assert repository.rbot("snapshot", "--shard", "1/1").code == 0
    assert repository.rbot("merge", ".rbot/shards").code == 0
    assert repository.read("retrieval.lock") == whole


def test_only_what_the_app_chose_to_return_is_surplus(tmp_path):
    def everything(query):
        return [*NAMES[:5], {"doc": "f", "text": "fff"}]

    assert result(tmp_path, everything).surplus == Surplus(4, 33)
    assert result(tmp_path, lambda query, k: list(NAMES[:k])).surplus == Surplus()
    assert result(tmp_path, everything, depth=4).surplus == Surplus()
    fused = 'k = 2\n[stages.both]\ntype = "rrf"\ninputs = ["app"]'
    assert result(tmp_path, everything, fused).surplus == Surplus()
    (tmp_path / "run.json").write_text(json.dumps({"red": list(NAMES)}))
    saved = 'k = 2\n[stages.saved]\ntype = "run"\npath = "run.json"\n'
    assert run_pipeline(saved, tmp_path, corpus=CORPUS)["red"].surplus == Surplus()
    reranker = {"role": "reranker", "inputs": ["saved"]}
    assert result(tmp_path, lambda query, hits: hits, saved, **reranker).surplus == Surplus()
    assert result(tmp_path, lambda q, hits: hits[:3], saved, **reranker).surplus == Surplus(1, 10)


@pytest.mark.parametrize(
    "blank",
    [{"doc": "a", "text": ""}, {"id": "a", "page_content": " \n"}, [{"content": ""}, 0.5]],
)
def test_a_hit_with_an_empty_text_is_no_hit(tmp_path, blank):
    stage = InProcess(function=lambda query: [blank, "b"])
    run = run_pipeline("", tmp_path, corpus=CORPUS, app=stage)
    assert docs(run["red"]) == ["b"]
    assert "text is empty" in run.warnings[0]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("run.csv", "query_id,doc,text\nred,a,\nred,b,bbb\n"),
        ("run.json", '{"red": [{"doc": "a", "text": ""}, {"doc": "b", "text": "bbb"}]}'),
    ],
)
def test_nor_is_it_one_in_a_saved_run(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    run = run_pipeline(f'[stages.saved]\ntype = "run"\npath = "{name}"', tmp_path, corpus=CORPUS)
    assert docs(run["red"]) == ["b"]


def test_an_empty_text_from_a_store_or_a_service_is_not_taken_for_no_text():
    records = [{"doc": "a", "content": ""}, {"doc": "a", "text": "", "content": "aa"}, {"doc": "a"}]
    assert [hit.text for hit in HitFields().hits(records)] == ["", "aa", None]
    assert HitFields(text="at.body").hits([{"doc": "a", "at": {"body": ""}}])[0].is_blank


def test_a_secret_in_an_id_is_taken_out(tmp_path, monkeypatch):
    monkeypatch.setenv("STORE_TOKEN", "made-up-token-123")
    found = result(tmp_path, lambda query: ["https://store.test/a?t=made-up-token-123"])
    assert found.unknown_ids == ("https://store.test/a?t=***",)
    assert "made-up" not in repr(found)


@pytest.mark.parametrize(("top", "in_check"), [(2, "fixed_k"), (3, "not_returned")])
def test_nothing_is_claimed_about_what_lies_below_a_fixed_k(tmp_path, top, in_check):
    repository = app(tmp_path, top=top, k=3, answer="f")
    repository.commit()
    assert repository.check()["queries"][0]["cause"] == in_check
    (miss,) = json.loads(repository.rbot("explain", "q", "--format", "json").out)["query"]["misses"]
    assert miss["cause"] == "fixed_k"
    assert f"gives {top} hits when it is asked for 100" in miss["reason"]
    advice = json.loads(repository.rbot("advise", "--format", "json").out)["recommendations"]
    assert [each["id"] for each in advice if each["source"] == "misses"] == [
        "unanswered",
        "fixed-k:app",
    ]


def test_a_retriever_that_honours_k_and_runs_out_has_no_fixed_k(tmp_path):
    repository = app(tmp_path, top=0, answer="f")
    repository.write(
        "app.py", 'def search(query, k):\n    return [f"{n}.md" for n in "abcd"[:k]]\n'
    )
    told = json.loads(repository.rbot("explain", "q", "--format", "json").out)
    assert told["query"]["cause"] == "never_candidate"
