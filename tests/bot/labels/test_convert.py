import json

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rbot.labels.conversion import convert_labels, convert_run
from rbot.labels.exports import convert_file
from rbot_retrieval.formats.runs import read_run
from rbot_retrieval.formats.suite import read_labels, read_queries
from rbot_retrieval.model.runs import Hit
from rbot_retrieval.model.suite import Label, Query
from support.labels import FIXTURES, LOCKOUT, REFUND, small_repository
from support.repository import Repository

SUFFIXES = {"rbot": ".jsonl", "trec": ".txt", "beir": ".tsv", "retrieval-eval": ".jsonl"}
IDS = st.text("aB7é语#._/-", min_size=1, max_size=6).filter(lambda name: name[0] != "#")
GRADES = st.dictionaries(IDS, st.integers(0, 3), min_size=1, max_size=3)
TEXT = st.text('a é\n"\u2028,', min_size=1, max_size=9).filter(str.strip)


def saved(tmp_path_factory, text, suffix):
    path = tmp_path_factory.getbasetemp() / f"converted{suffix}"
    path.write_text(text, encoding="utf-8", newline="")
    return path


@pytest.mark.parametrize("to", SUFFIXES)
@settings(max_examples=25)
@given(st.dictionaries(IDS, GRADES, min_size=1, max_size=3))
def test_document_labels_round_trip(tmp_path_factory, to, grades):
    labels = {q: tuple(Label(d, grade=n) for d, n in own.items()) for q, own in grades.items()}
    done = convert_labels([Query(query, "", own) for query, own in labels.items()], to)
    path = saved(tmp_path_factory, done.text, SUFFIXES[to])
    assert (read_labels(path, path.name), done.losses) == (labels, ())
    assert convert_file(path, "labels", to).text == done.text


@pytest.mark.parametrize("to", ["rbot", "retrieval-eval"])
@given(TEXT, st.builds(Label, IDS, TEXT, st.integers(0, 3), st.booleans(), prefix=st.none() | TEXT))
def test_quotes_pins_and_filters_round_trip(tmp_path_factory, to, text, label):
    query = Query("q", text, (label,), "billing", {"lang": "en"})
    path = saved(tmp_path_factory, convert_labels([query], to).text, ".jsonl")
    assert read_queries(path, path.name).queries == (query,)


@pytest.mark.parametrize("to", SUFFIXES)
@given(st.dictionaries(IDS, st.none() | st.floats(-9, 9), min_size=1, max_size=4))
def test_a_run_keeps_its_order_whatever_its_scores(tmp_path_factory, to, scores):
    hits = [Hit(id=name, score=score) for name, score in scores.items()]
    path = saved(tmp_path_factory, convert_run({"q1": hits}, to).text, ".run")
    assert [hit.id for hit in read_run(path, path.name)["q1"]] == list(scores)


@pytest.mark.parametrize("case", ["drift", "merge", "basic", "strata"])
def test_judgments_come_back_from_rbots_format_field_for_field(tmp_path_factory, case):
    source = FIXTURES / case / "judgments.jsonl"
    own = saved(tmp_path_factory, convert_file(source, "labels", "rbot").text, ".jsonl")
    back = convert_file(own, "labels", "retrieval-eval")
    rows = [[*map(json.loads, text.splitlines())] for text in (back.text, source.read_text())]
    assert (rows[0], back.losses) == (rows[1], ())


@pytest.mark.parametrize(("case", "name"), [("basic", "judgments.jsonl"), ("qrels", "beir.tsv")])
def test_qrels_lines_are_those_that_retrieval_eval_expects(case, name):
    expected = json.loads((FIXTURES / case / "expected.json").read_text())["qrels_lines"]
    assert convert_file(FIXTURES / case / name, "labels", "trec").text.splitlines() == expected


def test_retrieval_eval_reads_a_projects_labels_snapshot_and_run(tmp_path):
    from retrieval_eval import drift, parse_corpus, parse_judgments, parse_run, score

    rows = [
        {"id": "a", "text": "annual refundable", "doc": "billing.md", "quote": REFUND},
        {"id": "b", "text": "unrelated invoices", "doc": "account.md", "quote": LOCKOUT},
        {"id": "c", "text": "password", "doc": "account.md"},
        {"id": "d", "text": "invoices", "chunk_id": "billing.md#1"},
    ]
    repository = small_repository(tmp_path, {"q.jsonl": rows})
    labels, corpus, run = (
        repository.rbot("labels", "convert", "--to", "retrieval-eval", "--what", what)
        for what in ("labels", "corpus", "run")
    )
    schema = json.loads((FIXTURES.parent / "judgments.schema.json").read_text())
    for line in labels.out.splitlines():
        jsonschema.validate(json.loads(line), schema)
    judgments = parse_judgments(labels.out)
    assert drift(judgments, parse_corpus(corpus.out)).summary.valid == 4
    theirs = score(judgments, parse_run(run.out), k=10).metrics["recall@10"].value
    assert theirs == repository.check()["metrics"]["recall@10"]["head"] == 0.75
    assert "a quote becomes its chunk" in labels.err


def test_a_snapshot_becomes_documents_without_its_overlaps(tmp_path):
    texts = [REFUND, f"{REFUND[-25:]} {LOCKOUT}"]
    chunks = [{"doc_uri": "d", "ordinal": n, "text": texts[n]} for n in (1, 0)]
    (tmp_path / "corpus.json").write_text(json.dumps({"chunks": chunks}))
    done = convert_file(tmp_path / "corpus.json", "corpus", "beir")
    assert json.loads(done.text) == {"_id": "d", "title": "", "text": f"{REFUND} {LOCKOUT}"}
    assert "chunks" in done.losses[0]


def test_qrels_take_their_texts_from_the_queries_and_say_what_is_lost(tmp_path):
    folder = Repository(tmp_path, git=False)
    folder.write("qrels", "7 0 a.md 2\n")
    folder.write_records("q.jsonl", [{"_id": 7, "text": "refunds"}, {"_id": 8, "text": "other"}])
    options = ("--queries", "q.jsonl", "--to", "rbot", "--output", "own.jsonl")
    assert "Nothing was lost" in folder.rbot("labels", "convert", "qrels", *options).err
    own = {"id": "7", "text": "refunds", "labels": [{"doc": "a.md", "grade": 2}]}
    assert folder.records("own.jsonl")[0] == own
    again = folder.rbot("labels", "convert", "qrels", "--queries", "own.jsonl", "--to", "trec")
    assert "own.jsonl has labels of its own" in again.err
    done = folder.rbot("labels", "convert", "own.jsonl", "--to", "trec")
    assert (done.out, "1 query without labels" in done.err) == ("7 0 a.md 2\n", True)


@pytest.mark.parametrize(
    ("label", "named"), [({"doc": "a.md", "grade": 0.2}, "0.2"), ({"doc": "a b.md"}, "a b.md")]
)
def test_what_trec_cannot_express_is_refused_by_name(tmp_path, label, named):
    folder = Repository(tmp_path, git=False)
    folder.write_records("q.jsonl", [{"id": "q", "text": "refunds", "labels": [label]}])
    done = folder.rbot("labels", "convert", "q.jsonl", "--to", "trec", "--output", "out")
    assert (done.code, named in done.err, (tmp_path / "out").exists()) == (2, True, False)
