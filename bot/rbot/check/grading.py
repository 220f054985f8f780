"""The gates that keep a change from grading itself."""

from __future__ import annotations

from rbot.review.reviews import Finding, Review
from rbot_analyzers.gates.grading import policy_gate, suite_gate
from rbot_analyzers.report.base import Location
from rbot_analyzers.report.gates import Gate


def grading_finding(review: Review) -> Finding[None]:
    head, gates = review.head, list(review.baseline.gates if review.baseline else ())
    if review.missing is not None:
        gates.append(
            Gate(
                rule="baseline",
                verdict="fail",
                reason=review.missing.problem,
                title="There is no baseline to compare with",
                fix=review.missing.fix,
                detail=review.missing.detail,
            )
        )
    if review.base is not None or review.baseline is not None:
        gates.append(suite_gate(review.comparison.edits, head.suite, review.policy))
    if review.base is not None:
        gates.append(
            policy_gate(review.policy, head.file.policy, Location.of(head.file.place(("gates",))))
        )
    return Finding(gates=tuple(gates))
