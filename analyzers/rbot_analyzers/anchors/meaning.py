"""Signs that an edit changes what a passage says, or leaves it saying nothing."""

from __future__ import annotations

import re
from collections import Counter

from rbot_analyzers.anchors.edits import is_respelled, plain, terms
from rbot_analyzers.report.labels import Alteration
from rbot_retrieval.text.terms import FUNCTION_WORDS

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve"
_DIGITS = {word: str(value) for value, word in enumerate(_SMALL.split())}
_NUMBER = (
    r"\d+(?:[.,]\d+)*|[〇一二三四五六七八九十百千万]"
    rf"|\b(?:{'|'.join(word for word in _DIGITS if word != 'one')}|hundred|thousand|million"
    r"|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
    # Only a unit tells this figure from the pronoun.
    r"|one(?=[ -](?:\w*second|minute|hour|day|week|month|year|time|\w*byte|[kmgt]i?b|percent)\b))\b"
)
_FIGURE = re.compile(
    rf"((?<!\w)-|[$€£¥≤≥] ?)?({_NUMBER})(?=[*`]*[ -]?([%$€£¥]|[^\W\d\u2e80-\u9fff]+|\w)?)"
)
_NAME = re.compile(r"\b(?!usd|eur|gbp)[a-z]{2,}[-/]?\d[\w.]*")
"""Jinja2, HTTP/2 and UTF-8 measure nothing."""
_NOT = re.compile(r"not|cannot|\w+n't")
_NEGATION = re.compile(
    r"no|never|none|nor|neither|without|unless|except|non|false|off|disabl\w+|exclud\w+"
    r"|den(?:y|ied|ies)|forbid\w*|prohibit\w*|optional"
    r"|nicht|kein\w*|nie|ohne|pas|jamais|sans|nunca|sin|não|не|нет|[不没无未非]"
)
_OPPOSING = ("un", "in", "im", "dis", "non")
_POINTER = re.compile(
    r"(?<!can )(?<!to )(?<!ll )(?<!not )\bsee\b"
    r"|\b(?:refer to|consult|visit|documented|elsewhere|look (?:at|in|up)"
    r"|(?:contact|ask) (?:us|our|your|the|an?|support|sales|customer)"
    r"|(?:described|explained|covered|listed|found|detailed|discussed|shown|given|moved)"
    r" (?:in|on|at|to|under|below|above|here)"
    r"|(?:in|on|at|to|under|as|per|read|reading|check|checking) (?:\S+ ){0,4}\W*"
    r"(?:docs|documentation|faq|readme|manual|guide|handbook|reference|wiki|website|help cent\w+"
    r"|page|section|article|chapter)"
    r"|tb[acd]|todo|fixme|coming soon|lorem ipsum|siehe|voir|consultez|véase|consulte)\b"
    r"|\[here\b|见|\b(?:is|are|the|of)[ .…]*$"
)
"""Words that send the reader elsewhere, a placeholder, or a sentence that breaks off."""
_LINK = re.compile(r"\]\((?!https?://)|\]\[|https?://|:(?:ref|doc):`")


def alterations(old: str, new: str) -> tuple[Alteration, ...]:
    """The kinds of edit that are likely to change what a text says."""
    changed: dict[Alteration, bool] = {
        "figure": figures(old) != figures(new),
        "negation": is_negated(old, new),
    }
    return tuple(kind for kind, is_changed in changed.items() if is_changed)


def figures(text: str) -> list[tuple[str, str, str]]:
    """Each figure with its sign or currency, and with the word after it, which may be its unit."""
    return [
        (sign.strip(), _DIGITS.get(value, value), unit.rstrip("s") * (unit not in FUNCTION_WORDS))
        for sign, value, unit in _FIGURE.findall(plain(text))
    ]


def is_negated(old: str, new: str) -> bool:
    """Whether an edit adds or drops a negation, or turns a word into its opposite."""
    before, after = terms(old), terms(new)
    removed, added = set(before) - set(after), set(after) - set(before)
    return _negations(before) != _negations(after) or any(
        prefix + word in others
        for words, others in ((removed, added), (added, removed))
        for word in words - FUNCTION_WORDS
        for prefix in _OPPOSING
    )


def _negations(words: list[str]) -> Counter[str]:
    spelt_out = ("not" if _NOT.fullmatch(word) else word for word in words)
    return Counter(word[:5] for word in spelt_out if word == "not" or _NEGATION.fullmatch(word))


def drops_the_answer(old: str, new: str, following: tuple[str, str] = ("", "")) -> bool:
    """Whether an edit takes out every figure, or trades words for a pointer to another place.

    `following` is the sentence after each. The weaker the pointer, the more words must go.
    """
    had, has = (len(figures(_NAME.sub("", plain(text)))) for text in (old, new))
    if had and not has:
        return True
    lost, _ = _traded(old, new)
    if _pointers(new) > _pointers(old):
        return lost > 0
    gains_a_link = len(_LINK.findall(new)) > len(_LINK.findall(old))
    if gains_a_link or _pointers(following[1]) > _pointers(following[0]):
        return has < had or lost > 1
    lost, gained = _traded(*(_POINTER.split(plain(text))[0] for text in (old, new)))
    return _pointers(new) > 0 and lost > 1 and not gained


def _traded(old: str, new: str) -> tuple[int, int]:
    """How many telling words an edit takes out without respelling them, and how many it adds."""
    before, after = (Counter(w for w in terms(t) if w not in FUNCTION_WORDS) for t in (old, new))
    removed, added = (before - after).elements(), after - before
    return sum(not any(is_respelled(word, new) for new in added) for word in removed), added.total()


def _pointers(text: str) -> int:
    return len(_POINTER.findall(plain(text)))
