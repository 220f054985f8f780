"""The shapes of query that Forge builds. A new one is a generator and an entry here."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from random import Random

from rbot_analyzers.forge import everyday, variations
from rbot_analyzers.forge.aliases import aliases
from rbot_analyzers.forge.drafts import Draft, PassageIndex
from rbot_analyzers.forge.identifiers import Identifiers
from rbot_analyzers.forge.passages import Passage
from rbot_analyzers.forge.sections import sections
from rbot_analyzers.forge.statements import statements
from rbot_analyzers.forge.twins import Facts
from rbot_analyzers.forge.variations import respelled


class Material:
    """What the generators share, each part worked out when it is first needed."""

    def __init__(self, library: PassageIndex) -> None:
        self.library = library

    @cached_property
    def statements(self) -> list[Passage]:
        return list(statements(self.library))

    @cached_property
    def facts(self) -> Facts:
        return Facts(self.library)

    @cached_property
    def identifiers(self) -> Identifiers:
        return Identifiers(self.library)


@dataclass(frozen=True, slots=True)
class Shape:
    name: str
    title: str
    description: str
    lack: str
    """Why the shape is skipped, when its generator proposes nothing."""


@dataclass(frozen=True, slots=True)
class Variation(Shape):
    vary: Callable[[str, PassageIndex, Random], str | None]


@dataclass(frozen=True, slots=True)
class Mined(Shape):
    drafts: Callable[[Material], Iterable[Draft]]


@dataclass(frozen=True, slots=True)
class Written(Shape):
    brief: str
    """What a model is asked to write."""
    opening: str | None = None
    """The words with which a small model's question is begun for it. None if it cannot ask so."""


VARIATIONS = (
    Variation(
        "typos",
        "Typos",
        "Your queries with a slip of the finger in one or two words.",
        "No query has a word of five letters or more.",
        variations.typos,
    ),
    Variation(
        "keywords",
        "Keywords only",
        "Your queries as they are typed into a search box.",
        "No query is one English sentence of two to eight keywords.",
        variations.keywords,
    ),
    Variation(
        "abbreviations",
        "Abbreviations",
        "Your queries with an abbreviation swapped for its long form, or the reverse.",
        "No query uses an abbreviation that the corpus defines.",
        variations.abbreviated,
    ),
    Variation(
        "spellings",
        "Dates, numbers and identifiers",
        "Your queries with their dates, numbers and identifiers spelled in another way.",
        "No query has a date, number or identifier with another common spelling.",
        respelled,
    ),
    Variation(
        "case",
        "Case and accents",
        "Your queries in one letter case and without accents.",
        "No query has letters with a case or an accent.",
        variations.recased,
    ),
    Variation(
        "chatty",
        "Chatty padding",
        "Your queries between a greeting and thanks.",
        "No query is an English sentence.",
        variations.chatty,
    ),
)
MINED = (
    Mined(
        "alias",
        "Aliases",
        "A thing asked for by its abbreviation where the passage spells it out, or the reverse.",
        "No abbreviation is defined, as in `single sign-on (SSO)`, and then used alone.",
        lambda material: aliases(material.library),
    ),
    Mined(
        "temporal",
        "Years and versions",
        "A fact of one year or version, where a near-identical passage gives another's.",
        "No near-identical passages state a figure for different years or versions.",
        lambda material: material.facts.temporal(),
    ),
    Mined(
        "exact",
        "Exact lookup",
        "A rare identifier, such as an error code or a setting.",
        "The corpus has no rare identifiers such as `PAY-117` or `max_pool_size`.",
        lambda material: material.identifiers.lookups(),
    ),
    Mined(
        "table",
        "Table cells",
        "One cell, asked for by its row, its column and the table's subject.",
        "The corpus has no table with `|` between its cells, named rows and a caption or title.",
        lambda material: material.facts.cells(),
    ),
    Mined(
        "aggregation",
        "Aggregation",
        "Every member of a family of identifiers.",
        "No three to eight identifiers share a prefix and each have an entry of their own.",
        lambda material: material.identifiers.families(),
    ),
    Mined(
        "comparison",
        "Comparison",
        "Two near-identical passages, both of which are needed.",
        "No near-identical passages state different facts under different years or titles.",
        lambda material: material.facts.comparisons(),
    ),
)
PLAIN = (
    Mined(
        "question",
        "Questions",
        "How to do what a sentence explains, what happens in its case, or why it holds.",
        "No sentence opens with a goal, a condition or a claim with its reason.",
        lambda material: everyday.questions(material.statements, material.library),
    ),
    Mined(
        "topic",
        "Topics",
        "A few phrases from a statement and from the text around it.",
        "The corpus has no prose.",
        lambda material: everyday.topics(material.statements, material.library),
    ),
    Mined(
        "fact",
        "Facts",
        "A figure or a place that one sentence states.",
        "No sentence states a figure in a plain form.",
        lambda material: material.facts.plain(),
    ),
    Mined(
        "section",
        "Sections",
        "A section, asked for by its headings.",
        "The corpus has no titles or headings.",
        lambda material: sections(material.library),
    ),
)
"""Too easy for a stress set, but the everyday part of a starter suite."""
_UNWRITTEN = "The model wrote no usable question."
PARAPHRASE = Written(
    "paraphrase",
    "Paraphrase",
    "A model's question that avoids the passage's words.",
    _UNWRITTEN,
    "Ask for one fact of the excerpt in everyday words, using as few of its words as you can.",
    "",
)
WRITTEN = (
    Written(
        "conceptual",
        "Conceptual",
        "A model's question about why or how something works.",
        _UNWRITTEN,
        "Ask why or how something in the excerpt works, as someone who wants to understand it.",
        "Why",
    ),
    PARAPHRASE,
    Written(
        "adversarial",
        "Adversarial",
        "A model's question with a false premise, which the passage corrects.",
        _UNWRITTEN,
        "Ask a question that rests on a plausible but false belief, which the excerpt corrects.",
    ),
)
SHAPES = {shape.name: shape for shape in (*VARIATIONS, *MINED, *WRITTEN)}
