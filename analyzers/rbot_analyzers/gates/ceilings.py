"""Ceilings: on context size, on churn, and on how much an unlabelled suite may change."""

from __future__ import annotations

from statistics import fmean

from rbot_analyzers.gates.policy import Policy
from rbot_analyzers.gates.rules import Rule
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.statistics import NEGLIGIBLE
from rbot_analyzers.wording import figure

MAX_REPLACED = 0.5


def ceiling_gate(
    rule: Rule, subject: str, base: float | None, head: float, *, title: str, fix: str
) -> Gate | None:
    """Judge a value that must not rise. None for a relative rule when there is no base value."""
    if base is None and rule.relative:
        return None
    return limit_gate(rule, subject, base, head, title, fix)


def limit_gate(
    rule: Rule, subject: str, base: float | None, head: float, title: str, fix: str
) -> Gate:
    """Judge a ceiling or a floor. An old breach fails only if the change adds to it."""
    if rule.form == "ceiling":
        sign, kind, verb, limit = 1, "ceiling", "raise", rule.ceiling(base)
    else:
        sign, kind, verb = -1, "floor", "lower"
        limit = 1 - rule.amount if rule.relative else rule.amount
    stands = f"is {figure(head)}" if base is None else f"went from {figure(base)} to {figure(head)}"
    reason, size = f"{subject} {stands}; the {kind} is {figure(limit)}.", sign * (head - limit)
    if sign * head <= sign * limit + NEGLIGIBLE:
        return Gate(rule=rule.text, verdict="pass", reason=reason)
    if base is not None and sign * head <= sign * base + NEGLIGIBLE:
        reason += f" This change did not {verb} it."
        return Gate(rule=rule.text, verdict="pass", reason=reason)
    return Gate(rule=rule.text, verdict="fail", reason=reason, title=title, fix=fix, size=size)


def context_gates(comparison: Comparison, policy: Policy) -> list[Gate]:
    base, head = comparison.context
    rules = policy.rules_for("context")
    if head is None:
        return [_text_gone(rule) for rule in rules if base is not None and base.mean > 0]
    before = base.mean if base is not None and base.mean > 0 else None
    title = f"Results grew to {head.mean:,.0f} characters per question"
    gates = (
        ceiling_gate(
            rule,
            f"The mean number of characters returned{_extent(comparison)}",
            before,
            head.mean,
            title=title if before is None else f"{title}, from {before:,.0f}",
            fix="Return fewer or smaller results, since more text costs tokens for every question.",
        )
        for rule in rules
    )
    return [gate for gate in gates if gate is not None]


def _extent(comparison: Comparison) -> str:
    """Which hits were counted, if the head returns more than `k`."""
    if not any(result.surplus and result.surplus.hits for _, result in comparison.results):
        return ""
    first = f"the first {comparison.head.run.k} hits"
    if any(pair.base.result.surplus is None for pair in comparison.pairs.values()):
        return f" in {first} (the base's lock records no more; `rbot snapshot` adds the rest)"
    return f", beyond {first} too,"


def _text_gone(rule: Rule) -> Gate:
    return Gate(
        rule=rule.text,
        verdict="fail",
        reason="The base's hits had text and these do not, so their size cannot be checked.",
        title="The size of the results is no longer known",
        fix="Return each hit's `text`, or an id that the corpus has.",
    )


def churn_gates(comparison: Comparison, policy: Policy) -> list[Gate]:
    """A query's churn here is its rank churn or the share of its text replaced, if that is more.

    Rank churn alone is 0 for a list that keeps its first hit and replaces all the others.
    """
    rules, movements = policy.rules_for("churn"), comparison.movements.values()
    if not rules or not movements:
        return []
    churn = fmean(max(movement.churn, 1 - movement.text_kept) for movement in movements)
    title = f"Results moved more than allowed: churn {figure(churn)}"
    fix = "Look at the queries that moved most."
    gates = (ceiling_gate(rule, "Mean churn", None, churn, title=title, fix=fix) for rule in rules)
    return [gate for gate in gates if gate is not None]


def replacement_gates(comparison: Comparison) -> list[Gate]:
    """With no labels nothing says whether new results are better, so a person has to."""
    if comparison.labelled:
        return []
    answered = [query for query, pair in comparison.pairs.items() if pair.base.result.hits]
    if not answered:
        return []
    replaced = 1 - fmean(comparison.movements[query].text_kept for query in answered)
    reason = f"{replaced:.0%} of the results were replaced"
    if replaced <= MAX_REPLACED + NEGLIGIBLE:
        return [Gate(rule="replaced", verdict="pass", reason=f"{reason}; half may be.")]
    return [
        Gate(
            rule="replaced",
            verdict="fail",
            reason=f"{reason}, and there are no labels to tell whether for the better.",
            title=reason,
            fix="Read the new results, or add labels so that rbot can judge them.",
            size=replaced,
        )
    ]
