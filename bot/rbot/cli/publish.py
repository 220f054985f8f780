"""`rbot publish`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, get_args

import click

from rbot.cli.options import FILE
from rbot.github.options import DATA_BRANCH, CommentMode, LockMode, Options


@click.command()
@click.argument("report", type=FILE)
@click.option(
    "--config",
    metavar="PATH",
    help="The config's path in the repository, which names the comment and the check run. "
    "With it, a missing or invalid report is published as a failure.",
)
@click.option(
    "--comment",
    type=click.Choice(get_args(CommentMode)),
    default="changes",
    show_default=True,
    help="When to comment on a pull request.",
)
@click.option("--check-run/--no-check-run", default=True, help="Write a check run.")
@click.option("--summary/--no-summary", default=True, help="Write the job summary.")
@click.option(
    "--lock",
    type=click.Choice(get_args(LockMode)),
    default="off",
    show_default=True,
    help="`commit` and `on-merge` commit the file commit.lock, if it lies beside the report.",
)
@click.option("--informational", is_flag=True, help="Give a failure a neutral check run.")
@click.option("--history/--no-history", default=False, help="Store the run on the data branch.")
@click.option("--history-branch", default=DATA_BRANCH, show_default=True, help="The data branch.")
@click.option("--site-url", metavar="URL", help="Where rbot's site is. By default, ask Pages.")
@click.option("--advice-issue", is_flag=True, help="Keep an issue in step with advice.md.")
def publish(report: Path, **options: Any) -> None:
    """Send REPORT, the JSON of `rbot check`, to GitHub.

    It needs a runner's environment and GITHUB_TOKEN, and runs no code from the repository. It
    exits 0 whatever the verdict, and 2 if GitHub could not be reached.
    """
    from rbot.github import publishing

    if not publishing.publish(report, Options(**options), os.environ):
        raise SystemExit(2)
