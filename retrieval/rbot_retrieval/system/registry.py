"""Stages, chunkers, metrics and readers by name: rbot's own, and else those of plug-ins."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Generic, TypeVar, cast

from rbot_retrieval.system.errors import RbotError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

T = TypeVar("T")
NOT_INSTALLED = (
    "If a plug-in adds it, install that beside rbot, or name it in the Action's `plugins`."
)
_PLUGINS: dict[object, str] = {}


@dataclass(frozen=True)
class Registry(Generic[T]):
    """Installed packages are searched only for a name that is not built in."""

    group: str
    """The group of entry points through which a plug-in adds to the registry."""
    built_in: Mapping[str, T | str]
    """Values, or `module:name` below `rbot_retrieval` for one that is imported on first use."""
    base: type = Callable  # type: ignore[assignment]
    """What a plug-in's class must derive from. By default a plug-in gives a function."""
    names: str = ".+"
    """A pattern for the names that belong to this registry, where two registries share a group."""

    def __contains__(self, name: str) -> bool:
        return name in self.built_in or name in self._installed()

    def __iter__(self) -> Iterator[str]:
        yield from self.built_in
        yield from sorted(self._installed() - self.built_in.keys())

    def __getitem__(self, name: str) -> T:
        if (own := self.built_in.get(name)) is None:
            return cast("T", _load(self.group, name, self.base))
        return cast("T", resolve_name(f"rbot_retrieval.{own}")) if isinstance(own, str) else own

    def get(self, name: str, default: T) -> T:
        return self[name] if name in self else default  # noqa: SIM401

    def _installed(self) -> set[str]:
        return {each.name for each in _entries(self.group) if re.fullmatch(self.names, each.name)}


def plugin_of(value: object) -> str | None:
    """The name and version of the package that a registry's value came from, unless built in."""
    return _PLUGINS.get(value)


@contextmanager
def blaming(plugin: str | None) -> Iterator[None]:
    """Turns a crash in a plug-in's code into an error that names the package."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if plugin is None or isinstance(error, RbotError):
            raise
        raise RbotError(
            f"The plug-in {plugin} is broken: {type(error).__name__}: {error}",
            fix="Install a version that works with this rbot, or tell its author.",
        ) from error


@cache
def _entries(group: str) -> tuple[EntryPoint, ...]:
    from importlib.metadata import entry_points

    return tuple(entry_points(group=group))


@cache
def _load(group: str, name: str, base: type) -> object:
    offers = {
        f"{e.dist.name} {e.dist.version}": e for e in _entries(group) if e.dist and e.name == name
    }
    if len(offers) > 1:
        problem = f"The plug-ins {' and '.join(sorted(offers))} each add `{name}` to {group}."
        raise RbotError(problem, fix="Uninstall all but one.")
    plugin, entry = offers.popitem()
    with blaming(plugin):
        value = entry.load()
        if not issubclass(value if isinstance(value, type) else type(value), base):
            raise TypeError(f"`{entry.value}` is not a {base.__name__}.")
    _PLUGINS[value] = plugin
    return value
