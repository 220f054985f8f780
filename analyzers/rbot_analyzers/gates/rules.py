"""The rules of `gates.rules`, such as `recall@10:-0.02` and `context:max:+50%`."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

from rbot_analyzers.scoring.metrics import Metric, parse_metric
from rbot_retrieval.system.errors import RbotError

Form = Literal["tolerance", "floor", "ceiling"]

# What a rule may name besides a metric: measures that must not fall, and that must not rise.
RISING_IS_GOOD = ("coverage", "overlap")
RISING_IS_BAD = (
    "churn",
    "context",
    "decayed",
    "gini",
    "hubs",
    "lost-gold",
    "latency-p50",
    "latency-p95",
)
_SHARES = ("churn", "decayed", "gini", "hubs", "lost-gold")
_TIMES = ("latency-p50", "latency-p95")
# Someone who writes `max:200` means milliseconds, and the gate would never fail.
_MAX_BARE_SECONDS = 10
_NUMBER = re.compile(r"([+-]?)([0-9]+\.?[0-9]*|\.[0-9]+)(%?)")
_FORMS = (
    "Write `recall@10:-0.02` for a tolerance, `recall@10:0.7` for a floor "
    "or `context:max:+50%` for a ceiling."
)


@dataclass(frozen=True, slots=True)
class Rule:
    text: str
    measure: str
    metric: Metric | None
    form: Form
    amount: float
    """Never negative. For a percentage, the share."""
    relative: bool = False
    """Whether the amount is counted from the base's value."""
    percent: bool = False
    option: Literal["exact", "ci-lower"] | None = None
    each_stratum: bool = False

    def allowance(self, base: float) -> float:
        """How far a relative rule lets the value move from the base's."""
        return self.amount * abs(base) if self.percent else self.amount

    def ceiling(self, base: float | None) -> float:
        return base + self.allowance(base) if self.relative and base is not None else self.amount

    def covers(self, other: Rule) -> bool:
        """Whether this rule fails whatever the other fails, given that they watch the same."""
        shapes = [(r.form, r.relative, r.percent, r.each_stratum) for r in (self, other)]
        if shapes[0] != shapes[1] or other.option not in (None, self.option):
            return False
        return self.amount >= other.amount if self.form == "floor" else self.amount <= other.amount


def parse_rule(text: str, own: Collection[str] = ()) -> Rule:
    """`own` names the user's own measures, which have any scale and may rise or fall."""
    words = [word.strip() for word in text.replace("−", "-").split(":")]
    each_stratum = words[0] == "worst-stratum" and len(words) > 1
    measure, *rest = words[each_stratum:]
    rest = [_in_seconds(word, text) for word in rest] if measure in _TIMES else rest
    numbers = [number for word in rest if (number := _NUMBER.fullmatch(word))]
    options = [word for word in rest if not _NUMBER.fullmatch(word)]
    metric = None if measure in own else _metric(measure, text)
    if len(numbers) != 1 or (each_stratum and metric is None):
        raise RbotError(f"{text!r} is not a rule.", fix=_FORMS)
    sign, digits, percent = numbers[0].groups()
    amount = float(digits) / (100 if percent else 1)
    form = _form(text, measure, sign, options, own=measure in own)
    option: Literal["exact", "ci-lower"] | None = (
        "exact" if "exact" in options else "ci-lower" if "ci-lower" in options else None
    )
    is_share = measure not in own and (form != "ceiling" or measure in _SHARES)
    if amount > 1 and is_share and not (percent and sign == "+"):
        raise RbotError(
            f"{text!r} can never apply: {measure} lies between 0 and 1.",
            fix=f"Write a share, such as {sign}{amount / 100:g}, or a percentage with %.",
        )
    relative, of_base = bool(sign), bool(sign and percent)
    return Rule(text, measure, metric, form, amount, relative, of_base, option, each_stratum)


def _in_seconds(word: str, text: str) -> str:
    """A time without its unit. Anything else stays as it is."""
    number = _NUMBER.fullmatch(word.removesuffix("ms").removesuffix("s"))
    if number is None or (number[3] and number[1]):
        return word
    if number[3] or (word == number[0] and float(number[2]) > _MAX_BARE_SECONDS):
        fix = "Write a time such as `250ms` or `30s`, or a rise such as `+20%`."
        raise RbotError(f"{text!r} leaves its unit open.", fix=fix)
    return f"{number[1]}{float(number[2]) / (1000 if word.endswith('ms') else 1):f}"


def _metric(measure: str, text: str) -> Metric | None:
    others = RISING_IS_GOOD + RISING_IS_BAD
    if measure in others:
        return None
    if "@" not in measure and (near := get_close_matches(measure, (*others, "worst-stratum"), 1)):
        raise RbotError(f"{text!r} names no measure.", fix=f"Did you mean {near[0]!r}?")
    return parse_metric(measure)


def _form(text: str, measure: str, sign: str, options: list[str], *, own: bool) -> Form:
    if own and options == ["max"] and sign != "-":
        return "ceiling"
    if measure in RISING_IS_BAD and not own:
        if options == ["max"] and sign != "-" and not (sign and measure == "churn"):
            return "ceiling"
        example = {"context": "+50%", "churn": "0.5"}.get(measure, "+0.05")
        fix = f"Less {measure} is better, so give it a ceiling, such as `{measure}:max:{example}`."
        raise RbotError(f"{text!r} is not a rule.", fix=fix)
    if sign == "-" and options in ([], ["exact"]):
        return "tolerance"
    has_interval = own or "@" in measure
    if not sign and (options in ([], ["min"]) or (options == ["ci-lower"] and has_interval)):
        return "floor"
    raise RbotError(f"{text!r} is not a rule.", fix=_FORMS)
