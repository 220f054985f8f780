"""`rbot snapshot` and `rbot merge`."""

from __future__ import annotations

import os
from pathlib import Path

import click

from rbot.cli.options import LOCK_OUTPUT, cache_option, config_option, opened
from rbot.cli.output import say, warn
from rbot.project.shards import Shard, merge_shards, write_shard
from rbot.project.snapshot import Snapshot, lock_path, take_snapshot
from rbot_analyzers.wording import count


@click.command()
@config_option
@click.option("--output", type=LOCK_OUTPUT, help="Write the lock, or the shard, here instead.")
@click.option("--shard", metavar="I/N", help="Run part I of N of the queries, for `rbot merge`.")
@cache_option
def snapshot(config: Path | None, output: Path | None, shard: str | None, no_cache: bool) -> None:
    """Run the pipeline and write the lock. A run with errors writes nothing, and exits 1."""
    if shard is not None:
        _run_shard(Shard.parse(shard), config, output, no_cache)
        return
    with opened(config, no_cache=no_cache) as project:
        path = output or lock_path(project)
        taken = take_snapshot(project, path)
    _print_outcome(taken, path)


@click.command()
@click.argument("shards", nargs=-1, required=True, type=click.Path(path_type=Path))
@config_option
@click.option("--output", type=LOCK_OUTPUT, help="Write the lock here instead.")
def merge(shards: tuple[Path, ...], config: Path | None, output: Path | None) -> None:
    """Write the lock from SHARDS: the files of `snapshot --shard`, or folders of them."""
    with opened(config) as whole, merge_shards(whole, shards) as project:
        path = output or lock_path(project)
        taken = take_snapshot(project, path)
    _print_outcome(taken, path)


def _run_shard(shard: Shard, config: Path | None, output: Path | None, no_cache: bool) -> None:
    with opened(config, no_cache=no_cache) as project:
        path, run = write_shard(project, shard, output)
    if errors := [result.error for result in run.results.values() if result.error]:
        warn(f"{count(len(errors), 'query')} failed, which the merge will judge. {errors[0]}")
    say(f"Wrote shard {shard} to {os.path.relpath(path)}: {count(len(run.results), 'query')}.")


def _print_outcome(taken: Snapshot, path: Path) -> None:
    for fault in taken.faults:
        say(f"error: {fault.reason}", fault.detail, fault.fix)
    if taken.faults:
        say("The lock was not written: a broken run would be a false baseline.")
        raise SystemExit(1)
    name, size = os.path.relpath(path), count(len(taken.side.suite), "query")
    say(f"Wrote {name}: {size}." if taken.changed else f"{name} is up to date: {size}.")
