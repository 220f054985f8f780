import io

import pytest

from support.labels import (
    INVOICE,
    LOCKOUT,
    MONTHLY,
    PASSWORD,
    REFUND,
    rename,
    small_repository,
)
from support.repository import failed


@pytest.fixture
def review(monkeypatch):
    def answer(repository, answers, *options):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{each}\n" for each in answers)))
        done = repository.rbot("labels", "review", *options)
        assert done.code == 0, done.err
        return done

    return answer


def quoted(tmp_path, **label):
    rows = [
        {
            "id": "a",
            "text": "annual refundable",
            "labels": [{"doc": "billing.md", "quote": REFUND, **label}],
        },
        {"id": "b", "text": "invoices", "labels": [{"doc": "billing.md", "quote": INVOICE}]},
    ]
    return small_repository(tmp_path, {"q.jsonl": rows})


def labels(repository, index=0):
    return repository.records("q.jsonl")[index]["labels"]


def test_an_accepted_edit_passes_the_check_and_stopping_loses_nothing(tmp_path, review):
    repository = quoted(tmp_path, pin=True, note="ours")
    repository.replace("docs/billing.md", "30 days", "14 days")
    repository.replace("docs/billing.md", "first working", "last working")
    done = review(repository, ["what?", "y"], "--hits", "none")
    assert "[-30-] 14" in done.out
    assert "Saved 1 answer. 1 question left" in done.err
    new = {"doc": "billing.md", "quote": REFUND.replace("30", "14"), "pin": True, "note": "ours"}
    assert labels(repository) == [new]
    assert "[1 of 1]" in review(repository, ["y"], "--hits", "none").out
    assert repository.check()["verdict"] == "pass"


def test_a_new_quote_must_stand_in_the_corpus(tmp_path, review):
    repository = quoted(tmp_path)
    repository.replace("docs/billing.md", REFUND, "")
    done = review(repository, ["e", "Invented text.", "e", LOCKOUT, "y"], "--hits", "none")
    assert "No document holds that." in done.out
    assert [(o["doc"], o["quote"]) for o in labels(repository)] == [("account.md", LOCKOUT)]


def test_deleting_a_label_says_that_it_takes_an_acceptance(tmp_path, review):
    repository = quoted(tmp_path)
    repository.replace("docs/billing.md", REFUND, "")
    assert "rbot accept" in review(repository, ["d"], "--hits", "none").err
    assert labels(repository) == []
    assert failed(repository.check()) == {"labels"}


def test_a_split_chunk_is_narrowed_to_its_sentence(tmp_path, review):
    repository = quoted(tmp_path, quote=f"{REFUND} {MONTHLY}", chunk_id="billing.md#0", grade=2)
    repository.replace("rbot.toml", "130", "70")
    assert "from 1 to 2" in review(repository, ["3", "2"], "--hits", "none").out
    [label] = labels(repository)
    assert (label["quote"], label["grade"], "chunk_id" in label) == (MONTHLY, 2, False)


def test_only_hits_that_newly_appear_are_judged_and_only_once(tmp_path, review):
    repository = quoted(tmp_path)
    rename(repository, "account.md", "login.md")
    repository.write("docs/new.md", "Read on. Annual seats are refundable too.")
    repository.write("docs/other.md", "Invoices bore us.")
    assert "[2 of 2]" in review(repository, ["y", "2", "n"]).out
    answer = {"doc": "new.md", "quote": "Annual seats are refundable too.", "labeled_by": "human"}
    assert labels(repository)[1] == answer
    assert labels(repository, 1)[1]["grade"] == 0
    assert "nothing to review" in review(repository, []).err
    assert "suite" not in failed(repository.check())


def test_queries_from_traces_join_the_suite_with_their_origin(tmp_path, review):
    repository = quoted(tmp_path)
    origin = {"kind": "production", "traces": 7}
    gaps = [
        {"id": "a", "text": "forgotten password", "origin": origin},
        {"id": "z", "text": "monthly period"},
    ]
    repository.write_records("gaps.jsonl", gaps)
    review(repository, ["2", "1", "q"], "--queries", "gaps.jsonl")
    *old, added = repository.records("q.jsonl")
    assert (len(old), added["origin"], added["id"][:2]) == (2, origin, "q-")
    assert added["labels"] == [
        {"doc": "account.md", "quote": PASSWORD, "grade": 2, "labeled_by": "human"}
    ]
    assert "[1 of 1]" in review(repository, ["s"], "--queries", "gaps.jsonl").out


def test_with_qrels_a_judged_hit_becomes_a_line_of_them(tmp_path, review):
    files = {"q.tsv": "id\tquery\nq1\trefundable\n", "qrels": "q1 0 billing.md 1\n"}
    repository = small_repository(tmp_path, files)
    repository.write_records("gaps.jsonl", [{"id": "q2", "text": "password"}])
    review(repository, ["y"], "--queries", "gaps.jsonl")
    assert repository.read("q.tsv") == f"{files['q.tsv']}q2\tpassword\n"
    assert repository.read("qrels") == f"{files['qrels']}q2 0 account.md 1\n"


def test_a_models_suggestions_count_only_once_a_person_has_judged_them(tmp_path, review):
    repository = quoted(tmp_path)
    model = {"labeled_by": "model:judge", "reason": "It says when plans end."}
    suggested = [
        {"doc": "billing.md", "quote": REFUND, **model},
        {"doc": "billing.md", "quote": MONTHLY, "grade": 2, **model},
        {"doc": "account.md", "quote": LOCKOUT, **model},
        {"doc": "account.md", "quote": PASSWORD, **model},
    ]
    rows = [{"id": "a", "text": "annual refundable", "labels": suggested}]
    repository.write_records("judged.jsonl", rows)
    done = review(repository, ["a", "n", "s"], "--suggestions", "judged.jsonl")
    assert "It says when plans end." in done.out
    added = [(o["quote"], o["grade"], o["labeled_by"]) for o in labels(repository)[1:]]
    assert added == [(MONTHLY, 2, "human"), (LOCKOUT, 0, "human")]
