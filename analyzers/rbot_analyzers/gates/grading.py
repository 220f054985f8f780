"""A change may not weaken the suite or the gates, unless an acceptance covers the failure."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from math import ceil

from rbot_analyzers.gates.policy import Policy
from rbot_analyzers.gates.rules import Rule
from rbot_analyzers.report.base import Location
from rbot_analyzers.report.gates import Acceptance, AcceptedFailure, Gate
from rbot_analyzers.scoring.suite_edits import SuiteEdits
from rbot_analyzers.statistics import NEGLIGIBLE
from rbot_analyzers.wording import code, count, some
from rbot_retrieval.model.suite import Suite


def suite_gate(edits: SuiteEdits, head: Suite, policy: Policy) -> Gate:
    restratified = edits.restratified if any(rule.each_stratum for rule in policy.rules) else ()
    removed = tuple(query for query in edits.removed if query not in edits.retired)
    kinds: Mapping[str, tuple[str, ...]] = {
        "removes": removed,
        "rewrites": edits.rewritten,
        "removes or rewrites labels or pins of": edits.labels_changed,
        "changes the stratum of": restratified,
    }
    change = [
        f"{verb} {count(len(ids), 'query')} ({some(ids)})" for verb, ids in kinds.items() if ids
    ]
    if not change:
        return Gate(
            rule="suite", verdict="pass", reason="No query or label was removed or rewritten."
        )
    touched = dict.fromkeys(query for ids in kinds.values() for query in ids)
    what = "deletes" if len(removed) == len(touched) else "edits"
    places = (Location.of(head[query].source) for query in touched if query in head)
    return Gate(
        rule="suite",
        verdict="fail",
        reason=f"This change {' and '.join(change)}. It is graded on the base's.",
        title=f"This change {what} {count(len(touched), 'test question')}",
        fix="If that is intended, accept the edits. If not, restore them.",
        ids=(
            *(f"removed:{query}" for query in removed),
            *(f"rewritten:{query}" for query in edits.rewritten),
            *(f"label:{label}" for label in edits.changed_labels),
            *(f"stratum:{query}" for query in restratified),
        ),
        locations=tuple(place for place in places if place),
    )


def policy_gate(base: Policy, head: Policy, location: Location | None) -> Gate:
    loosened = {
        _successor(rule, base, head): f"{code(rule.text)} is removed or looser"
        for rule in base.rules
        if not any(_watch_alike(rule, base, new, head) and new.covers(rule) for new in head.rules)
    }
    old, new = base.settings, head.settings
    for key, before, after, looser in (
        ("strict", old.strict, new.strict, new.strict < old.strict),
        ("block_edits", old.block_edits, new.block_edits, new.block_edits < old.block_edits),
        ("max_error_rate", old.max_error_rate, new.max_error_rate, None),
        ("max_pin_drop", old.max_pin_drop, new.max_pin_drop, None),
        ("min_grade", base.min_grade, head.min_grade, base.min_grade != head.min_grade),
    ):
        if after > before if looser is None else looser:
            change = f"{before} → {after}".lower()
            loosened[f"{key}: {change}"] = f"{code(key)} goes {change}"
    if not loosened:
        return Gate(rule="gates", verdict="pass", reason="No gate was loosened.")
    return Gate(
        rule="gates",
        verdict="fail",
        reason=f"{'; '.join(loosened.values())}. The base's gates still apply to this change.",
        title="This change loosens the gates",
        fix="If that is intended, accept the new ones. If not, restore them.",
        ids=tuple(loosened),
        locations=() if location is None else (location,),
    )


def _watch_alike(old: Rule, base: Policy, new: Rule, head: Policy) -> bool:
    """Whether two rules watch the same thing. A cutoff that follows `k` is the same cutoff."""
    if old.measure == new.measure:
        return True
    a, b = old.metric, new.metric
    if a is None or b is None or a.in_characters or b.in_characters:
        return False
    return a.family == b.family and (a.cutoff, b.cutoff) == (base.k, head.k)


def _successor(rule: Rule, base: Policy, head: Policy) -> str:
    """Names a loosening by both of its ends, so that accepting it does not accept a further one."""
    alike = [new.text for new in head.rules if _watch_alike(rule, base, new, head)]
    return f"{rule.text} → {', '.join(alike) or 'none'}"


_DIGITS = 4


def to_accept(gates: Iterable[Gate]) -> tuple[AcceptedFailure, ...]:
    """What an acceptance of these gates has to record."""
    return tuple(
        AcceptedFailure(
            rule=gate.rule,
            size=None if gate.size is None else ceil(gate.size * 10**_DIGITS - 1e-6) / 10**_DIGITS,
            ids=gate.ids,
        )
        for gate in gates
        if gate.verdict != "pass" and gate.acceptable
    )


def apply_acceptances(gates: Iterable[Gate], acceptances: Sequence[Acceptance]) -> list[Gate]:
    return [_judged(gate, acceptances) for gate in gates]


def _judged(gate: Gate, acceptances: Sequence[Acceptance]) -> Gate:
    if gate.verdict == "pass" or not gate.acceptable:
        return gate
    naming = [(a.file, f) for a in acceptances for f in a.failures if f.rule == gate.rule]
    for file, failure in naming:
        within = gate.size is None or gate.size <= (failure.size or 0) + NEGLIGIBLE
        if within and set(gate.ids) <= set(failure.ids):
            return gate.model_copy(update={"verdict": "pass", "accepted_by": file, "fix": None})
    if not naming:
        return gate
    reason = f"{gate.reason} That is more than {code(naming[-1][0])} accepts."
    return gate.model_copy(update={"reason": reason})
