"""Edits as a diff of the files that the user wrote."""

from __future__ import annotations

from collections.abc import Mapping, MutableMapping
from difflib import unified_diff
from typing import Any

import tomlkit

from rbot.config.file import PYPROJECT
from rbot.config.keys import flatten
from rbot.project.versions import Project
from rbot.review.changes import redacted_change
from rbot.vcs.copies import is_env_file
from rbot.vcs.trees import from_top
from rbot_analyzers.advisor.fixes import Edits
from rbot_analyzers.report.base import Location
from rbot_analyzers.report.change import SettingChange
from rbot_retrieval.system.redaction import redact_setting
from rbot_retrieval.system.workspace import Workspace

_CONTEXT_LINES = (2, 1, 3, 4)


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
    text = _rewritten(file.text, ("tool", "rbot") * (file.name == PYPROJECT), needed)
    return settings, diff_of({path: (file.text, text)}, project.workspace)


def diff_of(texts: Mapping[str, tuple[str, str]], workspace: Workspace) -> str:
    """One diff of each path's two texts. It has context only if that can be shown and copied."""
    # The site may be public where git is not, and `.env` is where secrets are kept.
    for context in () if any(map(is_env_file, texts)) else _CONTEXT_LINES:
        lines = _diff(texts, context)
        # A blank last line is lost in copying, and git then calls the patch corrupt.
        if lines and lines[-1].strip() and all(_published(e, workspace) == e for e in lines):
            return "".join(lines)
    return "".join(_published(line, workspace) for line in _diff(texts, 0))


def _diff(texts: Mapping[str, tuple[str, str]], context: int) -> list[str]:
    return [
        line
        for path, (old, new) in texts.items()
        for line in unified_diff(_lines(old), _lines(new), f"a/{path}", f"b/{path}", n=context)
    ]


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


def _published(line: str, workspace: Workspace) -> str:
    safe = redact_setting(line[1:], workspace)
    if "***" in safe and "***" not in line:
        return f"{line[0]}{safe}\n"
    return line.encode("utf-8", "replace").decode()
