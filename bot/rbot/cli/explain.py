"""`rbot explain`."""

from __future__ import annotations

from pathlib import Path

import click

from rbot.cli.options import (
    cache_option,
    config_option,
    format_option,
    history_option,
    opened,
    output_option,
)
from rbot.cli.output import emit, is_published, untrusted_output


@click.command()
@click.argument("query")
@click.option("--new", is_flag=True, help="Take QUERY as text that is not in the suite.")
@history_option
@click.option("--metric", help="What to follow over time. By default the config's first metric.")
@config_option
@format_option()
@output_option
@cache_option
def explain(
    *,
    query: str,
    new: bool,
    history: str | None,
    metric: str | None,
    config: Path | None,
    form: str,
    output: Path | None,
    no_cache: bool,
) -> None:
    """Tell the story of QUERY, an id or a text from the suite.

    It follows each label through the stages, says why any was missed, and gives the query's
    origin, its results over time, the production traces that ask it and the advice that
    concerns it.
    """
    from rbot.diagnosis.explaining import explain_query, find_query
    from rbot_reporter.explanation import explanation_blocks

    with untrusted_output():
        with opened(config, no_cache=no_cache) as project:
            findings = explain_query(
                project,
                find_query(project, query, new=new),
                metric=metric,
                history=history,
                published=is_published(form, output),
            )
        emit(form, findings, explanation_blocks(findings), output)
