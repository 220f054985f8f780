"""`rbot advise`."""

from __future__ import annotations

from pathlib import Path

import click

from rbot.cli.options import (
    cache_option,
    config_option,
    format_option,
    history_option,
    opened,
    output_option,
)
from rbot.cli.output import emit, untrusted_output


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
@config_option
@format_option()
@output_option
@cache_option
def advise(
    *,
    history: str | None,
    compare: tuple[str, str] | None,
    forge: bool,
    no_trials: bool,
    config: Path | None,
    form: str,
    output: Path | None,
    no_cache: bool,
) -> None:
    """Find steps and slow erosion in the history, and recommend changes, tried where they can be.

    It changes no tracked file, judges nothing, and exits 0.
    """
    from rbot.advisor import local
    from rbot_reporter.advice import advisor_view, comparison_blocks

    with untrusted_output():
        if compare:
            comparison = local.compare(compare, config, history)
            emit(form, comparison, comparison_blocks(comparison), output)
            return
        with opened(config, no_cache=no_cache) as project:
            advice = local.advise_project(project, history, forge=forge, trials=not no_trials)
        emit(form, advice, advisor_view(advice), output)
