"""The search over an app's own settings: half of the queries choose, and the others confirm."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from math import inf, prod
from typing import NamedTuple

from rbot_analyzers.advisor import held_out
from rbot_analyzers.advisor.trials import CONTROL_DEPTH, Outcome, outcome_of, with_figures
from rbot_analyzers.report.advisor import HeldOut, KnobChange, Option, Status, Trial
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.metrics import Metric
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.statistics import ALPHA, NEGLIGIBLE, drop_p_value
from rbot_analyzers.wording import code, count, figure, p_value, signed, some
from rbot_retrieval.model.runs import Run
from rbot_retrieval.model.suite import Query, Suite
from rbot_retrieval.system.digests import digest_of
from rbot_retrieval.system.errors import OutOfTimeError, RbotError

Changes = tuple[KnobChange, ...]
Ask = Callable[[Suite, int | None], Side]
"""Runs queries to `k`, or to another depth. It may raise `RbotError`."""

_MOST_AT_ONCE = 3
_MOST_MIXES = 12
_FEWEST_TO_SCREEN = 20
_PROMISING = 0.1
"""The p-value on the choosing half that earns a change a test on the held-out half."""
_LESS_CONTEXT = 0.95
_ESTIMATE_SLACK = 1.15


class Finding(NamedTuple):
    status: Status
    result: str
    trial: Trial | None = None


@dataclass
class Search:
    """One search. Its methods raise `RbotError` only if the current settings do not run."""

    queries: Sequence[Query]
    metric: Metric
    version: Callable[[Changes], AbstractContextManager[Ask]]
    failing: Callable[[Changes, Comparison], Sequence[str]]
    """The rules of the project's gates that a change does not pass."""
    time_left: Callable[[], object]
    """Raises `OutOfTimeError` once no more trials may start."""
    min_gain: float
    max_context: Callable[[float], float] = lambda now: inf
    """The most characters that the gates allow, given how many there are now."""
    record: HeldOut | None = None
    """The tests on the held-out half so far. `best` adds its own."""
    _outcomes: dict[Changes, Outcome] = field(default_factory=dict)
    _errors: dict[Changes, str] = field(default_factory=dict)
    _dropped: dict[Changes, float] = field(default_factory=dict)
    _deeper: dict[int, Side] = field(default_factory=dict)
    _is_late: bool = False

    def best(self, singles: Sequence[KnobChange]) -> Finding:
        """Try each value alone, in order, then the likeliest mixes. Only one is confirmed."""
        self._try_all([(each,) for each in singles])
        self._try_all(self._mixes())
        outcomes = self._outcomes
        promising = [
            changes
            for changes, each in outcomes.items()
            if each.merit >= self.min_gain and max(each.p_values) <= _PROMISING
        ]
        promising.sort(key=lambda changes: (-round(outcomes[changes].merit, 9), len(changes)))
        failed = []
        for changes in promising:
            failed.append(self.failing(changes, outcomes[changes].comparison))
            if not failed[-1]:
                return self._confirm(changes, counted=True)
        if promising:
            result = (
                f"{named(promising[0])} did better, but fails the gate {some(failed[0])}. If it "
                "returns too much text, make the number of hits a knob too."
            )
            return Finding("gated", result + self._remarks(), self._trial(None))
        return self._nothing()

    def going_back(self, earlier: Changes) -> Finding:
        """Try the earlier values together and alone. The history chose them, not the queries."""
        self._try_all([earlier, *((each,) for each in earlier)])
        gains = {changes: round(each.gain.delta, 9) for changes, each in self._outcomes.items()}
        chosen = max(gains, key=lambda changes: (gains[changes], -len(changes)), default=None)
        if chosen is None or gains[chosen] <= 0:
            return self._nothing()
        return self._confirm(chosen, counted=False)

    @cached_property
    def _halves(self) -> tuple[Suite, Suite]:
        return held_out.halves(self.queries)

    @cached_property
    def _current(self) -> tuple[Side, Side]:
        with self.version(()) as ask:
            return ask(self._halves[0], None), ask(self._halves[1], None)

    def _compare(self, half: int, head: Side) -> Outcome:
        def deeper() -> Side:
            if half not in self._deeper:
                with self.version(()) as ask:
                    self._deeper[half] = ask(self._halves[half], CONTROL_DEPTH * base.run.k)
            return self._deeper[half]

        base = self._current[half]
        return outcome_of(self.metric, base, head, deeper)

    def _try_all(self, candidates: Sequence[Changes]) -> None:
        for changes in dict.fromkeys(candidates):
            try:
                self.time_left()
            except OutOfTimeError:
                self._is_late = True
                return
            _ = self._current
            try:
                if (head := self._screened(changes)) is not None:
                    self._outcomes[changes] = self._compare(0, head)
            except RbotError as error:
                self._errors[changes] = error.problem

    def _screened(self, changes: Changes) -> Side | None:
        """The choosing half's results. None if its first queries show a plain loss."""
        suite = self._halves[0]
        cut = len(suite) // 2
        with self.version(changes) as ask:
            if cut < _FEWEST_TO_SCREEN:
                return ask(suite, None)
            first = ask(Suite(suite.queries[:cut]), None)
            early = Comparison(replace(self._current[0], suite=first.suite), first)
            gain = early.paired(self.metric)
            if gain and drop_p_value(gain.highest) <= ALPHA and _growth(early) > _LESS_CONTEXT:
                self._dropped[changes] = gain.delta
                return None
            return _joined(first, ask(Suite(suite.queries[cut:]), None))

    def _mixes(self) -> list[Changes]:
        """By the sum of their gains. A value that loses is kept if it makes room for another."""
        alone = {
            change: (each.gain.delta, _growth(each.comparison))
            for (change,), each in self._outcomes.items()
            if each.gain.delta > -NEGLIGIBLE or _growth(each.comparison) <= _LESS_CONTEXT
        }
        now = alone and next(iter(self._outcomes.values())).comparison.context[0]
        room = self.max_context(now.mean) / now.mean if now and now.mean else inf
        gains = {
            mix: gain
            for size in range(2, _MOST_AT_ONCE + 1)
            for mix in combinations(alone, size)
            if len({(each.file, each.key) for each in mix}) == size
            and prod(alone[each][1] for each in mix) <= room * _ESTIMATE_SLACK
            and (gain := round(sum(alone[each][0] for each in mix), 9)) >= 0
        }
        return sorted(gains, key=lambda mix: -gains[mix])[:_MOST_MIXES]

    def _confirm(self, changes: Changes, *, counted: bool) -> Finding:
        with self.version(changes) as ask:
            head = ask(self._halves[1], None)
        outcome, level = self._compare(1, head), ALPHA
        p, fair_p = outcome.p_values
        if counted:
            record = held_out.renewed(self.record, self._halves[1])
            name = digest_of([each.model_dump() for each in changes], 12)
            seen = digest_of([name, outcome.gain.deltas.round(6).tolist()], 12)
            level = held_out.level(record, name, seen)
            self.record = held_out.with_test(record, name, seen, passed=max(p, fair_p) <= level)
        whole = Comparison(
            _joined(*self._current), _joined(self._outcomes[changes].comparison.head, head)
        )
        gain, fair = outcome.gain, outcome.fair
        result = (
            f"{self.metric} goes from {figure(gain.base.mean)} to "
            f"{figure(gain.head.mean)} on {count(len(gain.ids), 'held-out query')} ({p_value(p)})"
        )
        status: Status = "holds"
        if p > level or gain.delta < self.min_gain:
            status, result = "no_gain", f"{result}, which is no clear gain."
        elif fair is not None and fair_p > level:
            status = "more_context"
            result += f", but at equal context the change of {signed(fair.delta)} is no clear gain."
        elif rules := self.failing(changes, whole):
            status = "gated"
            result += f", but it fails the gate {some(rules)}, and so needs `rbot accept`."
        else:
            result += ", with no more text" if fair is None else ", and it gains at equal context"
            result += ". It passes your gates."
        if level < max(p, fair_p) <= ALPHA:
            result += (
                f" It needed p ≤ {level:.3f}, as each test on the same queries is held to more. "
                "New labelled queries would settle it."
            )
        trial = with_figures(self._trial(changes), outcome)
        trial = trial.model_copy(update={"p": p, "level": level, "knobs": changes})
        return Finding(status, result + self._remarks(), trial)

    def _nothing(self) -> Finding:
        if not self._outcomes and not self._dropped:
            return Finding("untested", f"Untested.{self._remarks()}")
        tried = count(len(self._outcomes) + len(self._dropped), "setting")
        result = f"Of {tried} tried, none is clearly better in {self.metric}."
        if not self._dropped and not any(e.comparison.moved for e in self._outcomes.values()):
            result += " None changed any result: check that the app reads these keys."
        return Finding("no_gain", result + self._remarks(), self._trial(None))

    def _remarks(self) -> str:
        text = " The time ran out: raise `advisor.budget` to try more." * self._is_late
        for changes, error in list(self._errors.items())[:1]:
            others = f" and {len(self._errors) - 1} more" * (len(self._errors) > 1)
            text += f" {named(changes)}{others} could not be run. {error}"
        return text

    def _trial(self, chosen: Changes | None) -> Trial:
        return Trial(
            metric=str(self.metric),
            chosen_on=len(self._halves[0]),
            options=tuple(self._options(chosen)),
            complete=not self._is_late,
        )

    def _options(self, chosen: Changes | None) -> Iterator[Option]:
        for changes, each in self._outcomes.items():
            fair, name = each.fair.delta if each.fair else None, named(changes)
            yield Option(name=name, gain=each.gain.delta, fair_gain=fair, chosen=changes == chosen)
        for changes, gain in self._dropped.items():
            yield Option(name=f"{named(changes)}, dropped early", gain=gain)
        yield from (Option(name=named(changes)) for changes in self._errors)


def named(changes: Changes) -> str:
    return " and ".join(code(f"{each.key} = {each.after}") for each in changes)


def _growth(comparison: Comparison) -> float:
    old, new = comparison.context
    return new.mean / old.mean if old and new and old.mean else 1.0


def _joined(one: Side, other: Side) -> Side:
    run = Run(one.run.k, {**one.run.results, **other.run.results})
    return replace(one, suite=Suite([*one.suite, *other.suite]), run=run)
