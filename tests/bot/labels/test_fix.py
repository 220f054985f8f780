import gzip
import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rbot.labels.files import SuiteFiles
from rbot_analyzers.labels.repairs import LabelEdit
from rbot_retrieval.model.suite import Label, Query
from rbot_retrieval.system.workspace import Workspace
from support.interruptions import COMMAND, interrupted, killed_at_every, needs_signals
from support.labels import FIXTURES, REFUND, rename, small_repository
from support.repository import Repository

QUERIES = {"queries.tsv": "id\tquery\nq1\trefunds\nq2\tpasswords\n"}
NESTED = [
    {"note": "é", "id": "q1", "text": "refunds", "labels": [{"by": 1, "doc": "billing.md"}]},
    {"id": "q2", "text": "passwords", "relevant_doc_ids": ["account.md"]},
]
FORMS = {
    "verdicts": {
        "q.csv": "id,query,doc,relevant\nq1,refunds,billing.md,yes\nq2,passwords,account.md,1\n"
    },
    "jsonl": {
        "q.jsonl": '// ours\n{"_id":"q1","question":"refunds","x":[1.5],'
        '"relevant_doc_ids":{"billing.md":2,"account.md":0}}\n\n{ "id": "q2",  "text": "b" }'
    },
    "array": {"q.json": json.dumps(NESTED, indent=4) + "\n"},
    "wrapped": {"q.json": json.dumps({"version": 2, "queries": NESTED}, indent=2)},
    "judgments": {
        "q.jsonl": '{"query_id": "q1", "query": "refunds", "doc_uri": "billing.md", "rel": 2}\n'
        '{"query_id": "q2", "query": "passwords", "doc_uri": "account.md", "rel": 1}\n'
    },
    "csv": {
        "q.csv": "Our tests;;\r\nID;Query;Relevant doc ids\r\n"
        'q1;"refunds;\r\nplease";billing.md|account.md\r\n'
        ';;\r\nq2;"passwords";account.md\r\n'.encode("utf-16")
    },
    "latin": {"q.csv": "id,query,doc\nq1,café,billing.md\nq2,b,account.md\n".encode("cp1252")},
    "trec": {**QUERIES, "qrels": "# ours\nq2  0  account.md  1\nq1 0 billing.md 2\n"},
    "beir": {
        **QUERIES,
        "l.tsv": "query-id\tcorpus-id\tscore\nq1\tbilling.md\t2\nq2\taccount.md\t1\n",
    },
    "mapping": {**QUERIES, "l.json": '{"q1": {"billing.md": 2}, "q2": {"account.md": 1}}\n'},
    "by text": {
        **QUERIES,
        "l.csv": "query,doc,grade\nrefunds,billing.md,2\npasswords,account.md,1\n",
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_a_rename_changes_only_the_name_and_a_second_fix_changes_nothing(tmp_path, form):
    repository = small_repository(tmp_path, FORMS[form])
    path = tmp_path / [*FORMS[form]][-1]
    before = path.read_bytes()
    rename(repository)
    assert "money.md" in repository.rbot("labels", "fix", "--dry-run").out
    assert path.read_bytes() == before
    assert "Repaired 1 label" in repository.rbot("labels", "fix").out
    encoding = "utf-16-le" if form == "csv" else "utf-8"
    expected = before.replace("billing.md".encode(encoding), "money.md".encode(encoding))
    assert path.read_bytes() == expected
    assert "nothing to repair" in repository.rbot("labels", "fix").out
    assert path.read_bytes() == expected


def test_a_gzipped_file_stays_gzipped(tmp_path):
    text = "".join(json.dumps(row) + "\n" for row in NESTED)
    repository = small_repository(tmp_path, {"q.jsonl.gz": gzip.compress(text.encode())})
    rename(repository)
    repository.rbot("labels", "fix")
    unpacked = gzip.decompress((tmp_path / "q.jsonl.gz").read_bytes()).decode()
    assert unpacked == text.replace("billing.md", "money.md")


@pytest.mark.parametrize(("grade", "left"), [(1, ["money.md"]), (2, ["billing.md", "money.md"])])
def test_a_repair_makes_no_duplicate_and_settles_no_conflict(tmp_path, grade, left):
    rows = [
        {"query_id": "q1", "query": "refunds", "doc": "billing.md", "grade": grade},
        {"query_id": "q1", "doc": "money.md", "grade": 1},
    ]
    repository = small_repository(tmp_path, {"q.jsonl": rows})
    rename(repository)
    assert repository.rbot("labels", "fix").code == 0
    records = repository.records("q.jsonl")
    assert [row["doc"] for row in records if "doc" in row] == left
    assert records[0]["query"] == "refunds"


def test_a_rewritten_answer_is_left_for_a_person(tmp_path):
    rows = [{"id": "q1", "text": "refunds", "doc": "billing.md", "quote": REFUND}]
    repository = small_repository(tmp_path, {"q.jsonl": rows})
    repository.replace("docs/billing.md", REFUND, "Ask support about refunds.")
    done = json.loads(repository.rbot("labels", "fix", "--format", "json").out)
    assert (done["repairs"], done["to_review"], repository.records("q.jsonl")) == ([], 1, rows)


def test_qrels_keep_their_form_while_their_chunk_ids_hold(tmp_path):
    repository = small_repository(tmp_path, {**QUERIES, "qrels": "q1 0 billing.md#0 1\n"})
    assert "nothing to repair" in repository.rbot("labels", "fix").out


@pytest.mark.parametrize("case", ["drift", "merge"])
def test_retrieval_eval_finds_its_fixed_judgments_valid(tmp_path, case):
    from retrieval_eval import drift, parse_corpus, parse_judgments, validate

    repository = Repository(tmp_path, git=False)
    for name in ("judgments.jsonl", "corpus.json"):
        repository.write(name, (FIXTURES / case / name).read_text(encoding="utf-8"))
    repository.write(
        "rbot.toml",
        'corpus = "corpus.json"\nqueries = "judgments.jsonl"\n'
        '[chunker]\ntype = "file"\npath = "corpus.json"\n',
    )
    assert repository.rbot("labels", "fix").code == 0
    judgments = parse_judgments(repository.read("judgments.jsonl"))
    summary = drift(judgments, parse_corpus(repository.read("corpus.json"))).summary
    assert (summary.re_anchorable, summary.merged, validate(judgments).ok) == (0, 0, True)
    assert "nothing to repair" in repository.rbot("labels", "fix").out


TEXT = st.text('ab é,;"=\t\n#[', min_size=1, max_size=12).filter(str.strip)
LABELS = st.builds(
    Label,
    doc=st.sampled_from(["money.md", "a b.md", "007"]),
    quote=st.none() | TEXT,
    grade=st.sampled_from([0, 1, 2]),
    chunk_id=st.sampled_from([None, "money.md#3"]),
)


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=25)
@given(new=LABELS, action=st.sampled_from(["replace", "remove", "add", "add a query"]))
def test_any_edit_in_any_form_reads_back_as_it_was_meant(tmp_path_factory, form, new, action):
    root = tmp_path_factory.getbasetemp() / f"edits-{form}"
    root.mkdir(exist_ok=True)
    for name, content in FORMS[form].items():
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    queries, *labels = FORMS[form]
    files = SuiteFiles.of(Workspace(root), queries, labels)
    query = files.read()["q1"]
    old = query.labels[0]
    edit = {
        "replace": LabelEdit(query, old, replace(new, grade=old.grade)),
        "remove": LabelEdit(query, old, None),
        "add": LabelEdit(query, None, new),
        "add a query": LabelEdit(Query("q3", "=new, one"), None, new),
    }[action]
    files.write(files.drafts([edit]))
    keys = {(label.key, label.grade) for label in files.read()[edit.query.id].labels}
    assert edit.new is None or (edit.new.key, edit.new.grade) in keys
    assert edit.old is None or edit.old.key not in {key for key, _ in keys}


def test_a_file_that_cannot_hold_labels_is_left_alone(tmp_path):
    (tmp_path / "q.txt").write_text("How do refunds work?\n")
    files = SuiteFiles.of(Workspace(tmp_path), "q.txt", ())
    files.write(files.drafts([LabelEdit(files.read().queries[0], None, Label("billing.md"))]))
    assert (tmp_path / "q.txt").read_text() == "How do refunds work?\n"
    assert files.read().queries[0].labels == (Label("billing.md"),)


@pytest.mark.slow
@needs_signals
def test_killing_fix_at_any_point_or_filling_the_disk_leaves_a_whole_file(tmp_path):
    rows = [{"id": f"q{n}", "text": f"refund {n}", "labels": ["billing.md"]} for n in range(300)]
    repository = small_repository(tmp_path, {"q.jsonl": rows})
    rename(repository)
    old = repository.read("q.jsonl")
    new = old.replace("billing.md", "money.md")
    full = interrupted(COMMAND, "labels", "fix", cwd=tmp_path, how="full", at=1)
    assert (full.returncode, repository.read("q.jsonl")) == (2, old)
    assert "free space" in full.stderr
    seen = []
    for _ in killed_at_every(1, COMMAND, "labels", "fix", cwd=tmp_path):
        seen.append(repository.read("q.jsonl"))
        repository.write("q.jsonl", old)
    assert len(seen) >= 8
    assert set(seen) == {old, new} and repository.read("q.jsonl") == new
    assert list(tmp_path.glob(".*.tmp")) == []
