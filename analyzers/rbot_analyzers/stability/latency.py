"""Ceilings on the time that a query takes."""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil, log2
from statistics import median

from rbot_analyzers.gates.rules import Rule
from rbot_analyzers.report.base import Verdict
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.report.stability import Latency, LatencySection
from rbot_analyzers.wording import duration

JITTER = 0.002
"""Seconds. A runner's scheduler moves a percentile by this much on its own."""


def middle(rounds: Sequence[LatencySection]) -> LatencySection:
    """The median of each figure."""

    def of(sides: Sequence[Latency]) -> Latency:
        return Latency(p50=median(s.p50 for s in sides), p95=median(s.p95 for s in sides))

    bases = [each.base for each in rounds if each.base]
    return LatencySection(
        base=of(bases) if bases else None,
        head=of([each.head for each in rounds]),
        queries=rounds[0].queries,
        rounds=len(rounds),
    )


def latency_gates(rules: Sequence[Rule], rounds: Sequence[LatencySection]) -> list[Gate]:
    """A rule fails if every round breaks it. A relative one has no gate without the base's time."""
    whole = middle(rounds)
    return [_gate(rule, rounds, whole) for rule in rules if whole.base or not rule.relative]


def _gate(rule: Rule, rounds: Sequence[LatencySection], whole: LatencySection) -> Gate:
    name = rule.measure.removeprefix("latency-")
    base, head, limit = _figures(rule, whole)
    stands = f"is {duration(head)}"
    if base is not None:
        stands = f"went from {duration(base)} to {duration(head)}"
    reason = f"The {name} of latency {stands}; the ceiling is {duration(limit)}."
    breaches = sum(_is_breach(rule, each) for each in rounds)
    if 2 * breaches <= len(rounds):
        excuse = " This change did not measurably raise it." * (head > limit)
        return Gate(rule=rule.text, verdict="pass", reason=reason + excuse)
    verdict: Verdict = "fail" if breaches == len(rounds) else "inconclusive"
    return Gate(
        rule=rule.text,
        verdict=verdict,
        reason=f"{reason} It was above that in {breaches} of {len(rounds)} rounds.",
        title=f"Retrieval {'is' if verdict == 'fail' else 'may be'} too slow: {name} {stands}",
        fix="`rbot ablate` shows each stage's time.",
        # In doublings, or the next run's jitter would outgrow an acceptance.
        size=max(1, ceil(log2(head / max(limit, JITTER)) + 0.5)),
    )


def _is_breach(rule: Rule, timed: LatencySection) -> bool:
    base, head, limit = _figures(rule, timed)
    if base is None:
        return head > limit
    # A breach that the base already had fails only if the change clearly adds to it.
    clearly = max(JITTER, 0.0 if base <= limit else 0.1 * base)
    return head > limit and head > base + clearly


def _figures(rule: Rule, timed: LatencySection) -> tuple[float | None, float, float]:
    """The base's time, the head's and the ceiling."""

    def of(side: Latency) -> float:
        return side.p50 if rule.measure == "latency-p50" else side.p95

    base = None if timed.base is None else of(timed.base)
    return base, of(timed.head), rule.ceiling(base)
