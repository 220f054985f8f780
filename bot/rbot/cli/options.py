"""Options that several commands share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import click

from rbot.cli.output import emit, is_published, progress_bars, warn

if TYPE_CHECKING:
    from rbot.project.versions import Project
    from rbot_analyzers.report.base import Model
    from rbot_reporter.render.blocks import Block

F = TypeVar("F", bound=Callable[..., Any])
FILE = click.Path(dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)
"""A file to write. `guard.py` refuses one that is an input or the project's lock."""
LOCK_OUTPUT = click.Path(dir_okay=False, path_type=Path)
"""A file to write that may be the project's lock, but no other input."""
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
    from rbot.project.versions import open_project

    with progress_bars() as progress:
        project = open_project(config, cache=not no_cache, progress=progress)
        with project:
            yield project
    warn(*project.warnings)


class SharedOptions(NamedTuple):
    """Which project a command reads, and how and where it writes its findings."""

    config: Path | None
    form: str
    output: Path | None
    no_cache: bool

    @property
    def published(self) -> bool:
        return is_published(self.form, self.output)

    def project(self) -> AbstractContextManager[Project]:
        return opened(self.config, no_cache=self.no_cache)

    def emit(self, findings: Model, blocks: Iterable[Block]) -> None:
        emit(self.form, findings, blocks, self.output)


def shared_options(
    *formats: str, output: bool = True, cache: bool = False
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Add `--config`, `--format`, `--output` and `--no-cache`, passed as one first argument."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def run(config: Path | None, form: str, no_cache: bool = False, **own: Any) -> None:
            path = own.pop("output") if output else None
            command(SharedOptions(config, form, path, no_cache), **own)

        last = cache_option(run) if cache else run
        return config_option(format_option(*formats)(output_option(last) if output else last))

    return decorate
