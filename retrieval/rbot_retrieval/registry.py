"""Config types by name, imported only when a config uses them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Generic, TypeVar, cast

from rbot_retrieval.parts import Part

P = TypeVar("P", bound=Part)


@dataclass(frozen=True)
class Registry(Generic[P]):
    """Maps each `type` to its class, written as `module:Class` below `rbot_retrieval`."""

    targets: Mapping[str, str]

    def __getitem__(self, name: str) -> type[P]:
        module, _, attribute = self.targets[name].partition(":")
        return cast("type[P]", getattr(import_module(f"rbot_retrieval.{module}"), attribute))
