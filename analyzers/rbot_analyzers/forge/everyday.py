"""Everyday queries from prose, with no model: questions where a sentence has a cue, and topics."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from rbot_analyzers.forge import english
from rbot_analyzers.forge.drafts import Draft, PassageIndex, dice
from rbot_analyzers.forge.passages import Passage, plain

_PART = r"([^,.:;()]{8,90}?)"
_END = r"(?:[,:;]|\.(?: |$)| by | using | via | through | \()"
_INSTRUCTS = r"(?!.*\b(?:we|was|were|had)\b)(?= [a-z]+ (?:the|an?|your|it) | use |.*\byou)"
"""What follows a goal tells the reader what to do, and not what somebody once did."""
_WANT = r"(?: only| just| also| do| still| really)?(?: want| need| wish| would like|['’]d like) to"
_CASE = rf"(?!you{_WANT}|you (?:do not|don['’]t) (?:want|need)|set |not |\w+(?:ing|ed) ){_PART},"
_TROUBLE = r"(?=[^,]*(?:\bnot\b|n['’]t|\bfail|\berror|\bissue|\bproblem|\bmissing|\blost))"
_ADVISES = r"(?: then)? (?:you (?:should|must|need|can)|please|try|use|run|consider|make sure)\b"
_RESULTS = r"(?: then)?(?: (?!they |you |ensure |note |see )[^\s,]+){1,6} (?:will|raises|fails) "
_ASIDE = r"(?:(?:\w+ly|By default, [^,]+), (?:but |however,? )?)?"
_ABLE = rf"{_ASIDE}(?:[Yy]ou (?:can|may)(?: also)?|[Ii]t is(?: also)? possible to)"
_CUES = {
    rf"(?:In order t|T)o {_PART},{_INSTRUCTS}": "How do I {}?",
    rf"If you{_WANT} {_PART},": "How do I {}?",
    rf"{_ABLE} (?!use |be |choose ){_PART} (?:by|using|with|via) ": "How can I {}?",
    rf".{{3,80}}? (?:allows you to|lets you|can be used to) {_PART}{_END}": "How can I {}?",
    rf"(?:{_ABLE} u|U)se [^,]{{3,60}}? to {_PART}{_END}": "How do I {}?",
    rf"If {_TROUBLE}{_CASE}{_ADVISES}": "What should I do if {}?",
    rf"If {_CASE}{_RESULTS}": "What happens if {}?",
    rf"When (?!you ){_CASE}{_RESULTS}": "What happens when {}?",
}
_REASON = re.compile(rf"{_PART} (is|are|was|were) {_PART}(?<!ly),? (?:because|due to|so that) ")
_FIRST_PERSON = {"you are": "I am", "you're": "I am", "you were": "I was", "you": "I", "your": "my"}
_YOU = re.compile(rf"\b(?:{'|'.join(_FIRST_PERSON)})\b")
_LEANS = (english.POINTERS - {"i", "my", "all", "more", "many"}) | {"yourself", "ll", "ve"}
_BROKEN = re.compile(r" I be | certain | (?:or|and|but) I | (?:when|while|and|or|by|either)\?")
_SENTENCE_END = re.compile(r"(?<=[.!?]) (?=[A-Z])")
_WORD = re.compile(r"[^\W_][\w/.'’-]*\w|\w|[^\w\s]")
_MIN_TERMS = 3
_OWN_WORDS = 4
_NEAR_WORDS = 2


def questions(statements: Iterable[Passage], library: PassageIndex) -> Iterator[Draft]:
    for statement in statements:
        if text := question_for(statement, library):
            yield Draft(text, (statement,))


def question_for(statement: Passage, library: PassageIndex) -> str | None:
    """A sentence that opens with a goal, a condition or a claim, asked for by that part."""
    asked = filter(None, map(_question, _SENTENCE_END.split(plain(statement.text))))
    return next((text for text in asked if len(library.terms(text)) >= _MIN_TERMS), None)


def _question(sentence: str) -> str | None:
    cues = ((re.match(cue, sentence), form) for cue, form in _CUES.items())
    text = next((form.format(found[1]) for found, form in cues if found), None)
    if text is None and (found := _REASON.match(sentence)):
        subject, be, rest = found.groups()
        opener = subject.split()[0].lower()
        if opener not in english.FUNCTION_WORDS - english.ARTICLES:
            text = f"Why {be} {english.uncapitalised(subject)} {rest}?"
    if text is None:
        return None
    text = _YOU.sub(lambda you: _FIRST_PERSON[you[0]], text)
    leans = _LEANS.intersection(re.findall(r"\w+", text.lower()))
    return None if leans or _BROKEN.search(text) else text


def topics(statements: Iterable[Passage], library: PassageIndex) -> Iterator[Draft]:
    """What someone types who knows the subject and not the answer: a few of its phrases.

    Some come from the text around it. People do not know where a chunk ends, and queries that
    keep to one sentence would favour the smallest chunks.
    """
    for statement in statements:
        own = _picked(plain(statement.text), _OWN_WORDS, statement, frozenset(), library)
        around = plain(statement.paragraph.replace(statement.text, "."))
        known = library.terms(statement.text)
        near = _picked(
            f"{statement.heading or statement.title}. {around}",
            _NEAR_WORDS,
            statement,
            known,
            library,
        )
        if len(library.terms(own)) >= _MIN_TERMS:
            yield Draft(f"{near} {own}".strip(), (statement,))


def _picked(
    text: str, words: int, source: Passage, known: frozenset[str], library: PassageIndex
) -> str:
    """About that many words, in whole phrases and in the text's order."""
    phrases = [p for p in dict.fromkeys(_phrases(text)) if not library.terms(p) <= known]
    chosen: list[str] = []
    shuffled = dice(0, source.text).sample(phrases, len(phrases))
    for phrase in sorted(shuffled, key=lambda phrase: " " not in phrase):
        taken = len(" ".join(chosen).split())
        if taken < words and taken + len(phrase.split()) <= words + 1:
            chosen.append(phrase)
    return " ".join(phrase for phrase in phrases if phrase in chosen)


def _phrases(text: str) -> Iterator[str]:
    """The runs of words between small words, common verbs, figures and punctuation."""
    run: list[str] = []
    for word in (*_WORD.findall(text), "."):
        small = re.sub(r"['’].*", "", word.lower())
        if word[0].isalpha() and small not in english.FUNCTION_WORDS and small not in english.VERBS:
            run.append(word)
        elif run:
            yield " ".join(run[-3:])
            run = []
