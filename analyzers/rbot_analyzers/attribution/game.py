"""Mixes of the base and the head, their effect on a metric, and the Shapley share of each axis."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import permutations
from math import factorial, hypot, sqrt

import numpy as np

from rbot_analyzers.report.base import Interval
from rbot_analyzers.statistics import NEGLIGIBLE, Values, interval
from rbot_retrieval.system.errors import OutOfTimeError

Mix = frozenset[str]
"""The axes that are at the head's value. The others are at the base's."""
Replay = Callable[[Mix], Values]
"""Each query's change from the base. It may raise `BrokenMixError` or `OutOfTimeError`."""

NOTHING: Mix = frozenset()


class BrokenMixError(Exception):
    """A mix does not run."""

    def __init__(self, detail: str, mix: Mix = NOTHING) -> None:
        super().__init__(detail)
        self.detail, self.mix = detail, mix


@dataclass(frozen=True)
class Game:
    """The axes that vary, and the axes fixed at the head's value. No mix runs twice."""

    axes: tuple[str, ...]
    fixed: Mix
    replay: Replay
    _outcomes: dict[Mix, Values | str] = field(default_factory=dict)

    @property
    def everything(self) -> Mix:
        return frozenset(self.axes)

    def value(self, axes: Iterable[str]) -> Values:
        """Each query's change with these axes at the head's value."""
        mix = self.fixed.union(axes)
        if mix not in self._outcomes:
            try:
                self._outcomes[mix] = self.replay(mix)
            except BrokenMixError as error:
                self._outcomes[mix] = error.detail
        if isinstance(outcome := self._outcomes[mix], str):
            raise BrokenMixError(outcome, mix - self.fixed)
        return outcome

    def runs(self, axes: Iterable[str]) -> bool:
        try:
            self.value(axes)
        except BrokenMixError:
            return False
        return True

    def known(self, axes: Iterable[str]) -> Values | None:
        """The value, if that mix has run."""
        outcome = self._outcomes.get(self.fixed.union(axes))
        return None if isinstance(outcome, str) else outcome

    def played(self) -> Iterator[tuple[Mix, Values]]:
        """The mixes that have run, without the fixed axes."""
        for mix, outcome in self._outcomes.items():
            if self.fixed <= mix and not isinstance(outcome, str):
                yield mix - self.fixed, outcome

    def with_fixed(self, axes: Iterable[str]) -> Game:
        """This game with more axes fixed at the head's value. Both games share their replays."""
        fixed = self.fixed.union(axes)
        return replace(
            self, axes=tuple(axis for axis in self.axes if axis not in fixed), fixed=fixed
        )


def alike(one: Values, other: Values) -> bool:
    """Whether no query's value differs."""
    return bool((np.abs(one - other) <= NEGLIGIBLE).all())


MAX_EXACT = 4
_SEED = 1953
_MIN_ORDERS, _MAX_ORDERS = 8, 64
# Sampling ends when it leaves every share this certain, or to this part of the largest.
_PRECISION, _RELATIVE_PRECISION = 0.005, 0.1


@dataclass(frozen=True, eq=False)
class Shares:
    """Each axis's share of each query's change. For any orders, they sum to that change."""

    values: Mapping[str, Values]
    orders: int
    exact: bool
    margins: Mapping[str, float] | None
    """The 95% margin that sampling adds. None if too few orders were tried to tell."""

    def delta(self, axis: str) -> float:
        return float(self.values[axis].mean())

    def ci(self, axis: str) -> Interval | None:
        if self.margins is None:
            return None
        (low, high), mean = interval(self.values[axis]), self.delta(axis)
        margin = self.margins[axis]
        return mean - hypot(mean - low, margin), mean + hypot(high - mean, margin)


def shapley(game: Game, unhurried: Callable[[], bool]) -> Shares:
    """Exact for up to four axes. If time runs out, the orders that were finished count."""
    axes, few = game.axes, len(game.axes) <= MAX_EXACT
    sums: list[Values] = [np.zeros_like(game.value(axes)) for _ in axes]
    means: list[list[float]] = []
    for order in _all_orders(axes) if few else _sampled_orders(axes):
        try:
            steps = _steps(game, order)
        except OutOfTimeError:
            if not means:
                raise
            break
        sums = [total + steps[axis] for total, axis in zip(sums, axes, strict=True)]
        means.append([float(steps[axis].mean()) for axis in axes])
        if not few and len(means) % 2 == 0 and (_is_precise(means) or not unhurried()):
            break
    exact = few and len(means) == factorial(len(axes))
    margins = [0.0] * len(axes) if exact else _margins(means)
    return Shares(
        {axis: total / len(means) for axis, total in zip(axes, sums, strict=True)},
        len(means),
        exact,
        None if margins is None else dict(zip(axes, margins, strict=True)),
    )


def _steps(game: Game, order: Sequence[str]) -> dict[str, Values]:
    values = [game.value(order[:length]) for length in range(len(order) + 1)]
    return {axis: values[place + 1] - values[place] for place, axis in enumerate(order)}


# Each order is followed by its reverse. Such a pair splits any effect of two axes evenly.


def _all_orders(axes: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    yield from dict.fromkeys(each for order in permutations(axes) for each in (order, order[::-1]))


def _sampled_orders(axes: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    rng = random.Random(_SEED)
    for _ in range(_MAX_ORDERS // 2):
        order = tuple(rng.sample(axes, len(axes)))
        yield from (order, order[::-1])


def _margins(means: Sequence[Sequence[float]]) -> list[float] | None:
    if (count := len(means) // 2) < 2:
        return None
    pairs = np.array(means[: 2 * count]).reshape(count, 2, -1).mean(axis=1)
    freedom = count - 1
    # Student's 97.5% quantile to within 2%, without the seconds that importing SciPy's takes.
    quantile = 1.96 + 2.37 / freedom + 3.3 / freedom**2 + 5.08 / freedom**4
    return [quantile * float(spread) / sqrt(count) for spread in pairs.std(axis=0, ddof=1)]


def _is_precise(means: Sequence[Sequence[float]]) -> bool:
    if len(means) < _MIN_ORDERS:
        return False
    largest = float(np.abs(np.mean(means, axis=0)).max())
    return max(_margins(means) or [0]) <= max(_PRECISION, _RELATIVE_PRECISION * largest)
