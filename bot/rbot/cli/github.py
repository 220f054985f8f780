"""`rbot publish`, and the Action's own steps."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args

import click

from rbot.cli.options import FILE, base_option, config_option
from rbot.config.action import (
    DATA_BRANCH,
    REPORT_FILE,
    ActionInputs,
    CommentMode,
    LockMode,
    options_from_inputs,
)
from rbot.github import steps
from rbot.github.runner import ActionsRunner
from rbot_retrieval.system.errors import RbotError


@click.group(hidden=True)
def action() -> None:
    """The steps of the GitHub Action."""


@action.command()
def prepare() -> None:
    """Decide which steps to run, and fetch the base."""
    with _inputs() as options:
        steps.prepare(options, os.environ)


@action.command()
def check() -> None:
    """Run the pipeline."""
    from rbot.github.check_step import run_check

    with _inputs() as options:
        run_check(options, os.environ)


@action.command()
@click.argument("folder", type=click.Path(path_type=Path))
@config_option
@base_option
def draft(folder: Path, config: Path | None, base: str | None) -> None:
    """Draft the edits to the label files, beside the report in FOLDER."""
    from rbot.github.drafts import write_drafts

    write_drafts(config, base, folder)


@action.command("publish")
def publish_step() -> None:
    """Do what `rbot publish` does, with the Action's inputs."""
    from rbot.github import publication

    with _inputs(may_pass=True) as options:
        report = steps.output_folder(options, os.environ) / REPORT_FILE
        done = publication.publish(report, options.for_publishing(), os.environ)
    # Where this job also holds the verdict, an outage at GitHub must not turn it red.
    if not done and options.mode == "publish" and not options.informational:
        raise SystemExit(2)


@action.command()
def site() -> None:
    """Build the site from the data branch."""
    with _inputs() as options:
        steps.build_site(options, os.environ)


@action.command("deploy")
def deploy_step() -> None:
    """Deploy the site that `site` uploaded."""
    from rbot.github import deployment, retries, steps

    with _inputs() as options:
        event = steps.required_event(os.environ)
        url = deployment.deploy(options.deployment, event, os.environ, retries.Retries())
        ActionsRunner(os.environ).set_outputs({"url": url})


@contextmanager
def _inputs(*, may_pass: bool = False) -> Iterator[ActionInputs]:
    """The inputs; and an error in the block is shown on the run's page, not only in its log."""
    try:
        yield options_from_inputs(os.environ)
    except RbotError as error:
        passes = may_pass and os.environ.get("RBOT_INPUT_INFORMATIONAL") == "true"
        ActionsRunner(os.environ).say("warning" if passes else "error", str(error))
        raise SystemExit(0 if passes else 2) from None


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
    help="`auto`, `commit` and `on-merge` commit the file commit.lock from beside the report.",
)
@click.option("--informational", is_flag=True, help="Give a failure a neutral check run.")
@click.option("--history/--no-history", default=False, help="Store the run on the data branch.")
@click.option("--history-branch", default=DATA_BRANCH, show_default=True, help="The data branch.")
@click.option("--site-url", metavar="URL", help="Where rbot's site is. By default, ask Pages.")
@click.option("--advice-issue", is_flag=True, help="Keep an issue in step with advice.md.")
@click.option(
    "--advice-pull-request", is_flag=True, help="Keep a pull request with the knobs' best values."
)
def publish(report: Path, **options: Any) -> None:
    """Send REPORT, the JSON of `rbot check`, to GitHub.

    It needs a runner's environment and GITHUB_TOKEN, and runs no code from the repository. It
    exits 0 whatever the verdict, and 2 if GitHub could not be reached.
    """
    from rbot.github import publication

    if not publication.publish(report, ActionInputs(**options), os.environ):
        raise SystemExit(2)
