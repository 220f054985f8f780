"""Moving chosen stress queries into the gated suite."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from rbot.forge.scores import run_forge
from rbot.forge.sets import build_sets
from rbot.project.versions import Project
from rbot_analyzers.wording import code
from rbot_retrieval.formats.records import write_queries
from rbot_retrieval.formats.suite import read_queries
from rbot_retrieval.formats.text import decoding, read_for_editing, suffix_of
from rbot_retrieval.model.suite import Query
from rbot_retrieval.system.atomic import write_atomically
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.text.quotes import normalize


class Promotion(NamedTuple):
    added: tuple[Query, ...]
    present: tuple[Query, ...]
    """Chosen queries that the suite already had, by id or by text."""


def promote(
    project: Project,
    ids: Sequence[str],
    *,
    shapes: Collection[str] = (),
    failing: bool = False,
    source: Path | None = None,
) -> Promotion:
    """Append the queries that meet every given condition to the project's queries file.

    They come from `source`, or else from the sets as they are built now. No model is asked.
    """
    if not (ids or shapes or failing or source):
        raise RbotError(
            "No queries were chosen.", fix="Give their ids, `--shape`, `--failing` or `--from`."
        )
    if source is not None and failing:
        raise RbotError("`--failing` does not go with `--from`.", fix="Give ids or `--shape`.")
    if source is None:
        forged = build_sets(project, offline=True)
        chosen = _chosen(forged.queries, ids, shapes)
        if failing:
            report = run_forge(project, forged=forged)
            failed = {query for shape in report.shapes for query in shape.failing}
            chosen = [query for query in chosen if query.id in failed]
    else:
        chosen = _chosen(read_queries(source, str(source)).queries, ids, shapes)
    asked = {_asked(query) for query in project.suite}
    added: list[Query] = []
    present: list[Query] = []
    for query in chosen:
        (present if query.id in project.suite or _asked(query) in asked else added).append(query)
        asked.add(_asked(query))
    if added:
        _append(project, added)
    return Promotion(tuple(added), tuple(present))


def _asked(query: Query) -> tuple[str, str]:
    return normalize(query.text), repr(sorted(query.filters.items()))


def _chosen(queries: Sequence[Query], ids: Sequence[str], shapes: Collection[str]) -> list[Query]:
    known = {query.id for query in queries}
    for name in (name for name in ids if name not in known):
        near = get_close_matches(name, sorted(known), n=1, cutoff=0.9)
        raise RbotError(
            f"No stress query has the id {code(name)}.",
            fix=f"Did you mean {code(near[0])}?"
            if near
            else "`rbot forge scan --output FILE` writes them all. An id changes with its text.",
        )
    return [
        query
        for query in queries
        if (not ids or query.id in ids) and (not shapes or query.stratum in shapes)
    ]


def _append(project: Project, queries: Sequence[Query]) -> None:
    name = project.config.queries
    path = project.workspace.path(name)
    with decoding(project.workspace.encoding):
        text, saved = read_for_editing(path, name)
    if suffix_of(name) not in (".jsonl", ".ndjson") or text.lstrip().startswith("["):
        raise RbotError(
            "is not JSON lines, so it cannot hold quote labels and origins. Nothing was added.",
            path=name,
            fix="Convert it with `rbot labels convert`, and name the result in `queries`.",
        )
    ended = text if text.endswith("\n") else f"{text}\n"
    write_atomically(path, saved.encode(ended + write_queries(queries)))
