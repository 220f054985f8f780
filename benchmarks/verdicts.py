"""How often the default gates fail a harmless change, and how often they catch a real drop.

Each trial draws a suite in five strata. The real change is a setting's. The harmless one gives
each query the two settings' results in a random order, so it moves as much and favours no side.

Run it as `python benchmarks/verdicts.py`, with RBOT_TEST_DATA set.
"""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from measure import data_folder

from rbot.config.file import ConfigFile
from rbot.config.keys import Key
from rbot.project.measurement import measure
from rbot.project.versions import Given, Project, project_of
from rbot_analyzers.exposure.audit import audit
from rbot_analyzers.exposure.gates import exposure_gates
from rbot_analyzers.exposure.sides import AuditSides
from rbot_analyzers.exposure.unreachable import unreachable_gates
from rbot_analyzers.gates import retrieval_gates
from rbot_analyzers.gates.policy import QUALITY_ALPHA
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.report.queries import Movement
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.scores import Assessment
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.statistics import joint_drop_p_values
from rbot_retrieval.model.runs import Run
from rbot_retrieval.model.suite import Query, Suite

STRATA, MANY_TRIALS = 5, 10_000
TRIALS = {20: 1000, 50: 1000, 300: 500}
"""By the suite's size. The real change is tried a quarter as often."""
BM25 = {"stages": {"bm25": {"type": "bm25"}}}
EVIDENCE = {"corpus": "docs", "chunker": {"type": "recursive", "size": 800}}
SCIFACT = {"corpus": "corpus.jsonl", "labels": "qrels/test.tsv"}
CHANGES: dict[str, tuple[str, dict[str, Any], dict[Key, Any]]] = {
    "evidence, size 800 → 400": ("evidence", EVIDENCE, {("chunker", "size"): 400}),
    "evidence, no stemming": ("evidence", EVIDENCE, {("stages", "bm25", "stem"): False}),
    "SciFact, no stemming": ("scifact", SCIFACT, {("stages", "bm25", "stem"): False}),
}


@dataclass(frozen=True, eq=False)
class Drawn(Side):
    """A side whose queries were assessed before they were drawn."""

    drawn: Mapping[str, Assessment] = field(default_factory=dict)

    @cached_property
    def assessments(self) -> Mapping[str, Assessment]:
        return self.drawn


@dataclass(frozen=True, eq=False)
class DrawnComparison(Comparison):
    """The default gates ask only whether a list moved, which swapping its sides does not alter."""

    whole: Mapping[str, Movement] = field(default_factory=dict)

    @cached_property
    def movements(self) -> Mapping[str, Movement]:
        return {query: self.whole[query] for query in self.pairs}


def side_like(whole: Side, queries: Sequence[Query], sources: Sequence[Side]) -> Side:
    """Each query with its result on its own source."""
    drawn = {
        query.id: source.assessments[query.id]._replace(query=query)
        for query, source in zip(queries, sources, strict=True)
    }
    run = Run(whole.run.k, {query: each.result for query, each in drawn.items()})
    return Drawn(Suite(queries), run, whole.anchors, whole.chunks, drawn=drawn)


class Change:
    def __init__(self, old: Project, new: Project) -> None:
        self._new, self._policy = new, old.file.policy
        self.base, self.head = measure(old), measure(new)
        self._whole = Comparison(self.base, self.head)
        self._section = audit(AuditSides(self._whole), with_map=False)

    def draw(self, rng: random.Random, size: int, harmless: bool) -> tuple[list[Query], list[bool]]:
        """A suite, and which of its queries have their sides swapped."""
        drawn = rng.sample(self.base.suite.queries, size)
        queries = [replace(query, stratum=f"s{rng.randrange(STRATA)}") for query in drawn]
        return queries, [harmless and rng.random() < 0.5 for _ in queries]

    def tolerance_alarms(self, size: int, trials: int) -> float:
        """The false alarms of the tolerances alone, which are quick enough for many more trials."""
        rules = self._policy.tested
        pairs = [p for rule in rules if rule.metric and (p := self._whole.paired(rule.metric))]
        rows = {query: at for at, query in enumerate(pairs[0].ids)}
        whole = np.column_stack([paired.deltas for paired in pairs])
        rng, failed = random.Random(size), 0
        for _ in range(trials):
            queries, swaps = self.draw(rng, size, True)
            deltas = whole[[rows[query.id] for query in queries]] * np.where(swaps, -1, 1)[:, None]
            if (large := -deltas.mean(axis=0) > [rule.amount for rule in rules]).any():
                failed += min(np.array(joint_drop_p_values(deltas))[large]) <= QUALITY_ALPHA
        return failed / trials

    def gates(self, rng: random.Random, size: int, *, harmless: bool) -> list[Gate]:
        queries, swaps = self.draw(rng, size, harmless)
        sides = self.base, self.head
        comparison = DrawnComparison(
            side_like(self.base, queries, [sides[swap] for swap in swaps]),
            side_like(self.head, queries, [sides[not swap] for swap in swaps]),
            whole=self._whole.movements,
        )
        return [
            *retrieval_gates(comparison, self._policy),
            *exposure_gates(AuditSides(comparison), self._section, self._policy),
            *unreachable_gates(comparison, self._new.runner.run),
        ]


def failures(change: Change, size: int, trials: int, *, harmless: bool) -> tuple[float, str]:
    """The share of trials that fail, and how often each gate does."""
    rng, failed, rules = random.Random(size), 0, Counter[str]()
    for _ in range(trials):
        gates = [g for g in change.gates(rng, size, harmless=harmless) if g.verdict == "fail"]
        failed += bool(gates)
        rules.update(gate.rule for gate in gates)
    return failed / trials, ", ".join(f"{rule} {n}" for rule, n in rules.most_common())


def main() -> None:
    for name, (folder, values, edits) in CHANGES.items():
        file = ConfigFile("rbot.toml", {"queries": "queries.jsonl", **BM25, **values})
        with project_of(file, data_folder() / folder, Given()) as old, old.derive(edits) as new:
            change = Change(old, new)
            for size, trials in TRIALS.items():
                alarms, rules = failures(change, size, trials, harmless=True)
                caught, _ = failures(change, size, trials // 4, harmless=False)
                work = f"False alarms on {size} queries: {name}"
                detail = f"Of {trials:,}: {rules}. The real change fails {caught:.0%}."
                print(f"| {work} | {alarms:.1%} | 5% | {detail} |", flush=True)
            alarms = change.tolerance_alarms(max(TRIALS), MANY_TRIALS)
            work = f"False alarms of the tolerances on {max(TRIALS)} queries: {name}"
            print(f"| {work} | {alarms:.1%} | 5% | Of {MANY_TRIALS:,} |", flush=True)


if __name__ == "__main__":
    main()
