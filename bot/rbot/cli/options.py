"""Options that several commands share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from rbot.project.versions import Project

F = TypeVar("F", bound=Callable[..., Any])
FILE = click.Path(dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)
"""A file to write. `guard.py` refuses one that is an input or the project's lock."""
LOCK_OUTPUT = click.Path(dir_okay=False, path_type=Path)
"""The same, but it may be the lock."""
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

config_option = click.option(
    "--config",
    type=FILE,
    help="The config. By default the nearest rbot.toml, or pyproject.toml with [tool.rbot].",
)


class BaseOption(click.Option):
    """An option that `guard.py` fills with the base of GitHub's event, if it is not given."""


base_option = click.option(
    "--base",
    cls=BaseOption,
    metavar="REF",
    help="The commit to compare with. By default the merge base with the default branch.",
)
history_option = click.option(
    "--history",
    metavar="BRANCH|FOLDER",
    help="Past runs. By default the data branch, if there is one.",
)
output_option = click.option(
    "--output", type=OUTPUT, help="Write to this file instead of printing."
)
cache_option = click.option(
    "--no-cache", is_flag=True, help="Run everything, without reading or writing a cache."
)


def format_option(*more: str) -> Callable[[F], F]:
    """`--format`, passed as `form`: `term`, `md`, `json` and any others that are named."""
    return click.option(
        "--format",
        "form",
        type=click.Choice(["term", "md", "json", *more]),
        default="term",
        show_default=True,
        help="How to write the result.",
    )


@contextmanager
def opened(config: Path | None, *, no_cache: bool = False) -> Iterator[Project]:
    """The project, with progress bars while the block runs and its warnings printed after."""
    from rbot.cli.output import progress_bars, warn
    from rbot.project.versions import open_project

    with progress_bars() as progress:
        project = open_project(config, cache=not no_cache, progress=progress)
        with project:
            yield project
    for warning in project.warnings:
        warn(warning)
