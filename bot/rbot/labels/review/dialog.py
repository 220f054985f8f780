"""Asking a person in the terminal, and saving each answer at once."""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import click

from rbot.labels.files import SuiteFiles
from rbot_analyzers.anchors.edits import sentences
from rbot_analyzers.labels.repairs import LabelEdit
from rbot_reporter.render.blocks import Block, Code, Heading, Line, Paragraph, Table
from rbot_reporter.render.terminal import print_blocks
from rbot_retrieval.model.suite import Query

PERSON = "human"
_RANGE = re.compile(r"([0-9]{1,6})(?:\s*[-–]\s*([0-9]{1,6}))?")


class StoppedError(Exception):
    """The person has had enough for now."""


@dataclass
class Dialog:
    files: SuiteFiles
    saved: int = 0
    rewrites: int = 0
    """How many answers a check will want to have accepted."""

    def show(self, *blocks: Block) -> None:
        print_blocks(blocks, sys.stdout)
        click.echo()

    def introduce(self, position: tuple[int, int], topic: Line, query: Query) -> None:
        click.echo()
        self.show(
            Heading([f"[{position[0]} of {position[1]}] ", topic]),
            Paragraph([Code(query.id), " ", query.text]),
        )

    def read(self, prompt: str) -> str:
        try:
            return str(click.prompt(prompt, default="", show_default=False)).strip()
        except click.Abort:
            click.echo()
            raise StoppedError from None

    def choose(self, options: Mapping[str, str], pattern: str | None = None) -> str | None:
        """The key of an option, or an answer that fits the pattern. None to skip."""
        offered = {**options, "s": "skip", "q": "quit"}
        prompt = ", ".join(f"[{key}] {what}" for key, what in offered.items())
        while True:
            answer = self.read(prompt).lower()
            answer = {"yes": "y", "no": "n", "skip": "s", "quit": "q"}.get(answer, answer)
            if answer == "q":
                raise StoppedError
            if answer in ("s", ""):
                return None
            if (len(answer) == 1 and answer in options) or re.fullmatch(pattern or "", answer):
                return answer
            click.echo("That is none of these.")

    def narrow(self, text: str, options: Mapping[str, str]) -> tuple[int, int] | str | None:
        """The span of the sentences that the person picks, another option's key, or None."""
        spans = sentences(text)
        rows = [(str(number), text[slice(*span)]) for number, span in enumerate(spans, 1)]
        self.show(Table(("", "sentence"), rows, "rl"))
        while True:
            offered = {"2 or 2-3": "the sentences that answer it", **options}
            answer = self.choose(offered, _RANGE.pattern)
            if answer is None or (picked := _RANGE.fullmatch(answer)) is None:
                return answer
            first, last = int(picked[1]), int(picked[2] or picked[1])
            if 1 <= first <= last <= len(spans):
                return spans[first - 1][0], spans[last - 1][1]
            click.echo(f"The sentences go from 1 to {len(spans)}.")

    def save(self, edits: Sequence[LabelEdit], *, rewrite: bool = False) -> None:
        self.files.write(self.files.drafts(edits))
        self.saved += 1
        self.rewrites += rewrite
