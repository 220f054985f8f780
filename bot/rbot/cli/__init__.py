"""The `rbot` command. A subcommand's module is imported only when it runs."""

from __future__ import annotations

import gc
import os
import sys
from importlib import import_module
from typing import Any

import click

from rbot.version import __version__

# By heading: each command's name, the module that defines it, and its line in `rbot --help`.
COMMANDS: dict[str, dict[str, tuple[str, str]]] = {
    "Start": {
        "demo": ("onboarding", "Show a whole review on the bundled example."),
        "init": ("onboarding", "Write a config and workflows for this repository."),
        "doctor": ("onboarding", "Check the set-up."),
        "backtest": ("backtest", "See what the check would have said of past commits."),
    },
    "Review": {
        "check": ("check", "Review the working tree against its base."),
        "snapshot": ("snapshot", "Run the pipeline and write the lock."),
        "merge": ("snapshot", "Write the lock from the shards of a run."),
        "accept": ("check", "Accept the current failures as intended."),
        "publish": ("github", "Send a report to GitHub."),
    },
    "Look closer": {
        "show": ("lock", "Read a lock."),
        "diff": ("lock", "Compare two locks."),
        "score": ("lock", "Score a saved run."),
        "explain": ("diagnosis", "Tell one query's story."),
        "labels": ("labels", "Check, repair, review and convert labels."),
        "exposure": ("exposure", "Audit what share of the corpus is reached."),
        "attribute": ("attribution", "Find which part of the change moved results."),
        "ablate": ("diagnosis", "Measure what each stage adds."),
        "bench": ("diagnosis", "Run pipelines side by side."),
    },
    "Over time": {
        "forge": ("forge", "Build and run stress sets."),
        "advise": ("advisor", "Find trends and recommend changes."),
        "traces": ("traces", "Import and analyse production traces."),
        "difficulty": ("traces", "Learn which queries are hard."),
        "scheduled": ("advisor", "Do the scheduled job's work."),
        "site": ("site", "Build or serve the static site."),
    },
}
_MODULES = {name: module for group in COMMANDS.values() for name, (module, _) in group.items()}
_MODULES["action"] = "github"
_OBJECTS_BETWEEN_COLLECTIONS = 500_000


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        from rbot.cli.guard import guarded

        return guarded(getattr(import_module(f"rbot.cli.{_MODULES[cmd_name]}"), cmd_name))

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, group in COMMANDS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(10), text) for name, (_, text) in group.items()])

    def invoke(self, ctx: click.Context) -> Any:
        from rbot.cli.output import errors_as_exit_codes

        with errors_as_exit_codes():
            return super().invoke(ctx)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="rbot")
def cli() -> None:
    """Review what a change does to retrieval.

    Exit codes: 0 pass, 1 fail, 2 bad usage or unreadable input.
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        # Reports hold any script, whatever encoding the console or a pipe has by default.
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="replace")
    # A run makes millions of small objects that live to its end. Looking for cycles among them
    # every few hundred, and again on the way out, is wasted time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # rbot needs no plugin of pydantic's, and the search for them reads every installed package.
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"
    try:
        cli(prog_name="rbot")
    finally:
        gc.freeze()
