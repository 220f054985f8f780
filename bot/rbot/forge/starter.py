"""Everyday queries for a team that has none, or for the parts of its corpus that have none."""

from __future__ import annotations

from collections.abc import Callable

from rbot.models.client import LanguageModel
from rbot.models.questions import write_questions
from rbot_analyzers.forge.drafts import PassageIndex
from rbot_analyzers.forge.passages import Passage
from rbot_analyzers.forge.sets import Recipe
from rbot_analyzers.forge.shapes import PARAPHRASE
from rbot_analyzers.forge.starter import everyday_queries
from rbot_retrieval.model.suite import Query

_LEAST_WRITTEN = 0.5


def new_queries(
    library: PassageIndex,
    recipe: Recipe,
    model: LanguageModel | None,
    wanted: Callable[[Passage], bool] = lambda passage: True,
) -> tuple[Query, ...]:
    """The model's questions. Where those are too few, queries made without it fill up."""
    written = write_questions(PARAPHRASE, model, library, recipe, wanted).queries if model else ()
    if len(written) < _LEAST_WRITTEN * recipe.size:
        asked = {query.text for query in written}
        made = (q for q in everyday_queries(library, recipe, wanted) if q.text not in asked)
        written = (*written, *made)[: recipe.size]
    return written
