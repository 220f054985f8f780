"""`rbot ablate`."""

from __future__ import annotations

from pathlib import Path

import click

from rbot.cli.options import cache_option, config_option, format_option, opened, output_option
from rbot.cli.output import emit, untrusted_output


@click.command()
@click.option("--metric", help="What to measure. By default the config's first metric.")
@config_option
@format_option()
@output_option
@cache_option
def ablate(
    metric: str | None, config: Path | None, form: str, output: Path | None, no_cache: bool
) -> None:
    """Measure what each stage adds, by running the suite without it.

    Only the stages after the one taken out run again. It judges nothing, and exits 0.
    """
    from rbot.diagnosis.ablating import run_ablation
    from rbot_reporter.stages import ablation_blocks

    with untrusted_output():
        with opened(config, no_cache=no_cache) as project:
            findings = run_ablation(project, metric)
        emit(form, findings, ablation_blocks(findings), output)
