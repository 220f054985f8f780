"""Running a retriever in this process, and scoring it."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from rbot.api.datasets import Dataset
from rbot.config import Config
from rbot.config.file import CONFIG, ConfigFile
from rbot.config.validation import DEFAULT_STAGES, validate
from rbot.project.measurement import measure
from rbot.project.versions import Given, Project, project_of
from rbot_analyzers.gates.evidence import evidence_gates
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.metrics import Metric, parse_metric
from rbot_analyzers.scoring.scores import Scores
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.statistics import interval
from rbot_analyzers.summaries.measures import Estimate
from rbot_analyzers.wording import count, figure
from rbot_retrieval.pipeline import PipelineSpec
from rbot_retrieval.pipeline.stage import StageSpec
from rbot_retrieval.stages.in_process import InProcess
from rbot_retrieval.system.errors import RbotError


class Evaluation:
    """One run of a retriever on a dataset, with its scores. `evaluate` makes it."""

    def __init__(self, project: Project, side: Side) -> None:
        self._project, self._side = project, side

    @cached_property
    def metrics(self) -> Mapping[str, Estimate]:
        """The mean and 95% interval of each metric that was asked for and can be measured."""
        scored = ((metric, self._side.scores(metric)) for metric in self._project.file.metrics)
        return {str(m): Estimate(s.mean, *interval(s.values)) for m, s in scored if s is not None}

    def __getitem__(self, metric: str) -> float:
        """Any metric's mean, as in `evaluation["ndcg@10"]`."""
        return self._scores(parse_metric(metric)).mean

    def per_query(self, metric: str) -> dict[str, float]:
        """A metric's value for each query that has a positive label."""
        return self._scores(parse_metric(metric)).by_query()

    def ranking(self, query: str) -> list[str]:
        """The document of each hit for a query's id, best first."""
        return [hit.name for hit in self._side.run.results[query].hits]

    def __repr__(self) -> str:
        figures = [f"{name} {figure(each.value)}" for name, each in self.metrics.items()]
        return f"<Evaluation: {', '.join([count(len(self._side.suite), 'query'), *figures])}>"

    def _scores(self, metric: Metric) -> Scores:
        if (scores := self._side.scores(metric)) is not None:
            return scores
        if self._side.scorer.scored:
            raise RbotError(f"{metric} needs the hits' text.", fix="Return it, or give a corpus.")
        raise RbotError("No query has a positive label.", fix="Give the dataset `labels`.")


def evaluate(
    retriever: object,
    data: Dataset | str | PathLike[str],
    *,
    k: int = 10,
    metrics: Sequence[str] | None = None,
    chunker: Mapping[str, Any] | None = None,
    min_grade: float = 1,
    max_error_rate: float = 0,
    drop_self_hits: bool = False,
) -> Evaluation:
    """Run `retriever(query, k)` on a dataset, a BEIR folder or an ir_datasets id.

    A list is a retriever and then its rerankers, each `reranker(query, hits)`. Any of them may be
    a framework's object, or a built-in stage's table such as `{"type": "bm25"}`. Queries that
    raise, and ids that match nothing, are an `RbotError` and never a score.
    """
    steps = _named(retriever)
    given = {"metrics": [metrics] if isinstance(metrics, str) else metrics, "chunker": chunker}
    tables = {name: dict(step) for name, step in steps.items() if isinstance(step, Mapping)}
    values: dict[str, Any] = {
        "queries": "data",
        "k": k,
        "min_grade": min_grade,
        "drop_self_hits": drop_self_hits,
        "stages": tables or DEFAULT_STAGES,
    }
    values["gates"] = {"max_error_rate": max_error_rate, "rules": [], "exposure": False}
    values |= {key: value for key, value in given.items() if value is not None}
    config = validate(values)
    dataset = data if isinstance(data, Dataset) else _from_folder(data)
    spec = PipelineSpec(k, config.chunker, _chain(steps, config))
    values["stages"] = DEFAULT_STAGES
    inputs = Given(lambda: dataset._corpus, lambda: dataset._suite, spec=spec)
    with project_of(ConfigFile(CONFIG, values), Path.cwd(), inputs) as project:
        side = measure(project, brief=True)
    for gate in evidence_gates(Comparison(None, side), project.file.policy):
        # With a corpus the ids are known to be right, so finding no label is a true zero.
        misses = gate.rule == "scored" and _only_misses(side)
        if gate.verdict == "fail" and not misses:
            fix = gate.fix and gate.fix.replace("gates.max_error_rate", "max_error_rate")
            raise RbotError(" ".join(filter(None, [gate.reason, gate.detail])), fix=fix)
    for warning in (*side.suite.warnings, *side.run.warnings):
        warnings.warn(warning, stacklevel=2)
    return Evaluation(project, side)


def _only_misses(side: Side) -> bool:
    returned = any(result.hits for result in side.run.results.values())
    return returned and side.corpus is not None and bool(side.scorer.scored)


def _from_folder(data: object) -> Dataset:
    if not isinstance(data, str | PathLike):
        problem = f"`data` should be a `Dataset` or a folder, and is a `{type(data).__name__}`."
        raise RbotError(problem, fix="Write `rbot.Dataset(queries, labels, corpus)`.")
    is_id = isinstance(data, str) and "/" in data and not Path(data).parent.exists()
    return Dataset(str(data)) if is_id else Dataset.from_beir(data)


def _named(retriever: object) -> dict[str, object]:
    steps = list(retriever) if isinstance(retriever, list | tuple) else [retriever]
    if not steps:
        raise RbotError("The list is empty.", fix="Give a retriever, and then any rerankers.")
    return {f"reranker{at}" if at else "retriever": step for at, step in enumerate(steps)}


def _chain(steps: Mapping[str, object], config: Config) -> dict[str, StageSpec]:
    stages: dict[str, StageSpec] = {}
    for name, step in steps.items():
        inputs = tuple(stages)[-1:]
        stages[name] = (
            config.stages[name].model_copy(update={"inputs": inputs})
            if isinstance(step, Mapping)
            else InProcess(function=step, role="reranker" if inputs else "source", inputs=inputs)
        )
    return stages
