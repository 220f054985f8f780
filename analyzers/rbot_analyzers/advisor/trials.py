"""Trying a fix: one half of the queries chooses its value, and the other half judges it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Literal, NamedTuple

from rbot_analyzers.advisor.fixes import Edits, Fix
from rbot_analyzers.advisor.held_out import halves
from rbot_analyzers.advisor.rules import Proposal
from rbot_analyzers.report.advisor import Option, Question, Recommendation, Status, Trial
from rbot_analyzers.report.change import SettingChange
from rbot_analyzers.report.stability import LatencySection
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.metrics import Metric, parse_metric
from rbot_analyzers.scoring.scores import Paired
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.statistics import ALPHA, NEGLIGIBLE, drop_p_value, holm
from rbot_analyzers.summaries.effects import latency_of
from rbot_analyzers.summaries.metrics import context_change, difference
from rbot_analyzers.wording import code, count, figure, p_value, signed
from rbot_retrieval.model.suite import Query, Suite
from rbot_retrieval.system.errors import OutOfTimeError, RbotError

Replay = Callable[[Edits, Suite, int | None], Side]
"""Runs queries under edited settings, to `k` or to another depth. It may raise `RbotError`."""
Describe = Callable[[Edits], tuple[tuple[SettingChange, ...], str]]
"""The settings that edits change, and their diff."""
Half = Literal[0, 1]

FEWEST_QUERIES = 40
_SAME_CONTEXT = 1.05
CONTROL_DEPTH = 6
"""In multiples of `k`. No fix returns that much more."""
_MOST_QUESTIONS = 10


class Outcome(NamedTuple):
    """What a change gains on some queries and, if it returns more text, at equal context."""

    comparison: Comparison
    gain: Paired
    fair_metric: Metric | None = None
    fair: Paired | None = None

    @property
    def merit(self) -> float:
        """Split labels count at the bound that is least favourable to the fix."""
        return min(float(each.lowest.mean()) for each in (self.gain, self.fair) if each is not None)

    @property
    def p_values(self) -> tuple[float, float]:
        """One-sided: of the gain, and of that at equal context."""
        fair = drop_p_value(-self.fair.lowest) if self.fair else 0.0
        return drop_p_value(-self.gain.lowest), fair


def outcome_of(metric: Metric, base: Side, head: Side, deeper: Callable[[], Side]) -> Outcome:
    """`deeper` runs the base with a higher `k`."""
    comparison = Comparison(base, head)
    if (gain := comparison.paired(metric)) is None:
        raise RbotError(f"{metric} cannot be scored on these results.")
    old, new = comparison.context
    if old is None or new is None or new.mean <= _SAME_CONTEXT * old.mean:
        return Outcome(comparison, gain)
    # More text comes cheaply, by raising `k`. A fix must beat that.
    control = Comparison(deeper(), head)
    reach = control.context[0] or old
    within = parse_metric(f"recall@{max(1, round(min(new.mean, reach.mean)))}c")
    return Outcome(comparison, gain, within, control.paired(within))


def with_figures(trial: Trial, held_out: Outcome) -> Trial:
    comparison, gain = held_out.comparison, held_out.gain
    before, after = (
        latency_of([result.seconds for result in side.run.results.values()]) if side else None
        for side in (comparison.base, comparison.head)
    )
    scores = zip(gain.ids, gain.base.high, gain.head.low, strict=True)
    found = [comparison.head.suite[query] for query, old, new in scores if old == 0 < new]
    update = {
        "gain": difference(gain),
        "fair_metric": held_out.fair and str(held_out.fair_metric),
        "fair_gain": held_out.fair and difference(held_out.fair),
        "context": context_change(comparison),
        "latency": after and LatencySection(base=before, head=after),
        "now_work": tuple(Question(id=q.id, text=q.text) for q in found[:_MOST_QUESTIONS]),
    }
    return trial.model_copy(update=update)


class Trials:
    def __init__(
        self,
        queries: Sequence[Query],
        metric: Metric,
        replay: Replay,
        describe: Describe,
    ) -> None:
        self._halves = halves(queries)
        self._metric = metric
        self._replay, self._describe = replay, describe
        self._current = cache(self._run_current)

    def judge(self, proposals: Sequence[Proposal]) -> list[Recommendation]:
        """Each recommendation, with its trial if it has fixes. The first are tried first."""
        tried = [self._try(proposal) for proposal in proposals]
        # Only fixes that the first half chose are tested on the second, so only they count.
        tested = {at: ps for at, (_, ps) in enumerate(tried) if ps is not None}
        corrected = dict(zip(tested, holm([p for p, _ in tested.values()]), strict=True))
        return [
            _concluded(each, corrected[at], tested[at][1]) if at in tested else each
            for at, (each, _) in enumerate(tried)
        ]

    def _try(self, proposal: Proposal) -> tuple[Recommendation, tuple[float, float] | None]:
        """The recommendation and, if a fix was tested, its p-values: plain and at equal context."""
        advice = proposal.recommendation
        if not proposal.fixes:
            return advice, None
        try:
            options, best = self._choose(proposal.fixes)
            held_out = None if best is None else self._measure(best, 1)
        except OutOfTimeError:
            late = "Untested: the time ran out. Raise `advisor.budget`."
            return advice.model_copy(update={"result": late}), None
        except RbotError as error:
            reason = f"{error.problem} {error.fix or ''}".strip()
            return advice.model_copy(update={"result": f"Untested: {reason}"}), None
        trial = Trial(metric=str(self._metric), chosen_on=len(self._halves[0]), options=options)
        if best is None or held_out is None:
            return _unchosen(advice, trial), None
        settings, diff = self._describe(best.edits)
        trial = with_figures(trial, held_out).model_copy(
            update={"settings": settings, "diff": diff}
        )
        return advice.model_copy(update={"trial": trial}), held_out.p_values

    def _choose(self, fixes: Sequence[Fix]) -> tuple[tuple[Option, ...], Fix | None]:
        outcomes: dict[int, Outcome] = {}
        errors = []
        for at, fix in enumerate(fixes):
            try:
                outcomes[at] = self._measure(fix, 0)
            except RbotError as error:
                errors.append(error)
        if not outcomes:
            raise errors[0]
        best = max(outcomes, key=lambda at: outcomes[at].merit)
        gains = outcomes[best].merit > NEGLIGIBLE
        options = (
            Option(
                name=fix.name,
                gain=each.gain.delta,
                fair_gain=each.fair.delta if each.fair else None,
                chosen=gains and at == best,
            )
            if (each := outcomes.get(at))
            else Option(name=fix.name)
            for at, fix in enumerate(fixes)
        )
        return tuple(options), fixes[best] if gains else None

    def _measure(self, fix: Fix, half: Half) -> Outcome:
        base, head = self._current(half, None), self._replay(fix.edits, self._halves[half], None)
        depth = CONTROL_DEPTH * base.run.k
        return outcome_of(self._metric, base, head, lambda: self._current(half, depth))

    def _run_current(self, half: Half, k: int | None) -> Side:
        return self._replay({}, self._halves[half], k)


def _unchosen(advice: Recommendation, trial: Trial) -> Recommendation:
    gains = [option.name for option in trial.options if (option.gain or 0) > NEGLIGIBLE]
    if gains and any(option.fair_gain is not None for option in trial.options):
        status, wording = "more_context", f"Raising `k` gains as much as: {'; '.join(gains)}."
    else:
        names = "; ".join(option.name for option in trial.options if option.gain is not None)
        status, wording = "no_gain", f"No gain in {trial.metric} from: {names}."
    return advice.model_copy(update={"status": status, "result": wording, "trial": trial})


def _concluded(advice: Recommendation, p: float, fair_p: float) -> Recommendation:
    trial = advice.trial
    if trial is None or trial.gain is None:
        return advice
    gain, fair = trial.gain, trial.fair_gain
    status: Status = "no_gain" if p > ALPHA else "more_context" if fair_p > ALPHA else "holds"
    wording = (
        f"With {_changed(trial)}, {trial.metric} goes from {figure(gain.base)} to "
        f"{figure(gain.head)} on {count(gain.queries, 'held-out query')} ({p_value(p)})"
    )
    if status == "no_gain":
        wording += ", which is no clear gain."
    elif fair is None:
        wording += "."
    elif status == "holds":
        wording += f", and beats returning as much text by raising `k` ({signed(fair.delta)})."
    else:
        wording += f", but at equal context the gain of {signed(fair.delta)} could be chance."
    if status == "holds" and fair and (context := trial.context) and context.base and context.head:
        wording += (
            f" It returns {context.head / context.base:.1f} times the text, so the `context` gate "
            "may need a lower `k` or `rbot accept`."
        )
    update = {"status": status, "standing": status == "holds", "result": wording}
    return advice.model_copy(update={**update, "trial": trial.model_copy(update={"p": p})})


def _changed(trial: Trial) -> str:
    if len(trial.settings) == 1 and (only := trial.settings[0]).head is not None:
        return code(f"{only.key} = {only.head}")
    return f"the fix ({next(option.name for option in trial.options if option.chosen)})"
