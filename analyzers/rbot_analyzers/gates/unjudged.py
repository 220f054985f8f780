"""Rules that someone wrote and nothing judged. Silence would read as a pass."""

from __future__ import annotations

from collections.abc import Iterable

from rbot_analyzers.gates.policy import Policy
from rbot_analyzers.gates.rules import Rule
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.wording import code


def unjudged_gates(
    gates: Iterable[Gate],
    comparison: Comparison,
    policy: Policy,
    *,
    first: bool = False,
) -> list[Gate]:
    """A gate for each written rule that has none.

    The `first` change has no base by its nature, and meets only the rules that need none.
    """
    judged, written = {gate.rule for gate in gates}, policy.settings.rules or ()
    return [
        _deferred(rule)
        if first and _needs_base(rule)
        else not_measured(rule, _why(rule, comparison))
        for rule in policy.rules
        if rule.text in written and rule.text not in judged
    ]


def not_measured(rule: Rule, why: str) -> Gate:
    return Gate(
        rule=rule.text,
        verdict="inconclusive",
        reason=f"{code(rule.text)} was not measured. {why}",
        title=f"{code(rule.text)} was not measured",
        fix="Provide what it needs, or remove the rule.",
    )


def _deferred(rule: Rule) -> Gate:
    reason = (
        f"{code(rule.text)} was not measured: it needs a base, so it gates from the next change."
    )
    return Gate(rule=rule.text, verdict="pass", reason=reason)


def _needs_base(rule: Rule) -> bool:
    return rule.relative or rule.measure in ("churn", "overlap")


def _why(rule: Rule, comparison: Comparison) -> str:
    if comparison.base is None and _needs_base(rule):
        return "There is no baseline to compare with."
    if rule.measure.startswith("latency"):
        return "Only a check of a project times its queries."
    if rule.metric is not None:
        return "No query of the base has a positive label."
    if rule.measure == "context":
        return "The text of the hits is not known on both sides."
    if comparison.head.corpus is None:
        return "It needs the `corpus`."
    return "Nothing here gives a value for it."
