"""Ways of naming documents and of laying out a corpus that public golden sets have."""

import json

import pytest

from rbot_retrieval.formats.corpus import read_corpus
from rbot_retrieval.formats.suite import read_suite
from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.workspace import Workspace

CORPUS = Corpus(
    [
        Document("Acme_10k_2025.pdf", "Sales rose.\nCosts fell.", pages=(0, 12)),
        Document("Bolt_10k_2025.pdf", "Sales fell.\nCosts rose.", pages=(0, 12)),
        Document("use.md", "Chunks a.pdf_0001 and a.pdf_0002.", metadata={"document_id": "D-1"}),
        Document("refunds-old.md", "No refunds."),
    ]
)


def read(folder, rows):
    (folder / "g.json").write_text(json.dumps(rows))
    return read_suite("g.json", (), Workspace(folder), None, lambda: CORPUS)


def labels(folder, **row):
    [query] = read(folder, [{"question": "Why?", **row}])
    return [(label.doc, label.quote) for label in query.labels]


def test_the_first_words_of_a_files_name_find_it_where_the_suite_names_files_so(tmp_path):
    assert labels(tmp_path, sources=["Acme p.2", "Bolt"]) == [
        ("Acme_10k_2025.pdf", "Costs fell."),
        ("Bolt_10k_2025.pdf", None),
    ]


@pytest.mark.parametrize("others", [[], ["use"]])
def test_a_lost_file_is_not_taken_for_one_that_starts_like_it(tmp_path, others):
    found = labels(tmp_path, expected_sources=["refunds", *others])
    assert len(found) == 1 + len(others)
    assert found[0][0] not in CORPUS


def test_an_id_in_the_front_matter_names_its_document(tmp_path):
    assert labels(tmp_path, expected_source_documents="D-1") == [("use.md", None)]


def test_a_comma_in_brackets_separates_no_names(tmp_path):
    remark = "none (not use, refunds-old, nor others)"
    found = labels(tmp_path, expected_sources=["use.md", remark])
    assert (len(found), found[0]) == (2, ("use.md", None))


def test_ids_are_no_quotes_although_a_document_mentions_them(tmp_path):
    chunks = [{"chunk_id": "a.pdf_0001"}, {"chunk_id": "a.pdf_0002"}]
    assert labels(tmp_path, relevant_chunks=chunks) == []


def test_a_conversation_among_questions_is_named_and_the_others_are_read(tmp_path):
    suite = read(
        tmp_path,
        [
            {"id": "a", "question": "Why?", "doc": "use.md"},
            {"id": "b", "conversation": ["Who?", "And why?"], "doc": "use.md"},
        ],
    )
    assert [query.id for query in suite] == ["a"]
    assert "no question is not read: b." in suite.warnings[0]


@pytest.mark.parametrize("docs", [["use.md"], ["use.md", "refunds-old.md"]])
def test_a_list_of_alternatives_is_said_to_count_in_full(tmp_path, docs):
    suite = read(tmp_path, [{"question": "Why?", "acceptable_sources": docs}])
    assert any("gate on `hit_rate`" in each for each in suite.warnings) == (len(docs) > 1)


@pytest.mark.parametrize(("size", "doc"), [(60, "d2"), (4, "d3")])
def test_qrels_count_topics_by_position_only_where_many_numbers_differ(tmp_path, size, doc):
    topics = (f"<top><num>{2 * n + 1}</num><title>topic {n}</title></top>" for n in range(size))
    (tmp_path / "t.xml").write_text("\n".join(topics))
    (tmp_path / "qrels").write_text("".join(f"{n} 0 d{n} 1\n" for n in range(1, size + 1)))
    suite = read_suite("t.xml", ["qrels"], Workspace(tmp_path))
    assert [label.doc for label in suite["3"].labels] == [doc]
    assert len(suite.warnings) == 1


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ({"version": 1, "documents": [{"id": "a", "text": "It rose."}]}, "It rose."),
        ({"a": "It rose."}, "It rose."),
        ({"a": {"title": "Sales", "body": "It rose."}}, "It rose."),
        (
            [{"faq_id": "a", "q": "And sales?", "a": "It rose.", "n": 3}],
            "q: And sales?\na: It rose.",
        ),
    ],
    ids=["wrapped", "texts", "keyed", "no-text-field"],
)
def test_a_json_corpus_may_be_wrapped_or_keyed(tmp_path, content, text):
    (tmp_path / "c.json").write_text(json.dumps(content))
    assert [(d.id, d.text) for d in read_corpus(["c.json"], Workspace(tmp_path))] == [("a", text)]


@pytest.mark.parametrize(
    "content",
    [
        ".I 1\n.T\nWings\n.A\nAnn\n.W\nLift & drag.\n.X\n1 5 1\n.I 2\n.W\nHeat.\n",
        "<doc>\n<docno>1</docno><text>Lift &amp; drag.</text></doc>\n"
        "<DOC><DOCNO> 2 </DOCNO>Heat.</DOC>",
    ],
    ids=["smart", "trec"],
)
def test_a_test_collections_file_gives_a_document_for_each_entry(tmp_path, content):
    (tmp_path / "c.all").write_text(content)
    corpus = read_corpus(["c.all"], Workspace(tmp_path))
    assert [(d.id, d.text) for d in corpus] == [("1", "Lift & drag."), ("2", "Heat.")]


def test_lines_of_markup_are_no_queries(tmp_path):
    (tmp_path / "q.txt").write_text("<queries>\n<item>\nrefunds\n</item>\n</queries>\n")
    with pytest.raises(RbotError, match="is XML"):
        read_suite("q.txt", (), Workspace(tmp_path))
