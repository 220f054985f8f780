"""Gates on values that the user measured."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from math import isfinite
from statistics import fmean
from typing import Any, SupportsFloat

import numpy as np

from rbot.api.evaluations import Evaluation
from rbot.api.outcomes import Outcome, outcome_of
from rbot.api.reviews import compare, judge, listed, policy_of
from rbot_analyzers.gates.rules import Rule, parse_rule
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.scores import Scores
from rbot_analyzers.summaries.measures import Estimate, Measure, changes_of, own_gates
from rbot_analyzers.wording import code, some
from rbot_retrieval.system.errors import RbotError

Value = SupportsFloat | Iterable[SupportsFloat]
"""One query's value, or several judgements of it, which are averaged."""
Values = Mapping[str, Mapping[Any, Value] | Iterable[Value] | Estimate]
"""For each measure's name: values by query id, values in order, or a finished estimate."""


def gate(
    values: Values | Evaluation,
    rules: str | Sequence[str],
    *,
    base: Values | Evaluation | None = None,
    strict: bool = False,
) -> Outcome:
    """Judge measures by rules that name them, such as `faithfulness:ci-lower:0.8`.

    A tolerance, such as `faithfulness:-0.05`, needs `base`: the same queries before the change.
    """
    if not (texts := listed(rules)):
        raise RbotError("There are no rules.", fix="Give some, such as `recall@10:0.7`.")
    if isinstance(values, Evaluation) and base is None:
        policy = policy_of(values, texts)
        _require_no_base(policy.rules)
        return judge(Comparison(None, values._side), policy, values, strict=strict)
    if isinstance(values, Evaluation) and isinstance(base, Evaluation):
        return compare(base, values, texts, strict=strict)
    new, old = _measures(values, "values"), {} if base is None else _measures(base, "base")
    parsed = [_rule(text, new) for text in dict.fromkeys(texts)]
    _require_no_base([rule for rule in parsed if rule.measure not in old])
    for name in new.keys() & old.keys():
        _require_pairs(name, old[name], new[name])
    gates = own_gates(parsed, new, old)
    return outcome_of(gates, strict=strict, changed=True, metrics=changes_of(new, old))


def _rule(text: str, measures: Mapping[str, Measure]) -> Rule:
    if text.partition(":")[0].strip() not in measures:
        problem = f"{text!r} names none of the measures, which are {some(list(measures), 10)}."
        raise RbotError(problem, fix="Begin the rule with one of those.")
    return parse_rule(text, own=measures)


def _require_no_base(rules: Sequence[Rule]) -> None:
    if relative := [rule.text for rule in rules if rule.relative]:
        problem = f"There are no values of a base to judge {some(relative)} by."
        raise RbotError(problem, fix="Pass `base`, or write a floor without a sign.")


def _measures(given: object, what: str) -> dict[str, Measure]:
    if not isinstance(given, Mapping) or not given:
        raise RbotError(
            f"`{what}` should map measures' names to their values.",
            fix='Write `{"faithfulness": {"q1": 1.0, "q2": 0.5}}`, or give two evaluations.',
        )
    return {str(name): _measure(str(name), values) for name, values in given.items()}


def _measure(name: str, given: Any) -> Measure:
    if isinstance(given, Estimate):
        if not (
            all(map(isfinite, (given.low, given.high))) and given.low <= given.value <= given.high
        ):
            fix = "Write `Estimate(value, low, high)`."
            raise RbotError(f"The value of {code(name)} is not inside its interval.", fix=fix)
        return given
    if isinstance(given, str | set | frozenset) or not isinstance(given, Iterable):
        fix = "Give a value for each query, or an `Estimate` with its interval."
        raise RbotError(f"{code(name)} is a `{type(given).__name__}`.", fix=fix)
    items = list(given.items() if hasattr(given, "items") else enumerate(given))
    numbers = {str(query): _number(name, query, value) for query, value in items}
    if not numbers or len(numbers) < len(items):
        problem = "names a query twice" if numbers else "has no values"
        raise RbotError(f"{code(name)} {problem}.", fix="Give one entry for each query.")
    ids = tuple(sorted(numbers))
    array = np.array([numbers[query] for query in ids], dtype=np.float64)
    return Scores(ids, array, array)


def _number(name: str, query: object, value: Any) -> float:
    """A value that is missing is an error: the mean of those that are left would flatter."""
    try:
        several = isinstance(value, Iterable) and not isinstance(value, str)
        number = fmean(map(float, value)) if several else float(value)
    except (TypeError, ValueError):
        number = float("nan")
    if not isfinite(number):
        raise RbotError(
            f"{code(name)} is {code(repr(value))} for query {code(query)}, which is no number.",
            fix="Judge it again, or give it the worst value.",
        )
    return number


def _require_pairs(name: str, old: Measure, new: Measure) -> None:
    if isinstance(old, Estimate) or isinstance(new, Estimate):
        return
    if lone := sorted({*old.ids} ^ {*new.ids}):
        problem = f"{code(name)} has a value on only one side for query {some(lone)}."
        raise RbotError(problem, fix="Measure both sides on the same queries.")
