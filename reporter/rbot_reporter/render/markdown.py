"""Blocks as GitHub's Markdown."""

from __future__ import annotations

from collections.abc import Iterable
from urllib.parse import quote

from rbot_reporter.render import escaping
from rbot_reporter.render.blocks import (
    Block,
    Bullets,
    Code,
    Extra,
    Heading,
    Item,
    Line,
    Link,
    Paragraph,
    Section,
    Strong,
    Struck,
    Table,
    Verbatim,
)

ICONS = {"pass": "✅", "inconclusive": "⚠️", "fail": "❌"}


def to_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(filter(None, map(_block, blocks))) + "\n"


def _block(block: Block) -> str:
    match block:
        case Heading(line, tone):
            return f"### {f'{ICONS[tone]} ' if tone else ''}{_inline(line)}"
        case Paragraph(line):
            return _line(line)
        case Bullets(items):
            return "\n".join(map(_bullet, items))
        case Table():
            return _table(block)
        case Verbatim(text, language):
            fence = escaping.backtick_fence(text, 3)
            return f"{fence}{language}\n{escaping.printable(text).rstrip()}\n{fence}"
        case Section(title, summary, blocks):
            label = f"<b>{escaping.html_text(title)}</b>"
            label += f": {escaping.html_text(summary)}" if summary else ""
            return f"<details><summary>{label}</summary>\n\n{to_markdown(blocks)}\n</details>"
        case Extra():
            return ""


def _bullet(item: Line | Item) -> str:
    if not isinstance(item, Item):
        return f"- {_line(item)}"
    return "\n".join([f"- {_line(item.line)}", *(f"  - {_line(line)}" for line in item.children)])


def _table(table: Table) -> str:
    def row(cells: Iterable[Line]) -> str:
        return f"| {' | '.join(_inline(cell, in_table=True) for cell in cells)} |"

    rules = ("--:" if table.is_right(column) else "---" for column in range(len(table.header)))
    return "\n".join([row(table.header), f"|{'|'.join(rules)}|", *map(row, table.rows)])


def _line(line: Line) -> str:
    return escaping.markdown_line_start(_inline(line))


def _inline(line: Line, *, in_table: bool = False) -> str:
    match line:
        case str():
            return escaping.markdown_text(line)
        case Code(text):
            return escaping.markdown_code(text, in_table=in_table)
        case Strong(text):
            # Asterisks fail to close beside punctuation that is followed by a letter.
            return f"<b>{escaping.markdown_text(text)}</b>"
        case Struck(text):
            return f"<del>{escaping.markdown_text(text)}</del>"
        case Link(content, url):
            text = _inline(content, in_table=in_table)
            return text if url is None else f"[{text}]({quote(url, safe='%/:?=&#@+,;~')})"
        case _:
            return _concatenated(_inline(part, in_table=in_table) for part in line)


def _concatenated(parts: Iterable[str]) -> str:
    """Join rendered parts so that no two make an image or a longer run of backticks."""
    text = ""
    for part in parts:
        clash = (text[-1:], part[:1]) in {("!", "["), ("`", "`")}
        text += f"\u2060{part}" if clash else part
    return text
