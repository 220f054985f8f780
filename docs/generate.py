"""Write the reference and the report's JSON Schema from the code. `make docs` runs this."""

from __future__ import annotations

import ast
import inspect
import json
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import click
from pydantic import BaseModel

from rbot.cli import COMMANDS, cli
from rbot.config import Config
from rbot.config.keys import toml_value
from rbot.config.validation import models_in
from rbot_analyzers.report import Report
from rbot_retrieval.chunking import CHUNKERS
from rbot_retrieval.pipeline.stage import StageSpec
from rbot_retrieval.stages import STAGES

DOCS = Path(__file__).parent
SHARED_BY = 6


def commands(command: click.Command | None = None, name: str = "rbot") -> Iterator[Any]:
    """Each command that can be run, with its full name."""
    if command is None:
        for each in (each for group in COMMANDS.values() for each in group):
            yield from commands(cli.get_command(click.Context(cli), each), f"rbot {each}")
    elif isinstance(command, click.Group):
        for each, below in command.commands.items():
            yield from commands(below, f"{name} {each}")
    else:
        yield name, command


def tables(model: type[BaseModel] = Config, name: str = "") -> Iterator[Any]:
    """Each table of the config, with its heading and model."""
    yield name, model
    for key, field in model.model_fields.items():
        if model is Config and key in ("chunker", "stages"):
            registry, heading = (CHUNKERS, key) if key == "chunker" else (STAGES, "stages.NAME")
            for kind in registry.built_in:
                yield from tables(registry[kind], f"{heading} ({kind})")
        else:
            for inner in models_in(field.annotation):
                yield from tables(inner, f"{name}.{key}".lstrip("."))


def descriptions(model: type[BaseModel]) -> dict[str, str]:
    """Each field's description, or else the docstring that follows it in the source."""
    found = {}
    for each in reversed(model.__mro__):
        if issubclass(each, BaseModel) and each is not BaseModel:
            body = ast.parse(textwrap.dedent(inspect.getsource(each))).body[0].body
            for field, below in pairwise(body):
                if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr):
                    found[field.target.id] = " ".join(below.value.value.split())
    return found | {n: f.description for n, f in model.model_fields.items() if f.description}


def row(*cells: str) -> str:
    return "| " + " | ".join(" ".join(c.split()).replace("|", r"\|") for c in cells) + " |"


def command_lines(name: str, command: click.Command, shared: Sequence[Any]) -> Iterator[str]:
    context = click.Context(command, info_name=name)
    usage = " ".join([name, *command.collect_usage_pieces(context)]).replace(" [OPTIONS]", "")
    yield from (f"### `{usage}`", "", inspect.cleandoc(command.help or "").replace("\b\n", ""), "")
    records = options(command)
    if own := [record for record in records if record not in shared]:
        yield from option_table(own)
    if usual := [f"`{flags}`" for flags, meaning in records if (flags, meaning) in shared]:
        yield from (f"Takes {', '.join(usual)}.", "")


def options(command: click.Command) -> list[tuple[str, str]]:
    context = click.Context(command)
    given = (each for each in command.params if isinstance(each, click.Option))
    return [record for each in given if (record := each.get_help_record(context))]


def option_table(records: Iterable[tuple[str, str]]) -> list[str]:
    rows = (row(f"`{flags}`", meaning) for flags, meaning in records)
    return ["| Option | Meaning |", "|---|---|", *rows, ""]


def table_lines(name: str, model: type[BaseModel]) -> Iterator[str]:
    shared = StageSpec.model_fields if model is not StageSpec and "stages" in name else {}
    told = descriptions(model)
    heading = re.sub(r"(\S+)( \(.*\))?(.*)", r"`[\1\3]`\2", name, count=1) or "The top level"
    yield from (f"### {heading}", "", "| Key | Default | Meaning |", "|---|---|---|")
    for key, field in model.model_fields.items():
        is_table = model is Config and next(models_in(field.annotation), None)
        if key != "type" and key not in shared and not is_table:
            default = field.get_default(call_default_factory=True)
            plain = default not in (None, (), {}) and not isinstance(default, BaseModel)
            shown = "required" if field.is_required() else f"`{toml_value(default)}`" * plain
            yield row(f"`{field.alias or key}`", shown, told.get(key, ""))
    yield ""


def reference() -> str:
    lines = [
        "# Reference",
        "",
        "`make docs` writes this page from the code.",
        "",
        "## Commands",
        "",
    ]
    uses = Counter(record for _, command in commands() for record in options(command))
    shared = [record for record, number in uses.items() if number >= SHARED_BY]
    lines += ["Many commands take these:", "", *option_table(shared)]
    lines += [line for each in commands() for line in command_lines(*each, shared)]
    lines += ["## Config", "", "`rbot.toml`, or the same below `[tool.rbot]` in `pyproject.toml`."]
    every = list(tables())
    first_stage = next(at for at, (name, _) in enumerate(every) if name.startswith("stages"))
    every.insert(first_stage, ("stages.NAME (every type)", StageSpec))
    return "\n".join([*lines, "", *(line for each in every for line in table_lines(*each))])


def report_schema() -> str:
    schema = Report.model_json_schema(mode="serialization")
    described = dict(nested(Report))
    for name, definition in [("Report", schema), *schema["$defs"].items()]:
        for key, text in descriptions(described[name]).items() if name in described else ():
            definition["properties"].get(key, {})["description"] = text
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | schema, indent=1, ensure_ascii=False, sort_keys=True) + "\n"


def nested(model: type[BaseModel]) -> Iterator[Any]:
    yield model.__name__, model
    for field in model.model_fields.values():
        for inner in models_in(field.annotation):
            yield from nested(inner)


GENERATED = {"reference.md": reference, "report.schema.json": report_schema}

if __name__ == "__main__":
    for file, make in GENERATED.items():
        (DOCS / file).write_text(make(), "utf-8", newline="\n")
