"""A reference that one edition of a manual writes with its target's title, and another without."""

from __future__ import annotations

import re

from rbot_retrieval.text.quotes import fold

_TITLED = re.compile(r'\b((?:\d+|[A-Z])(?:\.\d+)*),?\s+(?:“([^“”]{1,200})”|"([^"]{1,200})")')


def without_titles(quote: str) -> str:
    """`see Section 1.2, “Set-up”` as `see Section 1.2`."""
    return _TITLED.sub(r"\1", quote)


def has_titles(text: str, quote: str) -> bool:
    """Whether each of a quote's references has its title from a heading or caption of the text."""
    return all(_heads(text, each[1], fold(each[2] or each[3])) for each in _TITLED.finditer(quote))


def _heads(text: str, number: str, title: str) -> bool:
    starts = re.finditer(rf"(?m)^[# ]*(?:[^\W\d]+\s)?{re.escape(number)}[.:]?\s", text)
    after = (text[start.end() : start.end() + 2 * len(title) + 20] for start in starts)
    return bool(title) and any(fold(line).startswith(title) for line in after)
