"""The ways in which teams write what answers a question into a cell."""

import json

import pytest

from rbot_retrieval.formats.corpus import read_corpus
from rbot_retrieval.formats.suite import read_labels, read_suite
from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.workspace import Workspace

PAY, TAX, PDF = "shop/01_refunds.md", "shop/02_tax.md", "manual.pdf"
QUOTE = "Plans are refundable for 30 days"
CORPUS = Corpus(
    [
        Document(PAY, f"# Refunds\n\n## 1. Window\n\n{QUOTE}.\n\n## 2.1 Method\n\nBy card."),
        Document(TAX, "# Tax Guide\n\nPrices **include tax** at the rate of your country."),
        Document(PDF, "Press stop.\nOil the chain.", pages=(0, 12)),
        Document("notes.md", "We indexed Annual_report_of_the_company_2024.pdf, a 10-K."),
    ]
)
PAGES = [(PDF, "page=1"), (PDF, "page=2")]


def read(folder, *rows):
    asked = [{"id": f"q{at}", "question": f"Why {at}?", **row} for at, row in enumerate(rows)]
    (folder / "g.json").write_text(json.dumps(asked))
    suite = read_suite("g.json", (), Workspace(folder), None, lambda: CORPUS)
    labels = [[(each.doc, each.part or each.quote) for each in query.labels] for query in suite]
    return labels, " ".join(suite.warnings)


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"sources": ["refunds", "tax"]}, [(PAY, None), (TAX, None)]),
        ({"source": "01_refunds.md and 02_tax.md"}, [(PAY, None), (TAX, None)]),
        ({"expected_source": "shop/"}, [(PAY, None), (TAX, None)]),
        ({"expected_source_contains": "02_tax"}, [(TAX, None)]),
        ({"expected_policy": "Tax Guide"}, [(TAX, None)]),
        ({"retrieval": {"sources": [TAX]}}, [(TAX, None)]),
        ({"expected_chunks": ["02_tax.md::0"]}, [(TAX, None)]),
        ({"relevance": {"02_tax_chunk_0": 1}}, [(TAX, None)]),
        ({"source": "manual.pdf pp. 1-2"}, PAGES),
        ({"expected_pages": {PDF: [1, 2]}}, PAGES),
        ({"expected_pages": [[PDF, 1], [PDF, 2]]}, PAGES),
        ({"fuente": PDF, "pagina": "1, 2"}, PAGES),
        ({"source": "01_refunds.md (Window)"}, [(PAY, "Window")]),
        ({"source": PAY, "section": "1; 2.1"}, [(PAY, "§1"), (PAY, "2.1")]),
        ({"gold": {PAY: [QUOTE]}}, [(PAY, QUOTE)]),
        ({"source": PAY, "must_contain": QUOTE}, [(PAY, QUOTE)]),
        (
            {"prompt": "Why?", "question": None, "expected": {"new_query": "x", "doc": TAX}},
            [(TAX, None)],
        ),
    ],
)
def test_a_cell_gives_its_labels(tmp_path, row, expected):
    assert read(tmp_path, row)[0] == [expected]


def test_a_passage_counts_as_standing_in_the_corpus_without_its_markup(tmp_path):
    quote = "Prices include tax at the rate of your country"
    assert read(tmp_path, {"source": TAX, "snippet": quote})[0] == [[(TAX, quote)]]


@pytest.mark.parametrize("name", ["Annual_report_of_the_company_2024.pdf", "10-K"])
def test_a_name_is_no_quote_of_the_page_that_mentions_it(tmp_path, name):
    labels, said = read(tmp_path, {"expected_documents": [name]})
    assert labels == [[]]
    assert 'doc = "expected_documents"' in said


@pytest.mark.parametrize("column", ["expected_doc", "relevant_docs", "source"])
@pytest.mark.parametrize("nothing", ["N/A", "none", "NO_ANSWER"])
def test_a_question_that_nothing_answers_has_no_label(tmp_path, column, nothing):
    assert read(tmp_path, {column: TAX}, {column: nothing})[0] == [[(TAX, None)], []]


def test_a_column_is_read_where_it_fills_the_rows_that_another_leaves_empty(tmp_path):
    assert read(tmp_path, {"doc": TAX}, {"docs": [PAY]})[0] == [[(TAX, None)], [(PAY, None)]]


def test_a_second_column_is_named_although_other_rows_name_its_documents(tmp_path):
    rows = ({"expected_source": a, "also_sources": [b]} for a, b in ((PAY, TAX), (TAX, PAY)))
    assert 'doc = ["expected_source", "also_sources"]' in read(tmp_path, *rows)[1]


@pytest.mark.parametrize(
    ("row", "told"),
    [
        ({"sources": [[PAY, TAX], [PDF]]}, "may list alternatives"),
        ({"source": f"{PAY} or {TAX}"}, "may list alternatives"),
        ({"evidence_any": [QUOTE, "at the rate of your country"]}, "may list alternatives"),
        ({"sources": [[PDF, 2]]}, "the number is not read"),
        ({"source": PAY, "must_contain": "30"}, "does not read `must_contain`"),
    ],
)
def test_what_a_list_of_labels_cannot_hold_is_said(tmp_path, row, told):
    assert told in read(tmp_path, row)[1]


def test_smart_qrels_may_be_padded_with_whole_zeros(tmp_path):
    (path := tmp_path / "qrels.text").write_text("01 1410  0 0\n01 1572  0 0\n")
    assert [(each.doc, each.grade) for each in read_labels(path, path.name)["1"]] == [
        ("1410", 1),
        ("1572", 1),
    ]


def test_four_columns_with_the_documents_in_the_second_are_refused(tmp_path):
    (path := tmp_path / "a.rel").write_text("".join(f"1 {doc} 1 2.5\n" for doc in range(20)))
    with pytest.raises(RbotError, match="second column looks like the documents"):
        read_labels(path, path.name)


@pytest.mark.parametrize(
    "records",
    [
        [{"sku": own, "text": "Some words."} for own in "ab"],
        [{"page_content": "Some words.", "metadata": {"id": own}} for own in "ab"],
        [{"doc_id": "d", "chunk_id": own, "text": "Some words."} for own in "ab"],
        {f"group {own}": [{"id": own, "text": "Some words."}] for own in "ab"},
    ],
)
def test_a_json_corpus_has_its_ids_found(tmp_path, records):
    (tmp_path / "c.json").write_text(json.dumps(records))
    assert [each.id for each in read_corpus(["c.json"], Workspace(tmp_path))] == ["a", "b"]


def test_a_number_that_a_data_frame_gave_a_point_names_its_document(tmp_path):
    (tmp_path / "g.csv").write_text("question,doc_id\nWhy?,7.0\n")
    corpus = Corpus([Document("7", "Because.")])
    [query] = read_suite("g.csv", (), Workspace(tmp_path), None, lambda: corpus)
    assert query.labels[0].doc == "7"


def test_a_code_fence_around_a_table_is_no_document(tmp_path):
    (tmp_path / "c.csv").write_text("```csv\nid,text\na,Some words.\n```\n")
    assert [each.id for each in read_corpus(["c.csv"], Workspace(tmp_path))] == ["a"]


def test_a_page_that_may_be_of_either_document_is_named_and_both_count_whole(tmp_path):
    labels, said = read(tmp_path, {"sources": [PAY, TAX], "pages": [3]})
    assert labels == [[(PAY, None), (TAX, None)]]
    assert f"'page=3' beside {PAY} and {TAX}" in said


@pytest.mark.parametrize(("quote", "is_named"), [("h", True), ("Oil the chain", False)])
def test_a_quote_that_its_page_does_not_single_out_is_named(tmp_path, quote, is_named):
    labels, said = read(tmp_path, {"doc": PDF, "quote": quote, "page": 2})
    assert labels == [[(PDF, quote)]]
    assert ("stand in several places" in said) == is_named
