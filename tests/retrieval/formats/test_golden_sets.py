"""Golden sets as teams and tools write them, held against a small corpus."""

import json
import shutil
from pathlib import Path

import pytest

from rbot_retrieval.formats.carried import read_documents
from rbot_retrieval.formats.columns import FieldSettings
from rbot_retrieval.formats.suite import read_suite
from rbot_retrieval.model.documents import Corpus, Document, Place
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.workspace import Workspace

REFUND = "Annual plans are refundable for thirty days."
RESET = "A reset link is valid for one hour."
LONG = " ".join(f"Rule {number} of the travel policy binds all staff." for number in range(6))
TEXTS = {
    "billing/refunds.md": f"# Getting money back\n\n{REFUND}\n\n## Invoices\n\nThey come monthly.",
    "passwords.md": f"# Passwords\n\n{RESET}\n",
    "travel.md": LONG,
    "a/setup.md": "One.",
    "b/setup.md": "Two.",
}
CORPUS = Corpus(
    [
        *(Document(doc, text, source=Place(f"docs/{doc}")) for doc, text in TEXTS.items()),
        Document("manual.pdf", "First page.\nSecond page.", pages=(0, 12)),
    ]
)
Q, DOC = "Can I get a refund?", "billing/refunds.md"


def read(folder, name, content, corpus=CORPUS, labels=(), **fields):
    if content is not None:
        text = content if isinstance(content, str) else json.dumps(content, indent=1)
        (folder / name).write_text(text, encoding="utf-8")
    return read_suite(name, labels, Workspace(folder), FieldSettings(**fields), lambda: corpus)


def labels(suite):
    return {q.text: [(o.doc, o.quote, o.grade) for o in q.labels] for q in suite}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("g.jsonl", json.dumps({"question": Q, "expected_sources": ["refunds.md"]})),
        ("g.json", [{"Pregunta": Q, "fuente": f"docs/{DOC}"}]),
        ("g.json", [{"q": Q, "gold": "refunds", "retrieved_docs": ["travel.md"]}]),
        ("g.json", [{"query": Q, "doc": "refunds.md", "forbidden_docs": ["travel.md"]}]),
        ("g.json", [{"query": Q, "url": "https://example.com/help/billing/refunds/?x=1"}]),
        ("g.json", [{"query": Q, "expected_article": "Getting money back"}]),
        ("g.json", [{"query": Q, "correct_chunks": ["refunds.md_chunk_3"]}]),
        ("g.json", [{"inputs": {"question": Q}, "outputs": {"sources": ["refunds.md"]}}]),
        ("g.json", [{"query": Q, "relevant": [{"file": "refunds.md", "why": "it says so"}]}]),
        ("g.json", {"version": 2, "suites": {"easy": [{"prompt": Q, "source": DOC}]}}),
        ("g.json", [{"file": DOC, "questions": [Q]}]),
        ("g.json", {"source_document": DOC, "qa": [{"question": Q}]}),
        ("g.json", {Q: ["refunds.md"]}),
        ("g.json", {"question": [Q], "source": [DOC]}),
        ("g.json", {"queries": {"u": Q}, "relevant_docs": {"u": [DOC]}, "mode": "text"}),
        ("g.json", {"queries": [{"query": Q, "ratings": {DOC: 1}}]}),
        ("g.yaml", f"cases:\n  - id: 007\n    ask: {Q}\n    expect_source: refunds.md\n"),
        ("g.toml", f'[[case]]\nquestion = "{Q}"\nsources = ["refunds.md"]\n'),
        ("g.csv", f"Our golden set;\n\nUser Question;Source File\n{Q};Refunds.MD\n"),
        ("g.txt", f"Q1: {Q}\nA1: Yes,\nwithin a month.\nSource: refunds.md\n"),
        ("g.csv", f"question,doc,label\n{Q},{DOC},billing\n"),
        ("g.csv", f"id,question\n{DOC},{Q}\n"),
        ("g.md", f"# Golden\n\n| Question | Source |\n|---|---|\n| {Q} | refunds.md |\n"),
        ("g.yaml", f"tests:\n- vars:\n    query: {Q}\n    context: file://docs/{DOC}\n"),
    ],
    ids=range(24),
)
def test_a_column_is_recognised_by_its_values_in_any_layout(tmp_path, name, content):
    assert labels(read(tmp_path, name, content)) == {Q: [(DOC, None, 1)]}


RATED = {DOC: 3, "travel.md": 0}
MATCH = {"bool": {"must": [{"match": {"body": Q}}], "filter": [{"match": {"lang": "en"}}]}}


@pytest.mark.parametrize(
    "content",
    [
        {
            "requests": [
                {
                    "id": "r",
                    "request": {"query": MATCH},
                    "ratings": [{"_index": "i", "_id": d, "rating": r} for d, r in RATED.items()],
                }
            ]
        },
        {
            "judgmentRatings": [
                {
                    "query": Q,
                    "ratings": [{"docId": d, "rating": f"{r}.000"} for d, r in RATED.items()],
                }
            ]
        },
        {
            "query_groups": [
                {
                    "queries": [{"placeholders": {"$query": Q}}],
                    "relevant_documents": {"3": [DOC], "0": ["travel.md"]},
                }
            ]
        },
        {
            "queries": [
                {"query_text": Q, "ratings": [{"doc_id": d, "rating": r} for d, r in RATED.items()]}
            ]
        },
        {
            "query_doc_pairs": [
                {"query_text": Q, "doc_id": d, "judgements": [{"rating": r}, {"rating": None}]}
                for d, r in RATED.items()
            ]
        },
        f"query,docid,Ann,Bo\n{Q},{DOC},2,4\n{Q},travel.md,,0\n",
        f"query,docid,first_rating,final_rating\n{Q},{DOC},1,3\n{Q},travel.md,1,0\n",
        f"query,url,label\n{Q},{DOC},3\n{Q},travel.md,0\n",
    ],
    ids=["rank_eval", "opensearch", "rre", "case", "book", "book-csv", "final", "label"],
)
def test_graded_judgements_keep_their_grades(tmp_path, content):
    suite = read(tmp_path, "g.csv" if isinstance(content, str) else "g.json", content)
    assert labels(suite) == {Q: [(DOC, None, 3), ("travel.md", None, 0)]}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("g.json", [{"user_input": Q, "reference_contexts": [f"<1-hop>\n\n{REFUND}", RESET]}]),
        ("g.csv", f"input,context,retrieval_context\n{Q},{REFUND}|{RESET},{LONG}\n"),
        ("g.json", {"examples": [{"query": Q, "reference_contexts": [REFUND, RESET]}]}),
        ("g.json", [{"query": Q, "evidence": [REFUND, RESET], "answer": "Yes."}]),
    ],
    ids=["ragas", "deepeval", "llamaindex", "list"],
)
def test_passages_become_quotes(tmp_path, name, content):
    assert labels(read(tmp_path, name, content)) == {Q: [(None, REFUND, 1), (None, RESET, 1)]}


def test_a_finer_label_takes_the_place_of_its_document_and_leaves_the_others(tmp_path):
    row = {"query": Q, "doc_ids": ["travel.md", DOC], "snippet": REFUND}
    assert labels(read(tmp_path, "g.json", [row])) == {
        Q: [("travel.md", None, 1), (DOC, REFUND, 1)]
    }


@pytest.mark.parametrize(
    ("row", "doc", "text"),
    [
        ({"source": "manual.pdf", "page": 2}, "manual.pdf", "Second page."),
        ({"doc": "manual.pdf#page=1"}, "manual.pdf", "First page."),
        ({"sources": ["manual.pdf (p. 2)"]}, "manual.pdf", "Second page."),
        ({"relevant": [{"source": "manual.pdf", "page_num": 0}]}, "manual.pdf", "First page."),
        ({"doc": "refunds", "section": "Invoices"}, DOC, "## Invoices\n\nThey come monthly."),
    ],
)
def test_a_page_or_a_section_is_one_label_for_its_text(tmp_path, row, doc, text):
    [query] = read(tmp_path, "g.json", [{"query": Q, **row}])
    assert [(o.kind, o.doc, o.quote) for o in query.labels] == [("chunk", doc, text)]


def test_a_long_context_is_a_chunk_label(tmp_path):
    [query] = read(tmp_path, "g.json", [{"user_input": Q, "reference_contexts": [LONG]}])
    assert [(label.kind, label.quote) for label in query.labels] == [("chunk", LONG)]


def test_a_name_that_fits_two_documents_or_a_lost_one_finds_no_other(tmp_path):
    docs = ["passwords.md", "travel.md", "refunds.md", "setup"]
    [query] = read(tmp_path, "g.json", [{"query": Q, "doc_ids": docs}])
    assert [label.doc for label in query.labels] == docs


def test_an_unread_column_is_named_with_the_line_that_reads_it(tmp_path):
    rows = [{"question": Q, "expected_file": "gone.md"}]
    suite = read(tmp_path, "g.json", rows)
    assert labels(suite) == {Q: []}
    assert '`doc = "expected_file"`' in suite.warnings[0]
    assert labels(read(tmp_path, "g.json", rows, doc="expected_file")) == {
        Q: [("gone.md", None, 1)]
    }
    with pytest.raises(RbotError, match="has no column `expected_files`"):
        read(tmp_path, "g.json", rows, doc="expected_files")


def test_a_mapped_file_gets_no_warning_and_reads_no_other_column(tmp_path):
    row = {"Frage": Q, "Source URL": DOC}
    assert read(tmp_path, "g.json", [row], text="Frage", doc="Source URL").warnings == ()
    suite = read(tmp_path, "g.json", [row | {"snippet": REFUND}], text="Frage", doc="Source URL")
    assert labels(suite) == {Q: [(DOC, None, 1)]}
    assert '`quote = "snippet"`' in suite.warnings[0]


def test_rival_columns_of_grades_are_refused(tmp_path):
    with pytest.raises(RbotError, match=r'grade = \["a_rating", "b_rating"\]'):
        read(tmp_path, "g.csv", f"query,doc,a_rating,b_rating\n{Q},{DOC},1,2\n{Q},travel.md,0,0\n")


def test_an_expected_answer_is_no_label(tmp_path):
    [query] = suite = read(tmp_path, "g.json", [{"question": Q, "ground_truth": REFUND}])
    assert (query.labels, query.answers) == ((), (REFUND,))
    assert "`rbot labels review` proposes" in suite.warnings[0]


@pytest.mark.parametrize(
    ("name", "content", "qrels"),
    [
        (
            "topics.51",
            f"<top>\n<num> Number: 051\n<title> Topic: {Q}\n<desc> More\n</top>",
            "51 0 d 1",
        ),
        ("t.xml", f'<topics><topic number="51"><query>{Q}</query></topic></topics>', "51 0 d 1"),
        ("cacm.txt", f"<DOC>\n<DOCNO> 51 </DOCNO>\n\n{Q}\n</DOC>\n", "51 0 d 1"),
        ("c.qry", ".I 51\n.T\nA title\n.W\nCan I get\na refund?\n", "51 d 0 0.000000"),
    ],
)
def test_test_collections_join_their_qrels(tmp_path, name, content, qrels):
    (tmp_path / "qrels").write_text(qrels)
    assert labels(read(tmp_path, name, content, None, ["qrels"])) == {Q: [("d", None, 1)]}


def test_squad_is_its_own_corpus(tmp_path):
    asked = {"id": "a", "question": Q, "answers": [{"text": "thirty days", "answer_start": 32}]}
    content = {"data": [{"title": "Plans", "paragraphs": [{"context": REFUND, "qas": [asked]}]}]}
    [label] = read(tmp_path, "s.json", content)["a"].labels
    assert label.prefix + label.quote + label.suffix == REFUND
    corpus = read_documents(["s.json"], "s.json", Workspace(tmp_path))
    assert [(document.id, document.text) for document in corpus] == [("Plans/0", REFUND)]


def test_llamaindex_nodes_are_found_by_their_text_in_another_corpus(tmp_path):
    content = {"queries": {"u": Q}, "corpus": {"n": REFUND}, "relevant_docs": {"u": ["n"]}}
    assert labels(read(tmp_path, "qa.json", content)) == {Q: [(None, REFUND, 1)]}


def test_a_workbook_and_parquet_are_tables(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Set")
    for row in (["Our questions"], [], ["No", "Question", "Source"], [1, Q, "refunds.md"]):
        sheet.append(row)
    book.save(tmp_path / "g.xlsx")
    suite = read(tmp_path, "g.xlsx", None)
    assert labels(suite) == {Q: [(DOC, None, 1)]}
    assert "the sheet 'Sheet'" in suite.warnings[0]
    table = pytest.importorskip("pyarrow").table({"query": [Q], "sources": [["refunds.md"]]})
    pytest.importorskip("pyarrow.parquet").write_table(table, tmp_path / "g.parquet")
    assert labels(read(tmp_path, "g.parquet", None)) == {Q: [(DOC, None, 1)]}
    with pytest.raises(RbotError, match="cannot be read as Parquet"):
        read(tmp_path, "bad.parquet", "query\n")


def test_a_comment_in_a_list_of_queries_is_named(tmp_path):
    assert "'# of seats' at line 2" in read(tmp_path, "q.txt", "refunds\n# of seats\n").warnings[0]


def test_a_cell_that_is_no_grade_is_an_error_and_leaves_no_grade_unread(tmp_path):
    rows = f"{Q},{DOC},2\n{Q},travel.md,0\n{Q},passwords.md,#REF!\n"
    with pytest.raises(RbotError, match=r"g.csv:4: the grade must be"):
        read(tmp_path, "g.csv", f"query,source,final_rating\n{rows}")


def test_rows_in_rbots_form_may_follow_a_teams_own(tmp_path):
    rows = [
        {"Frage": Q, "expected_file": DOC},
        {"text": "Reset?", "labels": [{"doc": "travel.md"}]},
    ]
    assert labels(read(tmp_path, "g.json", rows, text="Frage")) == {
        Q: [(DOC, None, 1)],
        "Reset?": [("travel.md", None, 1)],
    }


def test_repairs_of_version_1_apply(tmp_path):
    fixture = Path(__file__).parents[2] / "fixtures/formats/repairs-1.jsonl"
    shutil.copy(fixture, tmp_path / "g.repairs.jsonl")
    assert labels(read(tmp_path, "g.yaml", f"- {{id: q1, query: '{Q}', doc: old.md}}\n")) == {
        Q: [("passwords.md", None, 1)],
        "Added since?": [("travel.md", None, 2)],
    }


def test_a_name_with_a_star_labels_each_document_that_it_fits(tmp_path):
    suite = read(tmp_path, "g.csv", f"Question,Source Docs\n{Q},*setup*\nWho?,refund*.md\n")
    assert labels(suite) == {
        Q: [("a/setup.md", None, 1), ("b/setup.md", None, 1)],
        "Who?": [(DOC, None, 1)],
    }


def test_expected_contexts_that_are_headings_label_their_sections(tmp_path):
    suite = read(tmp_path, "g.csv", f"question,required_context\n{Q},invoices\n")
    assert labels(suite) == {Q: [(DOC, "## Invoices\n\nThey come monthly.", 1)]}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.csv", "topic_id,url,passage_id,passage\nt,/a,P1,One.\nt,/b,P2,Two.\n"),
        ("c.json", '[{"chunkLink": "P1", "text": "One."}, {"chunkLink": "P2", "text": "Two."}]'),
    ],
)
def test_records_without_an_id_take_the_column_that_tells_them_apart(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    corpus = read_documents([name], None, Workspace(tmp_path))
    assert {document.id: document.text for document in corpus} == {"P1": "One.", "P2": "Two."}
