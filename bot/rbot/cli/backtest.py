"""`rbot backtest`."""

from __future__ import annotations

from pathlib import Path

import click

from rbot.backtest.backtests import run_backtest
from rbot.cli.options import cache_option, config_option, format_option, opened, output_option
from rbot.cli.output import emit, untrusted_output, warn
from rbot_analyzers.wording import count
from rbot_reporter.views.backtest import backtest_view


@click.command()
@click.option(
    "--last",
    type=click.IntRange(1, 100_000),
    default=20,
    show_default=True,
    metavar="N",
    help="How many commits to replay. A merge counts as one.",
)
@click.option("--branch", metavar="REF", help="Where to end. By default the default branch.")
@click.option(
    "--history",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Also add the runs to the history in this folder.",
)
@click.option("--push", is_flag=True, help="Also add the runs to the branch rbot-data of origin.")
@config_option
@format_option()
@output_option
@cache_option
def backtest(
    last: int,
    branch: str | None,
    history: Path | None,
    push: bool,
    config: Path | None,
    form: str,
    output: Path | None,
    no_cache: bool,
) -> None:
    """Replay past commits under today's config and questions, and list what the check says."""
    with untrusted_output():
        with opened(config, no_cache=no_cache) as project:
            result = run_backtest(project, last, branch=branch, history=history, push=push)
        if (found := len(result.commits)) < last:
            warn(f"This clone holds only {count(found, 'change')} of the branch.")
        emit(form, result, backtest_view(result), output)
