"""Files that a lenient reader would take for something else."""

import pytest

from rbot_retrieval.formats.suite import read_labels, read_queries
from rbot_retrieval.system.errors import RbotError


def read(reader, folder, name, text):
    (folder / name).write_text(text, encoding="utf-8")
    return reader(folder / name, name)


@pytest.mark.parametrize(
    "text",
    [
        "query_id,doc_id,relevant\nq1,a,1\nq1,b,0\n",
        "Query ID;Doc ID;Relevant?\nq1;a;Yes\nq1;b;No\n",
        "query_id,doc_id,is_relevant\nq1,a,TRUE\nq1,b,FALSE\n",
        "query_id,doc_id,relevance_score\nq1,a,1\nq1,b,0\n",
        '{"qid":"q1","doc":"a","relevant":true}\n{"qid":"q1","doc":"b","relevant":false}\n',
        '{"id":"q1","labels":[{"doc":"a","relevant":true},{"doc":"b","relevant":false}]}\n',
        "| qid | doc | grade |\n|---|:--|--:|\n| q1 | a | 1 |\n| q1 | b | 0 |\n",
    ],
)
def test_a_document_judged_irrelevant_is_never_read_as_an_answer(tmp_path, text):
    labels = read(read_labels, tmp_path, "labels", text)
    graded = {query: [(o.doc, o.grade) for o in own] for query, own in labels.items()}
    assert graded == {"q1": [("a", 1), ("b", 0)]}


@pytest.mark.parametrize(("cell", "cause"), [("", "`relevant` is empty"), ("maybe", "'maybe'")])
def test_a_verdict_that_is_open_is_refused(tmp_path, cell, cause):
    with pytest.raises(RbotError, match=cause):
        read(read_labels, tmp_path, "labels.csv", f"query_id,doc_id,relevant\nq1,a,{cell}\n")


def test_without_a_document_beside_it_relevant_lists_documents(tmp_path):
    [query] = read(read_queries, tmp_path, "q.csv", "query,relevant\nrefunds,1\n")
    assert [label.doc for label in query.labels] == ["1"]


@pytest.mark.parametrize(
    ("rows", "texts"),
    [
        ('q1\t"open\nq2\ta 5"\n', ['"open', 'a 5"']),
        ('q1\t"two\nlines"\n', ["two\nlines"]),
    ],
)
def test_stray_quotes_in_tsv_swallow_no_rows(tmp_path, rows, texts):
    suite = read(read_queries, tmp_path, "q.tsv", f"id\tquery\n{rows}")
    assert [query.text for query in suite] == texts


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("q.py", "QUERIES = [\n    'refunds',\n]\n", "Python"),
        ("topics.301", "<?xml version='1.0'?>\n<q>refunds</q>\n", "XML"),
    ],
)
def test_markup_is_not_taken_for_one_query_a_line(tmp_path, name, text, kind):
    with pytest.raises(RbotError, match=f"is {kind}"):
        read(read_queries, tmp_path, name, text)


def test_a_question_that_starts_like_a_comment_is_not_dropped_in_silence(tmp_path):
    path = tmp_path / "q.csv"
    path.write_text("question,doc\n# a note\nRefunds?,a.md\n# of seats in a plan?,b.md\n")
    with pytest.raises(RbotError, match=r"q.csv:4: .*a comment or a query"):
        read_queries(path, "q.csv")
