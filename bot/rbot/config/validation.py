"""From a config's values to its typed form, with errors that name the key and the fix."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from rbot.config import Config
from rbot.config.keys import Key, Values, dotted
from rbot_retrieval.chunking import CHUNKERS
from rbot_retrieval.pipeline.parts import Part
from rbot_retrieval.stages import STAGES
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.registry import NOT_INSTALLED, Registry, blaming, plugin_of

DEFAULT_STAGES = {"bm25": {"type": "bm25"}}
_PLAIN_WORDS = {
    "tuple_type": "should be a list",
    "model_type": "should be a table",
    "dict_type": "should be a table",
    "string_pattern_mismatch": "is not in the right form",
}
_MAY_HOLD_A_SECRET = re.compile(r"_env$|\.headers\b|\.(url|dsn)$")
M = TypeVar("M", bound=BaseModel)
P = TypeVar("P", bound=Part)


class SettingError(RbotError):
    """A key of the config is wrong. Whoever knows the file adds its name and line."""

    def __init__(self, key: Key, problem: str, fix: str | None = None) -> None:
        super().__init__(problem, fix=fix)
        self.key = key


def validate(values: Values) -> Config:
    stages = values.get("stages") or DEFAULT_STAGES
    if not isinstance(stages, dict):
        raise SettingError(("stages",), "`stages` should be tables.", "Write `[stages.NAME]`.")
    parts: dict[str, Any] = {
        "stages": {name: _part(STAGES, table, ("stages", name)) for name, table in stages.items()}
    }
    if "chunker" in values:
        parts["chunker"] = _part(CHUNKERS, values["chunker"], ("chunker",))
    return _validated(Config, {**values, **parts}, ())


def _part(registry: Registry[type[P]], table: object, key: Key) -> P:
    name = table.get("type") if isinstance(table, dict) else None
    if isinstance(table, dict) and isinstance(name, str) and name in registry:
        kind = registry[name]
        with blaming(plugin_of(kind)):
            part = _validated(kind, table, key)
            _ = part.traits
        return part
    types = f"The types are {', '.join(registry)}."
    if not isinstance(table, dict):
        heading = "[stages.NAME]" if key[0] == "stages" else "[chunker]"
        fix = f"Write `{heading}`, and below it a `type`. {types}"
        raise SettingError(key, f"`{dotted(key)}` should be a table.", fix)
    if name is None:
        raise SettingError(key, f"`{dotted(key)}` has no `type`.", types)
    fix = f"{_did_you_mean(str(name), registry) or types} {NOT_INSTALLED}"
    raise SettingError((*key, "type"), f"`{dotted(key)}` has the unknown type {name!r}.", fix)


def _validated(model: type[M], values: Values, prefix: Key) -> M:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        # A misspelled key also shows as a missing one, and the misspelling is the cause.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        raise _explained(first, model, values, prefix) from None
    except RbotError as error:
        raise SettingError(prefix, error.problem, error.fix) from None


def _explained(
    error: ErrorDetails, model: type[BaseModel], values: Values, prefix: Key
) -> SettingError:
    if error["type"] == "missing":
        key = (*prefix, *map(str, error["loc"]))
        return SettingError(key, f"`{dotted(key)}` is missing.", "Add it.")
    inner = _written(error["loc"], values)
    key = (*prefix, *inner)
    if error["type"] == "extra_forbidden":
        return SettingError(
            key, f"`{dotted(key)}` is not a key of the config.", _near(model, inner)
        )
    subject = f"`{dotted(key)}`" if key else "The config"
    if error["type"] == "value_error":
        problem, _, fix = error["msg"].removeprefix("Value error, ").partition("\n")
        return SettingError(key, f"{subject}: {problem.rstrip('.')}.", fix or None)
    problem = _PLAIN_WORDS.get(error["type"]) or "should" + error["msg"].partition("should")[2]
    problem = f"is wrong: {error['msg']}" if problem == "should" else problem
    if _MAY_HOLD_A_SECRET.search(dotted(key)):
        return SettingError(key, f"{subject} {problem}.", "Secrets come only from the environment.")
    return SettingError(key, f"{subject} {problem}, and is {str(error['input'])[:80]!r}.")


def _written(location: Iterable[int | str], values: Any) -> Key:
    """The part of an error's location that the file has: without indices and names of types."""
    key = []
    for name in location:
        if isinstance(values, dict) and name in values:
            key.append(str(name))
            values = values[name]
        elif isinstance(values, list) and isinstance(name, int):
            values = values[name]
    return tuple(key)


def _near(model: type[BaseModel], key: Key) -> str:
    table = model
    for name in key[:-1]:
        if name in table.model_fields:
            table = next(models_in(table.model_fields[name].annotation), table)
    known = [field.alias or name for name, field in table.model_fields.items()]
    if table is not Config and key[-1] in Config.model_fields:
        return f"`{key[-1]}` belongs at the top, before the first table."
    return _did_you_mean(key[-1], known) or f"The keys there are {', '.join(sorted(known))}."


def models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    """The models that a field's type names, at any depth."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from models_in(argument)


def _did_you_mean(word: str, known: Iterable[str]) -> str | None:
    names = list(known)
    word = word.lower().replace("-", "_")
    # As in `top_k` and `chunk_size`, which are too long to count as close.
    near = get_close_matches(word, names, n=1) or [n for n in names if n in word.split("_")]
    return f"Did you mean `{near[0]}`?" if near else None
