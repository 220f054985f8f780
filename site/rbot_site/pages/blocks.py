"""The reporter's blocks as HTML, so that the site words a finding as the comment does."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

from markupsafe import Markup, escape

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
    prose,
)
from rbot_reporter.render.markdown import ICONS
from rbot_reporter.views.links import THIS_PAGE, Links

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_NOTHING = Markup()
_SIGNS = {
    f"{icon} ": Markup('<span class="sign {0}" role="img" aria-label="{0}"></span> ').format(
        verdict
    )
    for verdict, icon in ICONS.items()
}
_FOLDED = Markup('<details><summary>{}</summary><div class="stack">{}</div></details>')
_COPYABLE = Markup(
    '<div class="copyable"><button class="button needs-script" type="button">Copy</button>'
    "<pre>{}</pre></div>"
)
_FEW_COLUMNS = 3
_DIFF_LINES = {"+": Markup("<ins>{}</ins>"), "-": Markup("<del>{}</del>")}


def to_html(blocks: Iterable[Block], level: int = 2) -> Markup:
    """Blocks as HTML. `level` is that of a section's heading."""
    return Markup("\n").join(_block(block, level) for block in blocks)


def line_html(line: Line) -> Markup:
    match line:
        case str():
            return _SIGNS.get(line) or escape(line)
        case Code(text):
            return Markup("<code>{}</code>").format(text)
        case Strong(text):
            return Markup("<b>{}</b>").format(text)
        case Struck(text):
            return Markup("<del>{}</del>").format(text)
        case Link(content, url):
            if not url or not url.startswith(("https://", "http://", "../", f"{THIS_PAGE}#")):
                return line_html(content)
            address = url if url.startswith("../") else url.removeprefix(THIS_PAGE)
            return Markup('<a href="{}">{}</a>').format(address, line_html(content))
        case _:
            return _NOTHING.join(map(line_html, line))


def prose_html(sentence: str) -> Markup:
    return line_html(prose(sentence))


def query_url(query_id: str) -> str:
    """The fragment that opens a query on a report's page. It is the one that comments use."""
    return (Links(page=THIS_PAGE).query(query_id) or "").removeprefix(THIS_PAGE)


def markdown_html(text: str) -> Markup:
    """What a person wrote in Markdown, with no raw HTML and nothing that a browser would fetch."""
    return Markup(_markdown().render(text))


@cache
def _markdown() -> MarkdownIt:
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False}).disable(["image", "heading", "lheading"])


def _block(block: Block, level: int) -> Markup:
    match block:
        case Heading(line):
            return Markup("<h{0}>{1}</h{0}>").format(level, line_html(line))
        case Paragraph(line):
            return Markup("<p>{}</p>").format(line_html(line))
        case Bullets(items):
            return _list(items)
        case Table():
            return _table(block)
        case Verbatim(text, language):
            marks = _DIFF_LINES if language == "diff" else {}
            lines = text.removesuffix("\n").split("\n")
            # Each line ends in a newline, without which git calls a patch corrupt.
            marked = (marks.get(each[:1], Markup("{}")).format(each) + "\n" for each in lines)
            return (_COPYABLE if language else Markup("<pre>{}</pre>")).format(
                _NOTHING.join(marked)
            )
        case Section(title, summary, blocks, _, anchor):
            name = Markup(' id="{}"').format(anchor) if anchor else ""
            return Markup(
                '<section class="card"{4}><h{0}>{1} <small>{2}</small></h{0}>{3}</section>'
            ).format(level, title, summary, to_html(blocks, level + 1), name)
        case Extra(summary, blocks):
            body = to_html(blocks, level)
            return _FOLDED.format(summary, body) if summary else body


def _list(items: Iterable[Line | Item]) -> Markup:
    def content(item: Line | Item) -> Markup:
        if not isinstance(item, Item):
            return line_html(item)
        return line_html(item.line) + (_list(item.children) if item.children else _NOTHING)

    listed = _NOTHING.join(Markup("<li>{}</li>").format(content(item)) for item in items)
    return Markup("<ul>{}</ul>").format(listed)


def _table(table: Table) -> Markup:
    """On a phone each row of a wide table is a block, whose cells name their columns."""
    is_wide = len(table.header) > _FEW_COLUMNS

    def cell(tag: str, column: int, content: Line) -> Markup:
        attributes = Markup(' class="n"' if table.is_right(column) else "")
        if is_wide and tag == "td" and column and (name := "".join(table.header[column:][:1])):
            attributes += Markup(' data-name="{}"').format(name)
        tag = tag if content else "td"
        return Markup("<{0}{1}>{2}</{0}>").format(tag, attributes, line_html(content))

    def row(cells: Iterable[Line], tag: str) -> Markup:
        return Markup("<tr>{}</tr>").format(
            _NOTHING.join(cell(tag, column, content) for column, content in enumerate(cells))
        )

    return Markup(
        '<div class="scroll{}" tabindex="0"><table><thead>{}</thead><tbody>{}</tbody></table></div>'
    ).format(
        " stacks" * is_wide,
        row(table.header, "th"),
        _NOTHING.join(row(cells, "td") for cells in table.rows),
    )
