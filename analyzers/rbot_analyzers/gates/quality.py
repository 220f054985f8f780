"""Tolerances and floors on the metrics."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from rbot_analyzers.gates.policy import QUALITY_ALPHA, Policy
from rbot_analyzers.gates.rules import Rule
from rbot_analyzers.report.base import Verdict, worst
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.metrics import Metric
from rbot_analyzers.scoring.scores import Paired, Scores
from rbot_analyzers.statistics import (
    NEGLIGIBLE,
    Values,
    drop_p_value,
    holm,
    interval,
    joint_drop_p_values,
)
from rbot_analyzers.wording import code, figure, p_value

_SEE_QUERIES = "Look at the worst queries, and `rbot explain QUERY` for any one of them."
_ADD_QUERIES = "Look at the queries that got worse. More labelled queries would settle it."
_NARROW = "Narrow the split labels to the sentences that answer, with `rbot labels review`."
K = TypeVar("K")


class Ruling(NamedTuple):
    """One rule's verdict on one set of queries."""

    verdict: Verdict
    reason: str
    size: float
    title: str | None = None
    fix: str | None = None


def quality_gates(comparison: Comparison, policy: Policy) -> list[Gate]:
    tested = {rule.metric: comparison.paired(rule.metric) for rule in policy.tested if rule.metric}
    p_values = corrected({metric: paired for metric, paired in tested.items() if paired})
    gates = []
    for rule in policy.rules:
        if rule.metric is None:
            continue
        if rule.form == "floor":
            rulings = _floors(rule, rule.metric, comparison)
        elif comparison.labelled:
            rulings = _tolerances(rule, rule.metric, comparison, p_values)
        else:
            continue
        gates.append(_gate(rule, rulings) if rulings else _unmeasured(rule, comparison))
    return gates


def corrected(tests: Mapping[K, Paired]) -> dict[K, float]:
    """The joint p-value of a drop in each measure, at the bound that most favours the change."""
    moved = [
        {paired.ids[at]: paired.highest[at] for at in np.flatnonzero(paired.highest).tolist()}
        for paired in tests.values()
    ]
    queries = list(dict.fromkeys(query for each in moved for query in each))
    deltas = np.array([[each.get(query, 0.0) for query in queries] for each in moved])
    p_values = joint_drop_p_values(deltas.reshape(len(moved), len(queries)).T)
    return dict(zip(tests, p_values, strict=True))


def _tolerances(
    rule: Rule, metric: Metric, comparison: Comparison, p_values: Mapping[Metric, float]
) -> dict[str | None, Ruling]:
    paired = comparison.paired(metric)
    if paired is None or comparison.base is None:
        return {}
    if not rule.each_stratum:
        return {None: tolerance_ruling(rule, str(metric), paired, p_values.get(metric, 1.0))}
    masks = comparison.strata(paired.ids, comparison.base)
    strata = {name: paired.select(mask) for name, mask in masks.items()}
    # Strata share no queries, so a joint test would gain nothing over Holm's correction.
    each = holm([drop_p_value(stratum.highest) for stratum in strata.values()])
    return {
        name: tolerance_ruling(rule, f"{metric} in {code(name)}", strata[name], p)
        for name, p in zip(strata, each, strict=True)
    }


def tolerance_ruling(rule: Rule, subject: str, paired: Paired, p: float) -> Ruling:
    """Judge a drop: it fails if it is both too large and unlikely to be chance."""
    base, drop = paired.base.mean, -paired.delta
    allowed = rule.allowance(base)
    least, most = -float(paired.highest.mean()), -float(paired.lowest.mean())
    if most <= allowed + NEGLIGIBLE:
        moved = f"fell by {figure(drop)}, within" if drop > NEGLIGIBLE else "did not fall, against"
        return Ruling("pass", f"{subject} {moved} the tolerance of {allowed:.3g}.", drop)
    values = f"{subject} {figure(base)} → {figure(paired.head.mean)}"
    fell = f"{subject} fell by {figure(drop)}, more than the tolerance of {allowed:.3g}"
    if least <= allowed + NEGLIGIBLE:
        reason = (
            f"Split labels leave the change in {subject} between {figure(-most)} and "
            f"{figure(-least)}, on both sides of the tolerance of {allowed:.3g}."
        )
        title = "Split labels leave open whether retrieval got worse"
        return Ruling("inconclusive", reason, most, title, _NARROW)
    if rule.option == "exact":
        reason = f"{fell}."
    elif p <= QUALITY_ALPHA:
        reason = f"{fell} ({p_value(p)})."
    elif least > base / 2 + NEGLIGIBLE:
        reason = f"{subject} fell by {figure(drop)}, more than half of its value."
    else:
        reason = f"{fell}, but that could be chance ({p_value(p)})."
        return Ruling(
            "inconclusive", reason, drop, f"Retrieval may be worse: {values}", _ADD_QUERIES
        )
    return Ruling("fail", reason, drop, f"Retrieval got worse: {values}", _SEE_QUERIES)


def _floors(rule: Rule, metric: Metric, comparison: Comparison) -> dict[str | None, Ruling]:
    whole, paired = comparison.head.scores(metric), comparison.paired(metric)
    if whole is None:
        return {}
    if not rule.each_stratum:
        return {None: floor_ruling(rule, str(metric), whole, paired, paired is not None)}
    before = comparison.strata(paired.ids, comparison.base) if paired and comparison.base else {}
    return {
        name: floor_ruling(
            rule,
            f"{metric} in {code(name)}",
            whole.select(mask),
            paired.select(before[name]) if paired and name in before else None,
            paired is not None,
        )
        for name, mask in comparison.strata(whole.ids, comparison.head).items()
    }


def floor_ruling(
    rule: Rule, subject: str, whole: Scores, paired: Paired | None, has_base: bool
) -> Ruling:
    def level(values: Values) -> float:
        return interval(values)[0] if rule.option == "ci-lower" else float(values.mean())

    def lower(deltas: Values | None) -> bool:
        # With a base, queries that it lacks are new: they gate from the next change on.
        return not has_base if deltas is None else float(deltas.mean()) < -NEGLIGIBLE

    if rule.option == "ci-lower":
        subject = f"The lower end of the interval of {subject}"
    value, floor = level(whole.values), rule.amount - NEGLIGIBLE
    below = f"{subject} is {figure(value)}, below the floor of {rule.amount:g}"
    size = rule.amount - value
    if level(whole.high) < floor and lower(paired.highest if paired else None):
        return Ruling("fail", f"{below}.", size, below, _SEE_QUERIES)
    if level(whole.low) < floor and lower(paired.lowest if paired else None):
        reason = f"Split labels leave open whether {subject} is below {rule.amount:g}."
        return Ruling("inconclusive", reason, size, reason[:-1], _NARROW)
    if value < floor:
        return Ruling("pass", f"{below}, but this change did not lower it.", size)
    return Ruling("pass", f"{subject} is {figure(value)}; the floor is {rule.amount:g}.", size)


def _gate(rule: Rule, rulings: Mapping[str | None, Ruling]) -> Gate:
    """A rule's gate: that of its worst stratum, if it has several."""
    verdict = worst(ruling.verdict for ruling in rulings.values())
    leading = max((r for r in rulings.values() if r.verdict == verdict), key=lambda r: r.size)
    return Gate(
        rule=rule.text,
        verdict=verdict,
        reason=leading.reason + _others(list(rulings.values()), verdict),
        title=leading.title,
        fix=leading.fix,
        size=None if verdict == "pass" else leading.size,
        ids=tuple(name for name, ruling in rulings.items() if name and ruling.verdict != "pass"),
    )


def _others(rulings: Sequence[Ruling], verdict: Verdict) -> str:
    alike = sum(ruling.verdict == verdict for ruling in rulings) - 1
    return f" The same goes for {alike} more of the strata." if alike else ""


def _unmeasured(rule: Rule, comparison: Comparison) -> Gate:
    """A rule that cannot be measured fails, since passing would claim that it holds."""
    if not comparison.head.scorer.scored:
        cause, fix = "no query has a positive label", "Add labels"
    elif (
        rule.metric is not None
        and comparison.head.scores(rule.metric) is not None
        and rule.each_stratum
    ):
        cause, fix = "no labelled query has a stratum", "Give the queries a `stratum`"
    else:
        cause, fix = "the text of the hits is not known", "Return each hit's `text`"
    return Gate(
        rule=rule.text,
        verdict="fail",
        reason=f"{code(rule.text)} cannot be measured: {cause}.",
        title="A gate cannot be measured",
        fix=f"{fix}, or remove the rule.",
    )
