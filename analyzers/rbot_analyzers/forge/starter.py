"""The starter suite that needs no model: a mix of shapes that is as like real questions as any."""

from __future__ import annotations

from collections.abc import Callable

from rbot_analyzers.forge.drafts import PassageIndex
from rbot_analyzers.forge.passages import Passage, is_prose
from rbot_analyzers.forge.sets import Recipe, mine
from rbot_analyzers.forge.shapes import MINED, PLAIN, Material
from rbot_retrieval.model.suite import Query

_SHARES = {"topic": 10, "question": 4, "section": 4, "fact": 1, "temporal": 1}
"""How many turns each shape has in a round. One that runs out leaves its turns to the others."""


def everyday_queries(
    library: PassageIndex, recipe: Recipe, wanted: Callable[[Passage], bool] = lambda passage: True
) -> tuple[Query, ...]:
    """Up to `recipe.size` queries whose labels are prose, each about another passage.

    Only a corpus with too little prose is asked about its tables too.
    """
    material, shapes = Material(library), {shape.name: shape for shape in (*PLAIN, *MINED)}

    def is_wanted(passage: Passage) -> bool:
        return is_prose(passage) and wanted(passage)

    turns = [
        (place / share, query)
        for name, share in _SHARES.items()
        for place, query in enumerate(mine(shapes[name], material, recipe, is_wanted).queries, 1)
    ]
    queries = [query for _, query in sorted(turns, key=lambda turn: turn[0])]
    if len(queries) < recipe.size:
        queries += mine(shapes["table"], material, recipe, wanted).queries
    by_answer = {(q.labels[0].doc, q.labels[0].start): q for q in reversed(queries)}
    by_text = {q.text: q for q in queries if by_answer[q.labels[0].doc, q.labels[0].start] is q}
    return tuple(by_text.values())[: recipe.size]
