"""The packages in a lock file of uv, Poetry, PDM or Pipenv, or in a `pylock.toml`."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from packaging.utils import canonicalize_name

from rbot.review.dependencies.interpreters import Interpreter, PackagesError, requirement
from rbot.review.dependencies.pins import Files, Pin
from rbot_analyzers.wording import code

LOCK = re.compile(r"(^|/)((uv|poetry|pdm|Pipfile)\.lock|pylock[^/]*\.toml)$")

Entry = dict[str, Any]

_NAME_LINE = re.compile(r'name = "(.+)"| {8}"(.+)": \{')
_VERSION_LINE = re.compile(r'\s*"?version"? ?[:=] "=*(.+)"')


def locked_pins(files: Files, path: str, python: Interpreter) -> list[Pin]:
    """What the lock installs for this interpreter, with all extras and groups."""
    text = files.text(path)
    lines = _version_lines(text)
    pins = []
    try:
        for entry in _entries(path, text, python):
            # The other tools keep in the entry itself what uv and Poetry put in `source`.
            name = canonicalize_name(entry["name"])
            source = entry | entry.get("source", {}) | entry.get("vcs", {})
            if _is_a_folder(source) or not _applies(entry, python):
                continue
            version = entry.get("version", "").lstrip("=")
            place = files.location(path, lines.get((name, version)))
            pins.append(Pin(name, version, _url(source), _options(source), place))
            if requirement(pins[-1].requirement) is None:
                raise ValueError(name)
    except (ValueError, LookupError, TypeError, AttributeError):
        raise PackagesError(f"{code(path)} of the {files.version} cannot be read.") from None
    return pins


def _entries(path: str, text: str, python: Interpreter) -> Iterator[Entry]:
    if path.endswith("Pipfile.lock"):
        lock = json.loads(text)
        # Pipenv's first source is the default index.
        indexes = {each["name"]: each["url"] for each in lock.pop("_meta").get("sources", ())[1:]}
        for name, entry in (item for group in lock.values() for item in group.items()):
            yield entry | {"name": name, "index": indexes.get(entry.get("index"))}
    elif path.endswith("uv.lock"):
        lock = tomllib.loads(text)
        yield from _reachable(lock.get("package", []), lock.get("manifest", {}), python)
    else:
        lock = tomllib.loads(text)
        yield from lock.get("package") or lock.get("packages", ())


def _reachable(entries: list[Entry], manifest: Entry, python: Interpreter) -> Iterator[Entry]:
    """uv puts markers on the edges. `uv export` cannot give extras that conflict in one list."""
    named: dict[str, list[Entry]] = {}
    for entry in entries:
        named.setdefault(entry["name"], []).append(entry)
    edges = [each for each in entries if _is_a_folder(each["source"])]
    edges += [each for group in manifest.get("dependency-groups", {}).values() for each in group]
    while edges:
        edge = edges.pop()
        for entry in list(named.get(edge["name"], ()) if _applies(edge, python) else ()):
            if all(edge.get(key) in (None, entry.get(key)) for key in ("version", "source")):
                named[edge["name"]].remove(entry)
                yield entry
                edges += entry.get("dependencies", ())
                for table in ("optional-dependencies", "dev-dependencies"):
                    edges += [each for group in entry.get(table, {}).values() for each in group]


def _applies(entry: Entry, python: Interpreter) -> bool:
    marker = entry.get("marker") or entry.get("markers")
    # Poetry may give each group a marker of its own.
    return any(map(python.applies, marker.values() if isinstance(marker, dict) else [marker]))


def _is_a_folder(source: Entry) -> bool:
    """Such a package is code in the tree, which has its own versions."""
    if "git" in source or source.get("path", "").endswith((".whl", ".tar.gz", ".zip")):
        return False
    local = any(source.get(key) for key in ("editable", "virtual", "directory", "path"))
    return local or source.get("type") == "directory"


def _url(source: Entry) -> str | None:
    source = source | source.get("archive", {})
    address = source.get("git") or source.get("url") or source.get("file") or source.get("path")
    if not address or source.get("type") == "legacy":
        return None
    if "git" not in source and source.get("type") != "git":
        return str(address)
    # uv writes `repository?subdirectory=folder#commit`.
    address, _, commit = address.partition("#")
    for key in ("resolved_reference", "commit-id", "revision", "ref"):
        commit = commit or source.get(key)
    folder = source.get("subdirectory") or "".join(re.findall(r"subdirectory=([^&]+)", address))
    repository = address.partition("?")[0].removeprefix("git+")
    return f"git+{repository}@{commit}" + f"#subdirectory={folder}" * bool(folder)


def _options(source: Entry) -> tuple[str, ...]:
    """A private package must not be looked for under its name in the public index."""
    legacy = source.get("type") == "legacy"
    index = source["url"] if legacy else source.get("registry") or source.get("index")
    if not index:
        return ()
    return (f"--extra-index-url {index}" if "://" in index else f"--find-links {index}",)


def _version_lines(text: str) -> dict[tuple[str, str], int]:
    lines: dict[tuple[str, str], int] = {}
    name = ""
    for number, line in enumerate(text.splitlines(), 1):
        if found := _NAME_LINE.match(line):
            name = canonicalize_name(found[1] or found[2])
        elif found := _VERSION_LINE.match(line):
            lines.setdefault((name, found[1]), number)
    return lines
