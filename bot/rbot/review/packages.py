"""What a change does to the packages that user code runs on, and each version's interpreters."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from rbot.config.file import PYPROJECT, parse_toml
from rbot.config.keys import Key, dotted, flatten
from rbot.project.versions import Project
from rbot.review.dependencies.bumps import Bump, Lists
from rbot.review.dependencies.interpreters import Interpreter, PackagesError
from rbot.review.dependencies.pins import Files
from rbot.review.dependencies.requirements import included
from rbot.review.dependencies.swaps import Swaps
from rbot.vcs.trees import ScratchTree
from rbot_analyzers.wording import some
from rbot_retrieval.system import globs
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.worker.programs import interpreter

_PYTHON = re.compile(
    r"(^|/)((requirements|constraints)[^/]*\.(txt|in)|requirements/[^/]+\.(txt|in)"
    r"|pyproject\.toml|setup\.(py|cfg)|(poetry|uv|pdm|pixi|Pipfile)\.lock"
    r"|pylock[^/]*\.toml|Pipfile|environment\.ya?ml)$"
)
_OTHER_LANGUAGES = re.compile(
    r"(^|/)((yarn|bun|Cargo|Gemfile)\.lock|package(-lock)?\.json|pnpm-lock\.yaml|go\.(mod|sum))$"
)
_PACKAGE_KEY = re.compile(r"dependenc|^tool\.uv\.sources\.")


class UnusableHeadError(RbotError):
    """The head would run on versions of packages that it replaces."""


class Dependencies:
    """The packages of the base, of the head, and of any mix of the two."""

    def __init__(
        self, base: Project, tree: ScratchTree, head: Project, changed: frozenset[str]
    ) -> None:
        self._base, self._tree, self._head, self._changed = base, tree, head, changed
        self._cache = (head.workspace.cache or tree.top.parent) / "environments"
        self._workspace = replace(head.workspace, interpreters={})
        self._old, self._new = Files("base", self._in_base), Files("head", self._in_head)

    def installed(self) -> tuple[Project, Project]:
        """The base, if that can be done, and the head, each on its own packages."""
        own = self._of_head()
        old = own if self.obstacle else self.interpreters(self.bumps)
        return _running_on(self._base, old), _running_on(self._head, own)

    @cached_property
    def files(self) -> list[str]:
        """The changed files that list packages."""
        lists = (path for path in self._lists if path.endswith((".txt", ".in")))
        reached = {each for path in lists for each in included(self._new, path)}
        return [
            path
            for path in sorted(self._changed & {*self._lists, *reached})
            if posixpath.basename(path) != PYPROJECT or self._differs(path, in_packages=True)
        ]

    @cached_property
    def obstacle(self) -> str | None:
        """Why the base cannot be given its own packages, if it cannot."""
        if not self.files:
            return None
        altered = f"this change alters its dependencies ({some(self.files)})"
        # Another program may start any interpreter, or none.
        commands = (getattr(stage, "command", None) for stage in self._parts())
        foreign = any(command and not _is_python(command[0]) for command in commands)
        foreign = foreign or any(map(_OTHER_LANGUAGES.search, self.files))
        if foreign or not self._base.spec.traits.replayable:
            return altered
        try:
            self.interpreters(self.bumps)
        except PackagesError as error:
            return f"{altered}, and the base's could not be installed: {error.problem.rstrip('.')}"
        return None

    @property
    def bumps(self) -> dict[str, Bump]:
        """The changed packages by name. Raises `PackagesError`."""
        return {name: bump for swaps in self._swaps for name, bump in swaps.bumps.items()}

    def groups(self) -> Iterator[tuple[Bump, ...]]:
        """The changed packages, with those together that only work together."""
        left = self.bumps
        for group in (group for swaps in self._swaps for group in swaps.groups()):
            if bumps := tuple(left.pop(each.name) for each in group if each.name in left):
                yield bumps

    def only_lists_packages(self, path: str) -> bool:
        """Whether the packages are all that the change does to this file."""
        is_pyproject = posixpath.basename(path) == PYPROJECT
        return path in self.files and not (is_pyproject and self._differs(path, in_packages=False))

    def interpreters(self, undone: Collection[str]) -> dict[str, str]:
        """For the head, with these packages as the base has them. Raises `PackagesError`."""
        pairs = ((swaps.python.path, swaps.interpreter(undone).path) for swaps in self._swaps)
        return {own: other for own, other in pairs if own != other}

    def _of_head(self) -> dict[str, str]:
        try:
            return self.interpreters(())
        except PackagesError as error:
            if not (unmet := [n for each in self._pythons for n in self._both.unmet(each)]):
                return {}
            raise UnusableHeadError(
                f"This change needs another version of {some(unmet)} than the installed one, and "
                f"rbot could not provide it: {error.problem}",
                fix=f"Install what {some(self.files)} now lists, or correct it.",
            ) from None

    @cached_property
    def _swaps(self) -> list[Swaps]:
        if self._pythons:
            # A list may lead uv to any file, as `-e .` does.
            self._tree.provide(sorted(self._tree.known))
        return [Swaps(each, self._both.bumps(each), self._cache) for each in self._pythons]

    @cached_property
    def _both(self) -> Lists:
        return Lists(self._old, self._new, list(filter(_PYTHON.search, self._lists)), self.files)

    @cached_property
    def _pythons(self) -> list[Interpreter]:
        workspace, paths = self._workspace, set()
        for part in self._parts() if self.files else ():
            programs = filter(_is_python, getattr(part, "command", ())[:1])
            for name in (getattr(part, "python", None), *programs):
                # The stage itself will say that its interpreter is missing.
                with suppress(RbotError):
                    paths.add(interpreter(name, workspace))
        return [Interpreter(path, workspace) for path in sorted(paths)]

    def _parts(self) -> Iterator[object]:
        for spec in (self._base.spec, self._head.spec):
            parts = *spec.stages.values(), spec.chunker
            yield from (part for part in parts if part and part.traits.user_code)

    @cached_property
    def _lists(self) -> list[str]:
        paths = self._tree.known | self._changed if self._base.spec.traits.user_code else ()
        return [path for path in paths if _bears_on(self._base, path)]

    def _differs(self, path: str, *, in_packages: bool) -> bool:
        """Whether a `pyproject.toml` differs in the keys that choose packages, or in the others."""

        def values(files: Files) -> dict[Key, Any]:
            found = flatten(parse_toml(files.text(path), path)).items()
            return {k: v for k, v in found if bool(_PACKAGE_KEY.search(dotted(k))) == in_packages}

        try:
            return values(self._old) != values(self._new)
        except RbotError:
            return True

    def _in_base(self, path: str) -> Path | None:
        tree = self._tree
        if path not in tree.known:
            return None
        tree.provide([path])
        return tree.root / path if (tree.root / path).is_file() else None

    def _in_head(self, path: str) -> Path | None:
        file = self._head.root / path
        return file if file.is_file() else None


def _running_on(project: Project, interpreters: dict[str, str]) -> Project:
    if not interpreters:
        return project
    return project.derive(workspace=replace(project.workspace, interpreters=interpreters))


def _is_python(program: str) -> bool:
    return re.fullmatch(r"python[\d.]*(\.exe)?", Path(program).name) is not None


def _bears_on(project: Project, path: str) -> bool:
    """A list of packages bears on the code below its folder, even if `watch` omits it."""
    listed = _PYTHON.search(path) or _OTHER_LANGUAGES.search(path)
    if listed is None:
        return False
    if globs.matches(path, project.spec.traits.reads):
        return True
    if listed.re is not _PYTHON and not project.spec.traits.any_language:
        return False
    folder = path[: listed.start()]
    return (
        project.watched.anything
        or set(folder.split("/")) <= {"", ".."}
        or any(name.startswith(f"{folder}/") for name in project.watched.files)
    )
