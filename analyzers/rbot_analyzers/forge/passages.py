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
_HIDDEN = re.compile(
    r"(?s)<!--.*?(?:-->|\Z)|<(script|style|pre)\b.*?(?:</\1>|\Z)|\{/\*.*?(?:\*/\}|\Z)"
)
_MARKUP = re.compile(
    r"""\s*(?: :::.* | (?:!!!|\?\?\?\+?|===|///)\s.* | ///  # directives, admonitions and tabs
      | \.\.\s.* | :[\w -]+:(?:\s.*)?                       # reStructuredText's, with options
      | \[[^\]]+\]:\s.* | >\s*\[!\w+\].*                    # link targets and alerts
      | (?:</?[A-Za-z][^<>]*>\s*)+ | \{[{%*!].*[%}*!]\}     # tags and templates
      | import\s.*\sfrom\s+['"].* | (?:>>>|\$)\s.*
    )""",
    re.X,
)
_CODE_FOLLOWS = re.compile(r"\s*(?:\.\. (?:\w*code[\w-]*|math|toctree|raw)::.*|(?!\.\. ).*[^:]::)")
_NOT_PROSE = re.compile(r"</?[A-Za-z][^<>]*>|\{[{%]|://|^[#@$]|[;{]$")
_CODE_SPAN = re.compile(r"`[^`]{1,80}`")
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
    return " ".join(re.sub(r"(?::[a-z]+)+:`~?|\*+|`+", "", _LINK.sub(r"\1", text)).split())


def is_prose(passage: Passage) -> bool:
    """Whether a passage reads as a sentence, and not as code, a row, names or a bare link."""
    text = plain(passage.text)
    symbols = len(re.findall(r"[=(){}\[\]<>|\\]", text))
    if passage.table or len(text) < _MIN_PROSE or symbols > len(text) / 25:
        return False
    words = plain(_CODE_SPAN.sub("", _LINK.sub("", passage.text)))
    return sum(map(str.isalpha, words)) >= len(text) / 3 and not _NOT_PROSE.search(words)


def cells_of(row: str) -> tuple[str, ...]:
    inner = row.strip().removeprefix("|").removesuffix("|")
    return tuple(plain(cell) for cell in re.split(r"(?<!\\)\|", inner))


def passages_of(document: Document) -> Iterator[Passage]:
    """A document's sentences and rows, in order, without headings, code, comments or markup."""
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


def _lines(text: str) -> Iterator[tuple[str, int, int]]:
    """Each line with its span. One that a reader does not see as text is empty."""
    front = _FRONT_MATTER.match(text)
    in_code, hidden_until, code_below, last = False, 0, None, ""
    for match in _LINE.finditer(text, front.end() if front else 0):
        line, start = match[0].rstrip(), match.start()
        indent = len(line) - len(line.lstrip())
        if line and code_below is not None and indent <= code_below:
            code_below = None
        is_underline = last and line.startswith("~") and _UNDERLINE.fullmatch(line)
        if start < hidden_until or code_below is not None:
            line = ""
        elif line.lstrip().startswith(("```", "~~~")) and not is_underline:
            in_code, line = not in_code, ""
        elif in_code:
            line = ""
        elif hidden := _HIDDEN.match(text, start + indent):
            hidden_until, line = hidden.end(), ""
        elif len(line) < _MAX_PASSAGE:
            code_below = indent if _CODE_FOLLOWS.fullmatch(line) else None
            line = "" if _MARKUP.fullmatch(line) else line
        last = line
        yield line, start, match.end()


def _blocks(text: str) -> list[_Block]:
    blocks: list[_Block] = []
    runs_on = False
    for line, start, end in _lines(text):
        if not line:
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
