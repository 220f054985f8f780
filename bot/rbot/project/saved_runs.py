"""Scoring a run that was saved to a file, with a project's labels or with others."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from rbot.config.file import ConfigFile, find_config, read_config
from rbot.project.measurement import measure
from rbot.project.versions import Given, Project, project_of
from rbot_analyzers.gates.evidence import evidence_gates
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.metrics import parse_metric
from rbot_analyzers.summaries.queries import Scored, scored
from rbot_retrieval.formats.suite import read_labels
from rbot_retrieval.model.suite import Query, Suite
from rbot_retrieval.system.errors import RbotError

_FROM_CONFIG = (
    "corpus",
    "exclude",
    "documents",
    "encoding",
    "queries",
    "labels",
    "k",
    "drop_self_hits",
    "metrics",
    "min_grade",
    "chunker",
)


@dataclass(frozen=True, slots=True)
class Judgements:
    """Where the labels are: in these files or, with none named, in a config's."""

    config: Path | None = None
    queries: Path | None = None
    labels: Path | None = None
    corpus: str | None = None
    min_grade: float | None = None
    drop_self_hits: bool = False


def score_saved_run(
    run: Path, judgements: Judgements, metrics: Sequence[str] = ()
) -> tuple[Scored, tuple[str, ...]]:
    """The scores and the warnings. Ids that match nothing are an error, not a row of zeros."""
    with _project(run, judgements, metrics) as project:
        comparison = Comparison(None, measure(project))
    for gate in evidence_gates(comparison, project.file.policy):
        if gate.verdict == "fail":
            raise RbotError(gate.detail or gate.reason, path=run, fix=gate.fix)
    if not comparison.head.scorer.scored:
        raise RbotError("No query has a positive label.", fix="Name the labels with `--labels`.")
    return scored(comparison, project.file.metrics), tuple(project.warnings)


def _project(run: Path, given: Judgements, metrics: Sequence[str]) -> Project:
    named = given.queries or given.labels
    values: dict[str, Any] = {}
    root = Path.cwd().resolve()
    if given.config is not None or named is None:
        path = find_config(given.config)
        values = {key: v for key, v in read_config(path).values.items() if key in _FROM_CONFIG}
        root = path.parent

    def spelled(path: Path | str) -> str:
        return Path(path).as_posix() if root == Path.cwd().resolve() else str(Path(path).absolute())

    if given.queries or (named and "queries" not in values):
        values |= {"queries": spelled(given.queries or given.labels or ""), "labels": []}
    values |= {"labels": spelled(given.labels)} if given.labels else {}
    values |= {"corpus": spelled(given.corpus)} if given.corpus else {}
    values |= {} if given.min_grade is None else {"min_grade": given.min_grade}
    values |= {"drop_self_hits": True} if given.drop_self_hits else {}
    values |= {"metrics": list(metrics)} if metrics else {}
    cutoffs = [m.cutoff for m in map(parse_metric, metrics) if not m.in_characters]
    values |= {"k": max(cutoffs)} if cutoffs else {}
    values |= {"gates": {"rules": []}, "stages": {"run": {"type": "run", "path": spelled(run)}}}
    suite = None
    if given.labels is not None and values["queries"] == values["labels"]:
        labels = read_labels(given.labels, str(given.labels))
        suite = partial(Suite, [Query(query, query, each) for query, each in labels.items()])
    return project_of(ConfigFile("rbot score", values), root, Given(suite=suite))
