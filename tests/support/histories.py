"""Simulated histories, with every kind of series that the Advisor watches."""

from datetime import UTC, datetime, timedelta

import numpy as np

from rbot_analyzers.advisor.series import Observation
from rbot_analyzers.history.runs import QueryValues, Summary
from rbot_analyzers.report.advisor import RunRef
from rbot_analyzers.report.forge import ForgeReport, ShapeResult
from rbot_analyzers.report.labels import LabelCounts

NOISES = ("flaky", "wandering", "shared")
"""`flaky`: queries flip in one run only. `wandering`: each merge flips a few for good, either way.
`shared`: as `flaky`, and whole runs are better or worse."""


def commit(at):
    return f"{at + 1:03x}".ljust(40, "a")


def _found(rng, noise, runs, size, losses):
    """Whether each query is answered in each run. `losses` is the share lost for good, by run."""
    found, rows = rng.random(size) < 0.8, []
    for at in range(runs):
        found = found.copy()
        if noise == "wandering":
            down, up = rng.poisson(size / 200, 2)
            hits, misses = (rng.permutation(np.flatnonzero(side)) for side in (found, ~found))
            found[np.concatenate([hits[:down], misses[:up]])] ^= True
        lost = round(abs(losses.get(at, 0)) * size)
        found[rng.permutation(np.flatnonzero(found == (losses.get(at, 0) > 0)))[:lost]] ^= True
        seen = found ^ (rng.random(size) < 0.03) if noise in ("flaky", "shared") else found
        if noise == "shared":
            seen = seen & (rng.random(size) > rng.normal(0.06, 0.025))
        rows.append(seen.astype(float))
    return rows


def simulated(seed, noise=None, *, runs=30, size=300, losses=None, slowdown=None):
    """Three metrics, five strata, four Forge shapes, exposure, labels, context and latency.

    `slowdown` is the run from which latency is three times as long.
    """
    rng = np.random.default_rng(seed)
    ids = tuple(f"q{number}" for number in range(size))
    strata = tuple(f"topic-{number % 5}" for number in range(size))
    ranks = 1 / rng.integers(1, 6, size)
    shapes = {
        name: _found(rng, noise, runs, 40, {}) for name in ("typos", "alias", "exact", "fact")
    }

    def wobble(deviation):
        return rng.normal(0, deviation) if noise else 0.0

    observed = []
    for at, found in enumerate(_found(rng, noise, runs, size, losses or {})):
        columns = {"recall@10": found, "ndcg@10": found * ranks**0.5, "mrr@10": found * ranks}
        # Runners differ, and now and then one is very slow.
        seconds = 0.05 * np.exp(wobble(0.25)) * (3 if noise and rng.random() < 0.05 else 1)
        seconds *= 3 if slowdown is not None and at >= slowdown else 1
        decayed = round(25 + wobble(4))
        summary = Summary(
            verdict="pass",
            metric="recall@10",
            size=size,
            context=6000 * np.exp(wobble(0.05)),
            exposure={"coverage": 0.6 + wobble(0.01), "gini": 0.55 + wobble(0.01)},
            labels=LabelCounts(valid=500 - decayed, orphaned=decayed),
            latency={"p50": seconds, "p95": 2 * seconds * np.exp(wobble(0.2))},
            queries=QueryValues.model_construct(
                ids=ids,
                fingerprints=("same",) * size,
                strata=strata,
                metrics={name: tuple(values.tolist()) for name, values in columns.items()},
            ),
        )
        time = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=at)
        ref = RunRef(commit=commit(at), time=time, title=f"Change {at}")
        observed.append(Observation(ref, summary, _forge(shapes, at) if at % 3 == 0 else None))
    return observed


def _forge(shapes, at):
    results = (
        ShapeResult(
            shape=name,
            title=name,
            description="",
            source="corpus",
            queries=len(rows[at]),
            score=rows[at].mean(),
            ci=(0, 1),
            scores={f"{name}-{n}": value for n, value in enumerate(rows[at].tolist())},
        )
        for name, rows in shapes.items()
    )
    return ForgeReport(seed=0, metric="recall@10", shapes=tuple(results))
