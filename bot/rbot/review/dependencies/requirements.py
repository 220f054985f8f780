"""The packages that a requirements file or a `pyproject.toml` asks for, as uv resolves them."""

from __future__ import annotations

import posixpath
import re
import tomllib
from collections.abc import Collection, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from packaging.requirements import Requirement

from rbot.review.dependencies.interpreters import Interpreter, requirement
from rbot.review.dependencies.pins import Files, Pin
from rbot_analyzers.report.base import Location

_INCLUDE = re.compile(r"(?m)^\s*(?:-[rc]|--requirement|--constraint)[\s=]*(\S+)")
_INDEX = re.compile(r"\s*(-[if]|--(index-url|extra-index-url|find-links|no-index))")
_AFTER_REQUIREMENT = re.compile(r"(^|\s)(#|--|\\$).*")
_ARCHIVE = re.compile(r"(?m)^(?:\S*/)?([\w.-]+?)-\d[^/\s]*\.(?:whl|tar\.gz|zip)$")
_QUOTED = re.compile(r""""([^"]+)"|'([^']+)'""")


class Declaration(NamedTuple):
    requirement: Requirement
    location: Location


def included(files: Files, path: str) -> list[str]:
    """The file, and those that it leads to with `-r` and `-c`."""
    paths = [path]
    for each in paths:
        names = (name for name in _INCLUDE.findall(files.text(each)) if "://" not in name)
        found = (posixpath.normpath(posixpath.join(posixpath.dirname(each), n)) for n in names)
        paths += [name for name in found if name not in paths]
    return paths


def declarations(files: Files, path: str) -> Iterator[Declaration]:
    """The requirements that a file and those that it includes spell out."""
    listed = set(_project_lists(files, path)) if path.endswith(".toml") else None
    for each in included(files, path):
        for number, line in enumerate(files.text(each).splitlines(), 1):
            texts = [_AFTER_REQUIREMENT.sub("", line).strip()]
            if listed is not None:
                texts = [a or b for a, b in _QUOTED.findall(line) if (a or b) in listed]
            for found in filter(None, map(requirement, texts)):
                yield Declaration(found, files.location(each, number))


def resolved_pins(
    files: Files, path: str, constraints: Collection[str], python: Interpreter, fresh: set[str]
) -> list[Pin]:
    """Installed versions are kept where they will do, except those of the `fresh` packages."""
    declared = [each for source in (*constraints, path) for each in declarations(files, source)]
    declared.sort(key=lambda each: bool(each.requirement.specifier))
    places = {each.requirement.name: each.location for each in declared}
    lines = (line for each in included(files, path) for line in files.text(each).splitlines())
    options = tuple(line for line in lines if _INDEX.match(line))
    file = files.find(path) or Path(path)
    arguments = [str(file), *(f"--constraints={files.find(c)}" for c in constraints)]
    if path.endswith(".toml"):
        groups = _pyproject(files, path).get("dependency-groups", ())
        arguments += ["--all-extras", *(f"--group={file}:{name}" for name in groups)]
    kept = (f"{n}=={each.version}" for n, each in python.installed.items() if n not in fresh)
    with TemporaryDirectory(prefix="rbot-") as folder:
        # uv prefers the versions that its output file already has.
        output = Path(folder, "resolved.txt")
        output.write_text("\n".join(filter(requirement, kept)), "utf-8")
        arguments += [f"--output-file={output}", f"--python={python.path}", "--no-annotate"]
        python.uv("pip", "compile", *arguments, folder=str(file.parent))
        named = _ARCHIVE.sub(r"\1 @ \g<0>", output.read_text("utf-8"))
    resolved = filter(None, map(requirement, named.splitlines()))
    return [
        Pin(
            each.name,
            str(each.specifier).lstrip("="),
            each.url,
            options,
            places.get(each.name, files.location(path)),
        )
        for each in resolved
    ]


def _pyproject(files: Files, path: str) -> dict[str, dict[str, object]]:
    try:
        return tomllib.loads(files.text(path))
    except tomllib.TOMLDecodeError:
        return {}


def _project_lists(files: Files, path: str) -> Iterator[str]:
    """The strings in the standard tables of dependencies."""
    values = _pyproject(files, path)
    project = values.get("project", {})
    waiting = [project.get("dependencies"), project.get("optional-dependencies")]
    waiting.append(values.get("dependency-groups"))
    for value in waiting:
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict | list):
            waiting += value.values() if isinstance(value, dict) else value


def is_static(files: Files, path: str) -> bool:
    """Whether uv can read a list without building the project, in the user's tree."""
    if not path.endswith(".toml"):
        return True
    project = _pyproject(files, path).get("project")
    return project is not None and "dependencies" not in str(project.get("dynamic"))
