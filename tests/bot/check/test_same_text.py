"""A check sees through typography, markup and the order of copies, also with an older lock."""

import re

import pytest

from rbot_retrieval.text import counts, terms
from support.repository import Repository, failed

ANSWER = "Set `max_hours` at the [café desk](desk.md) to limit a booking."
APP = """
from pathlib import Path

def search(query, k):
    return {hits}
"""
STAGE = '[stages.app]\ntype = "python"\ntarget = "app.py:search"\n'


def project(root, docs, labels, hits=None, corpus='corpus = "docs"\n'):
    repository = Repository(root)
    for name, text in docs.items():
        repository.write(f"docs/{name}", text)
    queries = [{"id": text, "text": text, "labels": [label]} for text, label in labels.items()]
    repository.write_records("q.jsonl", queries)
    repository.write("rbot.toml", f'{corpus}queries = "q.jsonl"\n{STAGE if hits else ""}')
    if hits:
        repository.write("app.py", APP.format(hits=hits))
    return repository


def recall(report):
    return report["metrics"]["recall@10"]["head"]


@pytest.mark.parametrize("corpus", ['corpus = "docs"\n', ""])
@pytest.mark.parametrize(
    ("returned", "found"),
    [
        ("Set max_hours at the café desk to limit a booking.\nAsk us.", 1),
        ("set ` max _ hours ` at the [ cafe desk ] ( desk. md ) to limit a booking.\nask", 1),
        ("Set max_days at the front door to end a booking.\nAsk us.", 0),
    ],
)
def test_a_bare_list_of_rewritten_passages_is_scored(tmp_path, corpus, returned, found):
    docs, label = {"a.md": f"# Hire\n\n{ANSWER}\nAsk us."}, {"doc": "a.md", "quote": ANSWER}
    hits = repr([returned])
    report = project(tmp_path, docs, {"limit": label}, hits, corpus).check()
    assert recall(report) == found and "unknown_ids" not in failed(report)


@pytest.mark.parametrize(("labelled", "state"), [("c.md", "current"), ("a.md", "stale")])
def test_copies_of_one_text_may_swap_unless_a_label_tells_them_apart(
    tmp_path, monkeypatch, labelled, state
):
    docs = {"a.md": "Same words.", "b.md": "Same words.", "c.md": "Other.", "d.md": "Same words."}
    hits = '__import__("os").environ["ORDER"].split()'
    monkeypatch.setenv("ORDER", "c.md a.md b.md")
    repository = project(tmp_path, docs, {"words": {"doc": labelled}}, hits).baseline()
    for order in ("c.md b.md a.md", "c.md d.md b.md"):
        monkeypatch.setenv("ORDER", order)
        assert repository.check("--locked")["lock"]["state"] == state


def test_a_lock_from_before_markup_was_dropped_from_terms_fails_no_change(tmp_path, monkeypatch):
    docs = {f"{n}.md": f"See [page{n}](target{n}.md)." for n in range(12)}
    labels = {f"target{n}": {"doc": f"{n}.md"} for n in range(12)} | {"page1": {"doc": "1.md"}}
    repository = project(tmp_path, docs, labels)
    with monkeypatch.context() as earlier:
        earlier.setattr(terms, "without_markup", str)
        earlier.setattr(counts, "_words", counts._Words)
        repository.baseline("--no-cache")
    repository.write("retrieval.lock", re.sub(r',"text":\d', "", repository.read("retrieval.lock")))
    repository.commit()
    repository.write("README.md", "Unrelated.")
    assert repository.check("--locked")["verdict"] == "pass"
    repository.write("docs/new.md", "A new page.")
    report = repository.check()
    assert not failed(report) and recall(report) == pytest.approx(1 / 13)
