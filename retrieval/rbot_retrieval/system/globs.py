"""Path patterns, as the config writes them.

`*`, `?` and `[a-z]` stay within one name, `**` crosses folders, and `{a,b}` is either. A pattern
that matches a folder matches all below it. A leading `!` excludes, wherever it stands in the list.
"""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

_NEVER_ENTERED = frozenset({".git", ".rbot", "__pycache__", "node_modules"})
_WILDCARD = re.compile(r"[*?]|\[[^/\]]+\]|\{[^{}]*,[^{}]*\}")
_TOKEN = re.compile(rf"(?:\*\*/)+|\*+|{_WILDCARD.pattern}|.", re.DOTALL)


def matches(path: str, patterns: Sequence[str]) -> bool:
    """Whether a POSIX path is matched by some pattern and excluded by none."""
    found = False
    for pattern in patterns:
        if pattern.startswith("!"):
            if _compiled(pattern[1:]).fullmatch(path):
                return False
        elif not found:
            found = _compiled(pattern).fullmatch(path) is not None
    return found


def among(paths: Iterable[str], patterns: Sequence[str]) -> list[str]:
    """The paths that match. One expression rules out most of a large repository's."""
    either = "|".join(_compiled(each).pattern for each in patterns if not each.startswith("!"))
    found = filter(re.compile(either, re.DOTALL).fullmatch, paths) if either else ()
    return [path for path in found if matches(path, patterns)]


def expand(root: Path, patterns: Sequence[str]) -> list[str]:
    """The files that match, sorted, as POSIX paths spelled from `root` as the patterns are."""
    prefixes = {fixed_prefix(pattern) for pattern in patterns if not pattern.startswith("!")}
    names = {name for prefix in prefixes for name, _ in walk(root / prefix, prefix, patterns)}
    return sorted(name for name in names if matches(name, patterns) and (root / name).is_file())


def fixed_prefix(pattern: str) -> str:
    """The file or folder that holds all that a pattern can match: `.` if it may be anywhere."""
    pattern = tidy(pattern.removeprefix("!"))
    wildcard = _WILDCARD.search(pattern)
    return pattern if wildcard is None else posixpath.dirname(pattern[: wildcard.start()]) or "."


def tidy(pattern: str) -> str:
    """A path or pattern with forward slashes, and no `./` or final slash."""
    return posixpath.normpath(pattern.replace("\\", "/"))


def walk(path: Path, name: str, patterns: Sequence[str] = ("**",)) -> Iterator[tuple[str, Path]]:
    """All that is at or below `path` but folders, each named as if `path` were called `name`.

    Links are listed and not followed. Caches, `.git` and virtual environments are not entered,
    nor is a folder in which none of the patterns can match.
    """
    if not path.is_dir():
        if os.path.lexists(path):
            yield name, path
        return
    with os.scandir(path) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        below = path / entry.name
        below_name = entry.name if name == "." else posixpath.join(name, entry.name)
        if not entry.is_dir(follow_symlinks=False):
            yield below_name, below
        elif (
            entry.name not in _NEVER_ENTERED
            and any(_reaches(pattern, below_name) for pattern in patterns)
            and not _is_environment(below)
        ):
            yield from walk(below, below_name, patterns)


def _reaches(pattern: str, folder: str) -> bool:
    """Whether the pattern may match something in the folder."""
    start = "/".join(tidy(pattern).split("/")[: folder.count("/") + 1])
    is_open = "**" in start or "{" in start
    return not pattern.startswith("!") and (is_open or matches(folder, [start]))


def _is_environment(folder: Path) -> bool:
    return (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    pattern = tidy(pattern)
    # A pattern that does not itself leave the folder matches nothing outside it.
    inside = "" if pattern.startswith(("/", "..")) else r"(?!/|\.\./)"
    # The pattern is also tried as plain text, for names such as `[slug].md`.
    body = ".*" if pattern == "." else f"{re.escape(pattern)}|{_translate(pattern)}"
    return re.compile(rf"{inside}(?:{body})(?:/.*)?", re.DOTALL)


def _translate(pattern: str) -> str:
    return "".join(_token(token) for token in _TOKEN.findall(pattern))


def _token(token: str) -> str:
    if token.startswith("**"):
        return "(?:.*/)?" if token.endswith("/") else ".*"
    if len(token) == 1:
        return {"*": "[^/]*", "?": "[^/]"}.get(token) or re.escape(token)
    if token.startswith("{"):
        return f"(?:{'|'.join(_translate(choice) for choice in token[1:-1].split(','))})"
    negated = token[1] in "!^" and len(token) > 3
    ranges = re.findall(r"(.)(?:-(.))?", token[1 + negated : -1])
    members = "".join("-".join(map(re.escape, sorted(filter(None, ends)))) for ends in ranges)
    return f"[^/{members}]" if negated else f"[{members}]"
