"""Labels follow their documents through edits and moves, whether or not anyone repairs them."""

import io
import json
import shutil

import pytest

from rbot.advisor.replacements import Offers
from rbot.github.checkout import Checkout
from rbot.project.versions import open_project
from rbot.vcs.git import Git
from support.labels import INVOICE, LOCKOUT, PASSWORD, REFUND, rename, small_repository
from support.repository import Repository, failed

QUESTION = "Are annual plans refundable?"
EDITED = REFUND.replace("30", "14")


def project(root, more=""):
    rows = [
        {
            "id": "a",
            "text": QUESTION,
            "labels": [{"doc": "billing.md", "quote": REFUND, "pin": True}],
        },
        {"id": "b", "text": "invoices", "labels": [{"doc": "billing.md", "quote": INVOICE}]},
        {"id": "c", "text": "forgotten password", "labels": ["account.md"]},
    ]
    return small_repository(root, {"q.jsonl": rows}, more=more).baseline()


def test_an_edit_passes_and_shows_its_question_with_changed_figures_first(tmp_path):
    repository = project(tmp_path)
    repository.replace("docs/billing.md", "30 days", "14 days")
    repository.replace("docs/billing.md", "Invoices go", "Invoices are sent")
    repository.replace("q.jsonl", '"id": "a"', '"id": "z"')
    repository.git("commit", "-qm", "Rename a query", "q.jsonl")
    done = repository.rbot("check", "--strict", "--format", "md")
    assert (done.code, "2 expected answers were edited" in done.out) == (0, True)
    assert done.out.index("a figure changed") < done.out.index("are sent")
    assert QUESTION in done.out


def test_fix_keeps_the_judged_text_until_a_person_confirms_the_edit(tmp_path, monkeypatch):
    repository = project(tmp_path, "[gates]\nblock_edits = true\n")
    repository.replace("docs/billing.md", "30 days", "14 days")
    assert failed(repository.check()) == {"label-edits"}
    repository.rbot("labels", "fix")
    [label] = repository.records("q.jsonl")[0]["labels"]
    assert (label["quote"], label["followed_from"]) == (EDITED, REFUND)
    assert failed(repository.check()) == {"label-edits"}
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    repository.rbot("labels", "review", "--hits", "none")
    assert "followed_from" not in repository.read("q.jsonl")
    assert failed(repository.check()) == set()


def test_later_changes_still_follow_with_no_fix_and_no_snapshot(tmp_path):
    repository = project(tmp_path / "origin")
    repository.replace("docs/billing.md", "30 days", "14 days")
    repository.commit()
    rename(repository, "billing.md", "money.md")
    rename(repository, "account.md", "login.md")
    repository.commit()
    repository.replace("docs/money.md", "each renewal", "every renewal")
    repository.commit()
    report = repository.check()
    assert (report["labels"]["counts"]["orphaned"], report["suite"]["compared"]) == (0, 3)

    repository.git("clone", "-q", "--depth=1", repository.root.as_uri(), str(tmp_path / "clone"))
    clone = Repository(tmp_path / "clone", git=False)
    Checkout(Git(clone.root), {}).deepen(clone.git("rev-parse", "HEAD"))
    clone.write("docs/money.md", f"{INVOICE}\n")
    assert [each["query"] for each in clone.check()["labels"]["findings"] if each["blocks"]] == [
        "a"
    ]
    assert clone.rbot("accept", "--reason", "No refunds").code == 0
    assert failed(clone.check()) == set()


def test_a_shallow_clone_follows_what_the_label_alone_can_tell(tmp_path):
    repository = project(tmp_path / "origin")
    repository.replace("docs/billing.md", "30 days", "14 days")
    (repository.root / "docs/help").mkdir()
    rename(repository, "account.md", "help/account.md")
    repository.commit()
    repository.git("clone", "-q", "--depth=1", repository.root.as_uri(), str(tmp_path / "clone"))
    report = Repository(tmp_path / "clone", git=False).check()
    found = [(each["status"], each["certain"]) for each in report["labels"]["findings"]]
    assert found == [("followed", False), ("re_anchorable", False)]


def test_outside_git_the_lock_proves_an_edit(tmp_path):
    repository = project(tmp_path)
    shutil.move(tmp_path / ".git", tmp_path / "no-longer-git")
    repository.replace("docs/billing.md", "30 days", "14 days")
    assert failed(repository.check()) == set()
    repository.rbot("labels", "fix")
    assert (EDITED in repository.read("q.jsonl"), failed(repository.check())) == (True, set())


def test_deleting_the_question_with_its_answer_is_one_failure(tmp_path):
    repository = project(tmp_path)
    repository.replace("docs/billing.md", REFUND, "")
    repository.write_records("q.jsonl", repository.records("q.jsonl")[1:])
    assert failed(repository.check()) == {"labels"}


def test_a_change_cannot_call_a_question_synthetic_to_remove_its_answer(tmp_path):
    repository = project(tmp_path)
    repository.replace("docs/billing.md", INVOICE, "")
    repository.replace("q.jsonl", '"id": "b"', '"id": "b", "origin": "forge"')
    assert failed(repository.check()) == {"labels"}


def test_accept_deletes_the_label_of_a_removed_page_and_keeps_the_lock_current(tmp_path):
    repository = project(tmp_path)
    (tmp_path / "docs/account.md").unlink()
    repository.rbot("snapshot")
    assert repository.rbot("accept", "--reason", "No accounts").code == 0
    assert repository.records("q.jsonl")[2]["labels"] == []
    assert failed(repository.check("--locked")) == set()


@pytest.mark.parametrize("label", ["reset.md", {"doc": "reset.md", "quote": PASSWORD}])
def test_the_label_of_a_split_page_is_settled_by_naming_the_part_that_answers(tmp_path, label):
    repository = project(tmp_path)
    (tmp_path / "docs/account.md").unlink()
    for name, text in (("reset.md", PASSWORD), ("lockout.md", LOCKOUT)):
        repository.write(
            f"docs/{name}", f"{text}\n\n{name} has a longer introduction. " + "So on. " * 3
        )
    assert "point its labels at the pages" in " ".join(repository.rbot("check").out.split())
    *others, last = repository.records("q.jsonl")
    repository.write_records("q.jsonl", [*others, {**last, "labels": [label]}])
    assert failed(repository.check()) == set()


def test_the_scheduled_job_offers_a_replacement_for_a_retired_synthetic_query(tmp_path):
    def offer():
        with open_project(repository.root / "rbot.toml") as opened:
            return Offers(opened, tmp_path).replacements()

    repository = Repository.handbook(tmp_path / "handbook")
    lost = {"id": "lost", "text": "?", "labels": ["gone.md"], "origin": {"kind": "forge"}}
    repository.write_records("queries.jsonl", [*repository.records("queries.jsonl"), lost])
    assert offer().queries == ("lost",)
    [line] = (tmp_path / "replacements.jsonl").read_text(encoding="utf-8").splitlines()
    assert json.loads(line)["origin"]["replaces"] == "lost"
    assert repository.rbot("forge", "promote", "--from", tmp_path / "replacements.jsonl").code == 0
    assert offer() is None


def test_a_table_takes_the_columns_that_following_and_retiring_need(tmp_path):
    rows = (
        f"id,query,doc,quote\na,refundable,billing.md,{REFUND}\nb,invoices,billing.md,{INVOICE}\n"
    )
    repository = small_repository(tmp_path, {"q.csv": rows})
    repository.write("docs/billing.md", f"{EDITED}\n")
    repository.rbot("labels", "fix")
    repository.rbot("accept", "--reason", "Gone")
    assert repository.read("q.csv").splitlines() == [
        "id,query,doc,quote,followed_from,retired_because",
        f"a,refundable,billing.md,{EDITED},{REFUND},",
        f"b,invoices,billing.md,{INVOICE},,Gone",
    ]
    assert failed(repository.check()) == set()
