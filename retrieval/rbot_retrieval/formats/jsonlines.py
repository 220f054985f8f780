"""JSON and JSON lines, with the line of each record."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from rbot_retrieval.formats.text import read_lines, read_text, suffix_of, well_formed
from rbot_retrieval.system import limits
from rbot_retrieval.system.errors import RbotError

JSON_SUFFIXES = frozenset({".json", ".jsonl", ".ndjson"})
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_GAP = re.compile(r"(?:[\s\ufeff\x1a]|^(?:#|//|```).*)*+", re.MULTILINE)
_OPENING = re.compile(r'\s*(?:\{\s*(?:"|\}|$)|\[\s*(?:[{"\]]|$))')
_CONFLICT = ("<<<<<<<", "=======", ">>>>>>>")


def holds_json(path: Path, name: str) -> bool:
    """Whether a file is JSON or JSON lines, by its name or else by how it begins."""
    if suffix_of(name) in JSON_SUFFIXES:
        return True
    return any(_OPENING.match(line) for _, line in islice(_uncommented(path, name), 1))


def read_json(path: Path, name: str) -> Iterator[tuple[int, Any]]:
    """The records of a file, each with the line on which it starts.

    They are the lines of JSON lines, which are streamed, or the elements of one array, or values
    that each span several lines. Blank lines and comment lines between JSON lines are skipped.
    """
    lines = _uncommented(path, name)
    for first in islice(lines, 1):
        if _spans_lines(first[1]):
            yield from ((r.line, r.value) for r in json_records(read_text(path, name), name))
        else:
            for number, line in chain([first], lines):
                yield number, parse_json(line, name, number)


def parse_json(text: str, name: str, line: int = 1) -> Any:
    """One JSON value that starts at `line` of a file. `NaN` is read as null."""
    value, end = _value(text, _skip(text, 0), name, line)
    if end < len(text) and text[end:].strip() not in ("", ","):
        raise _invalid(json.JSONDecodeError("Extra data", text, end), name, line)
    return value


def json_line(value: object) -> str:
    """A value as one line of a JSONL file, with its end."""
    return without_line_ends(json.dumps(value, ensure_ascii=False, default=str)) + "\n"


def without_line_ends(dumped: str) -> str:
    """JSON with an escape for each character that editors and `splitlines` take for a line end."""
    return re.sub("[\x85\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", dumped)


def _uncommented(path: Path, name: str) -> Iterator[tuple[int, str]]:
    return (pair for pair in read_lines(path, name) if not pair[1].startswith(("#", "//")))


def _spans_lines(first: str) -> bool:
    first = first.strip()
    return first.startswith("[") or (first.startswith("{") and not first.endswith("}"))


class Record(NamedTuple):
    line: int
    start: int
    end: int
    value: Any


def json_records(text: str, name: str) -> Iterator[Record]:
    """The values of a JSON text, or the elements of its one array, with where each stands."""
    at = _skip(text, 0)
    in_array = text.startswith("[", at)
    at = _skip(text, at + in_array)
    line, counted = 1, 0
    while at < len(text) and not (in_array and text[at] == "]"):
        line, counted = line + text.count("\n", counted, at), at
        value, at = _value(text, at, name, 1)
        yield Record(line, counted, at, value)
        at = _skip(text, at)
        at = _skip(text, at + text.startswith(",", at))
    if in_array and text[at:].strip() != "]":
        problem = "Extra data" if at < len(text) else "The array is not closed"
        raise _invalid(json.JSONDecodeError(problem, text, _skip(text, at + 1)), name, 1)


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        seen: dict[str, Any] = {}
        for key, value in pairs:
            if seen.setdefault(key, value) != value:
                raise ValueError(f"the key {key!r} stands twice in one object")
    return members


_DECODER = json.JSONDecoder(
    object_pairs_hook=_object,
    parse_constant=lambda word: None if word == "NaN" else float(word),
)


def _value(text: str, at: int, name: str, first_line: int) -> tuple[Any, int]:
    try:
        value, end = _DECODER.raw_decode(text, at)
        _check_depth([value], limits.MAX_JSON_DEPTH)
    except json.JSONDecodeError as error:
        raise _invalid(error, name, first_line) from error
    except (RecursionError, ValueError) as error:
        problem = str(error).partition(";")[0]
        if isinstance(error, RecursionError):
            problem = f"JSON is nested deeper than the limit of {limits.MAX_JSON_DEPTH} levels"
        line = first_line + text.count("\n", 0, at)
        raise RbotError(f"{problem}.", path=name, line=line) from error
    if text.find("\\", at, end) >= 0 and _SURROGATE.search(text, at, end):
        value = json.loads(well_formed(json.dumps(value, ensure_ascii=False)))
    return value, end


def _check_depth(values: Iterable[Any], room: int) -> None:
    for value in values:
        if type(value) is dict or type(value) is list:
            if room == 0:
                raise RecursionError
            _check_depth(value.values() if type(value) is dict else value, room - 1)


def _invalid(error: json.JSONDecodeError, name: str, first_line: int) -> RbotError:
    line = first_line + error.lineno - 1
    rest = error.doc[error.pos :]
    if rest.startswith(_CONFLICT):
        return RbotError("holds a merge conflict.", path=name, line=line, fix="Resolve it.")
    fix = "Write one JSON value a line, or one JSON array."
    if rest.startswith(("'", "“", "”")):
        fix = 'JSON strings take straight double quotes (").'
    elif (
        rest.startswith(("}", "]", ",}", ",]")) and "," in error.doc[: error.pos + 1].rstrip()[-3:]
    ):
        fix = "Remove the comma before the closing bracket."
    elif not rest.strip() or error.msg.startswith("Unterminated"):
        fix = "The record stops short. Check whether the file was cut off."
    reason = error.msg.removesuffix(" at").removesuffix(" starting")
    problem = f"is not valid JSON: {reason[0].lower()}{reason[1:]} at column {error.colno}."
    return RbotError(problem, path=name, line=line, fix=fix)
