"""Trends over a project's history, with its step changes and slow erosion."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from math import exp, log
from typing import NamedTuple

import numpy as np

from rbot_analyzers.advisor.changepoints import ChangePoint, Search
from rbot_analyzers.advisor.series import Observation, Series, Timeline, reference
from rbot_analyzers.history.runs import ProjectHistory, Summary
from rbot_analyzers.report.advisor import Group, RunRef, Shift, Trend, Unit
from rbot_analyzers.report.forge import ForgeReport
from rbot_analyzers.statistics import NEGLIGIBLE, Values
from rbot_analyzers.wording import clip, code, count, figure

WINDOW = 60
MIN_CHANGE = 0.02

_ALPHA = 0.04
"""For all series together. It is under 5% since the tails are approximate."""
_LEAD_WEIGHT = 8.0
_WEIGHTS: dict[Group, float] = {
    "metric": 3,
    "stratum": 3,
    "forge": 3,
    "latency": 1,
    "context": 0.5,
    "exposure": 0.5,
    "labels": 0.5,
}
_MIN_RATIO: dict[Unit, float] = {"characters": 1.2, "seconds": 1.5}
_LEAST_SECONDS = 0.005
_LATENCY_RUNS = 3
_MAX_ERROR_RATE = 0.05
_MAX_SUSPECTS = 10
_MAX_QUERIES = 500
_TITLE = 80


class Trends(NamedTuple):
    runs: tuple[RunRef, ...] = ()
    trends: tuple[Trend, ...] = ()
    shifts: tuple[Shift, ...] = ()
    notes: tuple[str, ...] = ()


def find_trends(
    history: ProjectHistory,
    current: Observation | None = None,
    *,
    window: int = WINDOW,
    min_change: float = MIN_CHANGE,
    muted: Collection[str] = (),
) -> Trends:
    """Over the last `window` runs of the default branch, scheduled ones and `current` included."""
    scheduled = set(map(id, history.scheduled))
    observed = [
        Observation(
            reference(entry, scheduled=id(entry) in scheduled),
            entry.summary,
            entry.findings("forge.json", ForgeReport),
        )
        for entry in history.with_origin[-window:]
    ]
    if current is not None:
        observed.append(current)
    return trends_of(observed[-window:], min_change, muted)


def trends_of(
    observed: Sequence[Observation], min_change: float = MIN_CHANGE, muted: Collection[str] = ()
) -> Trends:
    sound = [each for each in observed if is_sound(each.summary)]
    notes = []
    if left_out := len(observed) - len(sound):
        notes.append(f"Trends leave out {count(left_out, 'run')} in which many queries failed.")
    if not sound:
        return Trends(notes=tuple(notes))
    runs, metric = tuple(each.ref for each in sound), sound[-1].summary.main_metric
    series = Timeline(sound, metric).series
    shifts = [
        shift
        for each, share in zip(series, _shares(series, metric), strict=True)
        for change in _search(each, _ALPHA * share, min_change).changes()
        if (shift := _shift(each, change, share, runs, muted)) is not None
    ]
    shifts.sort(key=lambda shift: (not shift.standing, -shift.end))
    return Trends(runs, tuple(map(_trend, series)), tuple(shifts), tuple(notes))


def is_sound(summary: Summary) -> bool:
    """Failed queries score 0, which would read as a step down and a step up."""
    return summary.errors <= _MAX_ERROR_RATE * summary.size


def _shares(series: Sequence[Series], metric: str | None) -> list[float]:
    """Each group has its own share of α, so that many strata do not blunt the lead metric."""
    sizes = Counter(each.subject.group for each in series if each.subject.key != metric)
    weights = [
        _LEAD_WEIGHT if subject.key == metric else _WEIGHTS[subject.group] / sizes[subject.group]
        for subject in (each.subject for each in series)
    ]
    return [weight / sum(weights) for weight in weights]


def _scaled(series: Series) -> Values:
    """So that higher is better, and sizes and times change by ratios."""
    levels = series.levels
    if series.subject.unit != "score":
        levels = np.log(np.maximum(levels, NEGLIGIBLE))
    return levels if series.subject.higher_is_better else -levels


def _search(series: Series, alpha: float, min_change: float) -> Search:
    unit = series.subject.unit
    least = min_change if unit == "score" else log(_MIN_RATIO[unit])
    return Search(_scaled(series), alpha, least, series.moves, series.breaks, _hold(series))


def _trend(series: Series) -> Trend:
    values = tuple(series.levels.round(6).tolist())
    return Trend(**series.subject._asdict(), runs=series.runs, values=values)


def _shift(
    series: Series,
    change: ChangePoint,
    share: float,
    runs: Sequence[RunRef],
    muted: Collection[str],
) -> Shift | None:
    subject, levels = series.subject, _scaled(series)
    before, after = _ends(series, change)
    if subject.unit == "seconds" and abs(after - before) < _LEAST_SECONDS:
        return None
    start, end = series.runs[change.start], series.runs[change.end]
    is_step, worse = change.end - change.start == 1, change.size < 0
    suspects = [series.runs[at] for at in change.rivals or _largest_drops(levels, change)]
    name = f"step:{runs[end].commit[:7]}" if is_step else f"erosion:{runs[start].commit[:7]}"
    regained = float(np.median(levels[change.end :][-_hold(series) :]) - levels[change.end])
    wording = (
        f"{subject.title} {'rose' if after > before else 'fell'} from "
        f"{amount(before, subject.unit)} to {amount(after, subject.unit)} "
    )
    if is_step:
        wording += _at(runs, start, end, suspects)
    else:
        wording += _over(series, change, runs)
    return Shift(
        id=name,
        kind="step" if is_step else "erosion",
        trend=subject.key,
        start=start,
        end=end,
        before=round(before, 6),
        after=round(after, 6),
        p=min(1.0, change.p / share),
        worse=worse,
        standing=worse and regained < -change.size / 2 and name not in muted,
        suspects=tuple(suspects),
        queries=_movers(series, change),
        summary=wording,
    )


def _hold(series: Series) -> int:
    return _LATENCY_RUNS if series.subject.unit == "seconds" else 1


def _ends(series: Series, change: ChangePoint) -> tuple[float, float]:
    """A single run's time says little, so latency is told by the fitted ratio."""
    if series.subject.unit != "seconds":
        return float(series.levels[change.start]), float(series.levels[change.end])
    before = float(np.median(series.levels[: change.start + 1][-_LATENCY_RUNS:]))
    return before, before * exp(-change.size)


def _largest_drops(levels: Values, change: ChangePoint) -> list[int]:
    if change.end - change.start == 1:
        return []
    increments = np.diff(levels[change.start : change.end + 1]).round(9)
    worst = np.argsort(increments, kind="stable")[:_MAX_SUSPECTS]
    return [change.start + 1 + int(at) for at in worst if increments[at] < 0]


def _movers(series: Series, change: ChangePoint) -> tuple[str, ...]:
    if series.moves is None:
        return ()
    moved = series.moves[:, change.start : change.end].sum(axis=1) * np.sign(change.size)
    order = np.argsort(-moved.round(9), kind="stable")[:_MAX_QUERIES]
    return tuple(series.ids[at] for at in order if moved[at] > NEGLIGIBLE)


def _at(runs: Sequence[RunRef], start: int, end: int, rivals: Sequence[int]) -> str:
    old, new = runs[start], runs[end]
    if old.commit == new.commit:
        wording = f"with no new commit, at {_short(new)}: a store, a model or a package moved."
    elif len({run.commit for run in runs[start : end + 1]}) > 2 or _is_unreviewed(runs, end):
        wording = f"after {_short(old)} and by {_named(new)}."
    else:
        wording = f"at {_named(new)}."
    others = dict.fromkeys(_named(runs[at]) for at in rivals if runs[at].commit != new.commit)
    return f"{wording} Noise does not rule out {', '.join(others)}." if others else wording


def _is_unreviewed(runs: Sequence[RunRef], at: int) -> bool:
    """A commit that only a scheduled run saw touched no input, or had no check."""
    return all(run.scheduled for run in runs if run.commit == runs[at].commit)


def _over(series: Series, change: ChangePoint, runs: Sequence[RunRef]) -> str:
    start, end = series.runs[change.start], series.runs[change.end]
    commits = len({run.commit for run in runs[start : end + 1]}) - 1
    span = count(commits, "commit") if commits > 1 else count(change.end - change.start, "run")
    return f"over {span}, from {_named(runs[start + 1])} to {_named(runs[end])}."


def _short(run: RunRef) -> str:
    return code(run.commit[:7])


def _named(run: RunRef) -> str:
    title = clip(run.title.replace("`", ""), _TITLE)
    return f"{_short(run)} ({title})" if title else _short(run)


def amount(value: float, unit: Unit) -> str:
    if unit == "seconds":
        return f"{value:,.2f} s" if value >= 1 else f"{value * 1000:.3g} ms"
    return f"{value:,.0f} characters" if unit == "characters" else figure(value)
