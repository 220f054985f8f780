"""What a runner must have before it can run a project's pipeline."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from rbot.config import Config
from rbot.onboarding.modules import Modules
from rbot.onboarding.survey import project_files
from rbot.onboarding.variables import dotenv, named_variables, read_variables
from rbot.vcs.git import Git
from rbot_retrieval.stages.dense.embedder import HASHING
from rbot_retrieval.stages.dense.models import ModelSpec


def extras_of(config: Config) -> list[str]:
    """rbot's extras that the stages need."""
    return sorted(set(_extras(config)))


def _extras(config: Config) -> Iterator[str]:
    for stage in config.stages.values():
        if stage.traits.extra:
            yield stage.traits.extra
        if isinstance(stage, ModelSpec) and not stage.hosted and stage.model not in (None, HASHING):
            yield "sentence-transformers" if stage.backend == "sentence-transformers" else "onnx"


def commands_of(config: Config) -> list[tuple[str, ...]]:
    """The command lines that run the user's code. A `target` counts as `python FILE`."""
    parts = [part.model_dump() for part in (config.chunker, *config.stages.values()) if part]
    commands = [("python", p["target"].rpartition(":")[0]) for p in parts if p.get("target")]
    return commands + [tuple(p[key]) for p in parts for key in ("command", "build") if p.get(key)]


def variables_of(config: Config, folder: Path) -> dict[str, bool]:
    """The variables that the stages name or their code visibly reads, and which are needed."""
    modules = Modules(folder, project_files(folder))
    words = (word for command in commands_of(config) for word in command[1:])
    starts = [name for word in words for name in modules.named(word)]
    # A secret that is not set arrives as an empty value, which would hide a committed one.
    committed = dotenv(folder) if Git(folder).attempt("ls-files", ".env") else {}
    read = {
        n: needed for n, needed in read_variables(modules, starts).items() if n not in committed
    }
    return read | dict.fromkeys(named_variables(config), True)
