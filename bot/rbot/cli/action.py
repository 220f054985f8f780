"""`rbot action`: the steps of action.yml, which passes its inputs as RBOT_INPUT_* variables."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

import click

from rbot.github.options import REPORT_FILE, Options, options_from_inputs
from rbot.github.runner import Runner
from rbot_retrieval.errors import RbotError


@click.group(hidden=True)
def action() -> None:
    """The steps of the GitHub Action."""


@action.command()
def prepare() -> None:
    """Decide which steps to run, and fetch the base."""
    from rbot.github import steps

    with _inputs() as options:
        steps.prepare(options, os.environ)


@action.command()
def check() -> None:
    """Run the pipeline."""
    from rbot.github.checking import run_check

    with _inputs() as options:
        run_check(options, os.environ)


@action.command()
def publish() -> None:
    """Do what `rbot publish` does, with the Action's inputs."""
    from rbot.github import publishing, steps

    with _inputs(may_pass=True) as options:
        report = steps.output_folder(options, os.environ) / REPORT_FILE
        done = publishing.publish(report, options.for_publishing(), os.environ)
    # Where this job also holds the verdict, an outage at GitHub must not turn it red.
    if not done and options.mode == "publish" and not options.informational:
        raise SystemExit(2)


@action.command()
def site() -> None:
    """Build the site from the data branch."""
    from rbot.github import steps

    with _inputs() as options:
        steps.build_site(options, os.environ)


@contextmanager
def _inputs(*, may_pass: bool = False) -> Iterator[Options]:
    """The inputs; and an error in the block is shown on the run's page, not only in its log."""
    try:
        yield options_from_inputs(os.environ)
    except RbotError as error:
        passes = may_pass and os.environ.get("RBOT_INPUT_INFORMATIONAL") == "true"
        Runner(os.environ).say("warning" if passes else "error", str(error))
        raise SystemExit(0 if passes else 2) from None
