"""What is settled before any command runs: its outputs spare its inputs, and GitHub's event."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any

import click

from rbot.cli.options import LOCK_OUTPUT, OUTPUT, BaseOption
from rbot_retrieval.system.errors import RbotError

_RUN_NO_PIPELINE = ("action", "publish", "site", "show", "diff")
_GUARDED: set[click.Command] = set()


def guarded(command: click.Command) -> click.Command:
    """The command, or each of a group's, made to refuse an output that would destroy an input."""
    if isinstance(command, click.Group):
        for each in command.commands.values():
            guarded(each)
    elif command.callback is not None and command not in _GUARDED:
        _GUARDED.add(command)
        command.callback = _checking_first(command, command.callback)
    return command


def _checking_first(command: click.Command, callback: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(callback)
    def checked(**given: Any) -> Any:
        paths = [
            (parameter, path)
            for parameter in command.params
            for value in [given.get(parameter.name or "")]
            for path in (value if isinstance(value, tuple) else [value])
            if isinstance(path, Path)
        ]
        for parameter, path in paths:
            if parameter.type in (OUTPUT, LOCK_OUTPUT):
                others = [other for each, other in paths if each is not parameter]
                config, is_for_lock = given.get("config"), parameter.type is LOCK_OUTPUT
                if what := _role(path, others, config, is_for_lock=is_for_lock):
                    fix = f"Name another file for `{parameter.opts[0]}`."
                    raise RbotError(f"is {what}, and would be overwritten.", path=path, fix=fix)
        group = click.get_current_context().find_root().invoked_subcommand
        if "GITHUB_EVENT_NAME" in os.environ and group not in _RUN_NO_PIPELINE:
            from rbot.github.event import default_base, refuse_privileged

            refuse_privileged(os.environ)
            if any(isinstance(parameter, BaseOption) for parameter in command.params):
                given["base"] = given["base"] or default_base(os.environ, given.get("config"))
        return callback(**given)

    return checked


def _role(path: Path, others: list[Path], config: Path | None, *, is_for_lock: bool) -> str | None:
    if path.exists() and not path.is_file():
        return None
    if any(path.resolve() == other.resolve() for other in others):
        return "named twice in this command"
    if not path.exists():
        return None
    from rbot.config.file import find_config, read_config
    from rbot.project.inputs import input_at, is_same_file

    # The command reports a config that is missing or wrong, if it needs one.
    with suppress(RbotError):
        found = find_config(config)
        if is_same_file(path, found):
            return "the project's config"
        file = read_config(found)
        if is_same_file(path, found.parent / file.lock_name):
            return None if is_for_lock else "the project's lock"
        return input_at(path, file, found.parent)
    return None
