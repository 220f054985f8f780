"""PDFs, Office files, notebooks and tables as documents."""

import json
import zipfile
from datetime import date

import pytest

from rbot_retrieval.formats.corpus import read_corpus
from rbot_retrieval.formats.documents import extraction
from rbot_retrieval.model.runs import Hit
from rbot_retrieval.pipeline.locating import Locator
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.workspace import Workspace
from rbot_retrieval.text.quotes import Searchable
from support.documents import pdf

BODIES = [
    ["Kayaks may be hired for six hours.", "Annual plans are refund-", "able for"],
    ["30 days after the first payment."],
    ["Lockers are emptied on Fridays."],
    ["Dogs must stay on a lead."],
]
MANUAL = pdf(*(["Club manual", *body, f"Page {n} of 4"] for n, body in enumerate(BODIES, 1)))


def read(root, files, sources=("docs",), **options):
    (root / "docs").mkdir(exist_ok=True)
    for name, content in files.items():
        (root / "docs" / name).write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
    return read_corpus(sources, Workspace(root, root / "cache"), **({"opted_in": True} | options))


def test_a_sentence_that_turns_a_page_is_found_and_its_page_is_cited(tmp_path):
    (document,) = read(tmp_path, {"m.pdf": MANUAL})
    quote = "Annual plans are refundable for 30 days after the first payment."
    ((start, end),) = Searchable(document.text).find(quote)
    assert str(document.place_of(start)) == "docs/m.pdf, page 1"
    assert document.page_of(end - 1) == 2 and "Club manual" not in document.text


def test_a_folder_keeps_its_corpus_until_it_opts_in(tmp_path):
    files = {"a.md": "Text.", "m.pdf": MANUAL, "t.csv": "text\nRow.", "n.ipynb": '{"cells": []}'}
    corpus = read(tmp_path, files, opted_in=False)
    assert list(corpus.positions) == ["a.md"] and "`documents = true`" in corpus.warnings[0]
    assert list(read(tmp_path, {}).positions) == ["a.md", "m.pdf", "t.csv:1"]
    assert list(read(tmp_path, {}, ["docs/m.pdf"], opted_in=False).positions) == ["m.pdf"]


def test_files_that_give_no_text_are_named_with_the_cause(tmp_path):
    from PIL import Image

    files = {
        "a.md": "Text.",
        "locked.pdf": pdf(["Secret"], password="x"),
        "cut.pdf": MANUAL[:200],
        "cut.docx": b"PK\x03\x04",
        "cut.parquet": b"PAR1",
        "cut.ipynb": "{",
        "locked.xlsx": b"\xd0\xcf\x11\xe0",
    }
    read(tmp_path, files)
    Image.new("L", (9, 9)).save(tmp_path / "docs/scan.pdf")
    assert [each.partition("corpus ")[2] for each in read(tmp_path, {}).warnings] == [
        "(damaged): docs/cut.docx, docs/cut.ipynb, docs/cut.parquet, docs/cut.pdf.",
        "(encrypted): docs/locked.pdf.",
        "(encrypted, or in Office's old format): docs/locked.xlsx.",
        "(scanned or empty, with no text): docs/scan.pdf.",
    ]


def test_an_archive_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(extraction.limits, "MAX_DOCUMENT_BYTES", 1000)
    read(tmp_path, {"a.md": "Text."})
    with zipfile.ZipFile(tmp_path / "docs/big.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", " " * 5_000_000)
    with pytest.raises(RbotError, match=r"big.docx.*unpacks to more than"):
        read(tmp_path, {})


def test_extraction_is_cached_by_content_and_version_and_an_upgrade_is_no_edit(
    tmp_path, monkeypatch
):
    import pypdfium2

    first = read(tmp_path, {"a.md": "Text.", "m.pdf": MANUAL})
    with monkeypatch.context() as broken:
        broken.setattr(pypdfium2.PdfDocument, "__len__", None)
        assert read(tmp_path, {})["m.pdf"].pages == first["m.pdf"].pages
        broken.setattr(extraction, "version", lambda package: "99")
        assert "m.pdf" not in read(tmp_path, {})
    monkeypatch.setattr(extraction, "version", lambda package: "99")
    later = read(tmp_path, {})
    assert later.fingerprint == first.fingerprint and later.extractors != first.extractors


def test_word_and_powerpoint_give_tables_tracked_insertions_and_notes(tmp_path):
    import docx
    import pptx
    from docx.oxml import OxmlElement

    cells = [{"source": ["# Hire\n", "Six hours."]}, {"source": "x = 1", "outputs": ["7"]}]
    read(tmp_path, {"n.ipynb": json.dumps({"cells": cells})})
    word = docx.Document()
    paragraph = word.add_paragraph("Hire is for ")
    for change, text in (("w:del", "five"), ("w:ins", "six")):
        paragraph._p.append(tracked := OxmlElement(change))
        tracked.append(paragraph.add_run(text)._r)
    for cell, text in zip(word.add_table(1, 2).rows[0].cells, ("Pro", "30"), strict=True):
        cell.text = text
    word.save(tmp_path / "docs/w.docx")
    deck = pptx.Presentation()
    for title in ("Hire", "Dogs"):
        slide = deck.slides.add_slide(deck.slide_layouts[0])
        slide.shapes.title.text = title
    slide.notes_slide.notes_text_frame.text = "On a lead."
    deck.save(tmp_path / "docs/p.pptx")
    corpus = read(tmp_path, {})
    assert {each.id: each.text for each in corpus} == {
        "n.ipynb": "# Hire\nSix hours.\n\nx = 1",
        "p.pptx": "Hire\n\nDogs\nOn a lead.",
        "w.docx": "Hire is for six\n\nPro | 30",
    }
    assert [str(each.place_of(8)) for each in corpus][1:] == ["docs/p.pptx, page 2", "docs/w.docx"]


@pytest.mark.parametrize("name", ["t.csv", "semi.csv", "t.tsv", "t.xlsx", "t.parquet"])
def test_a_table_gives_the_same_documents_however_it_was_saved(tmp_path, name):
    import openpyxl
    import pyarrow.parquet

    rows = [[0, "# Hire, or buy", date(2025, 1, 31)], [1, "Dogs", date(2025, 2, 1)]]
    files = {
        "t.csv": 'id,text,date\n0,"# Hire, or buy",2025-01-31\n1,Dogs,2025-02-01',
        "semi.csv": "Our FAQ;;\r\n\r\nText;ID;Date\r\n# Hire, or buy;0;2025-01-31\r\n;;\r\n"
        "Dogs;1;2025-02-01\r\n",
        "t.tsv": "id\ttext\tdate\n0\t# Hire, or buy\t2025-01-31\n1\tDogs\t2025-02-01\n",
    }
    read(tmp_path, files)
    book = openpyxl.Workbook()
    for row in (["Our FAQ"], [], ["id", "text", "date"], *rows):
        book.active.append(row)
    book.save(tmp_path / "docs/t.xlsx")
    columns = dict(zip(("id", "text", "date"), zip(*rows, strict=True), strict=True))
    pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "docs/t.parquet")
    corpus = read(tmp_path, {}, [f"docs/{name}"], opted_in=False)
    found = [(each.id, each.text, each.timestamp) for each in corpus]
    assert found == [("0", "# Hire, or buy", "2025-01-31"), ("1", "Dogs", "2025-02-01")]


def test_a_row_with_no_text_column_is_its_cells(tmp_path):
    (document,) = read(tmp_path, {"faq.csv": "Question,Answer\nDogs?,On a lead."})
    assert (document.id, document.text) == ("faq.csv:1", "Question: Dogs?\nAnswer: On a lead.")
    assert "keyed.csv:dogs" in read(tmp_path, {"keyed.csv": "id,text\ndogs,On a lead."})


@pytest.mark.parametrize(("price", "placed"), [("30", True), ("45", False)])
def test_another_librarys_order_of_cells_is_placed_unless_a_figure_differs(tmp_path, price, placed):
    rows = ["Basic plan for members 10 euros", "Family plan with lockers 30 euros monthly"]
    after = "All prices include the hire of one kayak and a paddle."
    corpus = read(tmp_path, {"m.pdf": pdf(["Dogs must stay on a lead.", *rows, after])})
    text = f"Basic plan for members Family plan with lockers 10 euros {price} euros monthly {after}"
    hit = Locator(corpus).place(Hit(doc="docs/m.pdf", text=text))
    expected = "\n".join([*rows, after[:-1]]) if placed else None
    assert (hit.start and corpus["m.pdf"].text[hit.start : hit.end]) == expected
