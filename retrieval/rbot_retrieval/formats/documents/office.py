"""The text of Word and PowerPoint files."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from rbot_retrieval.formats.corpus import CorpusFile
from rbot_retrieval.formats.documents.extraction import Extracted, extracted, within_limit
from rbot_retrieval.model.documents import Document

# Deleted and moved-away text, a shape's second copy for old readers, and tab stops.
_UNSEEN = frozenset({"del", "moveFrom", "Fallback", "pPr"})
_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOTES = ("/footnotes", "/endnotes")


def read_docx(file: CorpusFile) -> list[Document]:
    return extracted(file, "python-docx", _paragraphs)


def read_pptx(file: CorpusFile) -> list[Document]:
    return extracted(file, "python-pptx", _slides)


def _paragraphs(file: CorpusFile) -> Extracted:
    from docx import Document as open_docx
    from docx.oxml.parser import parse_xml

    document = open_docx(str(file.path))
    related = document.part.rels.values()
    notes = [parse_xml(each.target_part.blob) for each in related if each.reltype.endswith(_NOTES)]
    blocks = (block for root in (document.element, *notes) for block in _blocks(root))
    return Extracted(within_limit(blocks, file))


def _slides(file: CorpusFile) -> Extracted:
    from pptx import Presentation

    def text(slide: Any) -> str:
        frame = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
        return "\n".join([*_blocks(slide.element), frame.text if frame is not None else ""])

    return Extracted(within_limit(map(text, Presentation(str(file.path)).slides), file), True)


def _blocks(element: Any) -> Iterator[str]:
    """Each paragraph and table row in the XML.

    The libraries' own lists leave out tracked insertions, content controls and text boxes.
    """
    for child in element:
        if (name := _name(child)) == "p":
            yield from filter(None, ["".join(_runs(child)).strip()])
        elif name == "tr":
            yield " | ".join(filter(None, (" ".join(_blocks(cell)) for cell in child)))
        elif name not in _UNSEEN:
            yield from _blocks(child)


def _runs(element: Any) -> Iterator[str]:
    for child in element:
        if (name := _name(child)) == "t":
            yield child.text or ""
        elif name in _CHARACTERS:
            yield _CHARACTERS[name]
        elif name == "p":
            yield f"\n{''.join(_runs(child))}\n"
        elif name not in _UNSEEN:
            yield from _runs(child)


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]
