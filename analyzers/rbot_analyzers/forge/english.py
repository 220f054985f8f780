"""The little English that the generators know: closed classes of words, and common verbs."""

from __future__ import annotations

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ARTICLES = _words("a an the each every any our your")
POINTERS = _words(
    """i we you he she it they this that these those there here such both either neither its their
    his her my them him us me one another other others same former latter above below following
    itself themselves some all most many much more several few none"""
)
"""Words that lean on an earlier sentence, so that a query which holds one cannot stand alone."""
PREPOSITIONS = _words(
    """of in on at for to from by with under over into through about as per between among against
    across within without during before after since until upon via than beyond behind including
    excluding regarding towards toward like off out up down plus versus throughout"""
)
CONJUNCTIONS = _words(
    """and or but nor so yet if when while where whether because although though unless once which
    who whom whose what why how whereas whenever"""
)
BE = _words("is are was were")
MODALS = _words("may must can will should could would might shall")
AUXILIARIES = BE | MODALS | _words("am be been being do does did has have had having cannot")
ADVERBS = _words(
    """not no never also only just still then now already always often usually again too very even
    however therefore instead else rather ever well together almost prior later earlier ago"""
)
FUNCTION_WORDS = ARTICLES | POINTERS | PREPOSITIONS | CONJUNCTIONS | AUXILIARIES | ADVERBS

_COMMON = """
    accept add allow apply arrive ask buy cancel charge contain contribute cost cover create
    decrease describe earn employ enable expect expire generate give hold include increase incur
    keep lapse last let make mean need occur offer open own pay provide purchase reach receive
    recognize record reduce remain repurchase represent require retain return run save sell send
    serve spend start stay store support take total use wait want work get go come see say know
    become begin bring choose find lose put set show tell write leave follow happen consist
    continue depend exist operate produce turn appear
"""
_IRREGULAR = """
    buy:bought cost:cost give:gave hold:held keep:kept let:let make:made mean:meant pay:paid
    run:ran sell:sold send:sent spend:spent take:took get:got go:went come:came see:saw say:said
    know:knew become:became begin:began bring:brought choose:chose find:found lose:lost put:put
    set:set tell:told write:wrote leave:left incur:incurred occur:occurred
"""
_PAST = dict(pair.split(":") for pair in _IRREGULAR.split())


def _inflections(verb: str) -> tuple[str, str]:
    stem = f"{verb[:-1]}ie" if re.search("[^aeiou]y$", verb) else verb
    present = f"{stem}es" if stem.endswith(("ch", "sh", "s", "o")) else f"{stem}s"
    return present, _PAST.get(verb, f"{stem.removesuffix('e')}ed")


VERBS: dict[str, tuple[str, str]] = {
    form: (helper, verb)
    for verb in _COMMON.split()
    for form, helper in zip((*_inflections(verb), verb), ("does", "did", "do"), strict=True)
}
"""For each form of a common verb, the helper and the plain form that a question takes."""

MONTHS = tuple(
    re.findall(
        r"\w+",
        "January February March April May June July August September October November December",
    )
)
MONTH = "|".join(MONTHS)
YEAR = r"(?<![\w$€£.,-])(?:19|20)\d\d(?![\w%]|[.,]\d)"
NUMBER_WORDS = tuple(
    re.findall(r"\w+", "zero one two three four five six seven eight nine ten eleven twelve")
)


def is_participle(word: str) -> bool:
    return bool(re.fullmatch(r"[a-z]{2,}[^e]ed|kept|held|paid|sent|made|built|sold|given", word))


_ONLY_ENGLISH = FUNCTION_WORDS - _words("a i in an am was will so do no me as on per her also all")
_FOREIGN = _words(
    """der die das und ist für bei wie ein eine nicht le les des du est pour une dans quel quelle
    el los las que es para por una cómo qué não uma il di che della het een voor niet hoe och att
    är"""
)


def _englishness(text: str) -> int:
    """How many more of its small words are English than of a language that shares some."""
    words = re.findall(r"\w+", text)
    foreign = sum(word.lower() in _FOREIGN for word in words if not word.isupper())
    return sum(word.lower() in _ONLY_ENGLISH for word in words) - foreign


def is_english(text: str) -> bool:
    return _englishness(text) > 0


def is_foreign(text: str) -> bool:
    """Whether a text is plainly not English. Bare keywords are neither English nor foreign."""
    letters = re.findall(r"[^\W\d_]", text)
    return _englishness(text) < 0 or 2 * sum(letter > "\u024f" for letter in letters) > len(letters)


def joined(before: str, phrase: str) -> str:
    """A text and the phrase that follows it, with `a` or `an` between them put right."""
    vowel = "[AEFHILMNORSX]" if phrase.isupper() and len(phrase) <= 4 else "(?i:[aeio])"
    article = r"\1n " if re.match(vowel, phrase) else r"\1 "
    return re.sub(r"\b([Aa])n? $", article, before) + phrase


def uncapitalised(phrase: str) -> str:
    """A phrase that began a sentence or a heading, as it is written inside one."""
    first, *rest = phrase.split(" ")
    is_name = first.lower() not in ARTICLES and bool(rest) and rest[0].istitle()
    return (
        phrase
        if is_name or (not first[1:].islower() and len(first) > 1)
        else (phrase[:1].lower() + phrase[1:])
    )
