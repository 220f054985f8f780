"""A project's difficulty model: training it on past runs, keeping it, and using it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import get_args

from rbot.history import DATA_BRANCH, read_history
from rbot.history.past import has_data_branch
from rbot.project.versions import Project
from rbot.traces.scores import current_scores
from rbot.traces.store import traces_of
from rbot_analyzers.history.runs import stored_fingerprint
from rbot_analyzers.report.stored import parse_stored
from rbot_analyzers.scoring.metrics import Metric, parse_metric
from rbot_analyzers.traces.difficulty.features import Lexicon
from rbot_analyzers.traces.difficulty.model import (
    SCHEMA,
    DifficultyModel,
    DifficultyReport,
    Level,
    LevelSummary,
    Prediction,
    Predictions,
    Training,
)
from rbot_analyzers.traces.difficulty.trainer import train
from rbot_analyzers.traces.sample import sample_of
from rbot_retrieval.formats.suite import read_queries
from rbot_retrieval.system.atomic import write_atomically
from rbot_retrieval.system.errors import RbotError

_RUNS = 20
_HARDEST = 10
_TRAIN = "Run `rbot difficulty train`."


@dataclass(frozen=True, slots=True)
class Predictor:
    model: DifficultyModel
    lexicon: Lexicon | None

    def level(self, text: str) -> Level:
        return self.model.level(text, self.lexicon)

    def predict(self, text: str, query_id: str | None = None) -> Prediction:
        risk = self.model.risk(text, self.lexicon)
        return Prediction(id=query_id, text=text, level=self.level(text), risk=risk)


def train_model(project: Project, history: str | None, metric: str | None) -> Training:
    """Train on the history's last runs or else on a fresh one. Only a model with skill is kept."""
    chosen = parse_metric(metric) if metric else project.file.metrics[0]
    runs = _past_runs(project, history, chosen) or [_scores_now(project, chosen)]
    training = train(project.suite, runs, str(chosen), _lexicon(project))
    if training.model is not None:
        write_atomically(_path(project), training.model.model_dump_json(indent=1) + "\n")
    elif _path(project).exists():
        project.warnings.add(
            f"The earlier model in {project.config.traces.difficulty_model} is kept."
        )
    return training


def stored_predictor(project: Project) -> Predictor | None:
    """The project's predictor, or None if no model has been trained."""
    path, name = _path(project), project.config.traces.difficulty_model
    if not path.is_file():
        return None
    model = parse_stored(
        DifficultyModel,
        path.read_bytes(),
        name,
        what="a difficulty model",
        newest=SCHEMA,
        fix=_TRAIN,
    )
    if model.needs_corpus and project.corpus is None:
        raise RbotError(
            "was trained with a corpus, and the config has none.", path=name, fix=_TRAIN
        )
    return Predictor(model, _lexicon(project) if model.needs_corpus else None)


def predictions(project: Project, texts: Sequence[str], file: Path | None) -> Predictions:
    """Predictions for the texts and the file's queries or, with neither, for the suite."""
    predictor = _required_predictor(project)
    queries = read_queries(file, str(file)) if file else () if texts else project.suite
    named = (predictor.predict(query.text, query.id) for query in queries)
    return Predictions(queries=(*map(predictor.predict, texts), *named))


def difficulty_report(project: Project) -> DifficultyReport:
    """The suite's scores and the traffic, by predicted level. It runs the suite."""
    predictor = _required_predictor(project)
    scores = _scores_now(project, parse_metric(predictor.model.metric))
    predicted = {query.id: predictor.predict(query.text, query.id) for query in project.suite}
    traffic = Counter(predictor.level(trace.query) for trace in sample_of(traces_of(project)))

    def summary(level: Level) -> LevelSummary:
        ids = [query_id for query_id, one in predicted.items() if one.level == level]
        values = [scores[query_id] for query_id in ids if query_id in scores]
        return LevelSummary(
            level=level,
            queries=len(ids),
            score=fmean(values) if values else None,
            traffic=traffic[level] / traffic.total() if traffic else None,
        )

    return DifficultyReport(
        metric=predictor.model.metric,
        skill=predictor.model.skill,
        levels=tuple(map(summary, get_args(Level))),
        hardest=tuple(sorted(predicted.values(), key=lambda one: -one.risk)[:_HARDEST]),
    )


def _past_runs(project: Project, source: str | None, metric: Metric) -> list[Mapping[str, float]]:
    """Each run's scores, of the queries that had today's text and labels in it."""
    if source is None and not has_data_branch(project):
        return []
    past = read_history(source or DATA_BRANCH, project.root).project(project.info.name)
    today = {(query.id, stored_fingerprint(query)) for query in project.suite}
    runs: list[Mapping[str, float]] = []
    for entry in past.runs if past else ():
        # A query that crashed scored 0, which says nothing of how hard it is.
        if entry.summary.queries is not None and not entry.summary.errors:
            values = entry.summary.queries.values(str(metric))
            if kept := {key[0]: value for key, value in values.items() if key in today}:
                runs.append(kept)
    if not runs:
        project.warnings.add(
            f"The history has no run of {project.info.name!r} with {metric} for today's queries, "
            "so the working tree was run instead."
        )
    return runs[-_RUNS:]


def _scores_now(project: Project, metric: Metric) -> Mapping[str, float]:
    return current_scores(project, [metric]).get(str(metric), {})


def _required_predictor(project: Project) -> Predictor:
    predictor = stored_predictor(project)
    if predictor is None:
        raise RbotError("does not exist.", path=project.config.traces.difficulty_model, fix=_TRAIN)
    return predictor


def _lexicon(project: Project) -> Lexicon | None:
    if project.corpus is None:
        return None
    return Lexicon(f"{document.title} {document.text}" for document in project.corpus)


def _path(project: Project) -> Path:
    return project.workspace.path(project.config.traces.difficulty_model)
