"""Queries that ask for a section by its headings. They suit a corpus in any language."""

from __future__ import annotations

import re
from collections.abc import Iterator

from rbot_analyzers.forge.drafts import Draft, PassageIndex
from rbot_analyzers.forge.passages import is_prose

_BOILERPLATE = re.compile(
    r"(?i)overview|introduction|summary|(?:table of )?contents|see also|references|notes?|"
    r"next steps|related.*|external links|further reading|\W*v?\d+(?:[.-]\d+)+.*|\(.*\)"
)
_MAX_WORDS = 20
_MAX_ANSWER = 500


def sections(library: PassageIndex) -> Iterator[Draft]:
    """The label is the section's first paragraph or, if that is long, its first sentence."""
    for passage in library.passages:
        title, heading = passage.title, re.sub(r"^[\d.]+ ", "", passage.heading)
        if not passage.opens_section or passage.table:
            continue
        if _BOILERPLATE.fullmatch(heading or title):
            continue
        stands_alone = heading.endswith("?") or library.terms(title) <= library.terms(heading)
        text = heading if stands_alone else f"{title}: {heading}".removesuffix(": ")
        if len(passage.paragraph) <= _MAX_ANSWER:
            passage = passage._replace(text=passage.paragraph.strip())
        is_query = len(library.terms(text)) > 1 and len(text.split()) <= _MAX_WORDS
        if is_query and is_prose(passage) and not re.search(r"[<>{}@;]", text):
            yield Draft(text, (passage,))
