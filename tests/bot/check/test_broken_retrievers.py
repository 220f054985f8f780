"""Missing evidence never passes."""

import pytest

from support.repository import failed, gate
from support.retrievers import change_search

ONE = "query.startswith('ambera')"


@pytest.mark.parametrize(
    ("body", "rule"),
    [
        ("raise ValueError('no index')", "errors"),
        (f"return 1 / 0 if {ONE} else ranked(query, k)", "errors"),
        (f"return __import__('time').sleep(60) if {ONE} else ranked(query, k)", "errors"),
        (f"return __import__('os')._exit(0) if {ONE} else ranked(query, k)", "errors"),
        ("return []", "scored"),
        ("return ['urn:1', 'urn:2']", "unknown-ids"),
        ("return __import__('random').Random(query).sample(sorted(TEXTS), k)", "recall@3:-0.02"),
        ("return [hit['doc'] for hit in ranked(query, k)]", "context:max:+50%"),
    ],
    ids=["raises", "raises-once", "hangs", "exits", "empty", "unknown", "random", "whole"],
)
def test_a_misbehaving_retriever_fails(app, body, rule):
    repository = app(stage="timeout = 2")
    change_search(repository, body)
    assert rule in failed(repository.check())


def test_a_broken_run_is_neither_locked_nor_accepted(app):
    repository = app()
    lock = repository.read("retrieval.lock")
    change_search(repository, f"return 1 / 0 if {ONE} else ranked(query, k)")
    done = repository.rbot("snapshot")
    assert (done.code, "ZeroDivisionError" in done.err) == (1, True)
    assert repository.rbot("accept", "--reason", "Flaky").code == 1
    report = repository.check("--save-lock", "retrieval.lock")
    assert repository.read("retrieval.lock") == lock
    assert report["metrics"]["recall@3"]["head"] == pytest.approx(23 / 24)


def test_the_base_may_allow_some_errors(app):
    repository = app(stage="[gates]\nmax_error_rate = 0.05")
    change_search(repository, f"return 1 / 0 if {ONE} else ranked(query, k)")
    assert gate(repository.check(), "errors")["verdict"] == "pass"


def test_unknown_ids_are_shown_beside_the_corpus_ids(app):
    repository = app()
    change_search(repository, "return ['urn:1']")
    reason = gate(repository.check(), "unknown-ids")["reason"]
    assert "urn:1" in reason
    assert "ambera.md" in reason


def test_new_uuids_on_each_run_are_no_change(app):
    repository = app(lock=False, corpus=False, stage="")
    fresh = "{**hit, 'id': str(__import__('uuid').uuid4())}"
    change_search(repository, f"return [{fresh} for hit in ranked(query, k)]")
    repository.baseline()
    assert "up to date" in repository.rbot("snapshot").err
    assert not repository.check()["changed"]
