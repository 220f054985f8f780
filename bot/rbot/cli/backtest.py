"""`rbot backtest`."""

from __future__ import annotations

from pathlib import Path

import click

from rbot.backtest.backtests import run_backtest
from rbot.cli.options import (
    SharedOptions,
    shared_options,
)
from rbot.cli.output import untrusted_output, warn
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
@shared_options(cache=True)
def backtest(
    shared: SharedOptions, last: int, branch: str | None, history: Path | None, push: bool
) -> None:
    """Replay past commits under today's config and questions, and list what the check says."""
    with untrusted_output():
        with shared.project() as project:
            result = run_backtest(project, last, branch=branch, history=history, push=push)
        if (found := len(result.commits)) < last:
            warn(f"This clone holds only {count(found, 'change')} of the branch.")
        shared.emit(result, backtest_view(result))
