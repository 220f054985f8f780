"""The gates that decide a verdict, and the review's section on every gate."""

from __future__ import annotations

from rbot_analyzers.report import Report
from rbot_analyzers.report.base import Verdict, worst
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.wording import clip
from rbot_reporter.render.blocks import Code, Line, Section, Table, prose
from rbot_reporter.views.links import Links

MAX_REASON = 700
_MAX_GATES = 40


def gates_section(report: Report, links: Links) -> Section | None:
    if not report.gates:
        return None
    words = [_word(gate) for gate in report.gates]
    summary = ", ".join(f"{words.count(word)} {word}" for word in dict.fromkeys(words))
    rows: list[list[Line]] = [
        [Code(clip(gate.rule, 80)), _word(gate), prose(clip(gate.reason, MAX_REASON))]
        for gate in report.gates[:_MAX_GATES]
    ]
    return Section("Gates", summary, [Table(["gate", "verdict", "why"], rows, "lll")])


def _word(gate: Gate) -> str:
    return "accepted" if gate.accepted_by else gate.verdict


def gate_marks(report: Report) -> dict[str, Verdict]:
    found: dict[str, list[Verdict]] = {}
    for gate in report.gates:
        if not gate.accepted_by:
            found.setdefault(gate.rule.partition(":")[0], []).append(gate.verdict)
    return {measure: worst(verdicts) for measure, verdicts in found.items()}


def deciding_gates(report: Report) -> list[Gate]:
    """The gates that did not pass, the one that best explains the verdict first."""
    return [gate for gate in report.gates if gate.verdict != "pass"]
