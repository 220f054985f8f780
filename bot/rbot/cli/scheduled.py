"""`rbot scheduled`."""

from __future__ import annotations

from pathlib import Path

import click

from rbot.cli.options import cache_option, config_option, history_option, opened
from rbot.cli.output import emit, say, untrusted_output


@click.command()
@click.option(
    "--output",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write the report and the findings to.",
)
@history_option
@config_option
@cache_option
def scheduled(output: Path, history: str | None, config: Path | None, no_cache: bool) -> None:
    """Run the pipeline, Forge, the traffic analysis, any [bench] and the Advisor.

    It exits 0 whatever it finds. A part that breaks down is named in the advice, and the others
    go on; only without a report does it exit 2.
    """
    from rbot.advisor.scheduled import run_scheduled
    from rbot_reporter.advice import advisor_view

    with untrusted_output():
        with opened(config, no_cache=no_cache) as project:
            advice = run_scheduled(project, output, history)
        emit("term", advice, advisor_view(advice))
        say(f"Wrote the report and the findings to {output}.")
