"""`rbot traces` and `rbot difficulty`."""

from __future__ import annotations

import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import click

from rbot.cli.options import (
    EXISTING_FILE,
    SharedOptions,
    config_option,
    opened,
    output_option,
    shared_options,
)
from rbot.cli.output import say, warn, write
from rbot.traces.analysis import analyse_traces
from rbot.traces.difficulty import difficulty_report, predictions, train_model
from rbot.traces.scores import current_scores
from rbot.traces.store import Selection, store_of
from rbot.traces.workload import untested_queries
from rbot_analyzers.wording import count, some
from rbot_reporter.render.blocks import Paragraph
from rbot_reporter.views.difficulty import difficulty_blocks, prediction_blocks, training_blocks
from rbot_reporter.views.traces import traces_view
from rbot_retrieval.formats.records import write_queries
from rbot_retrieval.traces.lines import seconds_since_1970

_DAY = 86_400


def _moment(value: str) -> float:
    """Seconds since 1970, from a date, a time or an age."""
    if value.endswith("d") and value[:-1].isdecimal():
        return time.time() - float(value[:-1]) * _DAY
    with suppress(ValueError):
        if (moment := seconds_since_1970(value)) is not None:
            return moment
    raise click.BadParameter(f"write {value!r} as 2025-01-31, 2025-01-31T14:00Z or 30d.")


_time_option = partial(click.option, type=_moment, metavar="TIME")
_since_option = _time_option("--since", help="Only traces from this UTC date, time or age (30d).")


@click.group()
def traces() -> None:
    """Import and analyse production traces."""


@traces.command("import")
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--passages", is_flag=True, help="Keep the text of the retrieved passages.")
@shared_options(output=False)
def import_(shared: SharedOptions, files: tuple[Path, ...], passages: bool) -> None:
    """Copy in FILES: rbot's traces, OpenTelemetry JSON, query logs, or folders of them.

    A trace that is there already is left out, so a log that has grown can be imported again.
    """
    with shared.project() as project:
        done = store_of(project).add(files, passages=passages)
    warn(*done.warnings)
    known = f" Already there: {done.duplicates:,}." if done.duplicates else ""
    shared.emit(done, [Paragraph(f"Imported {count(done.traces, 'trace')}.{known}")])


@traces.command()
@_since_option
@_time_option("--split", help="For drift, compare before and after this time.")
@click.option("--score", is_flag=True, help="Run the suite too, and weight its metrics by traffic.")
@click.option(
    "--show-text/--hide-text",
    default=None,
    help="Whether to quote production queries. By default as `traces.show_text` says.",
)
@shared_options()
def stats(
    shared: SharedOptions,
    since: float | None,
    split: float | None,
    score: bool,
    show_text: bool | None,
) -> None:
    """Show suspected failures, hotspots, drift, gaps in the suite, and what stages add."""
    with shared.project() as project:
        scores = current_scores(project) if score else None
        report = analyse_traces(project, scores, since=since, split=split, show_text=show_text)
    shared.emit(report, traces_view(report))


@traces.command()
@click.option(
    "--per-gap",
    type=click.IntRange(min=1),
    default=5,
    show_default=True,
    help="How many queries to take from each gap.",
)
@_since_option
@output_option
@config_option
def gaps(per_gap: int, since: float | None, output: Path | None, config: Path | None) -> None:
    """Write real queries that have nothing like them in the suite, as a queries file.

    It holds users' own words: read it before you commit any of it.
    """
    with opened(config) as project:
        queries = untested_queries(project, per_gap, since)
    write(write_queries(queries), output)
    if not queries:
        say("No gaps: no cluster of real queries is unlike the suite.")
    elif output is not None:
        say(f"Wrote {count(len(queries), 'query')}. Next: rbot labels review --queries {output}")


@traces.command()
@_time_option("--before", help="Those before this UTC date, time or age (30d).")
@click.option("--containing", metavar="TEXT", help="Those that hold this text, in any letter case.")
@click.option("--all", "everything", is_flag=True, help="Every trace.")
@click.option("--dry-run", is_flag=True, help="Only count them.")
@shared_options(output=False)
def purge(
    shared: SharedOptions,
    before: float | None,
    containing: str | None,
    everything: bool,
    dry_run: bool,
) -> None:
    """Delete the traces that meet every condition given."""
    if containing is not None and not containing.strip():
        raise click.UsageError("--containing needs some text.")
    if everything == (before is not None or containing is not None):
        raise click.UsageError("Say which traces: --before, --containing or both, or else --all.")
    with shared.project() as project:
        done = store_of(project).purge(Selection(before, containing), dry_run=dry_run)
    if done.untouched:
        warn(f"files in other formats are never changed; see to these: {some(done.untouched)}.")
    if done.undated:
        warn(f"--before keeps traces that have no time: {done.undated:,}.")
    deleted = f"{'Would delete' if dry_run else 'Deleted'} {count(done.traces, 'trace')}"
    shared.emit(done, [Paragraph(f"{deleted}, leaving {done.kept:,}.")])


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
