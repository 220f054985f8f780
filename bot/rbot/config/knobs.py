"""The settings in an app's own files: reading them, and changing one value and nothing else."""

from __future__ import annotations

import ast
import json
import posixpath
import re
import tomllib
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from io import StringIO
from typing import TYPE_CHECKING

from rbot_analyzers.wording import code, some
from rbot_retrieval.system.errors import RbotError

if TYPE_CHECKING:
    from rbot_analyzers.report.advisor import KnobChange

Value = bool | int | float | str

_NUMBER = re.compile(r"(?<![\w.])[-+]?\.?\d[\d_.]*(?:[eE][-+]?\d+)?")
_SWITCH = re.compile(r"\b(?:true|false|yes|no|on|off)\b", re.IGNORECASE)
_PLAIN = re.compile(r"-?\d{1,6}(\.\d+)?|true|false", re.IGNORECASE | re.ASCII)
_LARGEST, _MOST_VALUES = 1_000_000, 100_000


def _yaml(text: str) -> object:
    import yaml

    class Loader(yaml.SafeLoader):
        """Takes a value with an app's own tag, such as `!ENV`, as absent."""

    Loader.add_constructor(None, lambda loader, node: None)
    try:
        return yaml.load(text, Loader)
    except yaml.YAMLError as error:
        raise ValueError(getattr(error, "problem", "it is not YAML")) from None


def _dotenv(text: str) -> object:
    from dotenv.parser import parse_stream

    return {each.key: each.value for each in parse_stream(StringIO(text)) if each.key}


def _constants(text: str) -> object:
    with warnings.catch_warnings(action="ignore"):
        module = ast.parse(text)
    found: dict[str, object] = {}
    for statement in module.body:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                found[name] = _literal(value)
    return found


def _literal(node: ast.expr | None) -> object:
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return {key.value: _literal(each) for key, each in pairs if isinstance(key, ast.Constant)}
    with suppress(ValueError, TypeError):
        return node and ast.literal_eval(node)
    return None


_PARSERS: dict[str, Callable[[str], object]] = {
    r".*\.ya?ml": _yaml,
    r".*\.toml": tomllib.loads,
    r".*\.json": json.loads,
    r".*\.py": _constants,
    r"\.env(\..+)?|.*\.env": _dotenv,
}


def parser_of(path: str) -> Callable[[str], object] | None:
    name = posixpath.basename(path)
    return next((each for form, each in _PARSERS.items() if re.fullmatch(form, name)), None)


def is_plain(value: Value) -> bool:
    """Whether it is a short number or a switch. Any other value may be a secret or an address."""
    return _PLAIN.fullmatch(str(value)) is not None


def is_same(one: Value | None, other: Value | None) -> bool:
    """A `.env` file holds only text, so there `"800"` is 800 and `"True"` is true."""
    if isinstance(one, str) != isinstance(other, str):
        return str(one).lower() == str(other).lower()
    return one == other and isinstance(one, bool) == isinstance(other, bool)


@dataclass(frozen=True)
class SettingsFile:
    """YAML, TOML, JSON, `.env`, or a Python module's constants. Its methods raise `RbotError`."""

    path: str
    content: bytes

    @cached_property
    def text(self) -> str:
        return self.content.decode("utf-8", "surrogateescape")

    @cached_property
    def values(self) -> dict[str, Value]:
        """Each plain value by its dotted key. A list's items are numbered from 0."""
        try:
            if (parse := parser_of(self.path)) is None or len(self.content) > _LARGEST:
                raise ValueError("it is too large, or of an unknown kind")
            leaves = _leaves(parse(self.content.decode("utf-8-sig", "replace")), ())
            found = zip(range(_MOST_VALUES), leaves, strict=False)
            return {key: value for _, (key, value) in found}
        except (ValueError, SyntaxError, RecursionError) as error:
            problem = f"cannot be read as settings: {error}."
            raise RbotError(problem, path=self.path, fix="Mend the file.") from None

    def value(self, key: str) -> Value:
        if key not in self.values:
            keys = f"It has {some(list(self.values), 8)}." if self.values else None
            raise RbotError(f"has no plain value at {code(key)}.", path=self.path, fix=keys)
        return self.values[key]

    def with_value(self, key: str, value: Value) -> SettingsFile:
        """The file with one word replaced. The format's own parser says which word is the value."""
        if is_same(old := self.value(key), value):
            return self
        for start, end in self._places(old):
            for spelling in self._spellings(value):
                text = self.text[:start] + spelling + self.text[end:]
                edited = SettingsFile(self.path, text.encode("utf-8", "surrogateescape"))
                with suppress(RbotError):
                    new = edited.value(key)
                    keeps_kind = isinstance(new, str) == isinstance(old, str)
                    if is_same(new, value) and (keeps_kind or type(new) is type(value)):
                        return edited
        raise RbotError(
            f"cannot take {code(value)} as {code(key)}.",
            path=self.path,
            fix="Write its value plainly on one line, and list values of the same kind.",
        )

    def line_changed_in(self, other: SettingsFile) -> int:
        return posixpath.commonprefix([self.text, other.text]).count("\n") + 1

    def _places(self, old: Value) -> Iterator[tuple[int, int]]:
        if isinstance(old, str):
            yield from (each.span() for each in re.finditer(re.escape(old or "\0"), self.text))
        elif isinstance(old, bool):
            yield from (each.span() for each in _SWITCH.finditer(self.text))
        else:
            for each in _NUMBER.finditer(self.text):
                with suppress(ValueError):
                    if float(each[0]) == old:
                        yield each.span()

    def _spellings(self, value: Value) -> list[str]:
        plain = str(value).lower() if isinstance(value, bool) else str(value)
        # YAML takes 1e-05 for text.
        decimal = [f"{value:.15f}".rstrip("0")] if isinstance(value, float) else []
        return list(dict.fromkeys([plain, str(value), *decimal, json.dumps(value)]))


def edited_files(
    changes: Sequence[KnobChange], read: Callable[[str], SettingsFile]
) -> dict[str, SettingsFile]:
    files: dict[str, SettingsFile] = {}
    for each in changes:
        file = files.get(each.file) or read(each.file)
        files[each.file] = file.with_value(each.key, each.after)
    return files


def _leaves(value: object, keys: tuple[str, ...]) -> Iterator[tuple[str, Value]]:
    if isinstance(value, dict | list | tuple):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(inner, (*keys, str(key)))
    elif keys and isinstance(value, Value):
        yield ".".join(keys), value
