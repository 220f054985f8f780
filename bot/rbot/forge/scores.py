"""Running the stress sets through a project's pipeline."""

from __future__ import annotations

from pathlib import Path

from rbot.forge.sets import Forged, build_sets
from rbot.project.measurement import anchors_of, measure
from rbot.project.versions import Project
from rbot.review.privacy import shown_only, text_policy
from rbot_analyzers.forge.scores import score
from rbot_analyzers.report.forge import SCHEMA, ForgeReport
from rbot_analyzers.report.stored import parse_stored
from rbot_analyzers.scoring.faults import ANY_BUT_ALL
from rbot_analyzers.scoring.metrics import parse_metric
from rbot_retrieval.model.suite import Suite
from rbot_retrieval.system.errors import RbotError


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
    forged = forged or build_sets(project, previous)
    settings, anchors = project.config.forge, anchors_of(project)
    side = measure(project, Suite(forged.queries), anchors=anchors, max_error_rate=ANY_BUT_ALL)
    if forged.queries and not any(result.hits for result in side.run.results.values()):
        raise RbotError(
            "The pipeline found nothing of the corpus for any of Forge's queries.",
            fix="Run `rbot doctor`. A saved run cannot answer new queries: write them out with "
            "`rbot forge scan --output FILE`, and score your run of them with `rbot score`.",
        )
    report = score(
        forged.sets,
        side,
        measure(project, anchors=anchors, max_error_rate=ANY_BUT_ALL),
        parse_metric(settings.metric) if settings.metric else project.file.metrics[0],
        seed=forged.seed,
        previous=previous,
    )
    more = {"spend": forged.spend, "replies": forged.replies, "warnings": (*project.warnings,)}
    report = report.model_copy(update=more)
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
