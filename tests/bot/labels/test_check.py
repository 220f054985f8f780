import json

import pytest

from support.labels import BILLING, INVOICE, MONTHLY, REFUND, rename, small_repository
from support.repository import failed, gate

FIRST_CHUNK = f"{REFUND} {MONTHLY}"


def suite(*labels):
    return {
        "queries.jsonl": [
            {"id": "refund", "text": "Are annual plans refundable?", "labels": list(labels)},
            {"id": "reset", "text": "Reset a forgotten password", "labels": ["account.md"]},
        ]
    }


QUOTED = suite({"doc": "billing.md", "quote": REFUND})


def test_removing_an_answer_fails_and_names_the_line_until_it_is_accepted(tmp_path):
    repository = small_repository(tmp_path, QUOTED)
    repository.replace("docs/billing.md", REFUND, "")
    report = repository.check()
    assert gate(report, "labels")["locations"] == [
        {"path": "docs/billing.md", "line": 1, "side": "base", "page": None}
    ]
    recall = report["metrics"]["recall@10"]
    assert (failed(report), recall["delta"], recall["from_labels"]) == ({"labels"}, 0, -0.5)
    comment = repository.rbot("check", "--format", "md").out
    assert "Are annual plans refundable?" in comment
    assert "1 question is no longer scored" in comment
    assert repository.rbot("labels", "check").code == 1
    repository.rbot("snapshot")
    assert repository.rbot("accept", "--reason", "No more refunds").code == 0
    [label] = repository.records("queries.jsonl")[0]["labels"]
    assert label["retired_because"] == "No more refunds"
    assert repository.check("--locked")["verdict"] == "pass"
    repository.commit()
    assert repository.check()["labels"]["counts"]["orphaned"] == 0
    repository.write("docs/billing.md", BILLING)
    repository.commit()
    assert repository.check()["suite"]["compared"] == 2


def test_a_label_that_the_base_had_lost_is_listed_and_does_not_block(tmp_path):
    repository = small_repository(tmp_path, suite({"doc": "gone.md"}, {"doc": "billing.md"}))
    report = repository.check()
    [finding] = report["labels"]["findings"]
    assert (report["verdict"], finding["reason"], finding["new"]) == (
        "pass",
        "document_gone",
        False,
    )
    assert report["metrics"]["recall@10"]["head"] == 1
    assert repository.rbot("labels", "check").code == 0


def test_the_lock_tells_of_a_lost_answer_when_git_does_not_track_the_corpus(tmp_path):
    repository = small_repository(tmp_path, QUOTED)
    repository.git("rm", "-rq", "--cached", "docs")
    repository.write(".gitignore", "docs\n")
    repository.baseline().replace("docs/billing.md", REFUND, "")
    report = repository.check()
    assert "labels" in failed(report)
    assert REFUND not in json.dumps(report)


@pytest.mark.parametrize("size", [70, 500])
@pytest.mark.parametrize(
    "files",
    [
        suite({"chunk_id": "billing.md#0"}),
        {
            "queries.csv": "id,query,relevant_chunk_ids\nrefund,annual plans,billing.md#0\n",
        },
        {
            "queries.tsv": "id\tquery\nrefund\tannual plans\n",
            "qrels.txt": "# by hand\nrefund 0 billing.md#0 2\n",
        },
    ],
)
def test_a_rechunk_fails_until_fix_has_stored_the_text_and_that_is_no_rewrite(
    tmp_path, files, size
):
    repository = small_repository(tmp_path, files, more="[gates]\nrules = []\n")
    repository.replace("rbot.toml", "130", str(size))
    assert failed(repository.check()) == {"label-text"}
    assert repository.rbot("labels", "fix").code == 0
    assert FIRST_CHUNK in repository.read([*files][-1])
    assert failed(repository.check()) == set()
    repository.commit()
    counts = repository.check()["labels"]["counts"]
    assert (counts["split"], counts["merged"], counts["orphaned"]) == (size == 70, 0, 0)


@pytest.mark.parametrize("label", ["billing.md", {"doc": "billing.md", "quote": REFUND}])
def test_a_rename_passes_before_and_after_the_repair(tmp_path, label):
    repository = small_repository(tmp_path, suite(label)).baseline()
    rename(repository)
    report = repository.check()
    assert (report["verdict"], report["labels"]["counts"]["re_anchorable"]) == ("pass", 1)
    repository.rbot("labels", "fix")
    report = repository.check()
    assert (report["verdict"], report["labels"]["findings"]) == ("pass", [])


def test_pointing_a_label_at_other_text_is_no_repair(tmp_path):
    repository = small_repository(tmp_path, suite({"chunk_id": "billing.md#0"}))
    files = suite({"chunk_id": "billing.md#0", "doc": "billing.md", "quote": INVOICE})
    repository.write_records("queries.jsonl", files["queries.jsonl"])
    assert "suite" in failed(repository.check())


def test_a_ceiling_on_decay_fails_until_the_labels_are_repaired(tmp_path):
    rules = '[gates]\nrules = ["decayed:max:0.2"]\n'
    repository = small_repository(tmp_path, QUOTED, more=rules)
    rename(repository)
    assert failed(repository.check()) == {"decayed:max:0.2"}
    repository.rbot("labels", "fix")
    assert failed(repository.check()) == set()


def test_a_passage_stays_plain_text_in_the_comment(tmp_path):
    hostile = "Ask @name about #12 </details><script> | `x` ::error:: today."
    repository = small_repository(tmp_path, suite({"doc": "billing.md", "quote": hostile}))
    repository.write("docs/billing.md", f"{BILLING}\n{hostile}\n")
    repository.commit()
    repository.replace("docs/billing.md", "today", "@later")
    comment = repository.rbot("check", "--format", "md").out
    assert "the text was edited" in comment
    assert not any(each in comment for each in ("@name", "@later", "<script>", "::error"))


def test_without_a_corpus_there_is_nothing_to_check(tmp_path):
    repository = small_repository(tmp_path, QUOTED)
    repository.write("run.txt", "refund Q0 billing.md 1 1 t\n")
    config = 'queries = "queries.jsonl"\n[stages.saved]\ntype = "run"\npath = "run.txt"\n'
    repository.write("rbot.toml", config)
    done = repository.rbot("labels", "check")
    assert (done.code, "Set `corpus`" in done.err) == (2, True)


def flaws(repository, *arguments):
    done = repository.rbot("labels", "validate", "--format", "json", *arguments)
    return done.code, {(flaw["code"], flaw["severity"]) for flaw in json.loads(done.out)["flaws"]}


def test_validate_names_each_kind_of_unsound_set(tmp_path):
    def row(query, text, doc, grade=1, **more):
        return {"query_id": query, "query": text, "doc_uri": doc, "relevance": grade, **more}

    model = {"labeled_by": "synthetic:model"}
    rows = [
        row("a", "refunds", "billing.md", stratum="rare", corpus_fingerprint="1", **model),
        row("a", "refunds", "billing.md", corpus_fingerprint="2", **model),
        row("b", "invoices", "billing.md", **model),
        row("b", "receipts", "billing.md", 2, **model),
        row("c", "Refunds", "account.md", 0, **model),
        row("d", "articles", "billing.md", chunk_text="the", **model),
    ]
    repository = small_repository(tmp_path, {"judgments.jsonl": rows})
    assert flaws(repository) == (
        1,
        {
            ("duplicate-label", "error"),
            ("conflicting-grades", "error"),
            ("conflicting-query-text", "error"),
            ("duplicate-query", "warning"),
            ("query-without-positives", "warning"),
            ("thin-stratum", "warning"),
            ("no-human-labels", "warning"),
            ("mixed-fingerprints", "warning"),
            ("ambiguous-quote", "warning"),
        },
    )
    assert "judgments.jsonl:3, judgments.jsonl:4" in " ".join(
        repository.rbot("labels", "validate").out.split()
    )


def test_validate_takes_files_and_is_strict_on_request(tmp_path):
    files = {"queries.tsv": "id\tquery\nq1\trefunds\nq2\tother\n", "qrels": "q1 0 billing.md 1\n"}
    repository = small_repository(tmp_path, files)
    assert flaws(repository, "qrels", "--strict") == (0, {("no-human-labels", "note")})
    assert (flaws(repository)[0], flaws(repository, "--strict")[0]) == (0, 1)
    repository.write("qrels", "q1 0 billing.md 0\nq9 0 billing.md 0\n")
    assert {("no-positives", "error"), ("missing-query-text", "error")} <= flaws(repository)[1]


def test_without_a_corpus_a_positional_id_that_names_other_text_fails(tmp_path):
    repository = small_repository(tmp_path, suite({"chunk_id": "billing.md#0"}))
    hits = [{"id": "billing.md#0", "text": REFUND}]
    repository.write_records("run.jsonl", [{"query_id": "refund", "hits": hits}])
    config = 'queries = "queries.jsonl"\n[stages.saved]\ntype = "run"\npath = "run.jsonl"\n'
    repository.write("rbot.toml", config)
    repository.baseline().replace("run.jsonl", REFUND, INVOICE)
    assert "billing.md#0" in gate(repository.check(), "label-ids")["reason"]


def test_hidden_text_stays_out_of_labels_check(tmp_path):
    repository = small_repository(tmp_path, QUOTED, more='[report]\ntext = "hide"\n')
    repository.replace("docs/billing.md", "30", "14")
    for form in ("term", "md", "json"):
        done = repository.rbot("labels", "check", "--format", form)
        assert (done.code, "followed" in done.out, "refundable" in done.out) == (0, True, False)


@pytest.mark.parametrize(("quote", "passes"), [("a", False), ("Annual plans are refundable", True)])
def test_what_is_left_of_an_answer_replaces_it_unless_it_is_a_scrap(tmp_path, quote, passes):
    repository = small_repository(tmp_path, QUOTED)
    repository.replace("docs/billing.md", " for 30 days after each renewal", "")
    repository.replace("queries.jsonl", REFUND, quote)
    assert (not failed(repository.check())) == passes
