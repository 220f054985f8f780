"""The suite that `init` makes for a team that has none, and what it says of it."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path

from rbot.config.forge import LOCAL_MODEL, ModelSettings
from rbot.forge.starter import new_queries
from rbot.models.client import LanguageModel
from rbot.onboarding.golden import Reading
from rbot.vcs.trees import state_folder
from rbot_analyzers.forge.drafts import PassageIndex
from rbot_analyzers.forge.sets import Recipe
from rbot_analyzers.wording import code, count
from rbot_retrieval.model.documents import Corpus
from rbot_retrieval.model.suite import Suite
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.web import Client
from rbot_retrieval.system.workspace import Progress, Workspace

STARTER_FILE = "eval/queries.jsonl"
_SIZE = 100
_LIMITS = (
    "Synthetic queries stop a broken retriever, but only warn of a change of method, such as a "
    "dense arm. Add the questions that your users ask."
)


def starter_suite(
    folder: Path, model: str | None, progress: Progress, corpus: Corpus | None, *, dry_run: bool
) -> Reading:
    if (folder / STARTER_FILE).exists():
        raise RbotError(
            "is there but git ignores it, so rbot neither uses nor replaces it.",
            path=STARTER_FILE,
            fix="Name it with --queries.",
        )
    library = PassageIndex(corpus or Corpus(()))
    with closing(Client()) as client:
        writer = None
        if model and not dry_run:
            # With the cache, an `init` that is interrupted goes on where it stopped.
            workspace = Workspace(folder, state_folder(folder) / "cache", progress)
            writer = LanguageModel(ModelSettings(name=model, backend="local"), workspace, client)
        queries = new_queries(library, Recipe(size=_SIZE), writer)
    if not queries:
        raise RbotError(
            "There are no queries here, and the corpus is too small to make any from.",
            fix="Write some in queries.txt, one a line, or name other documents with --corpus.",
        )
    suite = Suite(sorted(queries, key=lambda query: query.id))
    if model and dry_run:
        found = f"no queries, so {code(model)} would write up to {_SIZE}, marked synthetic"
        return Reading(suite, found=(found,))
    written = sum("model" in query.origin for query in queries)
    kinds = {
        f"{code(model or '')} wrote {count(written, 'question')}": written,
        f"it made {count(len(queries) - written, 'query')} from the documents' own words, "
        "without a model": len(queries) - written,
    }
    made = " and ".join(kind for kind, number in kinds.items() if number)
    remarks = [_LIMITS]
    if not model:
        command = code(f"rbot init --model {LOCAL_MODEL}")
        remarks.append(f"{command} writes real questions instead, in minutes and with no key.")
    elif written < len(queries):
        remarks.append("The model asks only about English prose, and found too little of it.")
    return Reading(suite, found=(f"no queries, so {made}, marked synthetic",), remarks=(*remarks,))
