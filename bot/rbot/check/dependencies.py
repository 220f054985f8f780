"""Whether a change alters the packages that user code runs on. Only the head's are installed."""

from __future__ import annotations

import posixpath
import re
from typing import Any

from rbot.check.base import Base
from rbot.config.file import PYPROJECT, parse_toml
from rbot.config.keys import Key, dotted, flatten
from rbot.project import Project
from rbot_retrieval import globs
from rbot_retrieval.errors import RbotError

_PYTHON = re.compile(
    r"(^|/)((requirements|constraints)[^/]*\.(txt|in)|requirements/[^/]+\.(txt|in)"
    r"|pyproject\.toml|setup\.(py|cfg)|(poetry|uv|pdm|pixi|Pipfile)\.lock"
    r"|pylock[^/]*\.toml|Pipfile|environment\.ya?ml)$"
)
_OTHER_LANGUAGES = re.compile(
    r"(^|/)((yarn|bun|Cargo|Gemfile)\.lock|package(-lock)?\.json|pnpm-lock\.yaml|go\.(mod|sum))$"
)


def changed_dependencies(base: Base) -> list[str]:
    """The changed files that list such packages."""
    if not base.project.spec.traits.user_code:
        return []
    return [
        path
        for path in sorted(base.changed)
        if _bears_on(base.project, path)
        and (posixpath.basename(path) != PYPROJECT or _declarations_differ(base, path))
    ]


def _bears_on(project: Project, path: str) -> bool:
    """A list of packages bears on the code below its folder, even if `watch` omits it."""
    listed = _PYTHON.search(path) or _OTHER_LANGUAGES.search(path)
    if listed is None:
        return False
    if globs.matches(path, project.spec.traits.reads):
        return True
    any_language = any(stage.type == "command" for stage in project.spec.stages.values())
    if listed.re is not _PYTHON and not any_language:
        return False
    folder = path[: listed.start()]
    return (
        project.reads_anything
        or set(folder.split("/")) <= {"", ".."}
        or any(name.startswith(f"{folder}/") for name in project.read_files)
    )


def _declarations_differ(base: Base, path: str) -> bool:
    base.tree.provide([path])
    declared: list[dict[Key, Any]] = []
    old, new = base.tree.root / path, base.head.root / path
    for file, exists in ((old, path in base.tree.known), (new, True)):
        try:
            text = file.read_text("utf-8-sig", "replace") if exists and file.is_file() else ""
            values = flatten(parse_toml(text, path))
        except RbotError:
            return True
        declared.append({key: value for key, value in values.items() if "dependenc" in dotted(key)})
    return declared[0] != declared[1]
