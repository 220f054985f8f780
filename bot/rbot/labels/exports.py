"""`rbot labels convert`: what there is to convert, from a file or from the project."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from rbot.labels.conversion import (
    Converted,
    Format,
    convert_corpus,
    convert_labels,
    convert_queries,
    convert_run,
)
from rbot.labels.survey import with_base
from rbot.labels.validation import rows_of, surroundings
from rbot.project.measurement import measure
from rbot.project.versions import Project
from rbot_analyzers.anchors.live import LiveChunks
from rbot_analyzers.wording import count
from rbot_retrieval.chunking.file import FileChunker
from rbot_retrieval.formats.carried import read_documents
from rbot_retrieval.formats.jsonlines import holds_json, read_json
from rbot_retrieval.formats.queries import SuiteFile
from rbot_retrieval.formats.readers import read_contents
from rbot_retrieval.formats.runs import read_run
from rbot_retrieval.formats.snapshot import content_id_of, is_snapshot, write_snapshot
from rbot_retrieval.formats.suite import build_suite, read_sources
from rbot_retrieval.model.chunks import Chunks
from rbot_retrieval.model.runs import Hit
from rbot_retrieval.model.suite import Query, Suite
from rbot_retrieval.system.digests import digest_of
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.globs import tidy
from rbot_retrieval.system.workspace import Workspace

What = Literal["labels", "queries", "run", "corpus"]


def convert_file(
    path: Path, what: What, to: Format, queries: Path | None = None, config: Path | None = None
) -> Converted:
    """A file on its own, which needs no config. `queries` gives the texts that qrels lack."""
    name, here = path.as_posix(), Workspace(Path.cwd())
    if what == "run":
        return convert_run(read_run(path, name), to)
    if what == "corpus":
        corpus = read_documents([name], name if _carries(path, name) else None, here)
        cut = path.is_file() and holds_json(path, name) and _holds_snapshot(path, name)
        if to != "retrieval-eval":
            lost = ("the snapshot's chunks and their ids: the documents are put together again",)
            return convert_corpus(corpus, to)._replace(losses=lost * cut)
        chunks = FileChunker(path=name).cut(corpus, here) if cut else Chunks.whole(corpus)
        return _snapshot(chunks, "file" if cut else "none")
    if queries is not None:
        sources = read_sources(queries.as_posix(), [name], here, *surroundings(config))
        suite = sources.repaired
        listed, dropped = _in_file_order(suite), sources.suite.warnings
        if any(o.source and o.source.path != tidy(name) for q in suite for o in q.labels):
            dropped += (f"{queries.as_posix()} has labels of its own, which are included.",)
    else:
        rows, dropped = rows_of([path], config)
        listed = _joined(rows, name)
    done = convert_queries(listed, to) if what == "queries" else convert_labels(listed, to)
    return done._replace(warnings=dropped)


def _carries(path: Path, name: str) -> bool:
    with suppress(RbotError):
        return path.is_file() and bool(read_contents(SuiteFile(path, name)).documents)
    return False


def _holds_snapshot(path: Path, name: str) -> bool:
    return is_snapshot(next(read_json(path, name))[1])


def _joined(rows: Iterable[Query], name: str) -> list[Query]:
    """One query an id, as a suite has them, although qrels give no text."""
    by_id: dict[str, list[Query]] = defaultdict(list)
    for row in rows:
        by_id[row.id].append(row)
    textless = {query for query, own in by_id.items() if not any(row.text for row in own)}
    named = (
        replace(r, text=r.id) if r.id in textless else r for own in by_id.values() for r in own
    )
    suite = build_suite(named, name)
    return [replace(suite[q], text="") if q in textless else suite[q] for q in by_id]


def _in_file_order(suite: Suite) -> list[Query]:
    return sorted(suite, key=lambda query: (query.source and query.source.line) or 0)


def convert_project(project: Project, what: What, to: Format, ref: str | None = None) -> Converted:
    """The project's suite, chunks or results. Its labels, snapshot and run share `c1:` ids."""
    chunker = _chunker_name(project)
    if what == "corpus":
        chunks = project.chunks()
        judged = to == "retrieval-eval"
        return _snapshot(chunks, chunker) if judged else convert_corpus(chunks.corpus, to)
    queries = _in_file_order(project.suite)
    if what == "queries":
        return convert_queries(queries, to)
    if what == "run":
        return convert_run(_results(project, queries, to, chunker), to)
    if project.corpus is None or to == "rbot":
        return convert_labels(queries, to)
    with with_base(project, ref) as (anchors, _):
        return convert_labels(queries, to, anchors, chunker)


def _chunker_name(project: Project) -> str:
    chunker = project.config.chunker
    return "none" if chunker is None else f"{chunker.type}/{digest_of(chunker.identity(), 8)}"


def _snapshot(chunks: Chunks, chunker: str) -> Converted:
    rich = sum(bool(d.title or d.timestamp or d.metadata) for d in chunks.corpus)
    lost = (f"the title, timestamp and metadata of {count(rich, 'document')}",)
    return Converted(write_snapshot(chunks, chunker), lost if rich else ())


def _results(
    project: Project, queries: list[Query], to: Format, chunker: str
) -> dict[str, list[Hit]]:
    """Each hit under the kind of name that its query's converted labels have."""
    run = measure(project, Suite(queries), max_error_rate=0).run
    live = None if project.corpus is None else LiveChunks(project.chunks())

    def named(query: Query, hit: Hit) -> Hit:
        kinds = {label.kind for label in query.labels}
        if to == "retrieval-eval" and kinds != {"document"} and live is not None:
            span = None if hit.start is None or hit.end is None else (hit.start, hit.end)
            holder = live.holder(hit.doc, (span,)) if hit.doc and span else None
            if holder is not None:
                return hit._replace(id=content_id_of(live.chunks, holder.chunk, chunker))
        return hit if to == "rbot" or "chunk" in kinds else hit._replace(id=hit.doc or hit.id)

    return {query.id: [named(query, hit) for hit in run[query.id].hits] for query in queries}
