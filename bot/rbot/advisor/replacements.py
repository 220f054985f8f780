"""New synthetic queries: for sections that are new, and for queries whose answers are gone."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from rbot.forge.starter import new_queries
from rbot.models.client import open_model
from rbot.project.measurement import anchors_of
from rbot.project.versions import Project
from rbot.review.privacy import text_policy
from rbot_analyzers.forge.coverage import covered, section_of
from rbot_analyzers.forge.drafts import PassageIndex
from rbot_analyzers.forge.passages import Passage
from rbot_analyzers.forge.sets import Recipe
from rbot_analyzers.gates.synthetic import is_synthetic
from rbot_analyzers.labels.retirement import REPLACES, unanswered
from rbot_analyzers.report.advisor import Recommendation
from rbot_analyzers.wording import code, count, some
from rbot_retrieval.formats.records import write_queries
from rbot_retrieval.model.documents import Corpus
from rbot_retrieval.model.suite import Query
from rbot_retrieval.system.atomic import write_atomically

REPLACEMENTS_FILE = "replacements.jsonl"
ADDITIONS_FILE = "additions.jsonl"
_MAX_ADDITIONS = 20
_UNTESTED = "Untested: it changes the suite, not the pipeline."


class Offers:
    """Each offer writes its queries to the folder, and says how to adopt them."""

    def __init__(self, project: Project, folder: Path) -> None:
        self._project, self._folder = project, folder

    def replacements(self) -> Recommendation | None:
        """One new query for each retired one, of the same shape while there are such."""
        (self._folder / REPLACEMENTS_FILE).unlink(missing_ok=True)
        project = self._project
        lost = unanswered(project.suite, anchors_of(project), project.config.min_grade)
        retired = [q for q in lost if all(is_synthetic(q, label) for label in q.labels)]
        if not retired:
            return None
        free = self._new(2 * len(retired), lambda p: section_of(p) not in self._covered)
        free = free or self._new(len(project.suite) + len(retired), lambda passage: True)
        offered = []
        for old in retired[: len(free)]:
            new = next((query for query in free if query.stratum == old.stratum), free[0])
            free.remove(new)
            offered.append(replace(new, origin={**new.origin, REPLACES: old.id}))
        if not offered:
            return None
        ids = tuple(query.id for query in retired)
        return Recommendation(
            id="replacements",
            source="labels",
            title=f"Replace {count(len(offered), 'synthetic query')} whose answer is gone",
            evidence=f"The documents no longer answer {some(ids)}, so the suite has shrunk.",
            action=f"{self._handed(offered, REPLACEMENTS_FILE)} "
            "The old queries can then be deleted without an acceptance.",
            affected=len(ids),
            queries=ids,
            result=_UNTESTED,
            standing=True,
        )

    def known_sections(self, earlier: Sequence[str] | None) -> tuple[str, ...]:
        """At the first run, all. A later section is new for as long as no label covers it."""
        present = set(map(section_of, self._library.passages))
        return tuple(sorted(present if earlier is None else present & {*earlier, *self._covered}))

    def additions(self, known: Sequence[str] | None) -> Recommendation | None:
        """One query for each section that is not `known`, if it has something to ask about."""
        (self._folder / ADDITIONS_FILE).unlink(missing_ok=True)
        if known is None:
            return None
        places = {(p.doc, p.start): section_of(p) for p in self._library.passages}
        if not (new := set(places.values()).difference(known)):
            return None
        offered: dict[str | None, Query] = {}
        for query in self._new(2 * _MAX_ADDITIONS, lambda passage: section_of(passage) in new):
            label = query.labels[0]
            offered.setdefault(places.get((label.doc or "", label.start or 0)), query)
        if not (queries := list(offered.values())[:_MAX_ADDITIONS]):
            return None
        docs = sorted({query.labels[0].doc or "" for query in queries})
        return Recommendation(
            id="additions",
            source="labels",
            title=f"Add {count(len(queries), 'synthetic query')} for new sections",
            evidence=f"No query covers {count(len(new), 'new section')}, as in {some(docs)}.",
            action=self._handed(queries, ADDITIONS_FILE),
            affected=len(queries),
            result=_UNTESTED,
            standing=True,
        )

    @cached_property
    def _library(self) -> PassageIndex:
        return PassageIndex(self._project.corpus or Corpus(()))

    @cached_property
    def _covered(self) -> set[str]:
        project, passages = self._project, self._library.passages
        return covered(passages, project.suite, anchors_of(project), project.config.min_grade)

    def _new(self, most: int, wanted: Callable[[Passage], bool]) -> list[Query]:
        """Queries that the suite lacks. A model at an API writes them only if Forge may ask it."""
        project, config = self._project, self._project.config
        forge, grade = config.forge, max(1, config.min_grade)
        may_ask = config.model and (config.model.backend == "local" or forge.questions)
        with open_model(project, "Writing questions") if may_ask else nullcontext() as model:
            recipe = Recipe(forge.seed, most, forge.max_giveaway, grade)
            queries = new_queries(self._library, recipe, model, wanted)
        asked = {query.text for query in project.suite}
        return [q for q in queries if q.id not in project.suite and q.text not in asked]

    def _handed(self, queries: Sequence[Query], name: str) -> str:
        where = "this job's output"
        # The queries quote the documents, and on a runner the folder is published.
        if "GITHUB_ACTIONS" in os.environ and text_policy(self._project) != "show":
            where = "`rbot scheduled --output FOLDER` on your own machine"
        else:
            write_atomically(self._folder / name, write_queries(queries))
        command = code(f"rbot forge promote --from {name}")
        return f"Take {code(name)} from {where}, read it, and run {command}."
