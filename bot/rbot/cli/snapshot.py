"""`rbot snapshot`."""

from __future__ import annotations

import os
from pathlib import Path

import click

from rbot.cli.options import FILE, cache_option, config_option, opened
from rbot.cli.output import say
from rbot.snapshot import take_snapshot
from rbot_analyzers.wording import count


@click.command()
@config_option
@click.option("--output", type=FILE, help="Write the lock here instead.")
@cache_option
def snapshot(config: Path | None, output: Path | None, no_cache: bool) -> None:
    """Run the pipeline and write the lock. A run with errors writes nothing, and exits 1."""
    with opened(config, no_cache=no_cache) as project:
        path = output or project.lock_path
        taken = take_snapshot(project, path)
    for fault in taken.faults:
        say("\n".join(filter(None, [f"error: {fault.reason}", fault.detail, fault.fix])))
    if taken.faults:
        say("The lock was not written: a broken run would be a false baseline.")
        raise SystemExit(1)
    name, size = os.path.relpath(path), count(len(taken.side.suite), "query")
    say(f"Wrote {name}: {size}." if taken.changed else f"{name} is up to date: {size}.")
