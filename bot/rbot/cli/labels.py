"""`rbot labels`."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

import click

from rbot.cli.options import (
    EXISTING_FILE,
    SharedOptions,
    base_option,
    config_option,
    opened,
    output_option,
    shared_options,
)
from rbot.cli.output import say, warn, write
from rbot.labels.conversion import Format
from rbot.labels.exports import What, convert_file, convert_project
from rbot.labels.repairs import fix_labels
from rbot.labels.review import Agenda, review_labels
from rbot.labels.review.answers import Bulk
from rbot.labels.survey import check_labels
from rbot.labels.validation import validate_files, validate_project
from rbot.project.versions import open_project
from rbot_reporter.views.labels import check_blocks, fix_blocks, validation_blocks

_ROWS = 20


@click.group()
def labels() -> None:
    """Check, repair, review and convert labels."""


@labels.command()
@click.option("--full", is_flag=True, help="List every label that is not valid.")
@base_option
@shared_options()
def check(shared: SharedOptions, full: bool, base: str | None) -> None:
    """Tell where each label's text now stands, without running the pipeline.

    Exits 1 if the change removes an answer or would lose a chunk's text, or no label is found.
    """
    with shared.project() as project:
        found = check_labels(project, base, published=shared.published)
    shared.emit(found, check_blocks(found, None if full else _ROWS))
    raise SystemExit(int(found.verdict == "fail"))


@labels.command()
@click.option("--dry-run", is_flag=True, help="Show the repairs as a diff, and write nothing.")
@base_option
@shared_options(output=False)
def fix(shared: SharedOptions, dry_run: bool, base: str | None) -> None:
    """Make the repairs that are certain, in place.

    It follows renamed documents and moved or edited text, updates chunk ids, and stores the text
    of labels that have only an id or a hash. It keeps the text that was judged, and never guesses.
    """
    with shared.project() as project:
        done = fix_labels(project, base, dry_run=dry_run)
    shared.emit(done, fix_blocks(done))


@labels.command()
@click.option(
    "--hits",
    type=click.Choice(["new", "all", "none"]),
    default="new",
    show_default=True,
    help="Which unjudged hits to judge: those that the change brings in, all, or none.",
)
@click.option(
    "--depth",
    type=click.IntRange(1),
    default=3,
    show_default=True,
    help="How many of a query's first hits to look at.",
)
@click.option("--queries", type=EXISTING_FILE, help="Judge these queries' hits, and add them.")
@click.option("--suggestions", type=EXISTING_FILE, help="Go through a model judge's suggestions.")
@click.option(
    "--take",
    type=click.Choice(["verbatim", "best"]),
    help="Ask nothing, and add labels from expected answers, marked as unconfirmed: where the "
    "answer stands in one place of the corpus, or each query's best candidate.",
)
@base_option
@config_option
def review(
    hits: Literal["new", "all", "none"],
    depth: int,
    queries: Path | None,
    suggestions: Path | None,
    take: Bulk | None,
    base: str | None,
    config: Path | None,
) -> None:
    """Decide on orphaned and followed labels, split chunks and unjudged hits, one by one.

    Each answer is saved at once, so you can stop at any point and go on later.
    """
    # Progress bars would draw over the questions.
    with open_project(config) as project:
        outcome = review_labels(project, Agenda(base, hits, depth, queries, suggestions, take))
    warn(*project.warnings)
    say(outcome)


@labels.command()
@click.argument("files", nargs=-1, type=EXISTING_FILE)
@click.option("--strict", is_flag=True, help="Exit 1 on warnings too.")
@shared_options()
def validate(shared: SharedOptions, files: tuple[Path, ...], strict: bool) -> None:
    """Find what is unsound in the project's labels, or in FILES. Exits 1 on an error."""
    if files:
        found, warnings = validate_files(files, shared.config)
        warn(*warnings)
    else:
        with shared.project() as project:
            found = validate_project(project)
    found = found.strictly() if strict else found
    shared.emit(found, validation_blocks(found))
    raise SystemExit(int(not found.ok))


@labels.command()
@click.argument("file", required=False, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--to",
    type=click.Choice(["rbot", "trec", "beir", "retrieval-eval"]),
    required=True,
    help="The format to write. The one to read is recognised.",
)
@click.option(
    "--what",
    type=click.Choice(["labels", "queries", "run", "corpus"]),
    default="labels",
    show_default=True,
    help="What FILE holds, or which part of the project to write.",
)
@click.option("--queries", type=EXISTING_FILE, help="The queries' texts, if FILE lacks them.")
@output_option
@base_option
@config_option
def convert(
    file: Path | None,
    to: Format,
    what: What,
    queries: Path | None,
    output: Path | None,
    base: str | None,
    config: Path | None,
) -> None:
    """Write FILE, or else the project's labels, in another format, and say what that loses."""
    if file is not None:
        done = convert_file(file, what, to, queries, config)
    elif queries is not None:
        raise click.UsageError("--queries goes with a FILE of labels.")
    else:
        with opened(config) as project:
            done = convert_project(project, what, to, base)
    write(done.text, output)
    warn(*done.warnings)
    heading = "Lost in this conversion:" if done.losses else "Nothing was lost."
    say(heading, *(f"- {loss}" for loss in done.losses))
