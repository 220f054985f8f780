"""`rbot init`."""

from __future__ import annotations

import shlex
import sys
from pathlib import Path
from typing import Any, get_args

import click

from rbot.cli.output import progress_bars
from rbot.github.options import LockMode


@click.command()
@click.argument("folders", nargs=-1, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--corpus", metavar="PATH", multiple=True, help="A folder, glob or JSONL file.")
@click.option("--queries", metavar="FILE", help="The queries.")
@click.option("--labels", metavar="FILE", multiple=True, help="Labels that lie apart from them.")
@click.option("--retriever", metavar="FILE.py:NAME", help="Your search function, which is run.")
@click.option("--build", metavar="COMMAND", help="The command that makes its index, which is run.")
@click.option(
    "--app/--no-app",
    default=None,
    help="Run and review the retriever and ingest script that are found. By default, ask.",
)
@click.option("--action", metavar="OWNER/REPOSITORY@COMMIT", help="A copy of rbot on GitHub.")
@click.option(
    "--lock",
    type=click.Choice(get_args(LockMode)),
    help="What the Action does about a stale lock. By default `commit`.",
)
@click.option("--site/--no-site", default=None, help="Deploy the site. By default on.")
@click.option("--schedule/--no-schedule", default=None, help="Run Forge weekly. By default on.")
@click.option("--one-job/--two-jobs", default=None, help="One job is for Enterprise Server.")
@click.option("--workflows/--no-workflows", default=True, help="Write GitHub workflows.")
@click.option("--force", is_flag=True, help="Rewrite the workflows, keeping your set-up steps.")
@click.option("--dry-run", is_flag=True, help="Show what would be written.")
def init(
    folders: tuple[Path, ...],
    corpus: tuple[str, ...],
    queries: str | None,
    labels: tuple[str, ...],
    retriever: str | None,
    build: str | None,
    app: bool | None,
    **options: Any,
) -> None:
    """Write a config and a lock in each of FOLDERS, and the repository's workflows.

    By default the project is the working folder. Its documents, queries and labels are looked for
    unless they are named, by paths from that folder. A config is never replaced.
    """
    from rbot.onboarding.draft import Named
    from rbot.onboarding.initializing import Wishes, initialize, setup_blocks
    from rbot_reporter.terminal import print_blocks

    def agrees(question: str) -> bool:
        can_ask = sys.stdin.isatty() and sys.stdout.isatty() and not wishes.dry_run
        return can_ask and click.confirm(question)

    try:
        command = tuple(shlex.split(build or ""))
    except ValueError as error:
        raise click.BadParameter(f"{error}.", param_hint="--build") from None
    named, wishes = Named(corpus, queries, labels, retriever, command, app), Wishes(**options)
    with progress_bars() as progress:
        setup = initialize(folders or [Path.cwd()], named, wishes, agrees, progress)
    print_blocks(setup_blocks(setup, dry_run=wishes.dry_run), sys.stdout)
