"""The gate on a stratum that collapses while the whole suite's mean holds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from rbot_analyzers.gates.policy import STRATA_ALPHA, Policy
from rbot_analyzers.gates.quality import corrected
from rbot_analyzers.gates.rules import Rule
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.scores import Paired
from rbot_analyzers.statistics import NEGLIGIBLE
from rbot_analyzers.wording import code, count, figure, p_value, some

_MIN_WORSE = 3


class _Collapse(NamedTuple):
    p: float
    stratum: str
    rule: Rule
    paired: Paired


def stratum_gates(comparison: Comparison, policy: Policy, quality: Sequence[Gate]) -> list[Gate]:
    """None is given beside a `worst-stratum` tolerance, or a `quality` tolerance that fails."""
    rules = [rule for rule in policy.rules if rule.metric and rule.form == "tolerance"]
    failing = {gate.rule for gate in quality if gate.verdict == "fail"}
    if any(rule.each_stratum or rule.text in failing for rule in rules):
        return []
    strata = _moved_strata(comparison, rules)
    collapses = [
        _Collapse(min(1.0, len(strata) * corrected(tests)[rule]), name, rule, paired)
        for name, tests in strata.items()
        for rule, paired in tests.items()
        if _collapsed(rule, paired)
    ]
    return [_gate(collapses)] if collapses else []


def _moved_strata(comparison: Comparison, rules: Sequence[Rule]) -> dict[str, dict[Rule, Paired]]:
    strata: dict[str, dict[Rule, Paired]] = defaultdict(dict)
    for rule in rules:
        paired = rule.metric and comparison.paired(rule.metric)
        if paired and comparison.base and paired.highest.any():
            for name, mask in comparison.strata(paired.ids, comparison.base).items():
                if paired.highest[mask].any() and not mask.all():
                    strata[name][rule] = paired.select(mask)
    return strata


def _collapsed(rule: Rule, paired: Paired) -> bool:
    base, least = paired.base.mean, -float(paired.highest.mean())
    return _worse(paired) >= _MIN_WORSE and least > max(base / 2, rule.allowance(base)) + NEGLIGIBLE


def _worse(paired: Paired) -> int:
    return int((paired.highest < -NEGLIGIBLE).sum())


def _gate(collapses: Sequence[_Collapse]) -> Gate:
    p, stratum, rule, paired = min(collapses, key=lambda each: each.p)
    names = sorted({each.stratum for each in collapses})
    values = f"{rule.metric} {figure(paired.base.mean)} → {figure(paired.head.mean)}"
    sure = p <= STRATA_ALPHA
    reason = (
        f"The stratum {code(stratum)} lost more than half of its {rule.metric}: {_worse(paired):,} "
        f"of its {count(len(paired.ids), 'query')} got worse"
        f"{'' if sure else ', which could be chance'} ({p_value(p)})."
    )
    others = [name for name in names if name != stratum]
    return Gate(
        rule="strata",
        verdict="fail" if sure else "inconclusive",
        reason=f"{reason} So did {some(others)}." if others else reason,
        title=f"Retrieval {'got' if sure else 'may be'} worse for {code(stratum)}: {values}",
        fix="Look at that stratum's queries, and `rbot explain QUERY` for any one of them.",
        size=max(-each.paired.delta for each in collapses),
        ids=tuple(names),
    )
