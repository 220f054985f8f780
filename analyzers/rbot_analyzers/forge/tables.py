"""The cells of tables as facts, each asked for by its row, its column and the table's subject."""

from __future__ import annotations

import re
from collections.abc import Iterator

from rbot_analyzers.forge import english
from rbot_analyzers.forge.english import MONTH, YEAR
from rbot_analyzers.forge.facts import Fact, period_in, period_of
from rbot_analyzers.forge.passages import Passage, TextTable, cells_of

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
_DATED = re.compile(rf"(?i)^{YEAR} |(?: (?:in|for|of))? {YEAR}$")
_WORDS = re.compile(r"[^\W\d_](?:[^\W\d_]|[ &/'’.-])*")
_VAGUE = frozenset({"other", "total", "thereafter", "amount", "value", "net", "less", "year"})
_BLANK = re.compile(r"(?i)[\W_]*|n/?a")
_DESCRIPTION = re.compile(
    r"(?i)description|meaning|definition|purpose|summary|contents|notes?|details|behaviou?r|effect|"
    r"does|what it \w+"
)
_OF_CLAUSES = (english.AUXILIARIES | english.POINTERS | english.CONJUNCTIONS) - {
    "and",
    "or",
    "other",
}
_MAX_WORDS = 8
_DISTINCTIVE = 8


def cell_facts(row: Passage, *, foreign: bool) -> Iterator[Fact]:
    """A fact for each cell of a row that has a value, a clear name and a clear subject.

    The table of a `foreign` document is asked about in its own words alone.
    """
    table, cells = row.table, cells_of(row.text)
    if table is None or len(cells) != len(table.header) or not (subject := _subject(row, table)):
        return
    columns = [_UNITS.sub("", name).strip() for name in table.header]
    name = _UNITS.sub("", cells[0]).strip()
    # Where the subject names one column, the table is not known to be about the others.
    named = [each for each in columns[1:] if " " in each and each.lower() in subject.lower()]
    asked = set()
    for column, value in zip(columns[1:], cells[1:], strict=True):
        # A year among amounts is a heading that slipped, or a dash that was badly decoded.
        if (
            columns.count(column) > 1
            or (named and column not in named)
            or _BLANK.fullmatch(value)
            or re.search(YEAR, value.strip("$"))
        ):
            continue
        worded = _worded(subject, None if foreign else columns[0], name, column, value)
        if worded and worded not in asked:
            asked.add(worded)
            ask, about, period = worded
            yield Fact(ask, about, value, row, period or period_of(row))


def _worded(
    subject: str, kind: str | None, name: str, column: str, value: str
) -> tuple[str, str, str] | None:
    """How a cell is asked for, the words that name it, and its year.

    `kind` heads the column of names, and is None where no English may be added.
    """
    if _PERIOD.fullmatch(column) and _is_name(name):
        return _within(subject, name), name, period_in(column) or ""
    if re.fullmatch(YEAR, name):
        if set(column.lower().split()) <= _VAGUE:
            return subject, subject, name
        return (_within(subject, column), column, name) if _is_name(column) else None
    if not _is_name(name):
        return None
    if _only_describes(column, value):
        # One everyday word beside a page's title, such as `error`, asks for nothing in particular.
        is_specific = not (name.isalpha() and len(name) < _DISTINCTIVE) or value[-1:].isdigit()
        return (_within(subject, name), name, "") if is_specific else None
    # A column of changes or of some months belongs to a year that its heading does not give.
    if not _is_name(column) or re.search(r"(?i)\b(?:change|ended)\b", column):
        return None
    if column.lower() in subject.lower():
        return _within(subject, name), f"{name} {column}", ""
    crossing = f"{name}, {column}" if kind is None else _crossing(kind, name, column, value)
    return _within(subject, crossing), f"{name} {column}", ""


def _only_describes(column: str, value: str) -> bool:
    """Whether a column says what its row is, so that nobody would type its heading.

    Such a heading is often the start of a sentence that the cell ends: `Shows`, `A problem`.
    """
    words = column.lower().split()
    if set(words) <= _VAGUE or _DESCRIPTION.fullmatch(column):
        return True
    if re.match(r"\W*\d", value):
        return False
    is_clause = words[0] in english.FUNCTION_WORDS or not english.ARTICLES.isdisjoint(words)
    return is_clause or len(words) == 1 or not english.VERBS.keys().isdisjoint(words)


def _crossing(kind: str, name: str, column: str, value: str) -> str:
    """A question where the column is plainly a property of the row; else the two names."""
    what, words = english.uncapitalised(column), name.count(" ") + 1
    is_noun = kind.isalpha() and kind.istitle() and not re.search(r"[^su]s$", kind)
    if not (is_noun and " " in column and words <= 2):
        return f"{name}, {what}"
    thing = english.uncapitalised(name) if words > 1 else f"{name} {kind.lower()}"
    if not re.search(r"[^su]s$", what):
        return f"what is the {what} for the {thing}"
    return f"{'how many' if value.isdigit() else 'what are the'} {what} for the {thing}"


def _within(subject: str, text: str) -> str:
    """The text after its subject, unless it has nearly all of the subject's words itself."""
    words = subject.lower().split()
    repeated = sum(word in re.split(r"[ ,]", text.lower()) for word in words)
    return text if repeated >= 0.75 * len(words) else f"{subject}: {text}"


def _is_name(text: str) -> bool:
    words = text.lower().split()
    return (
        bool(_WORDS.fullmatch(text))
        and len(words) <= _MAX_WORDS
        and 1 < max(map(len, words)) <= 15
        and not set(words) <= _VAGUE
        and words[0] != "less"
        and _OF_CLAUSES.isdisjoint(words)
        and words[-1] not in english.PREPOSITIONS | english.CONJUNCTIONS | english.ARTICLES
    )


def _subject(row: Passage, table: TextTable) -> str | None:
    """What the table is about: as its caption says, or else the title of its page."""
    for pattern in _CAPTIONS:
        if found := re.search(pattern, table.caption, re.I):
            subject = _TAIL.sub("", _LEAD_IN.sub("", found["subject"])).strip()
            subject = re.sub(r"(?i)\b(?:these|those|our|its|(?:the )?company['’]s) ", "", subject)
            if " " in subject and _is_name(subject):
                return subject
    # A title's year is asked for as the fact's own, which lets other years be its twins.
    undated = (_DATED.sub("", _UNITS.sub("", name)) for name in (row.title, row.heading))
    titles = (re.sub(r"^\W+|\W+$", "", name) for name in undated)
    return next((name for name in titles if 0 < len(name.split()) <= 6), None)
