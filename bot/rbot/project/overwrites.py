"""Nothing that rbot writes may take the place of something that it reads."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from rbot.config.file import ConfigFile
from rbot.vcs.git import Git
from rbot_retrieval.formats.corpus import DOCUMENT_READERS
from rbot_retrieval.lock.text import is_lock
from rbot_retrieval.system import globs


def input_at(path: Path, file: ConfigFile, root: Path) -> str | None:
    """Which of the project's inputs the file is, in words, if it is one. It reads none of them."""
    if not path.is_file():
        return None
    config = file.config
    named = {
        "config": [file.name],
        "queries": [config.queries],
        "labels": config.labels,
        "workload": [config.workload] if config.workload else [],
    }
    for what, names in named.items():
        if any(is_same_file(path, root / name) for name in names):
            return f"the project's {what}"
    if is_lock(path):
        return None
    corpus = [*config.corpus, *(f"!{pattern.removeprefix('!')}" for pattern in config.exclude)]
    found = _matching(path, root, corpus)
    if found and (path.suffix.lower() in DOCUMENT_READERS or _by_type(path, found)):
        return "part of the corpus"
    # A wide `watch` also matches the reports of earlier runs, which may be replaced.
    found = _matching(path, root, file.pipeline.traits.reads)
    if found and (_by_type(path, found) or _is_tracked(path)):
        return "read by the pipeline"
    return None


def is_same_file(path: Path, other: Path) -> bool:
    return path.is_file() and other.is_file() and path.samefile(other)


def _matching(path: Path, root: Path, patterns: Sequence[str]) -> list[str]:
    """The patterns that lead to the file, through links too."""
    excluded = [pattern for pattern in patterns if pattern.startswith("!")]
    found = []
    for pattern in (pattern for pattern in patterns if pattern not in excluded):
        prefix = globs.fixed_prefix(pattern)
        top = (root / prefix).resolve()
        if path.resolve().is_relative_to(top):
            name = globs.tidy(f"{prefix}/{path.resolve().relative_to(top)}")
            found += [pattern] * globs.matches(name, [pattern, *excluded])
    return found


def _by_type(path: Path, patterns: Sequence[str]) -> bool:
    """Whether a pattern asks for this file or its type, and not for all in a folder."""
    return any(pattern.endswith(path.suffix or path.name) for pattern in patterns)


def _is_tracked(path: Path) -> bool:
    git = Git.find(path.resolve().parent)
    name = f":(literal){path.resolve()}"
    return git is not None and bool(git.attempt("ls-files", "--", name))
