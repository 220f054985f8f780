import io

import pytest

from support.repository import Repository, failed

GOLDEN = """\
# Kept by the support team.
- question: How long is a reset link valid?
  expected_sources: [passwords]
- question: Are annual plans refundable?
  expected_sources: [refunds]
"""


@pytest.fixture
def repository(tmp_path):
    made = Repository(tmp_path)
    made.write("docs/passwords.md", "Pick a long one. A reset link is valid for one hour.\n")
    made.write("docs/pay/refunds.md", "We bill monthly. Annual plans are refundable for 30 days.\n")
    made.write("docs/pay/tax.md", "Prices include tax.\n")
    return made


def test_init_writes_the_mapping_and_a_deleted_answer_fails(repository):
    repository.write("eval/golden.yaml", GOLDEN)
    done = repository.rbot("init", "--no-workflows")
    assert done.code == 0, done.err
    assert '[fields]\ndoc = "expected_sources"' in repository.read("rbot.toml")
    repository.commit()
    repository.git("rm", "-q", "docs/pay/refunds.md")
    assert failed(repository.check())


def test_repairs_go_beside_a_file_that_cannot_be_rewritten(repository):
    golden = GOLDEN.replace("[passwords]", "[passwords.md]").replace(
        "[refunds]", "[pay/refunds.md]"
    )
    repository.write("golden.yaml", golden)
    repository.write("rbot.toml", 'corpus = "docs"\nqueries = "golden.yaml"\n')
    repository.baseline()
    repository.git("mv", "docs/passwords.md", "docs/login.md")
    assert repository.rbot("labels", "fix").code == 0
    assert repository.read("golden.yaml") == golden
    repair = repository.records("golden.repairs.jsonl")[1]
    assert (repair["remove"], repair["labels"]) == (
        [{"doc": "passwords.md"}],
        [{"doc": "login.md"}],
    )
    assert repository.rbot("snapshot").code == 0
    assert not failed(repository.check())


def test_expected_answers_count_once_confirmed_or_taken_in_bulk(repository, monkeypatch):
    repository.write(
        "qa.csv",
        "id,question,answer\n"
        "a,How long is a reset link valid?,One hour.\n"
        "b,Can I return a yearly plan?,Annual ones can be refunded within 30 days.\n",
    )
    repository.write("rbot.toml", 'corpus = "docs"\nqueries = "qa.csv"\n')
    repository.baseline()
    assert "Added 1 label" in "".join(repository.rbot("labels", "review", "--take", "verbatim")[1:])
    monkeypatch.setattr("sys.stdin", io.StringIO("1\n"))
    assert repository.rbot("labels", "review", "--hits", "none").code == 0
    repository.rbot("labels", "convert", "--to", "rbot", "--output", "out.jsonl")
    assert [
        (label["quote"], label["labeled_by"])
        for row in repository.records("out.jsonl")
        for label in row["labels"]
    ] == [
        ("A reset link is valid for one hour.", "synthetic:expected-answer"),
        ("Annual plans are refundable for 30 days.", "human"),
    ]


def test_deleting_one_of_the_documents_that_a_pattern_labels_fails(repository):
    repository.write(
        "golden.csv", "question,expected_sources\nAre annual plans refundable?,pay/*\n"
    )
    repository.write("rbot.toml", 'corpus = "docs"\nqueries = "golden.csv"\n')
    repository.baseline()
    repository.git("rm", "-q", "docs/pay/refunds.md")
    assert failed(repository.check())
