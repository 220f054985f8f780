"""`rbot attribute`."""

from __future__ import annotations

import click

from rbot.check.attribution import attribute_change
from rbot.cli.options import (
    SharedOptions,
    base_option,
    shared_options,
)
from rbot.cli.output import untrusted_output
from rbot.config.tables import AttributionSettings
from rbot_analyzers.scoring.metrics import parse_metric
from rbot_reporter.views.cause import attribution_blocks


@click.command()
@base_option
@click.option("--metric", help="The metric to share out. By default the one that leads the check.")
@click.option(
    "--budget",
    type=click.IntRange(1, 86_400),
    metavar="SECONDS",
    help="The most time for replays, in place of the config's attribution.budget.",
)
@click.option("--full", is_flag=True, help="Give every list in full.")
@shared_options(cache=True)
def attribute(
    shared: SharedOptions, base: str | None, metric: str | None, budget: int | None, full: bool
) -> None:
    """Find which part of the change moved results, by replaying mixes of the base and the head.

    It judges nothing, and changes no file of yours.
    """
    chosen = None if metric is None else parse_metric(metric)
    with untrusted_output():
        with shared.project() as project:
            seconds = budget or project.config.attribution.budget or AttributionSettings().budget
            found = attribute_change(project, base, chosen, seconds, published=shared.published)
        shared.emit(found.section, attribution_blocks(found.section, found.changes, full))
