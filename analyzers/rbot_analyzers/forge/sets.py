"""From a corpus and a team's queries to seeded stress sets."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import TypeVar

from rbot_analyzers.forge.drafts import (
    AMBIGUOUS,
    Draft,
    PassageIndex,
    dice,
    distinct,
    giveaway,
    vetted,
)
from rbot_analyzers.forge.passages import Passage
from rbot_analyzers.forge.shapes import Material, Mined, Shape, Variation
from rbot_analyzers.report.forge import Source
from rbot_retrieval.model.suite import Label, Query
from rbot_retrieval.system.digests import digest_of

T = TypeVar("T")
MAX_GIVEAWAY = 0.6
_REGION = 10_000
"""Characters. A long document is sampled as many short ones."""


@dataclass(frozen=True, slots=True)
class Recipe:
    seed: int = 0
    size: int = 100
    """The most queries in one shape."""
    max_giveaway: float = MAX_GIVEAWAY
    grade: float = 1
    """What an answer is graded, which must count as positive in the project."""


@dataclass(frozen=True, slots=True)
class StressSet:
    """The queries of one shape. An empty set is a skipped shape."""

    shape: Shape
    source: Source
    queries: tuple[Query, ...] = ()
    dropped: Mapping[str, int] = field(default_factory=dict)
    obstacle: str | None = None
    """What kept the generator from running at all."""

    @property
    def why_empty(self) -> str:
        reasons = "; ".join(f"{reason} ({n})" for reason, n in sorted(self.dropped.items()))
        return self.obstacle or (
            f"Every candidate was dropped: {reasons}." if reasons else self.shape.lack
        )


def vary(
    shape: Variation, originals: Sequence[Query], library: PassageIndex, recipe: Recipe
) -> StressSet:
    """Variations of labelled queries. Each keeps its original's labels and filters."""
    if not originals:
        return StressSet(shape, "queries", obstacle="There are no labelled queries to vary.")

    def varied() -> Iterator[Query]:
        for query in spread(originals, lambda q: q.stratum or "", lambda q: q.id, recipe, shape):
            text = shape.vary(query.text, library, dice(recipe.seed, shape.name, query.id))
            if text and text != query.text:
                labels = tuple(replace(label, pin=False, source=None) for label in query.labels)
                made = _query(shape, text, labels, library, recipe, original=query.id)
                yield replace(made, filters=query.filters)

    return StressSet(shape, "queries", tuple(islice(varied(), recipe.size)))


def mine(
    shape: Mined,
    material: Material,
    recipe: Recipe,
    wanted: Callable[[Passage], bool] = lambda passage: True,
) -> StressSet:
    """The shape's drafts that pass vetting, taken evenly from all parts of the corpus."""
    library = material.library
    alike: dict[str, list[Draft]] = defaultdict(list)
    for draft in shape.drafts(material):
        alike[draft.text.casefold()].append(draft)
    queries: list[Query] = []
    dropped: Counter[str] = Counter()
    used: Counter[Passage] = Counter()
    firsts = [group[0] for group in alike.values() if wanted(group[0].answers[0])]
    for draft in spread(firsts, lambda d: region(d.answers[0]), lambda d: d.text, recipe, shape):
        if len(queries) == recipe.size:
            break
        if used[draft.answers[0]] == 2:
            continue
        group = alike[draft.text.casefold()]
        merged = draft._replace(answers=distinct(chain(*(each.answers for each in group))))
        clashes = len({each.value for each in group}) > 1 or (
            not draft.value and len({each.answers[0].text for each in group}) > 1
        )
        outcome = AMBIGUOUS if clashes else vetted(merged, library, recipe.max_giveaway)
        if isinstance(outcome, str):
            dropped[outcome] += 1
        else:
            used[draft.answers[0]] += 1
            queries.append(labelled(shape, outcome, library, recipe))
    return StressSet(shape, "corpus", tuple(queries), dict(dropped))


def spread(
    items: Iterable[T],
    group: Callable[[T], str],
    name: Callable[[T], str],
    recipe: Recipe,
    shape: Shape,
) -> list[T]:
    """The items in a seeded order that takes one from each group before a second from any."""
    turns: Counter[str] = Counter()

    def turn(item: T) -> int:
        turns[group(item)] += 1
        return turns[group(item)]

    return sorted(
        sorted(items, key=lambda i: digest_of([recipe.seed, shape.name, name(i)])), key=turn
    )


def region(passage: Passage) -> str:
    return f"{passage.doc}\0{passage.start // _REGION}"


def labelled(
    shape: Shape, draft: Draft, library: PassageIndex, recipe: Recipe, model: str | None = None
) -> Query:
    author = f"model:{model}" if model else "synthetic:forge"
    labels = tuple(
        Label(passage.doc, passage.text, grade, start=passage.start, labeled_by=author)
        for passages, grade in ((draft.answers, recipe.grade), (draft.distractors, 0))
        for passage in passages
    )
    written = {"model": model} if model else {}
    return _query(shape, draft.text, labels, library, recipe, **written)


def _query(
    shape: Shape,
    text: str,
    labels: tuple[Label, ...],
    library: PassageIndex,
    recipe: Recipe,
    **origin: object,
) -> Query:
    """A query's id comes from its text, so that an id never names two different queries."""
    name = f"forge-{shape.name}-{digest_of([text, origin.get('original')], 10)}"
    made = {"kind": "forge", "synthetic": True, "shape": shape.name, "seed": recipe.seed}
    if quotes := [label.quote for label in labels if label.quote and label.grade > 0]:
        origin["giveaway"] = round(giveaway(text, quotes, library), 2)
    return Query(name, text, labels, shape.name, origin=made | origin)
