"""Running a retriever in this process, and scoring it."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from rbot.api.datasets import Dataset
from rbot.config import Config
from rbot.config.validation import DEFAULT_STAGES, validate
from rbot_analyzers.comparison import Comparison
from rbot_analyzers.drift.anchors import Anchors
from rbot_analyzers.gates.evidence import evidence_gates
from rbot_analyzers.gates.own import Estimate
from rbot_analyzers.gates.policy import Policy
from rbot_analyzers.scoring.metrics import Metric, parse_metric
from rbot_analyzers.scoring.scores import Scores
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.statistics import interval
from rbot_analyzers.wording import count, figure
from rbot_retrieval.chunks import Chunks
from rbot_retrieval.documents import Corpus
from rbot_retrieval.errors import RbotError
from rbot_retrieval.lock import CorpusPrint
from rbot_retrieval.pipeline import Pipeline, PipelineSpec
from rbot_retrieval.stages.base import StageSpec
from rbot_retrieval.stages.in_process import InProcess
from rbot_retrieval.workspace import Workspace


class Evaluation:
    """One run of a retriever on a dataset, with its scores. `evaluate` makes it."""

    def __init__(self, side: Side, config: Config) -> None:
        self._side, self._config = side, config
        self._alone = Comparison(None, side, config.min_grade)
        usual = [f"{family}@{config.k}" for family in ("recall", "ndcg", "mrr")]
        self._metrics = tuple(map(parse_metric, config.metrics or usual))

    @cached_property
    def metrics(self) -> Mapping[str, Estimate]:
        """The mean and 95% interval of each metric that was asked for and can be measured."""
        scored = ((metric, self._alone.whole(metric)) for metric in self._metrics)
        return {str(m): Estimate(s.mean, *interval(s.values)) for m, s in scored if s is not None}

    def __getitem__(self, metric: str) -> float:
        """Any metric's mean, as in `evaluation["ndcg@10"]`."""
        return self._scores(parse_metric(metric)).mean

    def per_query(self, metric: str) -> dict[str, float]:
        """A metric's value for each query that has a positive label."""
        scores = self._scores(parse_metric(metric))
        return dict(zip(scores.ids, scores.values.tolist(), strict=True))

    def ranking(self, query: str) -> list[str]:
        """The document of each hit for a query's id, best first."""
        return [hit.name for hit in self._side.run.results[query].hits]

    def __repr__(self) -> str:
        told = [f"{name} {figure(each.value)}" for name, each in self.metrics.items()]
        return f"<Evaluation: {', '.join([count(len(self._side.suite), 'query'), *told])}>"

    def _scores(self, metric: Metric) -> Scores:
        if (scores := self._alone.whole(metric)) is not None:
            return scores
        if self._alone.scorer.scored:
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
) -> Evaluation:
    """Run `retriever(query, k)` on a dataset or a BEIR folder.

    A list is a retriever and then its rerankers, each `reranker(query, hits)`. Any of them may be
    a framework's object, or a built-in stage's table such as `{"type": "bm25"}`. Queries that
    raise, and ids that match nothing, are an `RbotError` and never a score.
    """
    steps = _named(retriever)
    given = {"metrics": [metrics] if isinstance(metrics, str) else metrics, "chunker": chunker}
    tables = {name: dict(step) for name, step in steps.items() if isinstance(step, Mapping)}
    config = validate(
        {"queries": "data", "k": k, "min_grade": min_grade, "stages": tables or DEFAULT_STAGES}
        | {"gates": {"max_error_rate": max_error_rate}}
        | {key: value for key, value in given.items() if value is not None}
    )
    dataset = data if isinstance(data, Dataset) else _from_folder(data)
    side = _run(PipelineSpec(k, config.chunker, _chain(steps, config)), dataset)
    evaluation = Evaluation(side, config)
    for gate in evidence_gates(evaluation._alone, Policy.of(config.gates, k)):
        # With a corpus the ids are known to be right, so finding no label is a true zero.
        misses = gate.rule == "scored" and _only_misses(evaluation._alone)
        if gate.verdict == "fail" and not misses:
            fix = gate.fix and gate.fix.replace("gates.max_error_rate", "max_error_rate")
            raise RbotError(" ".join(filter(None, [gate.reason, gate.detail])), fix=fix)
    for warning in (*side.suite.warnings, *side.run.warnings):
        warnings.warn(warning, stacklevel=2)
    return evaluation


def _only_misses(alone: Comparison) -> bool:
    returned = any(result.hits for _, result in alone.results)
    return returned and alone.head.corpus is not None and bool(alone.scorer.scored)


def _from_folder(data: object) -> Dataset:
    if not isinstance(data, str | PathLike):
        problem = f"`data` should be a `Dataset` or a folder, and is a `{type(data).__name__}`."
        raise RbotError(problem, fix="Write `rbot.Dataset(queries, labels, corpus)`.")
    return Dataset.from_beir(data)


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


def _run(spec: PipelineSpec, dataset: Dataset) -> Side:
    suite, corpus, workspace = dataset._suite, dataset._corpus, Workspace(Path.cwd())

    @cache
    def chunks() -> Chunks:
        whole = corpus or Corpus(())
        return spec.chunker.cut(whole, workspace) if spec.chunker else Chunks.whole(whole)

    with Pipeline(spec, workspace, corpus, chunks) as pipeline:
        run = pipeline.run(suite.queries)
    results = {query: replace(result, stages=()) for query, result in run.results.items()}
    run = replace(run, results=results)
    if corpus is None:
        return Side(suite, run, Anchors(None, suite=suite))
    anchors = Anchors(corpus, chunks, suite=suite)
    return Side(suite, run, anchors, chunks, corpus_print=CorpusPrint.of(corpus))
