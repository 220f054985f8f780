"""The packages whose version a change moves, from the lists of the base and of the head."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from packaging.requirements import Requirement

from rbot.review.dependencies.interpreters import Interpreter, PackagesError, allows
from rbot.review.dependencies.locks import LOCK, locked_pins
from rbot.review.dependencies.pins import Files, Pin, Version, spelled
from rbot.review.dependencies.requirements import declarations, included, is_static, resolved_pins
from rbot_analyzers.report.base import Location
from rbot_analyzers.wording import code

_CONSTRAINTS = re.compile(r"(^|/)constraints[^/]*\.txt$")
_RESOLVED = (".txt", ".in", ".toml")
_MANIFEST = re.compile(r"(^|/)(pyproject\.toml|Pipfile)$")


@dataclass(frozen=True, slots=True)
class Bump:
    """A package that is upgraded, downgraded, added or removed."""

    name: str
    base: Pin | None
    head: Pin | None

    def at(self, version: Version) -> Pin | None:
        return self.base if version == "base" else self.head

    @property
    def location(self) -> Location | None:
        return next((pin.location for pin in (self.head, self.base) if pin and pin.location), None)


@dataclass(frozen=True)
class Lists:
    """The files that list Python packages, in both versions of the tree."""

    base: Files
    head: Files
    paths: Collection[str]
    changed: Collection[str]

    def bumps(self, python: Interpreter) -> dict[str, Bump]:
        """By name. Raises `PackagesError` if a list cannot be read or resolved."""
        old, new = self._declared(self.base), self._declared(self.head)
        # What is installed follows one side's edit, and so says nothing of the other side.
        fresh = {each.name for each in old ^ new}
        pins = [self._pins(files, python, fresh) for files in (self.base, self.head)]
        bumps = {}
        for name in sorted({*pins[0], *pins[1]}):
            before, after = (each.get(name, []) for each in pins)
            # What both sides list and nobody installed belongs to an extra or a tool.
            if set(before) != set(after) and (name in python.installed or not (before and after)):
                bumps[name] = Bump(name, _best(before, after, python), _best(after, before, python))
        for name in self._provided(bumps, python) & bumps.keys():
            bump, there = bumps.pop(name), Pin(name, python.installed[name].version)
            if not all(map(python.has, filter(None, (bump.base, bump.head)))):
                bumps[name] = Bump(name, bump.base or there, bump.head or there)
        return bumps

    def unmet(self, python: Interpreter) -> list[str]:
        """The packages installed at a version that the head's edits rule out. It needs no index."""
        edited = self._stated(self.head, python) - self._stated(self.base, python)
        needed = [each for each in edited if each.name in python.installed]
        met = {each.name for each in needed if allows(each, python.installed[each.name].version)}
        return sorted({each.name for each in needed} - met)

    def _stated(self, files: Files, python: Interpreter) -> set[Requirement]:
        found = {each for each in self._declared(files) if python.applies(each.marker)}
        for path in filter(LOCK.search, self._affected(files)):
            with suppress(PackagesError):
                found |= {Requirement(pin.requirement) for pin in locked_pins(files, path, python)}
        return found

    def _affected(self, files: Files) -> Iterator[str]:
        """The lists that say what this version installs, and that the change bears on."""
        for path in filter(files.find, sorted(self.paths)):
            beside = self._beside(path)
            locks = [each for each in beside if LOCK.search(each) and each in self.changed]
            if _MANIFEST.search(path):
                if not any(map(files.find, locks)) and (locks or path in self.changed):
                    yield path
            elif not _CONSTRAINTS.search(path) and not self._is_compiled(path):
                sources = [path, *self._constraints(path) * path.endswith((".txt", ".in"))]
                reached = (each for s in sources for each in included(self.head, s))
                if any(each in self.changed for each in reached):
                    yield path

    def _is_compiled(self, path: str) -> bool:
        return path.endswith(".in") and f"{path[:-3]}.txt" in self.changed

    def _beside(self, path: str) -> list[str]:
        return [each for each in self.paths if posixpath.dirname(each) == posixpath.dirname(path)]

    def _constraints(self, path: str) -> list[str]:
        return sorted(filter(_CONSTRAINTS.search, self._beside(path)))

    def _declared(self, files: Files) -> set[Requirement]:
        paths = [*self._affected(files), *filter(_CONSTRAINTS.search, self.paths)]
        lists = (path for path in paths if path.endswith(_RESOLVED) and not LOCK.search(path))
        return {each for path in lists for each, _ in declarations(files, path)}

    def _pins(self, files: Files, python: Interpreter, fresh: set[str]) -> dict[str, list[Pin]]:
        found: dict[str, list[Pin]] = {}
        for path in self._affected(files):
            if LOCK.search(path):
                pins = locked_pins(files, path, python)
            elif path.endswith(_RESOLVED) and is_static(files, path):
                constraints = list(filter(files.find, self._constraints(path)))
                pins = resolved_pins(files, path, constraints, python, fresh)
            else:
                raise PackagesError(f"rbot cannot tell which versions {code(path)} installs.")
            for pin in pins:
                found.setdefault(pin.name, []).append(pin)
        return found

    def _provided(self, bumps: Mapping[str, Bump], python: Interpreter) -> set[str]:
        """What either side has anyway, through a list or a package that the change leaves alone."""
        affected = {*self._affected(self.base), *self._affected(self.head)}
        others = [p for p in self.paths if p not in {*affected, *self.changed}]
        text = "\n".join(self.head.text(p) for p in others if not _CONSTRAINTS.search(p))
        named = {name for name in bumps if re.search(rf"(?m)(^|['\"]){spelled(name)}", text)}
        staying = [
            name
            for name, each in python.installed.items()
            # The project itself was installed from a folder, with one side's requirements.
            if (name not in bumps or name in named)
            and "dir_info" not in (each.read_text("direct_url.json") or "")
        ]
        for name in staying:
            needed = (each.name for each in python.needs(python.installed[name]))
            staying += [each for each in needed if each in python.installed and each not in staying]
        return set(staying)


def _best(pins: Iterable[Pin], others: Collection[Pin], python: Interpreter) -> Pin | None:
    """Of several lists' or extras' versions, one that moved and that is like the installed one."""

    def rank(pin: Pin) -> tuple[bool, ...]:
        installed = python.installed[pin.name].version if pin.name in python.installed else ""
        same_build = pin.version.partition("+")[2] == installed.partition("+")[2]
        return pin not in others, python.has(pin), same_build

    return max(pins, key=rank, default=None)
