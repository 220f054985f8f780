"""The values that an app is set up with, in its settings files or its code."""

from __future__ import annotations

import ast
import posixpath
import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import yaml

from rbot.onboarding.modules import Modules, bindings
from rbot.onboarding.needs import dotenv, looked_up

_FILE = re.compile(r"(conf|setting|param|option|rag|app)[^.]*(/[^/]*)?\.(ya?ml|toml|json)$")
_LARGEST = 100_000


@dataclass(frozen=True, slots=True)
class Setting:
    value: int
    place: str
    """The file that holds the value, with its line or its key."""
    address: tuple[str, str] | None = None
    """The file and the key by which `[[advisor.knobs]]` can name it."""


class AppSettings:
    """Follows an expression such as `cfg["search"]["k"]` to the number that it stands for."""

    def __init__(self, modules: Modules, files: Sequence[str]) -> None:
        self._modules, self._files = modules, files

    def of(self, node: ast.expr, module: str, seen: tuple[ast.expr, ...] = ()) -> Setting | None:
        if node in seen or len(seen) > 8:
            return None
        seen = (*seen, node)
        if variable := looked_up(node):
            name, default = variable
            if (text := dotenv(self._modules.folder).get(name, "")).isdecimal():
                address = (".env", name) if ".env" in self._files else None
                return Setting(int(text), f".env, as {name}", address)
            return self.of(default, module, seen) if default else None
        match node:
            case ast.Constant(value) if str(value).isdecimal():
                return Setting(
                    int(str(value)), f"{module}:{node.lineno}", self._constant(node, module)
                )
            case ast.Call(ast.Name("int" | "Field" | "field"), arguments, keywords):
                options = [*arguments[:1], *(k.value for k in keywords if k.arg == "default")]
            case ast.BoolOp(ast.Or(), options):
                pass
            case ast.IfExp(_, one, other):
                options = [one, other]
            case _:
                if found := self._named(_keys(node), module, seen):
                    return found
                options = node.args[1:2] if isinstance(node, ast.Call) and _keys(node) else []
        return next(filter(None, (self.of(each, module, seen) for each in options)), None)

    def in_files(self, keys: Sequence[str]) -> Setting | None:
        """The value whose path in a settings file ends most like these keys."""
        wanted = [key.lower() for key in reversed(keys)]

        def shared(path: tuple[str, ...]) -> int:
            return len(posixpath.commonprefix([wanted, [key.lower() for key in reversed(path)]]))

        numbers = (each for each in self.written if each[2].isdecimal() and shared(each[1]))
        best = max(numbers, key=lambda each: shared(each[1]), default=None)
        if best is None:
            return None
        file, key = best[0], ".".join(best[1])
        address = (file, key) if file in self._files else None
        return Setting(int(best[2]), f"{file}, as {key}", address)

    def _constant(self, node: ast.expr, module: str) -> tuple[str, str] | None:
        """The module and the name, if the node is all the value of a constant at its top."""
        for statement in self._modules[module].body:
            match statement:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                    if value is node:
                        return module, name
        return None

    def _named(self, keys: list[str], module: str, seen: tuple[ast.expr, ...]) -> Setting | None:
        """A plain name is the module's own first. A key or attribute is a file's first."""

        def in_code(names: Sequence[str]) -> Setting | None:
            found = (
                self.of(value, name, seen)
                for name in names
                for bound, value in bindings(ast.walk(self._modules[name]))
                if [bound] == keys[-1:]
            )
            return next(filter(None, found), None)

        own = in_code([module]) if len(keys) == 1 else None
        return own or self.in_files(keys) or in_code(self._modules.reached([module]))

    @cached_property
    def written(self) -> list[tuple[str, tuple[str, ...], str]]:
        """The file, the keys and the text of each value in the settings files."""
        written: list[tuple[str, tuple[str, ...], str]] = []
        names = sorted(filter(_FILE.search, self._files), key=lambda name: name.count("/"))
        for name in (*names, ".env"):
            path = self._modules.folder / name
            with suppress(OSError, ValueError, RecursionError, yaml.YAMLError):
                text = path.read_text("utf-8") if path.stat().st_size <= _LARGEST else ""
                parse = tomllib.loads if name.endswith(".toml") else yaml.safe_load
                values = dotenv(path.parent) if name == ".env" else parse(text)
                written += [(name, keys, value) for keys, value in _leaves(values)]
        return written


def _keys(node: ast.expr) -> list[str]:
    """The names along `cfg.search["k"]` or `cfg.get("k")`. Empty for another kind of value."""
    match node:
        case ast.Name(name):
            return [name]
        case (
            ast.Attribute(inner, key)
            | ast.Subscript(inner, ast.Constant(str(key)))
            | ast.Call(ast.Attribute(inner, "get"), [ast.Constant(str(key)), *_])
        ):
            return [*(_keys(inner) or [""]), key]
    return []


def _leaves(value: object, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(inner, (*keys, str(key)))
    elif keys and isinstance(value, int | str):
        yield keys, str(value)
