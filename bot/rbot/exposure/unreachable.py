"""The check's gate on documents that dropped out of the index."""

from __future__ import annotations

from rbot.exposure.sides import answers_new_queries
from rbot.review.reviews import Finding, Review
from rbot_analyzers.exposure.unreachable import unreachable_gates


def unreachable_finding(review: Review) -> Finding[None]:
    """A project that gates on no metric is not gated on its labels here either."""
    head = review.head
    if not answers_new_queries(head) or not any(rule.metric for rule in review.policy.rules):
        return Finding()
    gates = unreachable_gates(
        review.comparison, lambda queries: head.runner.probe(queries, head.spec.k, {})
    )
    return Finding(gates=tuple(gates))
