"""`rbot demo`."""

from __future__ import annotations

from pathlib import Path

import click

from rbot.check.review import ReviewOptions
from rbot.check.running import run_check
from rbot.cli.check import print_report
from rbot.cli.options import format_option
from rbot.cli.output import progress_bars, say, warn
from rbot.config.file import CONFIG
from rbot.demo import CHANGE, demo_repository, demo_site, own_git_environment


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
