"""A project's stress sets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from rbot.project.measurement import anchors_of
from rbot.project.versions import Project
from rbot_analyzers.forge.drafts import PassageIndex
from rbot_analyzers.forge.scores import scan
from rbot_analyzers.forge.sets import Recipe, StressSet, mine, vary
from rbot_analyzers.forge.shapes import SHAPES, Material, Mined, Variation, Written
from rbot_analyzers.report.forge import ForgeReport, ForgeScan, KeptReply, Spend
from rbot_retrieval.model.documents import Corpus
from rbot_retrieval.model.suite import Query

_NO_CORPUS = "It needs the documents, and the config has no `corpus`."
_NO_MODEL = "It needs a `[model]` table, and `forge.questions` above 0."


@dataclass(frozen=True, slots=True)
class Forged:
    sets: tuple[StressSet, ...]
    seed: int
    spend: Spend | None = None
    replies: tuple[KeptReply, ...] = ()

    @property
    def queries(self) -> list[Query]:
        """Every stress query, in the order of their ids."""
        return sorted((query for each in self.sets for query in each.queries), key=lambda q: q.id)

    @property
    def scan(self) -> ForgeScan:
        return scan(self.sets, self.seed)


def build_sets(
    project: Project, previous: ForgeReport | None = None, *, offline: bool = False
) -> Forged:
    """Every configured shape. `offline`, a model's questions are only those that are kept."""
    settings = project.config.forge
    shapes = [shape for name, shape in SHAPES.items() if name in (settings.shapes or SHAPES)]
    grade = max(1, project.config.min_grade)
    recipe = Recipe(settings.seed, settings.size, settings.max_giveaway, grade)
    material = Material(PassageIndex(project.corpus or Corpus(())))
    originals = _originals(project)
    sets = []
    for done, shape in enumerate(shapes, 1):
        if isinstance(shape, Variation):
            sets.append(vary(shape, originals, material.library, recipe))
        elif isinstance(shape, Mined) and project.corpus is None:
            sets.append(StressSet(shape, "corpus", obstacle=_NO_CORPUS))
        elif isinstance(shape, Mined):
            sets.append(mine(shape, material, recipe))
        project.workspace.progress("Building stress sets", done, len(shapes))
    for_model = [shape for shape in shapes if isinstance(shape, Written)]
    kept = previous.replies if previous else ()
    written = _written(project, for_model, material.library, recipe, kept, offline)
    return replace(written, sets=(*sets, *written.sets))


def _originals(project: Project) -> list[Query]:
    """The queries that can be scored, but for those that are variations already."""
    anchors, min_grade = anchors_of(project), project.config.min_grade
    return [
        query
        for query in project.suite
        if "original" not in query.origin
        and any(
            label.grade >= min_grade and anchors.of(label).status != "orphaned"
            for label in query.labels
        )
    ]


def _written(
    project: Project,
    shapes: Sequence[Written],
    library: PassageIndex,
    recipe: Recipe,
    kept: Sequence[KeptReply],
    offline: bool,
) -> Forged:
    count = project.config.forge.questions
    if not (shapes and count and project.config.model and project.corpus):
        obstacle = _NO_MODEL if project.corpus else _NO_CORPUS
        return Forged(tuple(StressSet(s, "model", obstacle=obstacle) for s in shapes), recipe.seed)

    from rbot.models.client import open_model
    from rbot.models.questions import write_questions

    with open_model(project, "Writing questions", kept, offline=offline) as model:
        recipe = replace(recipe, size=count)
        sets = [write_questions(shape, model, library, recipe) for shape in shapes]
    if offline and not model.spend.cached:
        later = "Only `rbot forge run` asks the model, and it has not done so here."
        sets = [StressSet(shape, "model", obstacle=later) for shape in shapes]
    return Forged(tuple(sets), recipe.seed, model.spend, model.replies)
