"""Any two runs, on the queries that they share."""

from __future__ import annotations

import numpy as np

from rbot_analyzers.advisor.series import GAUGES, Observation
from rbot_analyzers.advisor.series import Scores as ByQuery
from rbot_analyzers.history.runs import QueryValues
from rbot_analyzers.report.advisor import Figure, QueryMove, RunComparison
from rbot_analyzers.report.metrics import MetricChange
from rbot_analyzers.scoring.scores import Paired, Scores
from rbot_analyzers.summaries.metrics import difference
from rbot_analyzers.wording import code, some
from rbot_retrieval.system.errors import RbotError


def compare_runs(before: Observation, after: Observation) -> RunComparison:
    old, new = _queries(before), _queries(after)
    changes = {name: _change(old.values(name), new.values(name)) for name in new.metrics}
    metrics = {name: change for name, change in changes.items() if change is not None}
    if not metrics:
        raise RbotError(
            "The two runs share no labelled query in any metric. "
            f"The first has {some(list(old.metrics)) or 'no metric'}, "
            f"and the second {some(list(new.metrics)) or 'none'}.",
            fix="Choose runs of the same suite. A query whose labels were edited is another query.",
        )
    lead = after.summary.metric if after.summary.metric in metrics else next(iter(metrics))
    first, second = old.values(lead), new.values(lead)
    shared = first.keys() & second.keys()
    strata = {s: _change(first, new.values(lead, s)) for s in sorted(filter(None, set(new.strata)))}
    moved = (
        QueryMove(id=key[0], before=first[key], after=second[key])
        for key in shared
        if first[key] != second[key]
    )
    readings = ((g.subject, g.read(before.summary), g.read(after.summary)) for g in GAUGES)
    return RunComparison(
        before=before.ref,
        after=after.ref,
        metric=lead,
        shared=len(shared),
        only_before=len(first) - len(shared),
        only_after=len(second) - len(shared),
        metrics={lead: metrics[lead]} | metrics,
        strata={name: change for name, change in strata.items() if change is not None},
        figures=tuple(
            Figure(title=subject.title, unit=subject.unit, before=was, after=now)
            for subject, was, now in readings
            if was is not None and now is not None
        ),
        moved=tuple(sorted(moved, key=lambda move: (move.after - move.before, move.id))),
    )


def _queries(run: Observation) -> QueryValues:
    if run.summary.queries is None:
        raise RbotError(
            f"The history no longer holds each query's values for {code(run.ref.commit[:7])}.",
            fix="Choose a later run, or check that commit out and save its report.",
        )
    return run.summary.queries


def _change(old: ByQuery, new: ByQuery) -> MetricChange | None:
    if not (keys := sorted(old.keys() & new.keys())):
        return None
    ids = tuple(query for query, _ in keys)
    base, head = (np.array([side[key] for key in keys]) for side in (old, new))
    return difference(Paired.exact(Scores(ids, base, base), Scores(ids, head, head)))
