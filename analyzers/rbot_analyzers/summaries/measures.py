"""Gates on the user's own measures, with the tests and intervals of the built-in metrics."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rbot_analyzers.gates.ceilings import ceiling_gate
from rbot_analyzers.gates.quality import Ruling, corrected, floor_ruling, tolerance_ruling
from rbot_analyzers.gates.rules import Rule
from rbot_analyzers.gates.unjudged import not_measured
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.report.metrics import MetricChange
from rbot_analyzers.scoring.scores import Paired, Scores
from rbot_analyzers.statistics import NEGLIGIBLE, interval
from rbot_analyzers.summaries.metrics import difference
from rbot_analyzers.wording import figure


@dataclass(frozen=True, slots=True)
class Estimate:
    """A mean, with the ends of its 95% interval."""

    value: float
    low: float
    high: float


Measure = Scores | Estimate


def own_gates(
    rules: Sequence[Rule], head: Mapping[str, Measure], base: Mapping[str, Measure]
) -> list[Gate]:
    """Each rule names one of the head's measures, whose queries are the base's."""
    pairs = {name: paired for name in head if (paired := _paired(base.get(name), head[name]))}
    tested = {rule.measure for rule in rules if rule.form == "tolerance" and not rule.option}
    p_values = corrected({name: pairs[name] for name in pairs if name in tested})
    return [
        _gate(rule, base.get(rule.measure), head[rule.measure], p_values.get(rule.measure, 1.0))
        for rule in rules
    ]


def changes_of(head: Mapping[str, Measure], base: Mapping[str, Measure]) -> dict[str, MetricChange]:
    return {name: _change(base.get(name), measure) for name, measure in head.items()}


def _change(old: Measure | None, new: Measure) -> MetricChange:
    if (paired := _paired(old, new)) is not None:
        return difference(paired)
    now = _estimate(new)
    change = MetricChange(head=now.value, suite=now.value, suite_ci=(now.low, now.high))
    if old is None:
        return change
    before = _estimate(old).value
    return change.model_copy(update={"base": before, "delta": now.value - before})


def _gate(rule: Rule, old: Measure | None, new: Measure, p: float) -> Gate:
    name, paired = rule.measure, _paired(old, new)
    before, now = None if old is None else _estimate(old), _estimate(new)
    if rule.form == "ceiling":
        base = None if before is None else before.value
        title, fix = f"{name} is above its ceiling", "Look at the queries with the highest values."
        if gate := ceiling_gate(rule, name, base, now.value, title=title, fix=fix):
            return gate
    elif rule.form == "floor" and isinstance(new, Scores) and (paired or old is None):
        return _ruled(rule, floor_ruling(rule, name, new, paired, paired is not None))
    elif rule.form == "floor":
        return _ruled(rule, _floor(rule, before, now))
    elif paired is not None:
        return _ruled(rule, tolerance_ruling(rule, name, paired, p))
    elif before is not None:
        return _ruled(rule, _tolerance(rule, before, now))
    return not_measured(rule, "It needs the base's values.")


def _floor(rule: Rule, old: Estimate | None, new: Estimate) -> Ruling:
    """A finished estimate below its floor fails once its whole interval is."""
    floor, strict = rule.amount - NEGLIGIBLE, rule.option == "ci-lower"
    wording = f"{rule.measure} is {_with_interval(new)}; the floor is {rule.amount:g}"
    if (new.low if strict else new.value) >= floor:
        return Ruling("pass", f"{wording}.", 0)
    if old is not None and new.value >= old.value and new.low >= old.low:
        return Ruling("pass", f"{wording}. This change did not lower it.", 0)
    if strict or new.high < floor:
        return Ruling(
            "fail", f"{wording}.", floor - new.value, f"{rule.measure} is below its floor"
        )
    title = f"{rule.measure} may be below its floor"
    return Ruling("inconclusive", f"{wording}, inside the interval.", floor - new.value, title)


def _tolerance(rule: Rule, old: Estimate, new: Estimate) -> Ruling:
    """Without values to pair, a drop is real if the intervals do not meet."""
    drop, allowed = old.value - new.value, rule.allowance(old.value)
    moved = f"went from {_with_interval(old)} to {_with_interval(new)}"
    wording = f"{rule.measure} {moved}; it may fall by {allowed:.3g}."
    if drop <= allowed + NEGLIGIBLE:
        return Ruling("pass", wording, drop)
    if rule.option == "exact" or new.high < old.low:
        return Ruling("fail", wording, drop, f"{rule.measure} got worse")
    return Ruling(
        "inconclusive", f"{wording} The intervals meet.", drop, f"{rule.measure} may be worse"
    )


def _with_interval(estimate: Estimate) -> str:
    return f"{figure(estimate.value)} ({figure(estimate.low)} to {figure(estimate.high)})"


def _ruled(rule: Rule, ruling: Ruling) -> Gate:
    size = None if ruling.verdict == "pass" else ruling.size
    return Gate(
        rule=rule.text, verdict=ruling.verdict, reason=ruling.reason, title=ruling.title, size=size
    )


def _estimate(measure: Measure) -> Estimate:
    if isinstance(measure, Estimate):
        return measure
    return Estimate(measure.mean, *interval(measure.values))


def _paired(old: Measure | None, new: Measure) -> Paired | None:
    return Paired.exact(old, new) if isinstance(old, Scores) and isinstance(new, Scores) else None
