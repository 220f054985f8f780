"""The text of a PDF, page by page."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from threading import Lock

from rbot_retrieval.formats.corpus import CorpusFile
from rbot_retrieval.formats.documents.extraction import (
    Extracted,
    extracted,
    unreadable,
    within_limit,
)
from rbot_retrieval.formats.fields import listing
from rbot_retrieval.formats.text import unix_lines
from rbot_retrieval.model.documents import Document

# PDFium must not be called from two threads at once, even for different files.
_PDFIUM = Lock()
# PDFium joins the lines at a hyphen that ends one, and leaves one of these in its place.
_LINE_END_HYPHEN = re.compile("[\x02\ufffe]")
_NUMBER = re.compile(r"(?<!\d)\d{1,5}(?!\d)")
_COVERS = 2
_EDGE_LINES = 2
_MIN_RUNNING = 4
_MAX_FRONT_MATTER = 60


def read_pdf(file: CorpusFile) -> list[Document]:
    return extracted(file, "pypdfium2", _pages)


def _pages(file: CorpusFile) -> Extracted:
    import pypdfium2
    from pypdfium2 import raw

    scanned: list[str] = []

    def texts(pdf: pypdfium2.PdfDocument) -> Iterator[str]:
        for index in range(len(pdf)):
            with closing(pdf[index]) as page, closing(page.get_textpage()) as characters:
                text = characters.get_text_range()
                is_inside = 0 < index < len(pdf) - 1 or len(pdf) <= _COVERS
                if (
                    is_inside
                    and not text.strip()
                    and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
                ):
                    scanned.append(str(index + 1))
            yield _LINE_END_HYPHEN.sub("-\n", unix_lines(text))

    with _PDFIUM:
        try:
            pdf = pypdfium2.PdfDocument(file.path)
        except pypdfium2.PdfiumError as error:
            if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                raise unreadable("encrypted", file) from error
            raise
        with closing(pdf):
            pages = within_limit(texts(pdf), file)
    unread = f"has pages with only an image: {listing(scanned)}. Run OCR on it to have their text."
    return Extracted(_without_running_lines(pages), True, unread if scanned else None)


def _without_running_lines(pages: list[str]) -> list[str]:
    """Drops the headers and footers, which would cut in two each sentence that turns a page."""
    split = [page.strip().split("\n") for page in pages]
    counts = Counter(
        pattern
        for number, lines in enumerate(split)
        for pattern in {
            each
            for line in (*lines[:_EDGE_LINES], *lines[-_EDGE_LINES:])
            for each in _patterns(line, number)
        }
    )
    enough = max(_MIN_RUNNING, len(pages) / 2)
    for number, lines in enumerate(split):
        for edge in (0, -1) * _EDGE_LINES:
            if len(lines) > 1 and any(counts[p] >= enough for p in _patterns(lines[edge], number)):
                del lines[edge]
    return ["\n".join(lines) for lines in split]


def _patterns(line: str, page: int) -> Iterator[tuple[str, int | None, str]]:
    """The line as it stands, and with each figure read as the page's number."""
    line = line.strip()
    yield line, None, ""
    for figure in _NUMBER.finditer(line[:200]):
        if -_MAX_FRONT_MATTER <= (shift := int(figure[0]) - page) <= 1:
            yield line[: figure.start()], shift, line[figure.end() :]
