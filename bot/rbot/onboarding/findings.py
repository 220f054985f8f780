"""What `rbot doctor` finds."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from rbot_analyzers.report.base import Model
from rbot_analyzers.wording import count
from rbot_reporter.blocks import Block, Bullets, Heading, Item, Strong, prose

Subject = Literal["config", "corpus", "labels", "retriever", "lock", "gates", "workflows"]
Status = Literal["ok", "warning", "problem"]

_MARKS = {"ok": "✓", "warning": "!", "problem": "✗"}


class Finding(Model):
    subject: Subject
    status: Status
    message: str
    """Plain text, in which backticks mark code."""
    fix: str | None = None


class Checkup(Model):
    schema_version: Literal[1] = Field(default=1, alias="schema")
    findings: tuple[Finding, ...]

    def number_of(self, status: Status) -> int:
        return sum(finding.status == status for finding in self.findings)


def checkup_blocks(checkup: Checkup) -> list[Block]:
    problems, warnings = checkup.number_of("problem"), checkup.number_of("warning")
    remarks = f", with {count(warnings, 'warning')}" if warnings else ""
    heading = (
        Heading(f"The set-up has {count(problems, 'problem')}", "fail")
        if problems
        else Heading(f"The set-up works{remarks}", "pass")
    )
    items = [
        Item(
            [Strong(f"{_MARKS[f.status]} {f.subject.capitalize()}:"), " ", prose(f.message)],
            [prose(f.fix)] if f.fix else [],
        )
        for f in checkup.findings
    ]
    return [heading, Bullets(items)]
