"""Every gate, with its reason."""

from __future__ import annotations

from rbot_analyzers.report import Report
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.wording import clip
from rbot_reporter.blocks import Code, Line, Section, Table, prose
from rbot_reporter.links import Links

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
