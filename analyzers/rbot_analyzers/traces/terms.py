"""The words of a query, and their stems."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from rbot_retrieval.text.terms import FUNCTION_WORDS, Analyzer

_WORDS = Analyzer((), None)


def words_of(text: str) -> list[str]:
    """Lower-case words, cut as the BM25 stage cuts them."""
    return _WORDS.terms(text)


def terms_of(text: str) -> dict[str, str]:
    """The English stem of each word that is not a stop word, with the word that it stands for."""
    words = [word for word in words_of(text) if word not in FUNCTION_WORDS]
    return dict(zip(_stemmer()(words), words, strict=True))


@cache
def _stemmer() -> Callable[[list[str]], list[str]]:
    import Stemmer

    stem: Callable[[list[str]], list[str]] = Stemmer.Stemmer("english").stemWords
    return stem
