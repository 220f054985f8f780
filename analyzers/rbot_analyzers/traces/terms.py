"""The words of a query, and their stems."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache

from rbot_retrieval.text.terms import Analyzer

_WORDS = Analyzer((), None)
_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about after all also am an and any are as at be been before being between both but by
        can could d did do does doing during each for from get had has have he her here his how i if
        in into is it its ll m many may me might more most much must my no not of on one or our out
        over re s shall she should so some such t than that the their them then there these they
        this those through to under up us ve was we were what when where which while who whom whose
        why will with would you your""",
    )
)


def words_of(text: str) -> list[str]:
    """Lower-case words, cut as the BM25 stage cuts them."""
    return _WORDS.terms(text)


def terms_of(text: str) -> dict[str, str]:
    """The English stem of each word that is not a stop word, with the word that it stands for."""
    words = [word for word in words_of(text) if word not in _STOP_WORDS]
    return dict(zip(_stemmer()(words), words, strict=True))


@cache
def _stemmer() -> Callable[[list[str]], list[str]]:
    import Stemmer

    stem: Callable[[list[str]], list[str]] = Stemmer.Stemmer("english").stemWords
    return stem
