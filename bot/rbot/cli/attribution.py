"""`rbot attribute`."""

from __future__ import annotations

from pathlib import Path

import click

from rbot.check.attribution import attribute_change
from rbot.cli.options import (
    base_option,
    cache_option,
    config_option,
    format_option,
    opened,
    output_option,
)
from rbot.cli.output import emit, is_published, untrusted_output
from rbot.config.tables import AttributionSettings
from rbot_analyzers.scoring.metrics import parse_metric
from rbot_reporter.views.cause import attribution_blocks


@click.command()
@config_option
@base_option
@click.option("--metric", help="The metric to share out. By default the one that leads the check.")
@click.option(
    "--budget",
    type=click.IntRange(1, 86_400),
    metavar="SECONDS",
    help="The most time for replays, in place of the config's attribution.budget.",
)
@click.option("--full", is_flag=True, help="Give every list in full.")
@format_option()
@output_option
@cache_option
def attribute(
    *,
    config: Path | None,
    base: str | None,
    metric: str | None,
    budget: int | None,
    full: bool,
    form: str,
    output: Path | None,
    no_cache: bool,
) -> None:
    """Find which part of the change moved results, by replaying mixes of the base and the head.

    It judges nothing, and changes no file of yours.
    """
    chosen = None if metric is None else parse_metric(metric)
    with untrusted_output():
        with opened(config, no_cache=no_cache) as project:
            seconds = budget or project.config.attribution.budget or AttributionSettings().budget
            published = is_published(form, output)
            found = attribute_change(project, base, chosen, seconds, published=published)
        emit(form, found.section, attribution_blocks(found.section, found.changes, full), output)
