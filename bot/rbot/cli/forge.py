"""`rbot forge`: stress sets, and the judge."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import click

from rbot.cli.options import (
    EXISTING_FILE,
    OUTPUT,
    SharedOptions,
    config_option,
    opened,
    shared_options,
)
from rbot.cli.output import say, write
from rbot.config.forge import ShapeName
from rbot.forge import promotion
from rbot.forge.scores import read_forge_report, run_forge
from rbot.forge.sets import build_sets
from rbot.models import relevance
from rbot.review.privacy import shown_only, text_policy
from rbot_analyzers.wording import count
from rbot_reporter.views.forge import forge_view, judge_blocks, scan_blocks
from rbot_retrieval.formats.records import write_queries
from rbot_retrieval.model.suite import Query

queries_option = click.option(
    "--output", type=OUTPUT, help="Also write the queries to this file, each shape as a stratum."
)


@click.group()
def forge() -> None:
    """Build stress sets from the corpus and your queries, and run them. It is advice only."""


@forge.command()
@queries_option
@shared_options(output=False)
def scan(shared: SharedOptions, output: Path | None) -> None:
    """Show what can be built, without running the pipeline or asking a model."""
    with shared.project() as project:
        forged = build_sets(project, offline=True)
        found = shown_only(forged.scan, text_policy(project, published=shared.published))
    _write(forged.queries, output)
    shared.emit(found, scan_blocks(found))


@forge.command()
@queries_option
@click.option(
    "--previous",
    type=EXISTING_FILE,
    help="An earlier report in JSON, to tell what is newly failing and keep its questions.",
)
@shared_options(output=False, cache=True)
def run(shared: SharedOptions, output: Path | None, previous: Path | None) -> None:
    """Run the stress sets through the pipeline, and show where it is weak."""
    earlier = read_forge_report(previous) if previous else None
    with shared.project() as project:
        forged = build_sets(project, earlier)
        _write(forged.queries, output)
        report = run_forge(project, earlier, forged, published=shared.published)
    shared.emit(report, forge_view(report))


@forge.command()
@click.argument("ids", nargs=-1)
@config_option
@click.option(
    "--shape",
    "shapes",
    multiple=True,
    type=click.Choice(get_args(ShapeName)),
    help="Only queries of this shape. May be repeated.",
)
@click.option("--failing", is_flag=True, help="Only queries that fail now.")
@click.option(
    "--from", "source", type=EXISTING_FILE, help="Take them from a file that `--output` wrote."
)
def promote(
    ids: tuple[str, ...],
    config: Path | None,
    shapes: tuple[str, ...],
    failing: bool,
    source: Path | None,
) -> None:
    """Add stress queries to the gated suite."""
    with opened(config) as project:
        added, present = promotion.promote(
            project, ids, shapes=shapes, failing=failing, source=source
        )
    if present:
        say(
            f"The suite already has {count(len(present), 'chosen query', 'of the chosen queries')}."
        )
    if added:
        say(f"Added {count(len(added), 'query')} to {project.config.queries}.")
        say("Read them, run `rbot snapshot` and commit. They gate from the next change on.")
    elif not present:
        say("No stress query meets those conditions, so nothing was added.")


@forge.command()
@click.option("--output", type=OUTPUT, required=True, help="Where to write the suggested labels.")
@click.option(
    "--depth", type=click.IntRange(1), default=3, show_default=True, help="Hits of each query."
)
@click.option(
    "--limit",
    type=click.IntRange(0),
    default=200,
    show_default=True,
    help="The most unjudged hits to ask about, the best ranks first.",
)
@click.option(
    "--checks",
    type=click.IntRange(0),
    default=50,
    show_default=True,
    help="The most labelled hits to ask about, to measure agreement.",
)
@shared_options(output=False, cache=True)
def judge(shared: SharedOptions, output: Path, depth: int, limit: int, checks: int) -> None:
    """Ask the configured model about hits that have no label. No label is changed."""
    with shared.project() as project:
        report, suggestions = relevance.judge(project, depth=depth, limit=limit, checks=checks)
    _write(suggestions, output)
    shared.emit(report, judge_blocks(report, str(output)))


def _write(queries: Sequence[Query], output: Path | None) -> None:
    if output is not None:
        write(write_queries(queries), output)
        say(f"Wrote {count(len(queries), 'query')} to {output}.")
