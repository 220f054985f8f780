"""From values to positions."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from rbot_analyzers.wording import figure, signed

_MOST_NAMES = 8
# Reports come from pull requests, so a value may be any finite number.
_LARGEST = 1e15
_SMALLEST_SPAN = 1e-6


@dataclass(frozen=True, slots=True)
class ChartAxis:
    label: str
    low: float
    high: float
    ticks: tuple[tuple[float, str], ...]

    def at(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 100."""
        return round(
            (min(max(value, self.low), self.high) - self.low) / (self.high - self.low) * 100, 1
        )

    @classmethod
    def around(
        cls,
        label: str,
        values: Iterable[float | None],
        *,
        span: float = 0.02,
        changes: bool = False,
        text: Callable[[float], str] | None = None,
    ) -> Self:
        """Round ticks that enclose the values and cover at least `span`.

        An axis of `changes` includes zero, and its ticks have signs.
        """
        known = [min(max(v, -_LARGEST), _LARGEST) for v in values if v is not None]
        known += [0.0] * (changes or not known)
        low, high = min(known), max(known)
        if (missing := max(span, _SMALLEST_SPAN, abs(high) * 1e-3) - (high - low)) > 0:
            floor = -math.inf if changes or low < 0 else 0
            ceiling = 1 if not changes and high <= 1 and span <= 1 else math.inf
            width = high - low + missing
            low = max(min(low - missing / 2, ceiling - width), floor)
            high = low + width
        step = _round_step((high - low) / 4)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        digits = max(0, -math.floor(math.log10(step)))
        text = text or (lambda value: (signed if changes else figure)(value, digits))
        ticks = tuple((n * step, text(n * step) if n else "0") for n in range(first, last + 1))
        return cls(label, first * step, last * step, ticks)

    @classmethod
    def shares(cls, label: str) -> Self:
        return cls(label, 0, 1, tuple((n / 4, f"{n / 4:.0%}") for n in range(5)))

    @classmethod
    def dates(cls, times: Sequence[datetime]) -> Self:
        """One step for each of the times, so that a burst of merges does not pile up."""
        last = len(times) - 1
        ticks = tuple((at, day(times[at])) for at in dict.fromkeys([0, last]))
        return cls("", 0, max(last, 1), ticks)

    @classmethod
    def categories(cls, label: str, names: Sequence[str]) -> Self:
        """An axis of names, whose values are their indexes."""
        every = max(1, math.ceil(len(names) / _MOST_NAMES))
        return cls(label, -0.5, max(len(names), 1) - 0.5, tuple(enumerate(names))[::every])


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least * 0.999)


def day(time: datetime) -> str:
    return time.astimezone(UTC).date().isoformat()
