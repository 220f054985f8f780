"""What a column holds, judged by its name and by its values against the corpus."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from statistics import median

from rbot_retrieval.formats.cells import Column, is_grade, parts_of
from rbot_retrieval.formats.column_names import hints_of, words_of
from rbot_retrieval.formats.columns import Guess
from rbot_retrieval.formats.references import Library

_FILE_OR_URL = re.compile(r"\w\.[A-Za-z]{2,5}\b|://")
_NUMBERS = re.compile(r"(?:p+(?:ages?)?\.?\s*)?\d[\d\s,;|.–-]*", re.IGNORECASE)
MOST, NEARLY_ALL = 0.5, 0.8
_PASSAGE = 30
"""From this many characters, a text stands in a document by design and not by chance."""


def guess_role(column: Column, library: Library) -> Guess | None:
    hints, texts = hints_of(column.name), column.texts
    if (
        hints.contrary
        or not texts
        or (hints.noun in ("question", "grade") and holds_grades(column))
    ):
        return None
    if hints.noun == "page" and all(map(_NUMBERS.fullmatch, texts)):
        return Guess("page", None if library.corpus else "there is no `corpus` to find pages in")
    guess = _by_name(column) if library.corpus is None else _by_values(column, library)
    is_answer = hints.noun in ("answer", "terms") or (hints.gold and hints.noun is None)
    return guess or (Guess("answer") if is_answer else None)


def _by_name(column: Column) -> Guess | None:
    """Without a corpus, only a name that leaves no doubt counts."""
    hints = hints_of(column.name)
    doubt = None if hints.gold else "there is no `corpus` to hold its values against"
    if hints.noun == "passage" or (hints.noun in ("doc", "chunk") and is_prose(column)):
        is_sure = words_of(column.name) & {"evidence", "quote", "excerpt"}
        return Guess("quote", None if is_sure else doubt)
    are_files = share_of(column.texts, lambda t: " " not in t and _FILE_OR_URL.search(t)) >= MOST
    if hints.noun == "doc" and (hints.gold or are_files):
        return Guess("doc", None if are_files else doubt)
    if hints.noun == "chunk":
        return Guess("chunk", doubt)
    return Guess("doc", doubt) if are_files and hints.noun in (None, "page") else None


def _by_values(column: Column, library: Library) -> Guess | None:
    hints, texts = hints_of(column.name), column.texts
    if hints.noun == "section" and (share := share_of(texts, library.has_heading)) >= MOST:
        return Guess("section")
    as_doc = _as_documents(column, library)
    if as_doc and not as_doc.doubt:
        return as_doc
    as_quote = None if hints.noun in ("answer", "terms", "other") else _as_quotes(column, library)
    may_be_headings = hints.gold and hints.noun in ("passage", "doc", "chunk")
    is_open = not as_quote or as_quote.doubt
    if may_be_headings and is_open and share_of(texts, library.has_heading) >= NEARLY_ALL:
        return Guess("section")
    if hints.noun == "section" and not (as_doc or as_quote):
        return Guess("section", f"{share:.0%} of its values are headings in the corpus")
    return as_quote if as_quote and not (as_quote.doubt and as_doc) else as_doc


def _as_documents(column: Column, library: Library) -> Guess | None:
    noun, gold, _ = hints_of(column.name)
    names = [name for text in column.texts if len(text) < 2000 for name in names_in(text, library)]
    is_named = noun in ("doc", "chunk", "page") or (noun in (None, "grade") and gold)
    if not names or (all(name.isdecimal() for name in names) and not is_named):
        return None
    found = [
        library.find(name) or (is_named and library.find(_loosely_named(name, library)))
        for name in names
    ]
    share = sum(bool(t and (is_named or not t.is_short)) for t in found) / len(names)
    literal = sum(bool(target and target.literal) for target in found) / len(names)
    is_enough = share >= (MOST if gold else NEARLY_ALL) or literal >= MOST
    if literal >= NEARLY_ALL or (is_named and (is_enough or (gold and noun and literal))):
        return Guess("doc")
    missing = [name for name, target in zip(names, found, strict=True) if not target]
    if noun == "chunk" and not is_prose(column):
        return Guess("chunk", f"rbot knows no chunk such as {missing[0][:80]!r}")
    if share >= NEARLY_ALL and noun in (None, "other"):
        return Guess("doc", "its values fit documents only by their names or titles")
    are_files = share_of(names, lambda name: len(name) < 200 and _FILE_OR_URL.search(name)) >= MOST
    if missing and (
        literal or (noun == "doc" and (gold or share)) or (are_files and not is_prose(column))
    ):
        told = f"{share:.0%} of its values name a document of the corpus"
        return Guess("doc", f"{told}, and {missing[0][:80]!r} does not")
    return None


def _loosely_named(name: str, library: Library) -> str:
    """A document that a pattern or another splitter's chunk id stands for."""
    return next(iter(library.matching(name)), None) or library.without_ordinal(name) or "\0"


def _as_quotes(column: Column, library: Library) -> Guess | None:
    noun, gold, _ = hints_of(column.name)
    texts = column.texts
    is_long = median(map(len, texts)) >= _PASSAGE
    is_positive = noun is None and words_of(column.name) & words_of("positive pos relevant")
    is_named = noun == "passage" or is_positive or (noun in ("doc", "chunk") and (gold or is_long))
    are_ids = "id" in words_of(column.key) or all(map(_NUMBERS.fullmatch, texts))
    if not (is_named or (is_long and not gold)) or are_ids:
        return None
    holders = [len(library.holders(text)) for text in texts]
    share = sum(map(bool, holders)) / len(texts)
    telling = is_long or holders.count(1) / len(texts) >= MOST
    if share >= (MOST if is_named else NEARLY_ALL) and telling:
        return Guess("quote")
    if share >= MOST:
        return Guess("quote", "its texts may stand in the corpus by chance")
    told = f"only {share:.0%} of its texts stand in the corpus"
    return Guess("quote", told) if noun == "passage" or (is_named and is_long) else None


def names_in(cell: str, library: Library) -> list[str]:
    """The documents that a cell names. A name may hold a comma, so the corpus decides."""
    parts = parts_of(cell)
    if len(parts) < 2 or cell in (library.corpus or ()):
        return [cell]
    if all(_FILE_OR_URL.search(part) for part in parts):
        return parts
    return parts if not library.find(cell) and any(map(library.find, parts)) else [cell]


def share_of(texts: Sequence[str], test: Callable[[str], object]) -> float:
    return sum(bool(test(text)) for text in texts) / max(len(texts), 1)


def holds_grades(column: Column) -> bool:
    return all(map(is_grade, column.values))


def is_prose(column: Column) -> bool:
    texts = column.texts
    return share_of(texts, lambda t: t.count(" ") > 11 and len(parts_of(t)[0]) > _PASSAGE) > MOST
