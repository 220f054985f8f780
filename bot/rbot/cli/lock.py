"""`rbot show`, `rbot diff` and `rbot score`, which read saved results."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from rbot.cli.options import (
    EXISTING_FILE,
    FILE,
    SharedOptions,
    config_option,
    format_option,
    output_option,
    shared_options,
)
from rbot.cli.output import emit, warn
from rbot.config.file import NoConfigError, find_config, read_config
from rbot.project.saved_runs import Judgements, score_saved_run
from rbot_analyzers.summaries.locks import diff_locks, view_lock
from rbot_analyzers.wording import some
from rbot_reporter.views.locks import diff_blocks, lock_blocks
from rbot_reporter.views.metrics import scored_blocks
from rbot_retrieval.lock.text import read_lock
from rbot_retrieval.system.errors import RbotError


@click.command()
@click.argument("lock", type=FILE, required=False)
@click.option("--query", "ids", metavar="ID", multiple=True, help="Show this query's hits.")
@shared_options()
def show(shared: SharedOptions, lock: Path | None, ids: tuple[str, ...]) -> None:
    """Read a lock: by default, the project's."""
    path = lock or _own_lock(shared.config)
    read = read_lock(path)
    if unknown := [query for query in ids if query not in read.queries]:
        fix = f"Its ids look like {some(list(read.queries))}."
        raise RbotError(f"has no query {some(unknown)}.", path=path, fix=fix)
    view = view_lock(read, ids or read.queries, _min_grade(shared.config))
    shared.emit(view, lock_blocks(view, hits=bool(ids)))


@click.command()
@click.argument("old", type=FILE)
@click.argument("new", type=FILE, required=False)
@click.option(
    "--limit", type=click.IntRange(min=0), default=10, show_default=True, help="Queries to list."
)
@shared_options()
def diff(shared: SharedOptions, old: Path, new: Path | None, limit: int) -> None:
    """Compare two locks; NEW is by default the project's. It gates nothing: `check` does."""
    found = diff_locks(
        read_lock(old), read_lock(new or _own_lock(shared.config)), _min_grade(shared.config)
    )
    shared.emit(found, diff_blocks(found, limit))


def _min_grade(config: Path | None) -> float:
    """A lock holds every grade, and the config says which count. Far from any, those from 1 do."""
    try:
        return read_config(find_config(config)).config.min_grade
    except NoConfigError:
        if config is not None:
            raise
        return 1


def _own_lock(config: Path | None) -> Path:
    path = find_config(config)
    return path.parent / read_config(path).lock_name


@click.command()
@click.argument("run", type=EXISTING_FILE)
@click.option("--labels", "--qrels", type=EXISTING_FILE, help="The labels, such as TREC qrels.")
@click.option("--queries", type=EXISTING_FILE, help="The queries, with any labels that they hold.")
@click.option("--corpus", metavar="PATH", help="The documents, which quote labels need.")
@click.option(
    "--metric", "-m", "metrics", multiple=True, metavar="NAME", help="Such as ndcg@10. Repeatable."
)
@click.option("--min-grade", type=float, help="The lowest positive grade. By default 1.")
@click.option(
    "--drop-self-hits", is_flag=True, help="Drop a hit that has its query's id, as BEIR does."
)
@click.option("--per-query", is_flag=True, help="List each query's values, as JSON always does.")
@config_option
@format_option()
@output_option
def score(
    run: Path,
    metrics: tuple[str, ...],
    per_query: bool,
    form: str,
    output: Path | None,
    **judgements: Any,
) -> None:
    """Score a saved TREC or JSONL run. Without --labels or --queries, on the project's."""
    scores, warnings = score_saved_run(run, Judgements(**judgements), metrics)
    warn(*warnings)
    emit(form, scores, scored_blocks(scores, per_query=per_query), output)
