"""Other ways to type a query, with its meaning kept. A variation may give None."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from itertools import pairwise
from random import Random

from rbot_analyzers.forge import english
from rbot_analyzers.forge.drafts import PassageIndex
from rbot_analyzers.forge.english import MONTH, MONTHS, NUMBER_WORDS, is_foreign

_KEY_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_PLAIN_WORD = re.compile(r"(?<![\w`/.-])[^\W\d_][a-zà-öø-ÿа-я]{4,}(?![\w`/-]|\.\w)")
_MEANINGFUL = frozenset(
    re.findall(
        r"\w+",
        "not no never cannot without before after between versus excluding off out up down over "
        "under against only other another most more prior later earlier ago",
    )
)
_FILLER = re.compile(
    r"(?i)\b(?:according to|(?:as )?(?:mentioned|described|discussed|listed|stated)"
    r"(?: in the (?:text|document|passage))?|in the (?:text|document|passage)"
    r"|(?<=what )specific|please)\b"
)
_ASKS = re.compile(r"(?i)(?:how (?:long|much|many|often|soon|big|large)|why|when|who|where)\b")
_NUMBERED = ("type", "class", "phase", "stage", "part", "tier", "level", "war", "title")
"""Words after which `I` is a numeral."""
_MAX_KEYWORDS = 8
_OPENINGS = (
    "Hi, quick question.",
    "Hello! Hope you can help me with something.",
    "Sorry if this has been asked before, I had a look and couldn't find it.",
    "Hey, a colleague asked me this today and I wasn't sure what to tell them.",
    "Good morning, I'm new here and still finding my way around.",
    "I've been going back and forth on this for a while now.",
)
_CLOSINGS = (
    "Thanks!",
    "Thanks in advance for your help.",
    "Any pointers would be much appreciated.",
    "No rush, whenever you get a chance.",
    "A short answer is fine, thank you.",
)


def typos(text: str, library: PassageIndex, dice: Random) -> str | None:
    """A slip in two words, or in one of a short query. A slip never makes another known word.

    The rarest of the corpus's words are taken, since those are the ones that people misspell and
    that a search depends on. Rarity is coarse, so that an edit seldom changes the choice.
    """
    words = [w for w in _PLAIN_WORD.finditer(text) if w[0].lower() not in english.FUNCTION_WORDS]
    dice.shuffle(words)
    words.sort(key=lambda word: _commonness(library.uses(word[0])))
    chosen = words[: 2 if len(words) > 2 else 1]
    for word in sorted(chosen, key=lambda match: -match.start()):
        slips = (_slip(word[0], dice) for _ in range(5))
        slip = next(
            (slip for slip in slips if library.terms(slip) and not library.uses(slip)), word[0]
        )
        text = text[: word.start()] + slip + text[word.end() :]
    return text


def _commonness(uses: int) -> tuple[bool, int]:
    return uses == 0, uses.bit_length() // 2


def _slip(word: str, dice: Random) -> str:
    at = dice.randrange(1, len(word) - 1)
    row = next((row for row in _KEY_ROWS if word[at] in row), word[at] * 2)
    key = row.index(word[at])
    beside = dice.choice(row[max(key - 1, 0) : key] + row[key + 1 : key + 2])
    swapped = word[:at] + word[at + 1] + word[at] + word[at + 2 :]
    middles = ("", word[at] * 2, beside)
    return dice.choice([swapped, swapped, *(word[:at] + m + word[at + 1 :] for m in middles)])


def keywords(text: str, library: PassageIndex, dice: Random) -> str | None:
    """What is typed into a search box. Negations stay, and so does what kind of answer is asked."""
    if not english.is_english(text) or re.search(r"""[.?!] +[A-Z]|(?:^| )['"“‘]|n['’]t""", text):
        return None
    asks = _ASKS.match(text)
    rest = re.sub(r"['’](?:s|m|re|ve|ll|d)?(?!\w)", "", text[asks.end() if asks else 0 :])
    words = [word.strip(",.;:?!()") for word in _FILLER.sub("", rest).split()]
    kept = [word for before, word in pairwise(["", *words]) if _is_keyword(word, before)]
    if not 2 <= len(kept) <= _MAX_KEYWORDS:
        return None
    return " ".join([asks[0].lower(), *kept] if asks else kept)


def _is_keyword(word: str, before: str) -> bool:
    if word in ("A", "I"):
        return before.lower() in _NUMBERED or (word == "A" and bool(before))
    if not re.search(r"[\w&%]", word):
        return False
    is_name = (len(word) > 1 and word.isupper()) or word == "May"
    return is_name or word.lower() in _MEANINGFUL or word.lower() not in english.FUNCTION_WORDS


def abbreviated(text: str, library: PassageIndex, dice: Random) -> str | None:
    """An abbreviation that the corpus defines, swapped with its long form or the other way."""
    for entry in library.glossary:
        short, long = entry.find_short(text), entry.find_long(text)
        if short and not long and entry.is_settled and not short[0].islower():
            return english.joined(text[: short.start()], entry.long) + text[short.end() :]
        if long and not short:
            return english.joined(text[: long.start()], entry.typed) + text[long.end() :]
    return None


def recased(text: str, library: PassageIndex, dice: Random) -> str | None:
    """Without accents, and in one case: lower where that loses a capital, else upper."""
    letters = unicodedata.normalize("NFD", text)
    # Only Latin letters: in other scripts a mark is seldom left out, or makes another letter.
    bare = unicodedata.normalize("NFC", re.sub(r"(?<=[A-Za-z])[\u0300-\u036f]+", "", letters))
    loses_something = not text.isascii() or re.search(r"\w [^\W\d_]*[A-Z]\w", text)
    return bare.lower() if loses_something else bare.upper()


def chatty(text: str, library: PassageIndex, dice: Random) -> str | None:
    if not english.is_english(text):
        return None
    sentence = text if text.endswith((".", "?", "!")) else f"{text}."
    return f"{dice.choice(_OPENINGS)} {sentence} {dice.choice(_CLOSINGS)}"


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
