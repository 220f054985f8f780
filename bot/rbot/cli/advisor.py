"""`rbot advise` and `rbot scheduled`."""

from __future__ import annotations

from pathlib import Path

import click

from rbot.advisor import advice as advisor
from rbot.advisor.scheduled import run_scheduled
from rbot.cli.options import (
    SharedOptions,
    cache_option,
    config_option,
    history_option,
    opened,
    shared_options,
)
from rbot.cli.output import emit, say, untrusted_output
from rbot_reporter.views.advisor import advisor_view
from rbot_reporter.views.trends import comparison_blocks


@click.command()
@history_option
@click.option(
    "--compare",
    nargs=2,
    metavar="BEFORE AFTER",
    help="Only compare two runs. Each is a commit, #NUMBER, a workflow run's id or a saved report.",
)
@click.option("--forge", is_flag=True, help="Run Forge now, and not take its last stored results.")
@click.option("--no-trials", is_flag=True, help="Recommend without trying any fix.")
@shared_options(cache=True)
def advise(
    shared: SharedOptions,
    history: str | None,
    compare: tuple[str, str] | None,
    forge: bool,
    no_trials: bool,
) -> None:
    """Find steps and slow erosion in the history, and recommend changes, tried where they can be.

    It changes no tracked file, judges nothing, and exits 0.
    """
    with untrusted_output():
        if compare:
            comparison = advisor.compare(compare, shared.config, history)
            shared.emit(comparison, comparison_blocks(comparison))
            return
        with shared.project() as project:
            advice = advisor.advise_project(project, history, forge=forge, trials=not no_trials)
        shared.emit(advice, advisor_view(advice))


@click.command()
@click.option(
    "--output",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write the report and the findings to.",
)
@history_option
@config_option
@cache_option
def scheduled(output: Path, history: str | None, config: Path | None, no_cache: bool) -> None:
    """Run the pipeline, Forge, the traffic analysis, any [bench] and the Advisor.

    It exits 0 whatever it finds. A part that breaks down is named in the advice, and the others
    go on; only without a report does it exit 2.
    """
    with untrusted_output():
        with opened(config, no_cache=no_cache) as project:
            advice = run_scheduled(project, output, history)
        emit("term", advice, advisor_view(advice))
        say(f"Wrote the report and the findings to {output}.")
