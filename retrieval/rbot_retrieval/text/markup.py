"""Blanking what in Markdown, reStructuredText and inline HTML is no part of what a text says.

Each function returns a text of the same length, so offsets hold for the source. A rule looks only
at the characters beside it, so a quote or a chunk loses the same markup as its document does.
"""

from __future__ import annotations

import html
import re
from collections.abc import Callable
from html.entities import html5

PAD = "\0"
"""Fills the rest of a stretch that stands for fewer characters. Unlike a space, it ends no word."""

_MAX_LINK_TEXT = 300
_DASH = "-\u2010-\u2015\u2212\ufe58\ufe63\uff0d"
_ATTRIBUTES = r"(?:\s+[\w:-]+\s*=\s*(?:\"[^\"<>]*\"|'[^'<>]*'|[^\s\"'<>]+))*"
# Other names in angle brackets may be placeholders, types or the subject of the text.
_FORMATTING = (
    "a|abbr|b|blockquote|br|center|cite|code|dd|details|div|dl|dt|em|font|h[1-6]|hr|i|img|kbd|li"
    "|mark|ol|p|pre|samp|small|span|strong|sub|summary|sup|table|tbody|td|th|thead|tr|tt|u|ul|var"
)
_ANY_TAG = re.compile(r"</?[A-Za-z][\w-]*(?:\s+[\w-]+=[^<>]*)?/?>")


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])


def _link_target(found: re.Match[str]) -> str:
    """`handlers[name](request)` and `rows[i][j]` are code."""
    text, at = found.string, found.start()
    opening = text.rfind("[", max(0, at - _MAX_LINK_TEXT), at)
    before = text[opening - 1] if opening > 0 else " "
    return found[0] if before == "]" or (before.isascii() and before.isalnum()) else _blank(found)


def _entity(found: re.Match[str]) -> str:
    known = found[0][1] == "#" or found[0][1:] in html5
    return (html.unescape(found[0]) if known else found[0]).ljust(len(found[0]), PAD)


_Rules = tuple[tuple[re.Pattern[str], Callable[[re.Match[str]], str]], ...]

# Each pattern starts with one fixed character, which lets a search skip ahead to it.
_WITH_WORDS: _Rules = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\]\((?:[^()\s]|\([^()\s]*\)){0,2000}(?:\s+\"[^\"\n]*\")?\)", _link_target),
        (r"\]\[[^\[\]\n]{0,100}\]", _link_target),
        (r"\](?<=\S\]): +<?(?:\w+://|[./#])\S*(?: +\"[^\"\n]*\")?(?=\n|$)", _blank),
        (r"<(?<=\s<)[^<>`\s]+>(?=`)", _blank),
        (rf"</?(?:{_FORMATTING}){_ATTRIBUTES}\s*/?>", _blank),
        (r":(?<![\w:]:)(?:[a-z]+:){1,2}(?=`[^`\s])", _blank),
        (r"\{(?:\s?#[\w-]+\s?\}|[a-z]+\}(?=`[^`\s]))", _blank),
        (r"\\(?=_)", lambda _: PAD),
        (r"&(?:[A-Za-z][A-Za-z\d]{1,31}|#\d{1,7}|#[xX][\da-fA-F]{1,6});", _entity),
        (rf"_(?:(?<![\w{PAD}]_)_*|(?<!__)_*+(?!\w))", _blank),
    )
)
# Marks that carry a meaning beside a figure stay there: `2 * 3`, `-5`, `10 - 20`, `> 5`, `#7`.
_MARKS: _Rules = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\*(?!(?<=\d\*)\*?\d|(?<=\d \*)\*? \d|(?<=\d\*\*)\d)", _blank),
        (r":(?:(?=--+[ :|])|(?<=--:))", _blank),
        (rf"[{_DASH}](?!\d|(?<=\d.)\s+\d|(?<=\d .)\s+\d)", _blank),
        (r"#(?<![^\s#]#)#*+(?=\s)", _blank),
        (r">(?<![^\n]>)(?: ?>)*(?! ?[\d=])", _blank),
        (r"\+(?<![^\n]\+)(?= )", _blank),
        (r"!(?=\[)", _blank),
        (r"\\(?=[^\w\s]|$)", _blank),
        (r"\|(?<!\|\|)(?!\|)", _blank),
        (r"={3,}+(?=\n|$)(?<![^=\n]===)|~{3,}|\^{3,}", _blank),
    )
)


def without_markup(text: str) -> str:
    """Entities are read. Link targets, formatting tags, roles and emphasis by `_` are blanked."""
    return _applied(_WITH_WORDS, text)


def without_marks(text: str) -> str:
    """Blanks markup that holds no word, such as `*`, `#` and `|`, and also hyphens and dashes."""
    return _applied(_MARKS, text)


def without_tags(text: str) -> str:
    """Blanks anything that looks like a tag, as a loader may."""
    return _ANY_TAG.sub(_blank, text)


def _applied(rules: _Rules, text: str) -> str:
    for pattern, replacement in rules:
        text = pattern.sub(replacement, text)
    return text
