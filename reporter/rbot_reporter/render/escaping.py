"""Users' text made inert for Markdown, HTML, a terminal and a spreadsheet."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Sequence

# Control characters, lone surrogates, and the marks that reverse the direction of text.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_WORKFLOW_COMMAND = re.compile(r"(?<=:)(?=:[a-zA-Z])|(?<=#)(?=#\[)")
_MARKUP = re.compile(r"[\\`*_\[\]|~$#]")
# GitHub finds mentions, references, emoji and bare URLs after it has undone backslashes.
# A metric's name, such as recall@10, is neither a mention nor an address.
_AUTOLINK = re.compile(
    r"(?<=@)(?=\w)(?!(?a:(?<=[a-z]@))\d+c?(?![\w-]|\.[\w.-]))|"
    r"(?<=#)(?=\d)|(?<=:)(?=//|[\w+-]+:)|(?<=\bwww)(?=\.)|(?<=\bGH)(?=-\d)",
    re.IGNORECASE,
)
_BLOCK_START = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=]))")
_JOINER = "\u2060"


def legible(text: str) -> str:
    """Text with no character that cannot be encoded, or that disturbs the text around it."""
    return _UNPRINTABLE.sub("\ufffd", text)


def printable(text: str) -> str:
    """Text that moves no cursor and that a runner does not take for a workflow command."""
    return _WORKFLOW_COMMAND.sub(_JOINER, legible(text))


def one_line(text: str) -> str:
    return printable(re.sub(r"[\t\n\r\x0b\x0c\x85\u2028\u2029]+", " ", text))


def html_text(text: str) -> str:
    """Text for an HTML element inside a comment. It pings nobody and links nowhere."""
    unlinked = _AUTOLINK.sub(_JOINER, one_line(text))
    return unlinked.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def markdown_text(text: str) -> str:
    """Text that GitHub's Markdown shows as it is, on one line."""
    return _MARKUP.sub(r"\\\g<0>", html_text(text))


def markdown_line_start(line: str) -> str:
    """Keep a rendered line from starting a list, a rule or indented code."""
    return _BLOCK_START.sub(r"\1\\", line.lstrip(), count=1)


def markdown_code(text: str, *, in_table: bool = False) -> str:
    line = one_line(text).strip() or " "
    if in_table:
        # A backslash before a pipe would undo the escape that keeps the cell whole.
        line = line.replace("\\|", f"\\{_JOINER}|").replace("|", "\\|")
    fence = backtick_fence(line, 1)
    return f"{fence} {line} {fence}" if "`" in line else f"{fence}{line}{fence}"


def backtick_fence(text: str, at_least: int) -> str:
    longest = max((len(run) for run in re.findall("`+", text)), default=0)
    return "`" * max(at_least, longest + 1)


def csv_cell(text: str) -> str:
    """Text that a spreadsheet does not take for a formula."""
    return f"'{text}" if text.lstrip()[:1] in tuple("=+-@") or text[:1] in tuple("\t\r") else text


def to_csv(header: Sequence[str], rows: Iterable[Sequence[str | float | None]]) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(header)
    for row in rows:
        writer.writerow(csv_cell(cell) if isinstance(cell, str) else cell for cell in row)
    return buffer.getvalue()
