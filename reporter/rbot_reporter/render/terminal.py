"""Blocks on a terminal."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import IO

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table as RichTable
from rich.text import Text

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

_TONES = {"pass": "green", "inconclusive": "yellow", "fail": "red"}
_WIDTH_OF_A_LOG = 120


def print_blocks(blocks: Iterable[Block], stream: IO[str], *, verbose: bool = True) -> None:
    """Write blocks, in colour on a terminal. Unless verbose, only urgent sections unfold."""
    width = None if stream.isatty() else _WIDTH_OF_A_LOG
    console = Console(file=stream, width=width, highlight=False, markup=False, emoji=False)
    parts = []
    for is_diff, run in groupby(_with_diffs_outside(blocks, verbose), _is_diff):
        if is_diff:
            # `git apply` takes no diff that is indented, wrapped, or has its tabs expanded.
            parts += [escaping.printable(each.text) for each in run if isinstance(each, Verbatim)]
            continue
        with console.capture() as captured:
            console.print(_group(run, verbose))
        parts.append("".join(f"{line.rstrip()}\n" for line in captured.get().splitlines()))
    stream.write("\n".join(parts))


def _is_diff(block: Block) -> bool:
    return isinstance(block, Verbatim) and block.language == "diff" and block.text[:4] == "--- "


def _with_diffs_outside(blocks: Iterable[Block], verbose: bool) -> Iterator[Block]:
    for block in blocks:
        if isinstance(block, Section) and verbose and any(map(_is_diff, block.blocks)):
            yield from (Heading(block.title), *block.blocks)
        else:
            yield block


def _group(blocks: Iterable[Block], verbose: bool) -> Group:
    parts: list[RenderableType] = []
    after_fold = False
    for block in (each for each in blocks if not isinstance(each, Extra)):
        folded = isinstance(block, Section) and not (verbose or block.urgent)
        if parts and not (folded and after_fold):
            parts.append(Text())
        parts.append(_block(block, verbose))
        after_fold = folded
    return Group(*parts)


def _block(block: Block, verbose: bool) -> RenderableType:
    match block:
        case Heading(line, None):
            return Text.assemble(_inline(line), style="bold")
        case Heading(line, tone) if tone is not None:
            mark = (f"{tone.upper()}:", f"bold {_TONES[tone]}")
            return Text.assemble(mark, " ", _inline(line), style="bold")
        case Paragraph(line):
            return _inline(line)
        case Bullets(items):
            return _bullets(items)
        case Table():
            return _table(block)
        case Verbatim(text):
            return Padding(Text(escaping.printable(text).rstrip()), (0, 0, 0, 2))
        case Section(title, summary, blocks, urgent):
            label = Text.assemble((title, "bold"), _inline(f": {summary}" if summary else ""))
            if not (verbose or urgent):
                return label
            return Group(label, Padding(_group(blocks, verbose), (0, 0, 0, 2)))
    raise TypeError(block)


def _bullets(items: Iterable[Line | Item]) -> RichTable:
    grid = RichTable.grid(padding=(0, 1))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for item in items:
        grid.add_row("-", _inline(item.line if isinstance(item, Item) else item))
        if isinstance(item, Item) and item.children:
            grid.add_row("", _bullets(item.children))
    return grid


def _table(table: Table) -> RichTable:
    drawn = RichTable(box=None, pad_edge=False, header_style="dim")
    for column, title in enumerate(table.header):
        right = table.is_right(column)
        drawn.add_column(_inline(title), justify="right" if right else "left", overflow="fold")
    for row in table.rows:
        drawn.add_row(*map(_inline, row))
    return drawn


def _inline(line: Line) -> Text:
    match line:
        case str():
            return Text(escaping.one_line(line))
        case Code(text):
            return Text(escaping.one_line(text), style="cyan")
        case Strong(text):
            return Text(escaping.one_line(text), style="bold")
        case Struck(text):
            return Text(f"[-{escaping.one_line(text)}-]", style="red")
        case Link(content):
            return _inline(content)
        case _:
            return Text.assemble(*map(_inline, line))
