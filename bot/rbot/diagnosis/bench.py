"""`rbot bench`: the project's pipeline beside others, on the same queries."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from rbot.config.tables import BenchSettings
from rbot.diagnosis import contenders
from rbot.diagnosis.ablation import labelled_queries, require_scores
from rbot.diagnosis.contenders import CURRENT, Contender
from rbot.project.measurement import anchors_of, measure
from rbot.project.versions import Project
from rbot.review.privacy import shown_only, text_policy
from rbot_analyzers.diagnosis.bench import Bench, Entrant
from rbot_analyzers.diagnosis.causes import Diagnoser
from rbot_analyzers.diagnosis.reruns import Reruns, any_stage, drawn
from rbot_analyzers.report.diagnosis import BenchReport, MissRecord, NotRun
from rbot_analyzers.scoring.faults import ANY_BUT_ALL
from rbot_analyzers.scoring.metrics import Metric, parse_metric
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.wording import clip, code
from rbot_retrieval.model.runs import Result, Run
from rbot_retrieval.model.suite import Suite
from rbot_retrieval.system.errors import RbotError

_MAX_ERROR = 400
_CHUNK_STEP = 50


class Benched(NamedTuple):
    report: BenchReport
    misses: tuple[MissRecord, ...]


def run_bench(project: Project) -> BenchReport:
    """The config's bench, fit to publish as `bench.json`. Without labels it raises `RbotError`."""
    return shown_only(bench_project(project, project.config.bench).report, text_policy(project))


def bench_project(project: Project, settings: BenchSettings) -> Benched:
    configured = contenders.configured(project.file, settings)
    metric = parse_metric(settings.metric) if settings.metric else Metric("ndcg", project.config.k)
    labelled = labelled_queries(project)
    suite = Suite(drawn(labelled, settings.sample, settings.seed))
    # A reply from the cache has no time of its own.
    side = measure(project, suite, reuse=False, max_error_rate=ANY_BUT_ALL)
    require_scores(side, metric)
    reruns = Reruns(project.spec, side.run.results, project.runner.probe, any_stage)
    diagnoser = Diagnoser(side, reruns)

    field = _Field(project, side)
    field.add_prefixes()
    builtins = contenders.builtins(project.file, settings, _chunk_size(project, side))
    others = [*builtins, *configured]
    for done, contender in enumerate(others):
        project.workspace.progress("Running pipelines", done, len(others))
        field.add(contender)
    project.workspace.progress("Running pipelines", len(others), len(others))

    bench = Bench(_judged(project, settings, field.entrants), metric, project.file.metrics)
    more = {
        "sampled_from": len(labelled) if len(suite) < len(labelled) else None,
        "seed": settings.seed,
        "not_run": tuple(field.not_run),
        "notes": tuple(_notes(project, settings, field.entrants)),
    }
    report = bench.report(diagnoser.counts()).model_copy(update=more)
    return Benched(report, tuple(bench.records(diagnoser.misses)))


class _Field:
    """The pipelines that have run, and why others have not."""

    def __init__(self, project: Project, side: Side) -> None:
        self._project, self._side = project, side
        self.entrants = [Entrant(CURRENT, "current", side)]
        self.not_run: list[NotRun] = []
        self._signatures = {CURRENT: contenders.signature(project.spec)}
        self._twins: dict[str | None, str] = {}

    def add_prefixes(self) -> None:
        """Prefixes are read from the record, so a lane that took only some queries has none."""
        for contender, stages in contenders.prefixes(self._project.file):
            run = self._side.run
            results = {q: _ended(each, stages, run.k) for q, each in run.results.items()}
            whole = {query: result for query, result in results.items() if result is not None}
            if len(whole) == len(results):
                spec = self._project.file.with_edits(contender.edits).pipeline
                self._signatures[contender.name] = contenders.signature(spec)
                self._enter(contender, replace(self._side, run=Run(run.k, whole)))

    def add(self, contender: Contender) -> None:
        """A pipeline that cannot run here is named with the reason, and the bench goes on."""
        name, suite = contender.name, self._side.suite
        if contender.kind == "builtin" and self._project.corpus is None:
            self.not_run.append(NotRun(name=name, reason="It needs the `corpus`."))
            return
        try:
            with self._project.derive(contender.edits) as variant:
                signature = contenders.signature(variant.spec)
                if twin := next((n for n, s in self._signatures.items() if s == signature), None):
                    self._twins[name] = twin
                    if twin != name:
                        message = f"It is the same as {code(twin)}."
                        self.not_run.append(NotRun(name=name, reason=message))
                    return
                side = measure(
                    variant,
                    suite,
                    reuse=False,
                    anchors=anchors_of(variant, self._side.anchors),
                    like=self._side,
                    brief=True,
                    max_error_rate=ANY_BUT_ALL,
                )
        except RbotError as error:
            message = clip(str(error), _MAX_ERROR)
            self.not_run.append(NotRun(name=name, reason="It could not be run.", error=message))
        else:
            self._signatures[name] = signature
            self._enter(contender, side)

    def _enter(self, contender: Contender, side: Side) -> None:
        extends = self._twins.get(contender.extends, contender.extends)
        settings = contender.settings(self._project.file)
        self.entrants.append(Entrant(contender.name, contender.kind, side, settings, extends))


def _ended(result: Result, stages: list[str], k: int) -> Result | None:
    """The result if the last of these stages were the output. None if it was not asked."""
    records = [record for record in result.stages if record.name in stages]
    if not records or records[-1].name != stages[-1] or records[-1].error:
        return Result(error=result.error) if result.error else None
    return Result(records[-1].hits[:k], seconds=sum(record.seconds or 0 for record in records))


def _chunk_size(project: Project, side: Side) -> int | None:
    """For a retriever that cuts its own chunks, their size: whole documents would be unfair."""
    corpus = project.corpus
    if corpus is None or project.spec.chunker is not None:
        return None
    hits = (hit for result in side.run.results.values() for hit in result.hits)
    sizes = [(hit.size, len(doc.text)) for hit in hits if hit.size and (doc := corpus.get(hit.doc))]
    if not sizes or 2 * sum(own for own, _ in sizes) > sum(whole for _, whole in sizes):
        return None
    return max(1, round(fmean(own for own, _ in sizes) / _CHUNK_STEP)) * _CHUNK_STEP


def _answers(entrant: Entrant) -> bool:
    return any(result.answer for result in entrant.side.run.results.values())


def _judged(project: Project, settings: BenchSettings, entrants: list[Entrant]) -> list[Entrant]:
    """The entrants, with the faithfulness of those that generate answers."""
    if (
        project.config.model is None
        or not settings.faithfulness
        or not any(map(_answers, entrants))
    ):
        return entrants
    from rbot.models.client import open_model
    from rbot.models.faithfulness import faithfulness

    judged = []
    with open_model(project, "Judging answers") as model:
        for entrant in entrants:
            found = faithfulness(
                model,
                entrant.side.suite.queries,
                entrant.side.run,
                project.corpus,
                sample=settings.faithfulness,
                seed=settings.seed,
                progress=project.workspace.progress,
            )
            judged.append(replace(entrant, faithfulness=found))
    return judged


def _notes(project: Project, settings: BenchSettings, entrants: list[Entrant]) -> Iterator[str]:
    builtins = [entrant for entrant in entrants if entrant.kind == "builtin"]
    model = contenders.dense_table(project.file, settings).get("model")
    if model == contenders.NO_MODEL and any(entrant.name != "bm25" for entrant in builtins):
        yield (
            "No dense search was tried: `hashing` matches words and not meaning. "
            "Set `bench.model` to try an embedding model."
        )
    if size := next(
        (e.settings["chunker.size"] for e in builtins if "chunker.size" in e.settings), None
    ):
        yield f"The built-in pipelines cut chunks of {size} characters, the size of your hits."
    if _answers(entrants[0]) and project.config.model is None and settings.faithfulness:
        yield "The retriever generates answers. Add a `[model]` to have their faithfulness judged."
