"""`rbot doctor`."""

from __future__ import annotations

from pathlib import Path

import click

from rbot.cli.options import config_option, format_option, output_option
from rbot.cli.output import emit, progress_bars


@click.command()
@config_option
@format_option()
@output_option
def doctor(config: Path | None, form: str, output: Path | None) -> None:
    """Check the config, labels, retriever, lock, gates and workflows.

    It runs your code in a clean copy of what git holds, and names each file or variable that CI
    would lack. It puts empty and shuffled results through the gates to show that these would stop
    them. It exits 1 if it finds a problem.
    """
    from rbot.onboarding.doctor import examine
    from rbot.onboarding.findings import checkup_blocks

    with progress_bars() as progress:
        checkup = examine(config, progress)
    emit(form, checkup, checkup_blocks(checkup), output)
    if checkup.number_of("problem"):
        raise SystemExit(1)
