"""The queries that confirm a change, and what keeps repeated trials from fitting them."""

from __future__ import annotations

from collections.abc import Sequence

from rbot_analyzers.report.advisor import HeldOut
from rbot_analyzers.statistics import ALPHA
from rbot_retrieval.model.suite import Query, Suite
from rbot_retrieval.system.digests import digest

_STRICTEST = 0.001
"""A permutation test tells little below this."""


def halves(queries: Sequence[Query]) -> tuple[Suite, Suite]:
    """Those that choose and those that confirm. A query's id alone decides, so it never moves."""
    hashed = sorted(queries, key=lambda query: digest(query.id, 16))
    odd = {query.id for query in queries if int(digest(query.id, 16), 16) % 2}
    return Suite(q for q in hashed if q.id not in odd), Suite(q for q in hashed if q.id in odd)


def renewed(earlier: HeldOut | None, suite: Suite) -> HeldOut:
    """The record of tests, which starts again once most of the held-out queries are new."""
    ids = tuple(sorted(query.id for query in suite))
    if earlier is None or 2 * len(set(ids).intersection(earlier.queries)) < len(ids):
        return HeldOut(queries=ids)
    return earlier


def level(record: HeldOut, change: str, outcome: str) -> float:
    """The p-value that a test must reach: α / (n (n + 1)) for the nth, which sums to α.

    A change that passed keeps its place. One that failed is tested anew when its outcome moves,
    since each such test is another chance to pass by luck.
    """
    known = (record.tests.index(each) for each in (change, outcome) if each in record.tests)
    number = min(known, default=len(record.tests)) + 1
    return max(_STRICTEST, ALPHA / (number * (number + 1)))


def with_test(record: HeldOut, change: str, outcome: str, *, passed: bool) -> HeldOut:
    if change in record.tests or outcome in record.tests:
        return record
    return record.model_copy(update={"tests": (*record.tests, change if passed else outcome)})
