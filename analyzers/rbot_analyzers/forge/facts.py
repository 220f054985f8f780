"""Questions from sentences that state a figure or a place.

There is no parser here, so only a few plain sentence patterns are turned round. A sentence that
fits none gives no question, which is better than a bad one.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from rbot_analyzers.forge import english
from rbot_analyzers.forge.english import MONTH, YEAR
from rbot_analyzers.forge.passages import Passage, plain

_NUMBER = r"\d[\d,]*(?:\.\d+)?"
_COUNT = rf"(?:{_NUMBER}|{'|'.join(english.NUMBER_WORDS[2:])}|twenty|thirty|fifty|ninety)"
_ABOUT = r"(?:(?:approximately|about|roughly|at most|at least|up to|only|just|nearly) )?"
_MONEY = rf"(?P<value>[$€£]{_NUMBER}|{_NUMBER} cents)"
_AMOUNT = rf"(?P<value>[$€£]{_NUMBER}|{_NUMBER}(?= ?%| percent| cents| [KMGT]B\b))"
_UNIT = r"(?:working |business |calendar )?(?:second|minute|hour|day|week|month|year)s?\b"
_TIME = rf"(?P<value>{_COUNT}) {_UNIT}"
_DATE = rf"(?:(?:{MONTH}) \d\d?,? |\d\d? (?:{MONTH}) |fiscal (?:year )?)?{YEAR}"
_OPENING = re.compile(rf"(?i)(?:as of|at|in|during|for) {_DATE},? ")
_VERSION = re.compile(r"(?:\b[A-Z][A-Za-z]*[A-Z] )?\b(?:v|[Vv]ersion )\d+(?:\.\d+)*\b")
_NAME = r"(?P<value>[A-ZÀ-Þ][\w-]+)"
_MAX_SUBJECT = 9

# What follows the verb, and the question that asks for it.
_AFTER_BE = (
    (rf"{_ABOUT}{_AMOUNT}", "What {be} {subject}"),
    (rf"{_ABOUT}{_TIME}(?! old| long| ahead| late| off)", "How long {be} {subject}"),
    (rf"as large as {_AMOUNT}", "How large {be} {subject} {verb}"),
    (rf"(?P<verb>\w+ed|kept|held|valid) for {_ABOUT}{_TIME}", "How long {be} {subject} {verb}"),
    (rf"(?P<verb>\w+ed|sent|due|paid) (?:after|within) {_TIME}", "How soon {be} {subject} {verb}"),
    (rf"(?P<verb>\w+ed|taken|sent|paid) every {_TIME}", "How often {be} {subject} {verb}"),
    (rf"(?P<verb>\w+ed) at least {_TIME} (?:before|ahead)", "How early {be} {subject} {verb}"),
    (
        rf"(?P<verb>reimbursed|billed|charged|paid|taxed) at {_AMOUNT}",
        "At what rate {be} {subject} {verb}",
    ),
    (
        rf"(?P<verb>stored|kept|held|hosted|located|based|built) in (?:[a-z ]{{1,25}} in )?{_NAME}",
        "Where {be} {subject} {verb}",
    ),
)
_AFTER_VERB = {
    "cost pay spend earn receive charge contribute save": (
        (rf"{_ABOUT}{_MONEY}", "How much {helper} {subject} {verb}"),
    ),
    "increase decrease": ((rf"(?:by )?{_ABOUT}{_AMOUNT}", "How much {helper} {subject} {verb}"),),
    "last run take stay wait": (
        (rf"(?:for )?{_ABOUT}{_TIME}", "How long {helper} {subject} {verb}"),
    ),
    "expire lapse start begin arrive": (
        (rf"(?:after|within|in) {_TIME}", "When {helper} {subject} {verb}"),
    ),
    "earn receive get pay": (
        (rf"an? (?P<noun>[a-z]+) of {_AMOUNT}", "What {noun} {helper} {subject} {verb}"),
    ),
    "send hold contain return include allow accept support employ own operate get keep store": (
        (
            rf"{_ABOUT}(?!{YEAR}|{_TIME.replace('P<value>', ':')})(?P<value>{_COUNT}) "
            r"(?P<noun>(?:[a-z-]{3,}[a-rt-z] )?[a-z]{3,}s)\b",
            "How many {noun} {helper} {subject} {verb}",
        ),
    ),
}


class Fact(NamedTuple):
    """Something that a passage states, and how to ask for it."""

    ask: str
    """Without its period and without a question mark."""
    about: str
    """The words that name the thing."""
    value: str
    passage: Passage
    period: str = ""
    """The year or version that the fact holds for."""

    @property
    def text(self) -> str:
        return punctuated(f"{self.ask} in {self.period}" if self.period else self.ask)


def punctuated(text: str) -> str:
    return f"{text}?" if re.search(r"(?i)(^|: )(at )?(what|how|when|where) (?!to )", text) else text


def period_in(text: str) -> str | None:
    """The one year or version that a text names: empty if it has none, and None if several."""
    found = set(re.findall(YEAR, text)) or set(_VERSION.findall(text))
    return None if len(found) > 1 else next(iter(found), "")


def period_of(passage: Passage) -> str:
    """The year or version that a passage's headings or file name put it in."""
    stem = re.sub(r"[_/-]|\.[a-z]+$", " ", passage.doc) if "." in passage.doc else ""
    return period_in(passage.heading) or period_in(passage.title) or period_in(stem) or ""


def stated(passage: Passage) -> Fact | None:
    """The fact that a sentence opens with, if it has a plain form."""
    if passage.table or passage.text.endswith("?"):
        return None
    sentence = plain(passage.text)
    opening = _OPENING.match(sentence)
    words = sentence[opening.end() if opening else 0 :].split(" ")
    for size in range(1, min(_MAX_SUBJECT + 5, len(words) - 1)):
        if words[size] in english.AUXILIARIES or words[size] in english.VERBS:
            subject = _subject(words[:size])
            for ask, found in _questions(subject, words[size:]) if subject else ():
                period = _period(sentence, words[:size], found, opening)
                about = f"{subject} {found.groupdict().get('noun', '')}"
                if period is None:
                    return None
                return Fact(ask, about, found["value"], passage, period or period_of(passage))
    return None


def _period(
    sentence: str, subject: list[str], found: re.Match[str], opening: re.Match[str] | None
) -> str | None:
    """The year of the first figure. None if the sentence leaves that unclear."""
    if "respectively" in sentence:
        return None
    if named := period_in(opening[0] if opening else " ".join(subject)):
        return named
    if not re.search(YEAR, sentence):
        return ""
    dated = rf"(?i)(?: [mb]illion|%)?(?:, or [^,]{{1,20}},)? (?:in|for|during|at|as of) ({_DATE})"
    after = re.match(dated, found.string[found.end() :])
    return period_in(after[1]) if after else None


def _subject(words: list[str]) -> str | None:
    """The words before a verb as a noun phrase that can stand alone, if they are one."""
    phrase = re.sub(rf"(?i) (?:in|for|during|at|as of) {_DATE}$", "", " ".join(words))
    words = phrase.lower().split(" ")
    inner = english.ARTICLES | {"of", "for", "on", "in", "and", "with", "from", "to", "beyond"}
    if (
        len(words) > _MAX_SUBJECT
        or not re.fullmatch(r"[^\W\d_](?:[^\W\d_]|[ '’&-])*", phrase)
        or words[0] in english.FUNCTION_WORDS - english.ARTICLES
        or words[-1] in english.FUNCTION_WORDS
        or any(word in english.FUNCTION_WORDS - inner for word in words)
        or (not english.ARTICLES.isdisjoint(words[1:2]) and words[0] not in english.ARTICLES)
        or (re.fullmatch(r"(?:the )?\w+", " ".join(words)) and _is_vague(words))
    ):
        return None
    return english.uncapitalised(phrase)


def _head(subject: str) -> str:
    return re.split(r" (?:of|for|on|in|with|from|to|beyond) ", subject)[0]


def _is_vague(words: list[str]) -> bool:
    """One noun after `the` points back at something, as in `the limit` or `the increase`."""
    return words[0] == "the" or not words[0].endswith("s")


def _questions(subject: str, words: list[str]) -> Iterator[tuple[str, re.Match[str]]]:
    modal = words[0] if words[0] in english.MODALS else ""
    verb, rest = words[bool(modal)], " ".join(words[bool(modal) + 1 :])
    if verb in english.BE or (modal and verb == "be") or verb in ("totaled", "totalled"):
        be = modal.replace("may", "can") or (verb if verb in english.BE else "was")
        be = "were" if be == "was" != verb and re.search(r"[^s]s$", _head(subject)) else be
        for pattern, form in _AFTER_BE:
            if found := re.match(pattern, rest):
                tail = f"{'be ' if modal else ''}{found.groupdict().get('verb', '')}".strip()
                if not modal or "verb}" in form:
                    ask = form.format(be=be, subject=subject, verb=tail)
                    yield ask.strip(), found
    elif verb in english.VERBS:
        helper, base = english.VERBS[verb]
        helper = modal.replace("may", "can") or helper
        for verbs, forms in _AFTER_VERB.items():
            for pattern, form in forms if base in verbs.split() else ():
                if found := re.match(pattern, rest):
                    noun = found.groupdict().get("noun", "")
                    if english.FUNCTION_WORDS.isdisjoint(noun.split()):
                        yield (
                            form.format(helper=helper, subject=subject, verb=base, noun=noun),
                            found,
                        )
