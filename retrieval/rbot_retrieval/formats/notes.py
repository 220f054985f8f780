"""Saying which columns of a suite's files were used, and which were not."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from rbot_retrieval.formats.column_names import hints_of
from rbot_retrieval.formats.columns import TARGETS, Role, setting_lines
from rbot_retrieval.formats.fields import listing
from rbot_retrieval.formats.readers import FileRows

_MEANINGS: dict[Role, str] = {
    "text": "the queries",
    "doc": "the answering documents",
    "quote": "the answering passages",
    "chunk": "the answering chunks",
    "page": "the answering pages",
    "section": "the answering sections",
    "grade": "the grades",
}


def reading_notes(files: Sequence[FileRows], *, has_labels: bool) -> Iterator[str]:
    """Warnings, each of which a line under `[fields]` ends."""
    for file in files:
        layout = file.layout
        yield from (f"{file.name}: {note}" for note in file.notes)
        if layout.recognised:
            lines = _lines(layout.settings)
            yield (
                f"{file.name}: rbot reads {meanings(layout.recognised)}. {unread_note(file)}"
                f"So that this cannot shift, put {lines} under `[fields]` in the config."
            )
        for name, (role, doubt, _) in layout.doubts.items():
            used = {other: role for other in layout.having(role) if role != "grade"}
            yield (
                f"{file.name}: `{name}` may hold {_MEANINGS[role]}, and is not read: {doubt}. "
                f"To read it, put {_lines(layout.settings | used | {name: role})} under `[fields]` "
                f"in the config; if it holds none, {_lines({name: 'ignore'})}."
            )
        if not has_labels and not layout.doubts and (note := _without_labels(file)):
            yield f"{file.name} gives no labels. {note}"


def _lines(roles: Mapping[str, Role]) -> str:
    return " and ".join(f"`{line}`" for line in setting_lines(roles))


def meanings(roles: Mapping[str, Role]) -> str:
    return ", ".join(f"`{name}` as {_MEANINGS[role]}" for name, role in roles.items())


def unread_note(file: FileRows) -> str:
    """A sentence that names the columns which play no part, or nothing."""
    layout = file.layout
    unread = [column.name for column in layout.free if column.name not in layout.doubts]
    if layout.having(*TARGETS):
        # Beside a document, a team may judge a hit by the words that it must contain.
        unread += (name for name in layout.having("answer") if hints_of(name).noun == "terms")
    names = [f"`{name}`" for name in unread]
    return f"rbot does not read {listing(names, 12)}. " if names else ""


def _without_labels(file: FileRows) -> str:
    layout, sentences = file.layout, []
    if answers := [f"`{name}`" for name in layout.having("answer")]:
        sentences.append(f"`rbot labels review` proposes some from {listing(answers)}.")
    if (unread := unread_note(file)) and not layout.having(*TARGETS):
        sentences.append(
            f"{unread}If one names the answering documents or quotes "
            'them, put `doc = "NAME"` or `quote = "NAME"` under `[fields]` in the config.'
        )
    return " ".join(sentences)
