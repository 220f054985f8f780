"""Saying which files the labels name, and the corpus leaves out."""

from __future__ import annotations

import json
import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

from rbot_retrieval.formats.fields import listing
from rbot_retrieval.system import globs
from rbot_retrieval.system.workspace import Workspace


def left_out_files(names: Iterable[str], workspace: Workspace) -> Iterator[str]:
    """Labels that find no document, although they are paths of the project's files."""
    patterns = {name: pattern for name in names if (pattern := _pattern(name, workspace))}
    if patterns:
        added = json.dumps(sorted(set(patterns.values())), ensure_ascii=False)
        yield (
            f"Labels name files that exist, and give no document of the corpus: "
            f"{listing(list(patterns), 3)}. If you search them, add these to what the config has: "
            f"`corpus = {added}`. If it has them, see why they are left out or excluded."
        )


def _pattern(name: str, workspace: Workspace) -> str | None:
    """What `corpus` needs to hold a file and its like, or a folder."""
    path = posixpath.normpath(name.partition("#")[0])
    if path.startswith(("/", ".")):
        return None
    with suppress(OSError, ValueError):
        if (own := workspace.path(path)).is_file() and own.suffix:
            return posixpath.join(posixpath.dirname(path), f"*{own.suffix}")
        if own.is_dir() and "/" in name:
            suffixes = Counter(file.suffix for _, file in globs.walk(own, path))
            return f"{path}/**/*{max(suffixes, key=suffixes.__getitem__, default='')}"
    return None
