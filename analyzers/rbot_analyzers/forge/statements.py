"""The parts of a corpus that are worth a question: prose that says something by itself."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby

from rbot_analyzers.forge.drafts import PassageIndex
from rbot_analyzers.forge.passages import Passage, is_prose, plain

_LEANS_BACK = re.compile(
    r"(?i)\W*(?:this|that|these|those|it|its|they|their|he|she|his|her|such|both|each|here|"
    r"however|but|and|or|so|also|then|thus|therefore|otherwise|instead|alternatively|similarly|"
    r"for (?:example|instance)|in (?:this|that|addition|contrast)|as a result|now|next|finally)\b"
)
_POINTS_AWAY = re.compile(
    r"(?i)\b(?:see|refer to|check out|take a look|read more|(?:more|further) (?:information|"
    r"details)|the following|as follows|above|below|like (?:this|so)|let['’]s|we['’]ll|"
    r"this (?:section|page|guide|chapter|tutorial|document|example|table|article))\b"
)
_ASIDE = re.compile(
    r"(?i)change ?log|release.?(?:notes|\d)|announce|licen[sc]e|acknowledg|sponsors|"
    r"code.of.conduct|\b(?:references|see also|external links|further reading)$"
)
_CLOSED = re.compile(r"""[.!。！][”"')*_]*$|`[^`]+`[^`]*:$""")
_SIZE = range(70, 330)
_ENOUGH = 140
_MIN_TERMS = 7


def statements(library: PassageIndex) -> Iterator[Passage]:
    """Sentences, each with those after it that lean on it or that it needs to say enough."""
    for _, group in groupby(library.passages, lambda passage: (passage.doc, passage.paragraph)):
        run: Passage | None = None
        for sentence in group:
            leans = _LEANS_BACK.match(sentence.text)
            is_usable = _is_usable(sentence)
            if run and is_usable and (leans or len(run.text) < _ENOUGH):
                text = library.corpus[run.doc].text[run.start : sentence.end]
                if len(text) < _SIZE.stop:
                    run = run._replace(text=text)
                    continue
            yield from _if_enough(run, library)
            run = sentence if is_usable and not leans else None
        yield from _if_enough(run, library)


def topic_of(passage: Passage) -> str:
    """The headings that a passage stands under."""
    return ": ".join(filter(None, (passage.title, passage.heading)))


def _is_usable(sentence: Passage) -> bool:
    return (
        bool(_CLOSED.search(sentence.text))
        and not _POINTS_AWAY.search(plain(sentence.text))
        and is_prose(sentence)
    )


def _if_enough(run: Passage | None, library: PassageIndex) -> Iterator[Passage]:
    if run is None or len(run.text) not in _SIZE:
        return
    is_aside = any(map(_ASIDE.search, (run.doc, run.heading)))
    if not is_aside and len(library.terms(plain(run.text))) >= _MIN_TERMS:
        yield run
