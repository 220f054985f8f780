"""`rbot init`, `rbot doctor` and `rbot demo`."""

from __future__ import annotations

import shlex
import sys
from pathlib import Path
from typing import Any, get_args

import click

from rbot.check.checks import run_check
from rbot.cli.check import print_report
from rbot.cli.options import (
    SharedOptions,
    format_option,
    shared_options,
)
from rbot.cli.output import progress_bars, say, warn
from rbot.config.action import LockMode
from rbot.config.file import CONFIG
from rbot.config.forge import LOCAL_MODEL
from rbot.onboarding.demo import CHANGE, demo_repository, demo_site, own_git_environment
from rbot.onboarding.doctor import examine
from rbot.onboarding.draft import Named
from rbot.onboarding.findings import checkup_blocks
from rbot.onboarding.init import Wishes, initialize, setup_blocks
from rbot.review.reviews import ReviewOptions
from rbot_reporter.render.terminal import print_blocks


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
@click.option(
    "--model",
    metavar="NAME",
    help=f"A chat model that writes the starter suite on this machine, such as {LOCAL_MODEL}.",
)
@click.option("--action", metavar="OWNER/REPOSITORY@COMMIT", help="A copy of rbot on GitHub.")
@click.option(
    "--lock",
    type=click.Choice(get_args(LockMode)),
    help="What the Action does about a stale lock. By default `auto`.",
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
    model: str | None,
    **options: Any,
) -> None:
    """Write a config and a lock in each of FOLDERS, and the repository's workflows.

    By default the project is the working folder. Its documents, queries and labels are looked for
    unless they are named, by paths from that folder. A config is never replaced.
    """

    def agrees(question: str) -> bool:
        can_ask = sys.stdin.isatty() and sys.stdout.isatty() and not wishes.dry_run
        return can_ask and click.confirm(question)

    try:
        command = tuple(shlex.split(build or ""))
    except ValueError as error:
        raise click.BadParameter(f"{error}.", param_hint="--build") from None
    named = Named(corpus, queries, labels, retriever, command, app, model)
    wishes = Wishes(**options)
    with progress_bars() as progress:
        setup = initialize(folders or [Path.cwd()], named, wishes, agrees, progress)
    print_blocks(setup_blocks(setup, dry_run=wishes.dry_run), sys.stdout)


@click.command()
@shared_options()
def doctor(shared: SharedOptions) -> None:
    """Check the config, labels, retriever, lock, gates and workflows.

    It runs your code in a clean copy of what git holds, and names each file or variable that CI
    would lack. It puts empty and shuffled results through the gates to show that these would stop
    them. It exits 1 if it finds a problem.
    """
    with progress_bars() as progress:
        checkup = examine(shared.config, progress)
    shared.emit(checkup, checkup_blocks(checkup))
    if checkup.number_of("problem"):
        raise SystemExit(1)


@click.command()
@click.option(
    "--folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where to make the repository. By default, a new temporary folder.",
)
@format_option()
def demo(folder: Path | None, form: str) -> None:
    """Make a harmful change to a bundled example, and show its review and site."""
    with own_git_environment(), progress_bars() as progress:
        root = demo_repository(folder)
        report = run_check(root / CONFIG, ReviewOptions(base="main", page=True), progress)
    say(f"A branch of a small handbook's repository changes `{CHANGE[0]}` to `{CHANGE[1]}`.\n")
    print_report(report, form, None, verbose=False)
    say(f"\nThe repository stays in {root}; try `rbot check --verbose` there.")
    # Beside JSON or Markdown, the line must not spoil what a pipe receives.
    click.echo(f"The full report: {demo_site(root, report, warn)}", err=form != "term")
