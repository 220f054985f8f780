"""What `rbot doctor` finds, and the broken results with which it tries the gates."""

from __future__ import annotations

import random
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Literal

from pydantic import Field

from rbot_analyzers.gates import retrieval_gates
from rbot_analyzers.gates.policy import Policy
from rbot_analyzers.report.base import Model
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.wording import count, some
from rbot_reporter.render.blocks import Block, Bullets, Heading, Item, Strong, prose
from rbot_retrieval.model.runs import Result, Run

Subject = Literal["config", "corpus", "labels", "retriever", "lock", "gates", "workflows"]
Status = Literal["ok", "warning", "problem"]

_MARKS = {"ok": "✓", "warning": "!", "problem": "✗"}


class DoctorFinding(Model):
    subject: Subject
    status: Status
    message: str
    """Plain text, in which backticks mark code."""
    fix: str | None = None


def finding(
    subject: Subject, status: Status, message: str, fix: str | None = None
) -> DoctorFinding:
    return DoctorFinding(subject=subject, status=status, message=message, fix=fix)


class Checkup(Model):
    schema_version: Literal[1] = Field(default=1, alias="schema")
    findings: tuple[DoctorFinding, ...]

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


_MORE_EVIDENCE = "Add labelled queries, and keep a tolerance on recall in `gates.rules`."
_RANK_AWARE = "If order matters to you, add labelled queries and gate on nDCG or MRR."


def control_findings(side: Side, policy: Policy) -> Iterator[DoctorFinding]:
    """Compare a real run, as the base, with what a broken retriever would make of it."""
    results = {query.id: side.run[query.id] for query in side.suite}
    chance = random.Random(0)
    controls: list[tuple[str, Mapping[str, Result], Status, str]] = [
        ("Empty results", dict.fromkeys(results, Result()), "problem", _MORE_EVIDENCE),
        ("Results shuffled between queries", _dealt(results, chance), "problem", _MORE_EVIDENCE),
    ]
    if any(len(result.hits) > 1 for result in results.values()):
        reordered = {
            query: Result(tuple(chance.sample(result.hits, len(result.hits))))
            for query, result in results.items()
        }
        controls.append(("The same hits in a shuffled order", reordered, "warning", _RANK_AWARE))
    for name, broken, status, fix in controls:
        head = replace(side, run=Run(side.run.k, broken), recorded={})
        gates = retrieval_gates(Comparison(side, head), policy)
        blocking = ("fail", "inconclusive") if policy.settings.strict else ("fail",)
        if rules := [gate.rule for gate in gates if gate.verdict in blocking]:
            yield finding("gates", "ok", f"{name} fail on {some(rules)}.")
        else:
            yield finding("gates", status, f"{name} would pass.", fix)


def _dealt(results: Mapping[str, Result], chance: random.Random) -> dict[str, Result]:
    """Each query gets another's hits."""
    order = chance.sample(sorted(results), len(results))
    givers = order[1:] + order[:1]
    return {query: Result(results[giver].hits) for query, giver in zip(order, givers, strict=True)}
