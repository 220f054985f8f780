"""The gates that decide a verdict, and the review's section on every gate."""

from __future__ import annotations

from rbot_analyzers.report import Report
from rbot_analyzers.report.base import Verdict, worst
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.wording import clip
from rbot_reporter.render.blocks import Code, Line, Paragraph, Section, Table, prose
from rbot_reporter.views.links import Links

MAX_REASON = 700
_MAX_GATES = 40
_EVIDENCE = ("errors", "unknown-ids", "scored")
_LEAD = "The rules that decide the verdict. A tolerance is the drop that the project allows."


def gates_section(report: Report, links: Links) -> Section | None:
    gates = [gate for gate in report.gates if not _follows_from_a_fault(gate, report)]
    if not gates:
        return None
    words = [_word(gate) for gate in gates]
    summary = ", ".join(f"{words.count(word)} {word}" for word in dict.fromkeys(words))
    rows: list[list[Line]] = [
        [Code(clip(gate.rule, 80)), _word(gate), prose(clip(gate.reason, MAX_REASON))]
        for gate in gates[:_MAX_GATES]
    ]
    table = Table(["gate", "verdict", "why"], rows, "lll")
    return Section("Gates", summary, [Paragraph(_LEAD), table])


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
    return [
        gate
        for gate in report.gates
        if gate.verdict != "pass" and not _follows_from_a_fault(gate, report)
    ]


def leading_gate(report: Report) -> Gate | None:
    """The gate that the review is about: the first that decides it, or that was accepted."""
    accepted = (gate for gate in report.gates if gate.accepted_by)
    return next(iter(deciding_gates(report)), None) or next(accepted, None)


def measure_of(gate: Gate) -> str:
    """Such as `recall@10`, `context` or `pins`."""
    return gate.rule.removeprefix("worst-stratum:").partition(":")[0]


def is_about_answers(gate: Gate, report: Report) -> bool:
    """Whether a gate objects to answers that fell, so that the questions tell its story."""
    if gate.rule in ("pins", "strata"):
        return True
    change = report.metrics.get(measure_of(gate))
    return change is not None and change.delta is not None and gate.size is not None


def nothing_ran(report: Report) -> bool:
    """Whether every query failed, as after a failed build. Its scores of 0 then mean nothing."""
    return 0 < report.suite.queries <= report.suite.errors


def _follows_from_a_fault(gate: Gate, report: Report) -> bool:
    """A query that fails scores 0, and it would mislead to report that as a second problem."""
    if gate.verdict == "pass" or not is_about_answers(gate, report):
        return False
    return any(each.rule in _EVIDENCE and each.verdict == "fail" for each in report.gates)
