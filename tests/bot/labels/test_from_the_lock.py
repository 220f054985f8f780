"""Outside git, and for documents that git ignores, the lock is all that is known of the base."""

import shutil

import pytest

from support.labels import INVOICE, MONTHLY, REFUND, rename, small_repository
from support.repository import failed, gate


def locked(root, where, *labels):
    rows = [{"id": "refund", "text": "annual invoices", "labels": list(labels)}]
    repository = small_repository(root, {"q.jsonl": rows}, more="[gates]\nrules = []\n")
    if where == "ignored":
        repository.git("rm", "-rq", "--cached", "docs")
        repository.write(".gitignore", "docs\n")
    repository.baseline()
    if where == "outside":
        shutil.move(root / ".git", root / "no-longer-git")
    return repository


@pytest.fixture(params=["outside", pytest.param("ignored", marks=pytest.mark.slow)])
def where(request):
    return request.param


def test_a_rename_is_followed_and_its_repair_is_no_rewrite(tmp_path, where):
    short = {"doc": "billing.md", "quote": "30 days"}
    repository = locked(tmp_path, where, "billing.md", short)
    rename(repository)
    report = repository.check()
    assert (failed(report), report["labels"]["counts"]["re_anchorable"]) == (set(), 2)
    repository.rbot("labels", "fix")
    assert repository.read("q.jsonl").count("money.md") == 2
    report = repository.check()
    assert (failed(report), report["metrics"]["recall@10"]["base"]) == (set(), 1)


def test_pointing_a_label_at_another_document_is_still_a_rewrite(tmp_path, where):
    repository = locked(tmp_path, where, "billing.md")
    repository.replace("q.jsonl", "billing.md", "account.md")
    assert "suite" in failed(repository.check())


def test_labels_check_fails_on_a_removed_answer_as_check_does(tmp_path, where):
    repository = locked(tmp_path, where, {"doc": "billing.md", "quote": REFUND})
    repository.replace("docs/billing.md", REFUND, "")
    assert repository.rbot("labels", "check").code == 1


@pytest.mark.parametrize("chunk", ["billing.md#0", "billing.md#1"])
def test_an_id_that_now_names_other_text_is_neither_scored_nor_repaired(tmp_path, where, chunk):
    repository = locked(tmp_path, where, {"chunk_id": chunk})
    repository.write("docs/billing.md", f"{INVOICE}\n\n{REFUND} {MONTHLY}\n")
    report = repository.check()
    assert report["labels"]["counts"]["valid"] == 0
    assert "Undo the change" in gate(report, "label-text")["fix"]
    repository.rbot("labels", "fix")
    assert "quote" not in repository.read("q.jsonl")


def test_with_its_text_stored_a_chunk_label_outlives_a_rechunk_and_the_repair(tmp_path, where):
    repository = locked(tmp_path, where, {"chunk_id": "billing.md#1"})
    repository.rbot("labels", "fix")
    repository.replace("rbot.toml", "130", "70")
    repository.rbot("labels", "fix")
    assert "billing.md#2" in repository.read("q.jsonl")
    assert failed(repository.check()) == set()
