"""A small document model, so that a finding is worded once for Markdown, terminal and site.

A plain `str` is always literal text: each renderer escapes it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias


@dataclass(frozen=True, slots=True)
class Code:
    text: str


@dataclass(frozen=True, slots=True)
class Strong:
    text: str


@dataclass(frozen=True, slots=True)
class Struck:
    """Text that was removed."""

    text: str


@dataclass(frozen=True, slots=True)
class Link:
    """A link, or plain content if `url` is None."""

    content: Line
    url: str | None


Line: TypeAlias = "str | Code | Strong | Struck | Link | Sequence[Line]"
Tone: TypeAlias = Literal["pass", "inconclusive", "fail"]


@dataclass(frozen=True, slots=True)
class Heading:
    line: Line
    tone: Tone | None = None


@dataclass(frozen=True, slots=True)
class Paragraph:
    line: Line


@dataclass(frozen=True, slots=True)
class Item:
    """A bullet with nested bullets."""

    line: Line
    children: Sequence[Line] = ()


@dataclass(frozen=True, slots=True)
class Bullets:
    items: Sequence[Line | Item]


@dataclass(frozen=True, slots=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Line]]
    align: str = ""
    """`l` or `r` for each column. By default the first is left and the others are right."""

    def is_right(self, column: int) -> bool:
        return self.align[column] == "r" if column < len(self.align) else column > 0


@dataclass(frozen=True, slots=True)
class Verbatim:
    """Lines to show as they are, such as a diff or a command."""

    text: str
    language: Literal["", "diff", "sh", "toml"] = ""


@dataclass(frozen=True, slots=True)
class Section:
    """A titled part, which Markdown folds away."""

    title: str
    summary: str
    blocks: Sequence[Block]
    urgent: bool = False
    """Whether the terminal shows the section's body without `--verbose`."""
    anchor: str = ""
    """The fragment that links to the section on the site."""


@dataclass(frozen=True, slots=True)
class Extra:
    """Blocks that only the site has room for. It folds them away if there is a summary."""

    summary: str
    blocks: Sequence[Block]


Block: TypeAlias = Heading | Paragraph | Bullets | Table | Verbatim | Section | Extra


@dataclass(frozen=True, slots=True)
class View:
    """A finding's words by role. Iteration gives its blocks in the order of Markdown and terminal.

    The site lays the parts out on a page, and adds charts.
    """

    headline: Line
    tone: Tone | None = None
    heading: str = ""
    """Takes the headline's place off the site, where no page says what the finding is about."""
    opening: Sequence[Block] = ()
    figures: Table | None = None
    """The main table, to which the site may add a chart as a column."""
    remarks: Sequence[Block] = ()
    """What follows the figures."""
    sections: Sequence[Section] = ()
    closing: Sequence[Block] = ()
    conclusion: Line = ""
    """The last sentence in a terminal, and the first on the site."""

    def __iter__(self) -> Iterator[Block]:
        yield Heading(self.heading or self.headline, self.tone)
        yield from (*self.opening, *filter(None, [self.figures]), *self.remarks)
        yield from (*self.sections, *self.closing)
        if self.conclusion:
            yield Paragraph(self.conclusion)


def prose(sentence: str) -> Line:
    """A finding's sentence, in which backticks mark code."""
    parts = sentence.split("`")
    if len(parts) % 2 == 0:
        return sentence
    return [Code(part) if index % 2 else part for index, part in enumerate(parts) if part]


def joined(lines: Sequence[Line], separator: str = " ") -> Line:
    """The lines that are not empty, with a separator between them."""
    parts: list[Line] = []
    for line in filter(None, lines):
        parts += [separator, line] if parts else [line]
    return parts
