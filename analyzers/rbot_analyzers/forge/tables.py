"""The cells of tables as facts, each asked for by its row, its column and the table's subject."""

from __future__ import annotations

import re
from collections.abc import Iterator

from rbot_analyzers.forge import english
from rbot_analyzers.forge.english import MONTH, YEAR
from rbot_analyzers.forge.facts import Fact, period_in, period_of
from rbot_analyzers.forge.passages import Passage, Table, cells_of

_CAPTIONS = (
    r"(?:following table|table below) (?:summari[sz]es|presents|shows|lists|sets forth|provides|"
    r"details|gives) (?P<subject>.*)",
    r"following (?:is|are) (?P<subject>.*)",
    r"^(?P<subject>.*?) (?:(?:is|are|was|were) (?:\w+ed )?as follows|"
    r"(?:consist(?:s|ed)? of|include[sd]?) the following)",
)
_LEAD_IN = re.compile(
    r"(?i)^(?:(?:the|an?|our|certain|information (?:about|concerning|on|regarding)|"
    r"(?:summary|analysis|reconciliation|components|details|breakdown) of) )+"
)
_TAIL = re.compile(
    rf"(?i)(?: (?:as of|at|during|for (?:the|each|\d+)|in (?:{MONTH}|\d+)|comparing|which|that)\b"
    r"|[,:;(.]).*"
)
_UNITS = re.compile(r"(?i)\s*\([^()]*\)|\b(?:amounts? )?in (?:thousands|millions|billions)\b.*")
_PERIOD = re.compile(rf"(?i)(?:(?:years? ended |as of |at )?(?:{MONTH}) \d\d?,? |fiscal )?{YEAR}")
_WORDS = re.compile(r"[^\W\d_](?:[^\W\d_]|[ &/'’.-])*")
_VAGUE = frozenset({"other", "total", "thereafter", "amount", "value", "net", "less", "year"})
_BLANK = re.compile(r"(?i)[\W_]*|n/?a")
_DESCRIPTION = re.compile(r"(?i)description|meaning|purpose|summary|contents|does|what it \w+")
_OF_CLAUSES = (english.AUXILIARIES | english.POINTERS | english.CONJUNCTIONS) - {
    "and",
    "or",
    "other",
}
_MAX_WORDS = 8


def cell_facts(row: Passage) -> Iterator[Fact]:
    """A fact for each cell of a row that has a value, a clear name and a clear subject."""
    table, cells = row.table, cells_of(row.text)
    if table is None or len(cells) != len(table.header) or not (subject := _subject(row, table)):
        return
    columns = [_UNITS.sub("", name).strip() for name in table.header]
    name = _UNITS.sub("", cells[0]).strip()
    for column, value in zip(columns[1:], cells[1:], strict=True):
        # A year among amounts is a heading that slipped, or a dash that was badly decoded.
        if (
            columns.count(column) > 1
            or _BLANK.fullmatch(value)
            or re.search(YEAR, value.strip("$"))
        ):
            continue
        if worded := _worded(subject, columns[0], name, column, value):
            ask, about, period = worded
            yield Fact(ask, about, value, row, period or period_of(row))


def _worded(
    subject: str, kind: str, name: str, column: str, value: str
) -> tuple[str, str, str] | None:
    """How a cell is asked for, the words that name it, and its year."""
    if _PERIOD.fullmatch(column) and _is_name(name):
        return _within(subject, name), name, period_in(column) or ""
    if re.fullmatch(YEAR, name):
        if set(column.lower().split()) <= _VAGUE:
            return subject, subject, name
        return (_within(subject, column), column, name) if _is_name(column) else None
    if not _is_name(name):
        return None
    if set(column.lower().split()) <= _VAGUE or _DESCRIPTION.fullmatch(column):
        return _within(subject, name), name, ""
    # A column of changes or of some months belongs to a year that its heading does not give.
    if not _is_name(column) or re.search(r"(?i)\b(?:change|ended)\b", column):
        return None
    return _within(subject, _crossing(kind, name, column, value)), f"{name} {column}", ""


def _crossing(kind: str, name: str, column: str, value: str) -> str:
    """A question where the column is plainly a property of the row; else the two names."""
    what, words = english.uncapitalised(column), name.count(" ") + 1
    if not (kind.isalpha() and kind.istitle() and " " in column and words <= 2):
        return f"{name}, {what}"
    thing = english.uncapitalised(name) if words > 1 else f"{name} {kind.lower()}"
    if not re.search(r"[^su]s$", what):
        return f"what is the {what} for the {thing}"
    return f"{'how many' if value.isdigit() else 'what are the'} {what} for the {thing}"


def _within(subject: str, text: str) -> str:
    return text if subject.lower() in text.lower() else f"{subject}: {text}"


def _is_name(text: str) -> bool:
    words = text.lower().split()
    return (
        bool(_WORDS.fullmatch(text))
        and len(words) <= _MAX_WORDS
        and max(map(len, words)) <= 15
        and not set(words) <= _VAGUE
        and words[0] != "less"
        and _OF_CLAUSES.isdisjoint(words)
        and words[-1] not in english.PREPOSITIONS | english.CONJUNCTIONS | english.ARTICLES
    )


def _subject(row: Passage, table: Table) -> str | None:
    """What the table is about: as its caption says, or else the title of its page."""
    for pattern in _CAPTIONS:
        if found := re.search(pattern, table.caption, re.I):
            subject = _TAIL.sub("", _LEAD_IN.sub("", found["subject"])).strip()
            subject = re.sub(r"(?i)\b(?:these|those|our|its|(?:the )?company['’]s) ", "", subject)
            if " " in subject and _is_name(subject):
                return subject
    titles = (re.sub(r"^\W+|\W+$", "", _UNITS.sub("", name)) for name in (row.title, row.heading))
    return next((name for name in titles if 0 < len(name.split()) <= 6), None)
