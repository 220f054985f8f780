"""Finding and reading a config file."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from rbot.config import Config
from rbot.config.keys import Key, Values, edited, key_lines
from rbot.config.validation import SettingError, validate
from rbot_analyzers.gates.policy import Policy
from rbot_analyzers.report.change import ProjectInfo
from rbot_analyzers.scoring.metrics import Metric, parse_metric
from rbot_retrieval.formats.repairs import repairs_name
from rbot_retrieval.formats.text import read_text
from rbot_retrieval.model.documents import Place
from rbot_retrieval.pipeline.graph import PipelineSpec
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.globs import tidy

CONFIG, PYPROJECT = "rbot.toml", "pyproject.toml"
DEFAULT_LOCK = "retrieval.lock"
ACCEPTED_FOLDER = "retrieval.accepted"
_BUDGET_METRIC = "recall@4000c"
MAX_CONFIG_BYTES = 2**20
_IN_PYPROJECT = ("tool", "rbot")
_POSITION = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)")


class NoConfigError(RbotError):
    """There is no config where one was looked for."""


@dataclass(frozen=True)
class ConfigFile:
    """A config as it is written. `config` and `pipeline` raise `RbotError` if it is wrong."""

    name: str
    values: Values
    text: str = ""

    @cached_property
    def config(self) -> Config:
        try:
            return validate(self.values)
        except SettingError as error:
            raise self._error(error, error.key) from None

    @cached_property
    def pipeline(self) -> PipelineSpec:
        config = self.config
        try:
            return PipelineSpec(config.k, config.chunker, config.stages)
        except RbotError as error:
            stage = next((name for name in config.stages if f"`{name}`" in error.problem), "")
            raise self._error(error, ("stages", stage, "inputs")) from None

    @property
    def lock_name(self) -> str:
        stem = PurePosixPath(self.name).stem.removeprefix("rbot.").removeprefix("rbot-")
        usual = DEFAULT_LOCK if self.name in (CONFIG, PYPROJECT) else f"retrieval.{stem}.lock"
        return tidy(self.config.lock.path or usual)

    @cached_property
    def policy(self) -> Policy:
        return Policy.of(self.config.gates, self.config.k, self.config.min_grade)

    @cached_property
    def metrics(self) -> tuple[Metric, ...]:
        """The configured metrics, then any others that a gate names."""
        usual = [f"{family}@{self.config.k}" for family in ("recall", "ndcg", "mrr")]
        names = self.config.metrics or usual + [_BUDGET_METRIC] * bool(self.config.chunker)
        gated = [rule.metric for rule in self.policy.rules if rule.metric]
        return tuple(dict.fromkeys([*map(parse_metric, names), *gated]))

    @property
    def asks_a_store(self) -> bool:
        """Whether results can move while no file does."""
        traits = self.pipeline.traits
        return traits.external or (traits.user_code and not (self.config.corpus or traits.builds))

    @property
    def suite_files(self) -> tuple[str, ...]:
        return self.config.queries, *self.config.labels, repairs_name(tidy(self.config.queries))

    @property
    def inputs(self) -> tuple[str, ...]:
        """The paths and patterns of all that the config says is read."""
        config = self.config
        return *config.corpus, config.queries, *config.labels, *self.pipeline.traits.reads

    def is_own_file(self, path: str) -> bool:
        """Whether rbot writes the file. Such a file is no input, however wide `watch` is."""
        return path == self.lock_name or path.startswith(f"{ACCEPTED_FOLDER}/")

    def info(self, folder: str) -> ProjectInfo:
        """The project's name, given the config's folder from the top of the repository."""
        path = folder if self.name in (CONFIG, PYPROJECT) else tidy(f"{folder}/{self.name}")
        name = self.config.name or ("retrieval" if path == "." else path.removesuffix(".toml"))
        return ProjectInfo(name=name, folder=folder, config=self.name)

    def place(self, key: Key) -> Place:
        """Where a key is written or, if it is not, the nearest table that holds it."""
        key = (*_IN_PYPROJECT, *key) if self.name == PYPROJECT else key
        for length in range(len(key), 0, -1):
            below = [line for each, line in self._lines.items() if each[:length] == key[:length]]
            if below:
                return Place(self.name, self._lines.get(key[:length], below[0]))
        return Place(self.name)

    def with_edits(self, edits: Mapping[Key, Any]) -> ConfigFile:
        """This config with keys set, or removed by None. Lines still refer to the file."""
        return ConfigFile(self.name, edited(self.values, edits), self.text)

    @cached_property
    def _lines(self) -> dict[Key, int]:
        return key_lines(self.text)

    def _error(self, error: RbotError, key: Key) -> RbotError:
        return RbotError(error.problem, fix=error.fix, path=self.name, line=self.place(key).line)


def find_config(given: Path | None = None) -> Path:
    """The config that was named, or the nearest at or above the working folder."""
    if given is not None:
        if not given.is_file():
            raise NoConfigError("does not exist.", path=given, fix="Check `--config`.")
        return given.parent.resolve() / given.name
    for folder in folders_to_search():
        if (folder / CONFIG).is_file():
            return folder / CONFIG
        if (folder / PYPROJECT).is_file() and b"rbot" in (folder / PYPROJECT).read_bytes():
            try:
                read_config(folder / PYPROJECT)
            except NoConfigError:
                continue
            return folder / PYPROJECT
    raise NoConfigError(
        f"There is no {CONFIG} here or above, and no {PYPROJECT} with [tool.rbot].",
        fix="Run `rbot init` to write one, or name it with `--config`.",
    )


def folders_to_search() -> list[Path]:
    """The working folder and those above it, up to the top of its repository."""
    here = Path.cwd().resolve()
    folders = [here, *here.parents]
    top = next((n for n, folder in enumerate(folders) if (folder / ".git").exists()), len(folders))
    return folders[: top + 1]


def read_config(path: Path) -> ConfigFile:
    return parse_config(read_text(path, path.name, MAX_CONFIG_BYTES), path.name)


def parse_config(text: str, name: str) -> ConfigFile:
    values = parse_toml(text, name)
    if name == PYPROJECT:
        tools = values.get("tool")
        if not isinstance(tools, dict) or not isinstance(tools.get("rbot"), dict):
            raise NoConfigError("has no [tool.rbot] table.", path=name, fix="Run `rbot init`.")
        values = tools["rbot"]
    return ConfigFile(name, values, text)


def parse_toml(text: str, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise RbotError("is nested too deeply.", path=name, fix="Flatten it.") from None
    except ValueError as error:
        position = _POSITION.search(str(error))
        line = int(position[1]) if position and position[1] else text.rstrip().count("\n") + 1
        written = text.split("\n")[line - 1]
        raise RbotError(
            f"is not valid TOML: {_POSITION.sub('', str(error))}.",
            path=name,
            line=line,
            fix=_toml_fix(written),
        ) from None


def _toml_fix(line: str) -> str:
    if line.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        return "Resolve the merge conflict."
    if "\\" in line:
        return "A backslash starts an escape. Write paths with `/`."
    if any(quote in line for quote in "“”‘’"):
        return 'Use straight quotes: ".'
    return 'Write `key = value`, each key once, with text in quotes: corpus = "docs".'
