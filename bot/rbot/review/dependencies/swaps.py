"""One interpreter's changed packages, each of which can be at the base's version or the head's."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rbot.review.dependencies.bumps import Bump
from rbot.review.dependencies.environments import environment
from rbot.review.dependencies.interpreters import Interpreter, allows
from rbot.review.dependencies.pins import Version

_VERSIONS: tuple[Version, ...] = ("base", "head")


@dataclass(frozen=True)
class Swaps:
    """Whatever needs an environment raises `PackagesError` if that cannot be built."""

    python: Interpreter
    bumps: Mapping[str, Bump]
    cache: Path

    def interpreter(self, undone: Collection[str]) -> Interpreter:
        """The head's packages, with these as the base has them. Each brings along what it needs."""
        old = {name for name in self.bumps if name in undone}
        if old and len(old) < len(self.bumps):
            old = self._with_needs("base", old)
            old -= self._with_needs("head", self.bumps.keys() - old)
        wanted = {
            name: bump.base if name in old else bump.head for name, bump in self.bumps.items()
        }
        return environment(self.python, wanted, self.cache)

    def groups(self) -> Iterator[tuple[Bump, ...]]:
        """The packages, each with those whose version it decides on both sides."""
        leaders = {name: name for name in self.bumps}
        for name, bump in self.bumps.items():
            sides = [self._needs[version] for version in _VERSIONS if bump.at(version)]
            deciding = (leaders[n] for n in self.bumps if all(name in s.get(n, ()) for s in sides))
            leader = next(deciding, name)
            leaders = {n: leader if each == name else each for n, each in leaders.items()}
        for leader in dict.fromkeys(leaders.values()):
            led = (n for n in self.bumps if leaders[n] == leader and n != leader)
            yield tuple(self.bumps[name] for name in (leader, *led))

    def _with_needs(self, version: Version, names: Collection[str]) -> set[str]:
        found = list(names)
        for name in found:
            found += self._needs[version].get(name, set()).difference(found)
        return set(found)

    @cached_property
    def _needs(self) -> dict[Version, dict[str, set[str]]]:
        """For each side's packages, the changed ones whose other version would not do for them."""
        needs: dict[Version, dict[str, set[str]]] = {"base": {}, "head": {}}
        for version, other in (_VERSIONS, _VERSIONS[::-1]):
            python = self.interpreter(self.bumps if version == "base" else ())
            for name in (name for name, bump in self.bumps.items() if bump.at(version)):
                needs[version][name] = {
                    each.name
                    for each in python.needs(python.installed[name])
                    if (bump := self.bumps.get(each.name))
                    and ((pin := bump.at(other)) is None or not allows(each, pin.version))
                }
        return needs
