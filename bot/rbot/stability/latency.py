"""The check's section on latency. Only runs from this job, with nothing cached, are compared."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack, closing
from math import ceil

from rbot.project.versions import Project
from rbot.review.changes import why_not_rerun
from rbot.review.reviews import Finding, Review
from rbot.vcs.copies import Copy
from rbot_analyzers.gates.rules import Rule
from rbot_analyzers.gates.unjudged import not_measured
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.report.stability import LatencySection
from rbot_analyzers.stability.latency import latency_gates, middle
from rbot_analyzers.summaries.effects import latency_of
from rbot_retrieval.model.suite import Query
from rbot_retrieval.system.errors import RbotError

_ROUNDS = 3
_MAX_QUERIES = 200
_WARM_UP = 3


def latency_finding(review: Review) -> Finding[LatencySection]:
    rules = review.policy.rules_for("latency-p50", "latency-p95")
    if not rules:
        return _as_run(review)
    base = review.base
    if base is not None and review.skipped and base.project.spec == review.head.spec:
        reason = "No input of the pipeline changed, so it was not timed."
        unchanged = (Gate(rule=rule.text, verdict="pass", reason=reason) for rule in rules)
        return Finding(None, tuple(unchanged), reason)
    obstacle = None if base is None else why_not_rerun(base)
    try:
        with ExitStack() as stack:
            sides = [review.head]
            if base is not None and not obstacle:
                sides.append(base.project)
                if review.head.spec.traits.builds:
                    # The two answer in turn, so they cannot share one copy.
                    copy = stack.enter_context(closing(Copy(review.head.tree.working)))
                    sides[1] = stack.enter_context(base.project.derive(copy=copy))
            rounds = _rounds(sides, rules)
    except RbotError:
        # The error may quote the users' text, and the gates on the runs already show it.
        why = "The pipeline failed while it was timed."
        return Finding(None, tuple(not_measured(rule, why) for rule in rules), why)
    gates = latency_gates(rules, rounds)
    if obstacle:
        why = f"The base must be timed in this job, and cannot be rerun: {obstacle}."
        gates += [not_measured(rule, why) for rule in rules if rule.relative]
    return Finding(middle(rounds), tuple(gates))


def _as_run(review: Review) -> Finding[LatencySection]:
    """The head's time in the review's own run, which costs nothing and gates nothing."""
    results = review.comparison.head.run.results.values()
    seconds = [None if each.error else each.seconds for each in results]
    if None in seconds or (head := latency_of(seconds)) is None:
        return Finding(not_measured="Not every query ran here. A latency gate times them.")
    return Finding(LatencySection(head=head, queries=len(seconds)))


def _rounds(sides: Sequence[Project], rules: Sequence[Rule]) -> list[LatencySection]:
    """One round, and more only to confirm a breach."""
    queries = sides[-1].suite.queries
    queries = queries[:: ceil(len(queries) / _MAX_QUERIES)]
    rounds = [_round(sides, queries)]
    if any(gate.verdict != "pass" for gate in latency_gates(rules, rounds)):
        rounds += [_round(sides, queries) for _ in range(_ROUNDS - 1)]
    return rounds


def _round(sides: Sequence[Project], queries: Sequence[Query]) -> LatencySection:
    """Fresh processes, so that no retriever remembers a query, and the sides in turn."""
    warm_up = min(_WARM_UP, len(queries) // 2)
    for side in sides:
        side.runner.stop()
        side.runner.run(queries[: warm_up or 1], reuse=False)
    timed: list[list[float]] = [[] for _ in sides]
    failures, queries = 0, queries[warm_up:]
    for number, query in enumerate(queries):
        # Whichever goes second finds a shared store warm, so they take turns at that too.
        step = -1 if number % 2 else 1
        results = [side.runner.run([query], reuse=False)[query.id] for side in sides[::step]][
            ::step
        ]
        if any(result.error for result in results):
            failures += 1
            continue
        for seconds, result in zip(timed, results, strict=True):
            seconds.append(result.seconds or 0.0)
    for side in sides:
        side.runner.stop()
    head, *base = map(latency_of, timed)
    if head is None or failures > sides[-1].config.gates.max_error_rate * len(queries):
        raise RbotError("Queries failed, and those that are left may be the fast ones.")
    return LatencySection(base=base[0] if base else None, head=head, queries=len(timed[0]))
