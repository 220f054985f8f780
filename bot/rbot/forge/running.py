"""Running the stress sets through a project's pipeline."""

from __future__ import annotations

from pathlib import Path

from rbot.check.privacy import shown_only, text_policy
from rbot.forge.sets import Forged, build_sets
from rbot.project import Project
from rbot_analyzers.forge.findings import SCHEMA, ForgeReport
from rbot_analyzers.forge.scoring import score
from rbot_analyzers.report.parsing import parse_stored
from rbot_analyzers.scoring.metrics import parse_metric
from rbot_analyzers.wording import count
from rbot_retrieval.errors import RbotError
from rbot_retrieval.queries import Suite
from rbot_retrieval.runs import Run


def run_forge(
    project: Project,
    previous: ForgeReport | None = None,
    forged: Forged | None = None,
    *,
    published: bool = True,
) -> ForgeReport:
    """Build the sets, unless they are given, and run them.

    A report to be `published` holds only the text that `report.text` allows there.
    A pipeline that answers none of the queries raises `RbotError`: its zeros would mean nothing.
    """
    forged = forged or build_sets(project)
    suite, settings, anchors = Suite(forged.queries), project.config.forge, project.anchors()
    run, own = project.run(suite.queries), project.run()
    _check(project, run, own)
    report = score(
        forged.sets,
        project.side(run, anchors, suite),
        project.side(own, anchors),
        parse_metric(settings.metric) if settings.metric else project.metrics[0],
        seed=forged.seed,
        min_grade=project.config.min_grade,
        previous=previous,
    )
    report = report.model_copy(update={"spend": forged.spend, "warnings": project.warnings})
    return shown_only(report, text_policy(project, published=published))


def read_forge_report(path: Path) -> ForgeReport:
    return parse_stored(
        ForgeReport,
        path.read_bytes(),
        str(path),
        what="a Forge report",
        newest=SCHEMA,
        fix="Write it with `rbot forge run --format json > FILE`.",
    )


def _check(project: Project, run: Run, own: Run) -> None:
    results = list(run.results.values())
    errors = [result.error for result in (*results, *own.results.values()) if result.error]
    if results and not any(len(result.hits) > len(result.unknown_ids) for result in results):
        raise RbotError(
            "The pipeline found nothing of the corpus for any of Forge's queries."
            + (f" The first error: {errors[0]}" if errors else ""),
            fix="Run `rbot doctor`. A saved run cannot answer new queries: write them out with "
            "`rbot forge scan --output FILE`, and score your run of them with `rbot score`.",
        )
    if errors:
        project.warn(f"{count(len(errors), 'query')} failed and scored 0. The first: {errors[0]}")
