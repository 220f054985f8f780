"""Other spellings of the dates, numbers and identifiers in a query."""

from __future__ import annotations

import re
from collections.abc import Callable
from random import Random

from rbot_analyzers.forge.drafts import PassageIndex
from rbot_analyzers.forge.english import MONTH, MONTHS, NUMBER_WORDS, is_foreign

_ORDINALS = ("first", "second", "third", "fourth")
_SCALES = {"million": "M", "billion": "B"}


def _dates(day: str, month: str, year: str, *, month_first: bool) -> list[str]:
    number, short = MONTHS.index(month.title()) + 1, month[:3].title()
    forms = [f"{year}-{number:02}-{int(day):02}", f"{day} {short} {year}"]
    # 3/4/2024 is read in two ways, so digits alone are used only where the day shows itself.
    if int(day) > 12:
        forms.append(f"{number}/{day}/{year}" if month_first else f"{day}/{number}/{year}")
    return forms


# At each place in a query, the first pattern that matches gives the choices.
_RULES: tuple[tuple[str, Callable[[re.Match[str]], list[str]]], ...] = (
    (
        rf"(?i)({MONTH}) (\d\d?)(?:st|nd|rd|th)?,? (\d{{4}})(?!,? and \d|, \d)",
        lambda m: _dates(m[2], m[1], m[3], month_first=True),
    ),
    (rf"(?i)(\d\d?) ({MONTH}) (\d{{4}})", lambda m: _dates(m[1], m[2], m[3], month_first=False)),
    (
        r"(\d{4})-(0[1-9]|1[0-2])-([0-3]\d)",
        lambda m: [f"{MONTHS[int(m[2]) - 1]} {int(m[3])}, {m[1]}"],
    ),
    (rf"(?!May)({MONTH})( \d+)", lambda m: [m[1][:3] + m[2]]),
    (
        rf"(?i)(?:the )?({'|'.join(_ORDINALS)}) quarter (?:of )?(\d{{4}})",
        lambda m: [f"Q{_ORDINALS.index(m[1].lower()) + 1} {m[2]}"],
    ),
    (r"(?i)fiscal (?:year )?(\d\d)(\d\d)", lambda m: [f"FY{m[1]}{m[2]}", f"FY{m[2]}"]),
    (r"([$€£][\d.]+) (million|billion)", lambda m: [m[1] + _SCALES[m[2]]]),
    (r"([$€£]?\d{1,3}),000", lambda m: [f"{m[1]}k", f"{m[1]}000"]),
    (r"[$€£]?\d{1,3}(?:,\d{3})+", lambda m: [m[0].replace(",", "")]),
    (r"([\d.]+) ?%", lambda m: [f"{m[1]} percent"]),
    (r"([\d.]+) percent", lambda m: [f"{m[1]}%"]),
    (r"(?i)version (\d[\d.]*\d|\d)", lambda m: [f"v{m[1]}"]),
    (r"v(\d[\d.]*\d|\d)", lambda m: [f"version {m[1]}"]),
    (r"([A-Z]{2,})-(\d+)", lambda m: [m[1] + m[2], f"{m[1]} {m[2]}"]),
    (r"[A-Za-z]+(?:_[A-Za-z]+)+", lambda m: [m[0].replace("_", " "), m[0].replace("_", "-")]),
    ("|".join(NUMBER_WORDS[2:]), lambda m: [str(NUMBER_WORDS.index(m[0]))]),
    (r"([2-9])( (?:day|week|month|year|hour)s)", lambda m: [NUMBER_WORDS[int(m[1])] + m[2]]),
)


def respelled(text: str, library: PassageIndex, dice: Random) -> str | None:
    """Every date, number and identifier that has another common spelling, in that spelling."""
    if is_foreign(text):
        return None
    written, done = "", 0
    for start in re.finditer(r"(?<![\w$€£.,/-])\S", text):
        for pattern, spellings in _RULES if start.start() >= done else ():
            found = re.compile(pattern).match(text, start.start())
            if found and not re.match(r"[\w/-]|[.,]\d", text[found.end() :]):
                written += text[done : found.start()] + dice.choice(spellings(found))
                done = found.end()
                break
    return written + text[done:]
