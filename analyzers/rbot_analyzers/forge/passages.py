"""A corpus as the sentences and table rows that a label can quote."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from rbot_retrieval.model.documents import Document

_FRONT_MATTER = re.compile(r"\A(---|\+\+\+)\n.*?\n\1\n", re.S)
_LINE = re.compile(r"[^\n]*\n?")
_HEADING = re.compile(r" {0,3}(#{1,6}) +(.*)| ?((?:= ?){1,6})([^=]+)(?:= ?)+")
_UNDERLINE = re.compile(r"([=~^-])\1{2,}")
_BULLET = re.compile(r"\s*(?:[-*+>•]|\d{1,2}[.)])\s+")
_RULE = re.compile(r"[\s|:+=-]+")
_STOP = re.compile(r"""[.!?][.”"')\]]{0,4}(?=\s+[^\s\d])|[。！？]""")
_SHORT_FORM = re.compile(
    r"(?i)(?:\b(?:[a-z]|inc|corp|co|ltd|no|mr|mrs|ms|dr|st|vs|etc|lt|col|gen|fig|approx))\Z"
)
_LINK = re.compile(r"!?\[([^\]\n]{0,200})\]\([^)\n]{0,300}\)")
_MAX_PASSAGE = 1_000
_MAX_PARAGRAPH = 20_000
_MIN_PROSE = 30


@dataclass(frozen=True, slots=True, eq=False)
class TextTable:
    header: tuple[str, ...]
    caption: str
    """The sentence before the table."""


class Passage(NamedTuple):
    """A sentence, or one row of a table."""

    doc: str
    start: int
    text: str
    title: str
    """Of its document or, in a file of many articles, of its article."""
    heading: str
    paragraph: str
    """Its paragraph or table; in a text without breaks, its neighbourhood."""
    opens_section: bool = False
    table: TextTable | None = None

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def setting(self) -> str:
        """What a reader knows on coming to it: the headings, and a table's caption and header."""
        table = (self.table.caption, *self.table.header) if self.table else ()
        return " ".join((self.title, self.heading, *table))


def plain(text: str) -> str:
    """The text on one line, without Markdown's links, emphasis and backticks."""
    return " ".join(re.sub(r"\*+|`+", "", _LINK.sub(r"\1", text)).split())


def is_prose(passage: Passage) -> bool:
    """Whether a passage reads as a sentence, and not as code, a row, names or a bare link."""
    text = plain(passage.text)
    symbols = len(re.findall(r"[=(){}\[\]<>|\\]", text))
    return not passage.table and len(text) >= _MIN_PROSE and symbols <= len(text) / 25


def cells_of(row: str) -> tuple[str, ...]:
    inner = row.strip().removeprefix("|").removesuffix("|")
    return tuple(plain(cell) for cell in re.split(r"(?<!\\)\|", inner))


def passages_of(document: Document) -> Iterator[Passage]:
    """A document's sentences and rows, in order, without headings, code or front matter."""
    title, heading, opens, caption = plain(document.title), "", True, ""
    for block in _blocks(document.text):
        text = document.text[block.start : block.end]
        if block.level:
            name = plain(re.sub(r"\{#.*|#+\s*$", "", block.name))
            title, heading = (name, "") if block.level == 1 else (title, name)
            opens, caption = True, ""
            continue
        place = Passage(document.id, block.start, text, title, heading, text)
        for passage in _rows(place, caption) if block.is_table else _sentences(place):
            if len(passage.text) <= _MAX_PASSAGE:
                yield passage._replace(opens_section=True) if opens else passage
            opens, caption = False, "" if block.is_table else plain(passage.text[-_MAX_PASSAGE:])


@dataclass(slots=True)
class _Block:
    start: int
    end: int
    is_table: bool = False
    level: int = 0
    """Above 0 for a heading."""
    name: str = ""


def _blocks(text: str) -> list[_Block]:
    front = _FRONT_MATTER.match(text)
    blocks: list[_Block] = []
    in_code = runs_on = False
    for match in _LINE.finditer(text, front.end() if front else 0):
        line, (start, end) = match[0].rstrip(), match.span()
        is_fence = line.lstrip().startswith(("```", "~~~")) and not (runs_on and line[0] == "~")
        in_code ^= is_fence
        if in_code or is_fence or not line:
            runs_on = False
        elif len(line) < 200 and (found := _HEADING.fullmatch(line)):
            level = len((found[1] or found[3]).replace(" ", ""))
            blocks.append(_Block(start, end, level=level, name=found[2] or found[4] or ""))
            runs_on = False
        elif _UNDERLINE.fullmatch(line):
            if runs_on and not blocks[-1].is_table:
                last = blocks[-1]
                last.level, last.name = 1 if len(blocks) == 1 else 2, text[last.start : last.end]
            runs_on = False
        else:
            is_table = " | " in line or line.lstrip().startswith("|")
            bullet = None if is_table else _BULLET.match(line)
            if runs_on and not bullet and blocks[-1].is_table == is_table:
                blocks[-1].end = end
            else:
                blocks.append(_Block(start + (bullet.end() if bullet else 0), end, is_table))
            # A line this long was not wrapped, so its end is the end of a paragraph.
            runs_on = is_table or len(line) < 200
    return blocks


def _sentences(block: Passage) -> Iterator[Passage]:
    text, start = block.text, 0
    stops = (
        stop.end()
        for stop in _STOP.finditer(text)
        if not _SHORT_FORM.search(text, max(stop.start() - 7, 0), stop.start())
    )
    for end in (*stops, len(text)):
        piece = text[start:end]
        if sentence := piece.strip():
            at = block.start + start + len(piece) - len(piece.lstrip())
            near = text if len(text) <= _MAX_PARAGRAPH else text[max(start - 500, 0) : end + 500]
            yield block._replace(start=at, text=sentence, paragraph=near)
        start = end


def _rows(block: Passage, caption: str) -> Iterator[Passage]:
    lines = list(re.finditer(r"\S(?:[^\n]*\S)?", block.text))
    table = TextTable(cells_of(lines[0][0]), caption)
    for line in lines[1:]:
        if not _RULE.fullmatch(line[0]):
            yield block._replace(start=block.start + line.start(), text=line[0], table=table)
