"""Chunks that follow a Markdown document's headings."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

from rbot_retrieval.chunking.recursive import Recursive
from rbot_retrieval.chunking.sized import SizedChunker

_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n.*?\n\1[ \t]*(?:\n|\Z)", re.DOTALL)
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
_HEADING = re.compile(r" {0,3}#{1,6}(?:\s|$)")
_UNDERLINE = re.compile(r" {0,3}(?:=+|--+)\s*$")
_NOT_A_TITLE = re.compile(r"\s*(?:[-*+>|]|\d+[.)])\s|    ")


class Markdown(SizedChunker):
    """Starts a chunk at each heading, and cuts a longer section as `recursive` does."""

    type: Literal["markdown"] = "markdown"

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        splitter = Recursive(size=self.size, overlap=self.overlap)
        for start, end in pairwise([0, *section_starts(text), len(text)]):
            yield from splitter.spans_within(text, start, end)


def section_starts(text: str) -> Iterator[int]:
    """Where each heading begins. One that follows another directly stays in its section."""
    front = _FRONT_MATTER.match(text)
    at = front.end() if front else 0
    fence = ""
    paragraph: int | None = None
    has_body = had_body = False
    for line in text[at:].split("\n"):
        if fence:
            if line.strip().startswith(fence) and not line.strip().strip(fence[0]):
                fence = ""
        elif opening := _FENCE.match(line):
            fence, paragraph, has_body = opening[1], None, True
        elif _HEADING.match(line):
            if has_body:
                yield at
            paragraph, has_body = None, False
        elif paragraph is not None and _UNDERLINE.match(line):
            if had_body:
                yield paragraph
            paragraph, has_body = None, False
        elif not line.strip() or _NOT_A_TITLE.match(line):
            paragraph, has_body = None, has_body or bool(line.strip())
        elif paragraph is None:
            paragraph, had_body, has_body = at, has_body, True
        at += len(line) + 1
