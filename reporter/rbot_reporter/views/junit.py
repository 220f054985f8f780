"""A report as JUnit XML: one test case for each gate."""

from __future__ import annotations

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from rbot_analyzers.report import Report
from rbot_analyzers.report.gates import Gate
from rbot_reporter.render.escaping import printable


def to_junit(report: Report) -> str:
    """An inconclusive gate is a skipped case, or a failed one if the check is strict."""
    outcomes = [_outcome(gate, report) for gate in report.gates]
    name = printable(f"rbot.{report.project.name}")
    totals = {
        "tests": str(len(outcomes)),
        "failures": str(outcomes.count("failure")),
        "errors": "0",
        "skipped": str(outcomes.count("skipped")),
    }
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", {"name": name, **totals})
    properties = SubElement(suite, "properties")
    for metric, change in report.metrics.items():
        if change.head is not None:
            SubElement(properties, "property", name=metric, value=f"{change.head:.6f}")
    for gate, outcome in zip(report.gates, outcomes, strict=True):
        case = SubElement(suite, "testcase", classname=name, name=printable(gate.rule))
        result = SubElement(case, outcome or "system-out")
        accepted = gate.accepted_by and f"Accepted in {gate.accepted_by}."
        lines = gate.reason, gate.detail, gate.fix, accepted
        result.text = printable("\n".join(filter(None, lines)))
        if outcome:
            result.set("message", printable(gate.title or gate.reason))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _outcome(gate: Gate, report: Report) -> str | None:
    if gate.verdict == "pass":
        return None
    return "failure" if gate.verdict == "fail" or report.strict else "skipped"
