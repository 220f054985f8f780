"""Edits to the config as a diff of the file that the user wrote."""

from __future__ import annotations

from collections.abc import MutableMapping
from difflib import unified_diff
from typing import Any

import tomlkit

from rbot.config.file import PYPROJECT
from rbot.config.keys import flatten
from rbot.project.versions import Project
from rbot.review.changes import redacted_change
from rbot.vcs.trees import from_top
from rbot_analyzers.advisor.fixes import Edits
from rbot_analyzers.report.base import Location
from rbot_analyzers.report.change import SettingChange
from rbot_retrieval.system.redaction import redact_setting

_CONTEXT_LINES = 2


def describe(project: Project, edits: Edits) -> tuple[tuple[SettingChange, ...], str]:
    """The keys that change, and a diff that `git apply` takes at the top of the repository."""
    file = project.file
    old, new = flatten(file.values), flatten(file.with_edits(edits).values)
    settings = tuple(
        redacted_change(project, key, old.get(key), new.get(key), Location.of(file.place(key)))
        for key in {**new, **old}
        if old.get(key) != new.get(key)
    )
    needed = {key: value for key, value in edits.items() if value is None or old.get(key) != value}
    path = from_top(file.name, project.tree.folder)
    lines = unified_diff(
        _lines(file.text),
        _lines(_rewritten(file.text, ("tool", "rbot") * (file.name == PYPROJECT), needed)),
        f"a/{path}",
        f"b/{path}",
        n=_CONTEXT_LINES,
    )
    return settings, "".join(_published(line, project) for line in lines)


def _rewritten(text: str, prefix: tuple[str, ...], edits: Edits) -> str:
    document = tomlkit.parse(text if text.endswith("\n") else f"{text}\n")
    for key, value in edits.items():
        table: MutableMapping[str, Any] = document
        for name in (*prefix, *key[:-1]):
            if name not in table:
                inline = isinstance(table, tomlkit.items.InlineTable)
                table[name] = tomlkit.inline_table() if inline else tomlkit.table()
            table = table[name]
        if value is None:
            table.pop(key[-1], None)
        else:
            table[key[-1]] = value
    return tomlkit.dumps(document)


def _lines(text: str) -> list[str]:
    *whole, last = text.split("\n")
    unended = [f"{last}\n\\ No newline at end of file\n"] if last else []
    return [f"{line}\n" for line in whole] + unended


def _published(line: str, project: Project) -> str:
    """A neighbouring line may hold a password, and the site may be public where git is not."""
    safe = redact_setting(line[1:], project.workspace)
    return f"{line[0]}{safe}\n" if "***" in safe and "***" not in line else line
