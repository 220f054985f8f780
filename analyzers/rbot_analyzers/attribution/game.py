"""Mixes of the base and the head, and what each does to a metric."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from rbot_analyzers.statistics import NEGLIGIBLE, Values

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
    """The axes that vary, around those that are held at the head's value. No mix runs twice."""

    axes: tuple[str, ...]
    held: Mix
    replay: Replay
    _outcomes: dict[Mix, Values | str] = field(default_factory=dict)

    @property
    def everything(self) -> Mix:
        return frozenset(self.axes)

    def value(self, axes: Iterable[str]) -> Values:
        """Each query's change with these axes at the head's value."""
        mix = self.held.union(axes)
        if mix not in self._outcomes:
            try:
                self._outcomes[mix] = self.replay(mix)
            except BrokenMixError as error:
                self._outcomes[mix] = error.detail
        if isinstance(outcome := self._outcomes[mix], str):
            raise BrokenMixError(outcome, mix - self.held)
        return outcome

    def runs(self, axes: Iterable[str]) -> bool:
        try:
            self.value(axes)
        except BrokenMixError:
            return False
        return True

    def known(self, axes: Iterable[str]) -> Values | None:
        """The value, if that mix has run."""
        outcome = self._outcomes.get(self.held.union(axes))
        return None if isinstance(outcome, str) else outcome

    def played(self) -> Iterator[tuple[Mix, Values]]:
        """The mixes that have run, without the held axes."""
        for mix, outcome in self._outcomes.items():
            if self.held <= mix and not isinstance(outcome, str):
                yield mix - self.held, outcome

    def holding(self, axes: Iterable[str]) -> Game:
        """The same with more axes held. The two share what has run."""
        held = self.held.union(axes)
        return replace(self, axes=tuple(axis for axis in self.axes if axis not in held), held=held)


def alike(one: Values, other: Values) -> bool:
    """Whether no query's value differs."""
    return bool((np.abs(one - other) <= NEGLIGIBLE).all())
