"""`rbot score`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from rbot.cli.options import EXISTING_FILE, config_option, format_option, output_option
from rbot.cli.output import emit, warn
from rbot.project.saved_runs import Judgements, score_saved_run
from rbot_reporter.views.metrics import scored_blocks


@click.command()
@click.argument("run", type=EXISTING_FILE)
@click.option("--labels", "--qrels", type=EXISTING_FILE, help="The labels, such as TREC qrels.")
@click.option("--queries", type=EXISTING_FILE, help="The queries, with any labels that they hold.")
@click.option("--corpus", metavar="PATH", help="The documents, which quote labels need.")
@click.option(
    "--metric", "-m", "metrics", multiple=True, metavar="NAME", help="Such as ndcg@10. Repeatable."
)
@click.option("--min-grade", type=float, help="The lowest positive grade. By default 1.")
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
