"""The smallest revert as a suggested change. Its text comes from GitHub's diff, not the report."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from github import UnknownObjectException

from rbot.github.commits import path_in
from rbot.github.outcome import ReviewResult
from rbot.github.subject import Subject
from rbot_analyzers.report import Report
from rbot_analyzers.report.base import Location
from rbot_reporter.render.escaping import backtick_fence
from rbot_retrieval.system.digests import digest_of

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_MOST_LINES = 40


class _Row(NamedTuple):
    sign: str
    text: str
    old: int
    new: int
    """The line's number on each side. A side that lacks it gives the line that follows."""


class _Edit(NamedTuple):
    old: tuple[_Row, ...]
    new: tuple[_Row, ...]

    @property
    def texts(self) -> list[list[str]]:
        return [[row.text for row in side] for side in self]


class Suggestion(NamedTuple):
    path: str
    first: int
    last: int
    lines: list[str]
    """What takes the place of the head's lines from `first` to `last`."""
    id: str
    """The same for as long as the edit is, wherever it moves."""


def keep_suggestion(subject: Subject, outcome: ReviewResult) -> None:
    """Suggest the report's revert once, and delete the project's other suggestions."""
    if subject.pull is None or outcome.report is None or subject.is_superseded():
        return
    client, path = subject.client, f"/pulls/{subject.pull.number}/comments"
    prefix = f"<!-- {outcome.identity.key} revert "
    wanted = _suggestion(subject, subject.pull.number, outcome.report)
    marker = wanted and f"{prefix}{wanted.id} -->"

    def keep() -> None:
        is_made = False
        for comment in client.listed(path):
            author = (comment["user"] or {}).get("login")
            if not (comment["body"].startswith(prefix) and client.is_own(author)):
                continue
            if marker and comment["body"].startswith(marker) and not is_made:
                is_made = True
                continue
            with suppress(UnknownObjectException):
                client.rest("DELETE", f"/pulls/comments/{comment['id']}")
        if wanted and not is_made:
            place = {"path": wanted.path, "line": wanted.last, "side": "RIGHT"}
            if wanted.first < wanted.last:
                place |= {"start_line": wanted.first, "start_side": "RIGHT"}
            body = f"{marker}\n{_body(wanted)}"
            client.rest("POST", path, {"body": body, "commit_id": subject.commit, **place})

    client.call("suggest the revert", "pull-requests: write", keep)


def _body(suggestion: Suggestion) -> str:
    text = "".join(f"{line}\n" for line in suggestion.lines)
    fence = backtick_fence(text, 3)
    return f"With this edit reverted, rbot's check passes.\n\n{fence}suggestion\n{text}{fence}\n"


def _suggestion(subject: Subject, number: int, report: Report) -> Suggestion | None:
    revert = report.attribution and report.attribution.revert
    if not (revert and revert.check_passes and revert.lines and len(revert.locations) == 1):
        return None
    (place,) = revert.locations
    path = path_in(report.project.folder, place.path)
    shown = checked = subject.client.patches(number).get(path, "")
    # The report counts lines in the merge commit, and a suggestion in the branch.
    merge = (report.head and report.head.commit) or subject.commit
    if merge != subject.commit and merge.isalnum():
        checked = subject.client.commit(merge).files.get(path, "")
    return suggest(path, place, revert.lines, checked=checked, shown=shown)


def suggest(
    path: str, place: Location, size: int, *, checked: str, shown: str
) -> Suggestion | None:
    """The undoing of the edit of `size` lines at a place in one diff, on the lines of another."""

    def begins_there(edit: _Edit) -> bool:
        if place.side == "base":
            return not edit.new and edit.old[0].old == place.line
        return bool(edit.new) and edit.new[0].new == place.line

    edits = (edit for edit in _edits(_rows(checked)) if max(map(len, edit)) == size)
    if size > _MOST_LINES or (found := next(filter(begins_there, edits), None)) is None:
        return None
    rows = _rows(shown)
    alike = {edit for edit in _edits(rows) if edit.texts == found.texts}
    if found not in alike and len(alike) != 1:
        return None
    old, new = found if found in alike else alike.pop()
    lines, name = [row.text for row in old], digest_of([path, found.texts])
    if new:
        return Suggestion(path, new[0].new, new[-1].new, lines, name)
    # Removed lines have no place of their own, so they come back beside a neighbour.
    kept = {row.new: row.text for row in rows if row.sign != "-"}
    if (line := old[0].new) in kept:
        return Suggestion(path, line, line, [*lines, kept[line]], name)
    if line - 1 in kept:
        return Suggestion(path, line - 1, line - 1, [kept[line - 1], *lines], name)
    return None


def _rows(patch: str) -> list[_Row]:
    rows, old, new = [], 0, 0
    for line in patch.split("\n"):
        if header := _HUNK.match(line):
            old, new = int(header[1]), int(header[2])
        elif line.startswith((" ", "-", "+")):
            rows.append(_Row(line[0], line[1:].removesuffix("\r"), old, new))
            old, new = old + (line[0] != "+"), new + (line[0] != "-")
    return rows


def _edits(rows: list[_Row]) -> Iterator[_Edit]:
    """Each run of changed lines, then each of its lines that can be undone alone."""
    for is_changed, group in groupby(rows, key=lambda row: row.sign != " "):
        if not is_changed:
            continue
        run = list(group)
        old, new = (tuple(row for row in run if row.sign == sign) for sign in "-+")
        yield _Edit(old, new)
        for index, row in enumerate(new if len(run) <= 2 * _MOST_LINES else ()):
            namesakes = [each for each in old if _name(each) == _name(row)]
            if len(namesakes) == 1:
                yield _Edit((namesakes[0],), (row,))
            elif len(old) == len(new):
                yield _Edit((old[index],), (row,))


def _name(row: _Row) -> str:
    return re.split("[=:]", row.text)[0].strip()
