"""New synthetic queries, offered in place of those whose answers the documents have lost."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from rbot.project.measurement import anchors_of
from rbot.project.versions import Project
from rbot.review.privacy import text_policy
from rbot_analyzers.forge.sets import starter_queries
from rbot_analyzers.labels.retirement import REPLACES, is_synthetic, unanswered
from rbot_analyzers.report.advisor import Recommendation
from rbot_analyzers.wording import code, count, some
from rbot_retrieval.formats.records import write_queries
from rbot_retrieval.model.suite import Query
from rbot_retrieval.system.atomic import write_atomically

REPLACEMENTS_FILE = "replacements.jsonl"


def offer_replacements(project: Project, folder: Path) -> Recommendation | None:
    """Write the new queries to the folder, and say how to adopt them. None if none is needed."""
    (folder / REPLACEMENTS_FILE).unlink(missing_ok=True)
    lost = unanswered(project.suite, anchors_of(project), project.config.min_grade)
    retired = [q for q in lost if all(is_synthetic(q, label) for label in q.labels)]
    if not (offered := _in_place_of(retired, project)):
        return None
    where = "this job's output"
    # The queries quote the documents, and on a runner the folder is published.
    if "GITHUB_ACTIONS" in os.environ and text_policy(project) != "show":
        where = "`rbot scheduled --output FOLDER` on your own machine"
    else:
        write_atomically(folder / REPLACEMENTS_FILE, write_queries(offered))
    ids = tuple(query.id for query in retired)
    return Recommendation(
        id="replacements",
        source="labels",
        title=f"Replace {count(len(offered), 'synthetic query')} whose answer is gone",
        evidence=f"The documents no longer answer {some(ids)}, so the suite has shrunk.",
        action=f"Take {code(REPLACEMENTS_FILE)} from {where}, and run "
        f"{code(f'rbot forge promote --from {REPLACEMENTS_FILE}')}. "
        "The old queries can then be deleted without an acceptance.",
        affected=len(ids),
        queries=ids,
        result="Untested: it changes the suite, not the pipeline.",
        standing=True,
    )


def _in_place_of(retired: list[Query], project: Project) -> list[Query]:
    """One new query for each retired one, of the same shape while there are such."""
    if not retired or project.corpus is None:
        return []
    suite, grade = project.suite, max(1, project.config.min_grade)
    asked = {query.text for query in suite}
    candidates = starter_queries(project.corpus, len(suite) + 2 * len(retired))
    free = [query for query in candidates if query.id not in suite and query.text not in asked]
    offered = []
    for old in retired[: len(free)]:
        new = next((query for query in free if query.stratum == old.stratum), free[0])
        free.remove(new)
        labels = tuple(replace(label, grade=label.grade and grade) for label in new.labels)
        offered.append(replace(new, labels=labels, origin={**new.origin, REPLACES: old.id}))
    return offered
