"""`rbot difficulty`."""

from __future__ import annotations

from pathlib import Path

import click

from rbot.cli.options import (
    EXISTING_FILE,
    SharedOptions,
    shared_options,
)
from rbot.cli.output import say
from rbot.traces.difficulty import difficulty_report, predictions, train_model
from rbot_reporter.views.difficulty import difficulty_blocks, prediction_blocks, training_blocks


@click.group()
def difficulty() -> None:
    """Learn which queries are hard, and segment the suite and traffic by it."""


@difficulty.command()
@click.option(
    "--history",
    metavar="BRANCH|FOLDER",
    help="Past runs. By default the data branch or, without one, a run of the working tree.",
)
@click.option("--metric", help="What makes a query hard. By default the config's first metric.")
@shared_options(output=False)
def train(shared: SharedOptions, history: str | None, metric: str | None) -> None:
    """Train a model on past runs, and write it if it has skill.

    Declining is a finding and exits 0. Needs the `difficulty` extra.
    """
    with shared.project() as project:
        training = train_model(project, history, metric)
    shared.emit(training, training_blocks(training))
    if training.model is not None:
        say(f"Wrote {project.config.traces.difficulty_model}. Commit it for the scheduled job.")


@difficulty.command()
@shared_options()
def report(shared: SharedOptions) -> None:
    """Show the model's skill, and the suite and traffic by predicted difficulty."""
    with shared.project() as project:
        findings = difficulty_report(project)
    shared.emit(findings, difficulty_blocks(findings))


@difficulty.command()
@click.argument("texts", metavar="[QUERY]...", nargs=-1)
@click.option("--queries", type=EXISTING_FILE, help="A file of queries.")
@shared_options()
def predict(shared: SharedOptions, texts: tuple[str, ...], queries: Path | None) -> None:
    """Say whether each QUERY is easy or hard; by default, each of the suite's."""
    with shared.project() as project:
        findings = predictions(project, texts, queries)
    shared.emit(findings, prediction_blocks(findings.queries))
