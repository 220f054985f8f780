"""`rbot difficulty`."""

from __future__ import annotations

from pathlib import Path

import click

from rbot.cli.options import EXISTING_FILE, config_option, format_option, opened, output_option
from rbot.cli.output import emit, say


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
@format_option()
@config_option
def train(history: str | None, metric: str | None, form: str, config: Path | None) -> None:
    """Train a model on past runs, and write it if it has skill.

    Declining is a finding and exits 0. Needs the `difficulty` extra.
    """
    from rbot.traces.difficulty import train_model
    from rbot_reporter.views.difficulty import training_blocks

    with opened(config) as project:
        training = train_model(project, history, metric)
    emit(form, training, training_blocks(training))
    if training.model is not None:
        say(f"Wrote {project.config.traces.difficulty_model}. Commit it for the scheduled job.")


@difficulty.command()
@format_option()
@output_option
@config_option
def report(form: str, output: Path | None, config: Path | None) -> None:
    """Show the model's skill, and the suite and traffic by predicted difficulty."""
    from rbot.traces.difficulty import difficulty_report
    from rbot_reporter.views.difficulty import difficulty_blocks

    with opened(config) as project:
        findings = difficulty_report(project)
    emit(form, findings, difficulty_blocks(findings), output)


@difficulty.command()
@click.argument("texts", metavar="[QUERY]...", nargs=-1)
@click.option("--queries", type=EXISTING_FILE, help="A file of queries.")
@format_option()
@output_option
@config_option
def predict(
    texts: tuple[str, ...],
    queries: Path | None,
    form: str,
    output: Path | None,
    config: Path | None,
) -> None:
    """Say whether each QUERY is easy or hard; by default, each of the suite's."""
    from rbot.traces.difficulty import predictions
    from rbot_reporter.views.difficulty import prediction_blocks

    with opened(config) as project:
        findings = predictions(project, texts, queries)
    emit(form, findings, prediction_blocks(findings.queries), output)
