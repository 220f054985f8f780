"""What a runner must install before it can run a project's pipeline."""

from __future__ import annotations

import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from rbot.config import Config

_STORES = ("qdrant", "pgvector", "chroma")


def extras_of(config: Config) -> list[str]:
    """rbot's extras that the stages need."""
    return sorted(set(_extras(config)))


def _extras(config: Config) -> Iterator[str]:
    from rbot_retrieval.dense.embedding import HASHING
    from rbot_retrieval.dense.models import ModelSpec

    for stage in config.stages.values():
        if stage.type in _STORES:
            yield stage.type
        if isinstance(stage, ModelSpec) and not stage.hosted and stage.model not in (None, HASHING):
            yield "sentence-transformers" if stage.backend == "sentence-transformers" else "onnx"


def runs_python(config: Config) -> bool:
    """Whether some part is the user's Python code."""
    parts = filter(None, [config.chunker, *config.stages.values()])
    return any(part.traits.user_code and part.type != "command" for part in parts)


def install_command(folder: Path, top: Path) -> str | None:
    """Installs the nearest list of requirements, when run at the top of the repository."""
    for place in _upwards(folder, top):
        prefix = "" if place == top else f"{place.relative_to(top).as_posix()}/"
        if (place / "requirements.txt").is_file():
            return f"pip install -r {shlex.quote(f'{prefix}requirements.txt')}"
        if re.search(r"^\[(project|tool\.poetry)]", _text(place / "pyproject.toml"), re.MULTILINE):
            # Editable, or else a rerun of the base would import the pull request's code.
            return f"pip install -e {shlex.quote(f'./{prefix}'.rstrip('/'))}"
    return None


def python_version(folder: Path, top: Path) -> str:
    for place in _upwards(folder, top):
        if pinned := re.match(r"\s*(3\.\d+)", _text(place / ".python-version")):
            return pinned[1]
    return f"{sys.version_info.major}.{sys.version_info.minor}"


def _upwards(folder: Path, top: Path) -> list[Path]:
    return [place for place in (folder, *folder.parents) if place.is_relative_to(top)]


def _text(path: Path) -> str:
    return path.read_text("utf-8", "replace") if path.is_file() else ""
