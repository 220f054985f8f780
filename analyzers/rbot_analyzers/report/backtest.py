"""The result of `rbot backtest`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field

from rbot_analyzers.report import Report
from rbot_analyzers.report.base import Model, Verdict


class BacktestCommit(Model):
    commit: str
    title: str
    verdict: Verdict | Literal["unknown"]
    """`unknown` where the commit cannot be compared with the one before it."""
    blocks: bool = False
    """Whether `rbot check` would have ended with an error."""
    cause: str | None = None
    """The title of the deciding gate, or why the commit was not reviewed."""
    reviewed: bool = False
    rules: tuple[str, ...] = ()
    """The gates that did not pass."""
    changed: tuple[str, ...] = ()
    """The files and documents that it changed and the pipeline reads."""
    metric: str | None = None
    base: float | None = None
    head: float | None = None
    queries: int | None = None
    """How many queries had an answer to be scored on."""
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(cls, commit: str, title: str, report: Report) -> Self:
        gates = [gate for gate in report.gates if gate.verdict != "pass"]
        lead, changes = report.metrics.get(report.metric or ""), report.changes
        return cls(
            commit=commit,
            title=title,
            verdict=report.verdict,
            blocks=report.blocks,
            cause=next((gate.title or gate.reason for gate in gates), None),
            reviewed=True,
            rules=tuple(gate.rule for gate in gates),
            changed=(*changes.files, *changes.documents) if changes else (),
            metric=report.metric,
            base=lead.base if lead else None,
            head=lead.head if lead else None,
            queries=lead.queries if lead else None,
            warnings=report.warnings,
        )


class Backtest(Model):
    schema_version: Literal[1] = Field(default=1, alias="schema")
    commits: tuple[BacktestCommit, ...]
    """Oldest first."""
    judged: int
    """The commits whose verdict is known."""
    blocked: int
    blocked_share: float | None
    """Of the judged commits. Null if there is none."""
    queries: int
    """The size of today's suite."""

    @classmethod
    def of(cls, commits: Sequence[BacktestCommit], *, queries: int) -> Self:
        judged = sum(commit.verdict != "unknown" for commit in commits)
        blocked = sum(commit.blocks for commit in commits)
        return cls(
            commits=tuple(commits),
            judged=judged,
            blocked=blocked,
            blocked_share=blocked / judged if judged else None,
            queries=queries,
        )
