"""The pipelines that a bench runs, each as other values for the config."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

from rbot.config.file import ConfigFile
from rbot.config.keys import Key, Values, dotted, edited, flatten, parse_key, toml_value
from rbot.config.tables import BenchSettings
from rbot.config.validation import DEFAULT_STAGES
from rbot_analyzers.diagnosis.reruns import upstream
from rbot_analyzers.report.diagnosis import Kind
from rbot_analyzers.wording import code
from rbot_retrieval.pipeline import PipelineSpec
from rbot_retrieval.system.errors import RbotError

CURRENT = "current"
NO_MODEL = "hashing"
_STAND_INS = {"dense": "hashing", "hybrid": "bm25+hashing"}
"""What the built-in pipelines are called while they have no embedding model."""
MAX_SWEPT = 200
_TABLES = ("k", "chunker", "stages")


@dataclass(frozen=True)
class Contender:
    name: str
    kind: Kind
    values: Values
    """The pipeline's `k`, `chunker` and `stages`."""
    extends: str | None = None

    @property
    def edits(self) -> dict[Key, Any]:
        edits: dict[Key, Any] = {(name,): self.values.get(name) for name in _TABLES}
        return edits | ({("stages",): None} if self.values["stages"] == DEFAULT_STAGES else {})

    def settings(self, file: ConfigFile) -> dict[str, str | None]:
        """The keys that differ from the file's, as TOML. None is a key to remove."""
        old, new = flatten(file.values), flatten(file.with_edits(self.edits).values)
        changed = {key: toml_value(value) for key, value in new.items() if old.get(key) != value}
        removed = dict.fromkeys(key for key in old if key not in new)
        return {dotted(key): value for key, value in {**removed, **changed}.items()}


def own_values(file: ConfigFile) -> Values:
    values = {name: file.values[name] for name in _TABLES if name in file.values}
    return {**values, "stages": values.get("stages") or DEFAULT_STAGES}


def configured(file: ConfigFile, settings: BenchSettings) -> list[Contender]:
    """The sweeps and combinations. One that is no valid pipeline raises, before any has run."""
    found = [*_swept(file, settings), *_combined(file, settings)]
    for contender in found:
        try:
            if "stages" not in contender.values:
                raise RbotError("No stage is left.", fix="Keep one, or add another.")
            _ = file.with_edits(contender.edits).pipeline
        except RbotError as error:
            table = "sweep" if contender.kind == "sweep" else "combinations"
            problem = f"{code(contender.name)} is no valid pipeline. {error.problem}"
            raise _error(file, (table,), problem, error.fix) from None
    return found


def prefixes(file: ConfigFile) -> Iterator[tuple[Contender, list[str]]]:
    """The pipeline ended at each of its earlier stages, with the stages that are left, in order."""
    spec, own = file.pipeline, own_values(file)
    for last in spec.order[:-1]:
        if spec.stages[last].kind != "transform":
            kept = [name for name in spec.order if name in {last, *upstream(spec, last)}]
            values = {**own, "stages": {name: own["stages"][name] for name in kept}}
            yield Contender(f"ending-at-{last}", "prefix", values), kept


def builtins(file: ConfigFile, settings: BenchSettings, size: int | None) -> Iterator[Contender]:
    """The built-in pipelines, with the config's chunker or with chunks of a given `size`."""
    own = own_values(file)
    if size is not None:
        own = {**own, "chunker": {"type": "recursive", "size": size}}
    lexical, dense = {"bm25": {"type": "bm25"}}, {"dense": dense_table(file, settings)}
    fusion = {"hybrid": {"type": "rrf", "inputs": ["bm25", "dense"]}}
    stages = {"bm25": lexical, "dense": dense, "hybrid": {**lexical, **dense, **fusion}}
    for name in dict.fromkeys(settings.builtins):
        called = _STAND_INS.get(name, name) if dense["dense"].get("model") == NO_MODEL else name
        yield Contender(called, "builtin", {**own, "stages": stages[name]})


def dense_table(file: ConfigFile, settings: BenchSettings) -> dict[str, Any]:
    tables = (table for table in own_values(file)["stages"].values() if table["type"] == "dense")
    if settings.model is None and (table := next(tables, None)):
        return {key: value for key, value in table.items() if key not in ("inputs", "depth")}
    return {"type": "dense", "model": settings.model or NO_MODEL}


def signature(spec: PipelineSpec) -> object:
    """Equal for two pipelines that differ only in what their stages are called."""

    def of(name: str) -> object:
        stage = spec.stages[name]
        return {**stage.identity(), "inputs": [of(each) for each in stage.inputs]}

    return spec.k, spec.chunker and spec.chunker.identity(), of(spec.output)


def _swept(file: ConfigFile, settings: BenchSettings) -> Iterator[Contender]:
    axes = _edits(file, ("sweep",), settings.sweep)
    for key, values in axes.items():
        if not isinstance(values, list) or not values:
            fix = f"Write `{dotted(key)} = [A, B]`."
            raise _error(file, ("sweep", *key), f"`{dotted(key)}` needs a list of values.", fix)
    total = (prod if settings.grid else sum)(map(len, axes.values()))
    if total > MAX_SWEPT:
        problem = f"The sweep makes {total:,} pipelines, and the most is {MAX_SWEPT}."
        raise _error(file, ("sweep",), problem, "List fewer values, or turn `grid` off.")
    choices = [[(key, value) for value in values] for key, values in axes.items()]
    mixes = product(*choices) if settings.grid and axes else ((c,) for cs in choices for c in cs)
    for mix in mixes:
        name = ", ".join(f"{dotted(key)} = {toml_value(value)}" for key, value in mix)
        yield Contender(name, "sweep", edited(own_values(file), dict(mix)))


def _combined(file: ConfigFile, settings: BenchSettings) -> Iterator[Contender]:
    for name, steps in settings.combinations.items():
        place, values, previous = ("combinations", name), own_values(file), CURRENT
        for number, step in enumerate(steps, 1):
            values = edited(values, _removals(file, place, step.get("remove", []), values))
            changes = {key: value for key, value in step.items() if key != "remove"}
            values = edited(values, _edits(file, place, changes))
            called = f"{name} ({number}/{len(steps)})"
            yield Contender(called, "combination", values, previous)
            previous = called


def _removals(file: ConfigFile, place: Key, listed: object, values: Values) -> dict[Key, Any]:
    if not isinstance(listed, list) or not all(isinstance(key, str) for key in listed):
        raise _error(file, place, "`remove` needs a list of keys.", 'Write `["stages.NAME"]`.')
    keys = _edits(file, place, dict.fromkeys(listed))
    for key in keys:
        if not any(each[: len(key)] == key for each in flatten(values)):
            problem = f"`{dotted(key)}` is not set, so it cannot be removed."
            raise _error(file, place, problem, "Check its spelling.")
    return keys


def _edits(file: ConfigFile, place: Key, table: Mapping[str, Any]) -> dict[Key, Any]:
    """A key may be written with its dots in quotes or bare."""
    edits = {}
    for (first, *rest), value in flatten(table).items():
        try:
            key = (*parse_key(first), *rest)
        except (ValueError, StopIteration):
            key = ("",)
        if key[0] not in _TABLES:
            fix = "Name `k`, or a key of `chunker` or `stages`, such as `chunker.size`."
            raise _error(file, (*place, first), f"{code(first)} is no part of a pipeline.", fix)
        if key == ("stages",) and value is not None and not isinstance(value, list):
            raise _error(file, place, "`stages` should be tables.", "Write `stages.NAME.KEY`.")
        edits[key] = value
    return edits


def _error(file: ConfigFile, key: Key, problem: str, fix: str | None) -> RbotError:
    line = file.place(("bench", *key)).line
    return RbotError(f"`bench.{key[0]}`: {problem}", fix=fix, path=file.name, line=line)
