"""Where a repository's workflows use rbot's Action."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from textwrap import dedent
from typing import Any, get_args

import yaml

from rbot.config.action import Identity, Mode
from rbot.onboarding.jinja import yaml_block
from rbot_retrieval.system.errors import RbotError

FOLDER = ".github/workflows"

_SETS_A_JOB_UP = ("environment", "container", "services", "env")
_FROM_MATRIX = re.compile(r"\$\{\{\s*matrix\.([\w-]+)\s*}}")


@dataclass(frozen=True, slots=True)
class Step:
    uses: str
    """Empty for a step that runs a script."""
    inputs: Mapping[str, str]
    keys: Mapping[str, Any]
    text: str
    """The step as it is written, with the comments above it and without its indent."""

    @classmethod
    def of(cls, text: str) -> Step:
        return _step(_parsed(f"{text}\n")[0], text)


@dataclass(frozen=True, slots=True)
class Use:
    """One step that calls the Action, with what its job and workflow give it."""

    path: str
    workflow: str
    job: str
    step: Step
    earlier: tuple[Step, ...]
    configs: tuple[str, ...] | None
    """None if an expression names the config, and only a run could tell which it is."""
    triggers: Mapping[str, Mapping[str, Any]]
    permissions: Mapping[str, str] | None
    """By scope, or under `*` for all. None if the workflow leaves them to the repository."""
    workflow_env: Mapping[str, str]
    job_setup: Mapping[str, Any]
    """The job's `env`, `services` and the like."""

    @property
    def env(self) -> Mapping[str, str]:
        """The variables that the step is given, from all three levels."""
        return {**self.workflow_env, **_table(self.job_setup.get("env")), **self.step_env}

    @property
    def step_env(self) -> Mapping[str, str]:
        return _table(self.step.keys.get("env"))

    @property
    def mode(self) -> str:
        return self.step.inputs.get("mode", "all")

    @property
    def obeys_commands(self) -> bool:
        """Such a step serves every project that has a check run."""
        return "issue_comment" in self.triggers and self.step.inputs.get("commands") == "true"

    def serves(self, config: str) -> bool:
        return (
            self.obeys_commands
            or self.configs is None
            or Identity.of(config) in map(Identity.of, self.configs)
        )

    def may(self, scope: str, level: str) -> bool:
        granted = self.permissions or {}
        return granted.get(scope, granted.get("*")) in (level, "write")


def find_uses(root: Path) -> list[Use]:
    """Every use in the repository. A workflow that names rbot and is not YAML is an error."""
    files = sorted(path for suffix in ("yml", "yaml") for path in root.glob(f"{FOLDER}/*.{suffix}"))
    return [use for file in files for use in _uses(file, f"{FOLDER}/{file.name}")]


def reviews_of(uses: Sequence[Use], config: str) -> list[Use]:
    """The uses that review the config at this path from the repository's top."""
    return [use for use in uses if use.mode in ("all", "check") and use.serves(config)]


def _uses(file: Path, path: str) -> Iterator[Use]:
    workflow = _load(file, path)
    for name, value in _table(workflow.get("jobs")).items():
        job = _table(value)
        written = _list(job.get("steps"))
        texts = _texts(file, name) if written else []
        steps = [_step(*pair) for pair in zip(written, texts, strict=False)]
        matrix = _table(_table(job.get("strategy")).get("matrix"))
        for index, step in enumerate(steps):
            if _is_rbot(step):
                yield Use(
                    path=path,
                    workflow=str(workflow.get("name", path)),
                    job=name,
                    step=step,
                    earlier=tuple(steps[:index]),
                    configs=_configs(step.inputs.get("config", ""), matrix),
                    triggers=_triggers(workflow.get("on")),
                    permissions=_permissions(job.get("permissions", workflow.get("permissions"))),
                    workflow_env=_table(workflow.get("env")),
                    job_setup={key: job[key] for key in _SETS_A_JOB_UP if key in job},
                )


def _load(file: Path, path: str) -> Mapping[str, Any]:
    content = file.read_bytes()
    if b"rbot" not in content.lower():
        return {}
    try:
        return _table(_parsed(content))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise RbotError(
            f"is not valid YAML: {getattr(error, 'problem', None) or 'it is not text'}.",
            path=path,
            line=mark.line + 1 if mark else None,
            fix="Mend it, or delete it and run `rbot init`.",
        ) from error


def _parsed(text: str | bytes) -> Any:
    # This loader keeps every value a string, as Actions does with `on` and `off`.
    return yaml.load(text, Loader=yaml.BaseLoader)


def _texts(file: Path, job: str) -> list[str]:
    """The lines of each of a job's steps."""
    text = file.read_text("utf-8", "replace")
    node: Any = yaml.compose(text, Loader=yaml.BaseLoader)
    lines = text.split("\n")
    for key in ("jobs", job, "steps"):
        node = {name.value: value for name, value in node.value}[key]
    starts = [step.start_mark.line for step in node.value] if node.id == "sequence" else []
    for index in range(len(starts)):
        while starts[index] and lines[starts[index] - 1].lstrip().startswith("#"):
            starts[index] -= 1
    spans = pairwise([*starts, node.end_mark.line])
    return [dedent("\n".join(lines[start:end])).rstrip() for start, end in spans]


def _is_rbot(step: Step) -> bool:
    name = step.uses.partition("@")[0].lower()
    is_named = re.search(r"(?<![a-z])rbot", name) or step.inputs.get("mode") in get_args(Mode)
    return name.endswith("/action") and bool(is_named)


def _step(value: object, text: str) -> Step:
    """Lines that do not stand alone, as in a list in brackets, are written out afresh."""
    step, stands_alone = _table(value), False
    with suppress(yaml.YAMLError):
        stands_alone = _parsed(f"{text}\n") == [step]
    written = {name: str(value) for name, value in _table(step.get("with")).items()}
    inputs = {
        name: value.lower() if value.lower() in ("true", "false") else value
        for name, value in written.items()
    }
    return Step(
        str(step.get("uses", "")), inputs, step, text if stands_alone else yaml_block([step])
    )


def _configs(written: str, matrix: Mapping[str, Any]) -> tuple[str, ...] | None:
    key = _FROM_MATRIX.fullmatch(written)
    values = [str(value) for value in _list(matrix.get(key[1]))] if key else [written]
    if not values or any("${{" in value for value in values):
        return None
    return tuple(posixpath.normpath(value or "rbot.toml") for value in values)


def _triggers(on: object) -> dict[str, Mapping[str, Any]]:
    events = on if isinstance(on, dict) else dict.fromkeys(map(str, _list(on)))
    return {name: _table(filters) for name, filters in events.items()}


def _permissions(value: object) -> Mapping[str, str] | None:
    if isinstance(value, str):
        return {"*": value.removesuffix("-all")}
    return None if value is None else _table(value)


def _table(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []
