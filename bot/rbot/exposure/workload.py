"""The unlabelled queries that widen the audit."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from rbot.project.versions import Project
from rbot_retrieval.formats.readers import query_rows
from rbot_retrieval.model.suite import Query
from rbot_retrieval.system.digests import digest
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.traces.files import SkippedLines, read_traces
from rbot_retrieval.traces.model import Trace, query_key


def configured_workload(project: Project) -> list[Query]:
    name = project.config.workload
    if name is None:
        return []
    project.tree.provide([name])
    return read_workload(project, project.workspace.path(name), name)


def read_workload(project: Project, path: Path, name: str) -> list[Query]:
    """The queries of a query log, a queries file, or a file or folder of traces."""
    if not path.exists():
        fix = "Name a query log, a queries file or a folder of traces as the workload."
        raise RbotError("does not exist.", path=name, fix=fix)
    skipped = SkippedLines()
    try:
        asked = _Tally(_traces(path, name, skipped))
        if not asked.counts:
            raise RbotError("holds no queries.", path=name)
        project.warnings.add(*skipped.warnings)
    except RbotError as error:
        # Some forms of a queries file, such as a table without a header, are no log.
        try:
            asked = _Tally(row for row in query_rows(path, name) if row.text)
        except RbotError:
            raise error from None
        if not asked.counts:
            raise
    return asked.most_frequent(project)


def traffic_workload(project: Project) -> list[Query]:
    """The queries of a sample of the project's traces."""
    from rbot.traces.workload import traffic_queries

    asked = (q for q in traffic_queries(project) for _ in range(q.origin["traces"]))
    return _Tally(asked).most_frequent(project)


def _traces(path: Path, name: str, skipped: SkippedLines) -> Iterator[Query]:
    traces: Iterable[Trace]
    if path.is_dir():
        from rbot.traces.store import TraceStore

        traces = TraceStore(path).read(skipped)
    else:
        traces = read_traces(path, name, skipped)
    return (Query("", trace.query, filters=trace.filters) for trace in traces)


class _Tally:
    """Each distinct query counts once in the audit, or a popular one would make its hits hubs."""

    def __init__(self, queries: Iterable[Query]) -> None:
        self.counts: Counter[str] = Counter()
        self._texts: dict[str, str] = {}
        for query in queries:
            key = _key(query)
            self.counts[key] += 1
            self._texts.setdefault(key, query.text)

    def most_frequent(self, project: Project) -> list[Query]:
        """The commonest queries outside the suite. Ids are hashes, so no message quotes one."""
        keys = self.counts.keys() - set(map(_key, project.suite))
        ordered = sorted(keys, key=lambda key: (-self.counts[key], digest(key)))
        return [
            Query(
                f"workload:{digest(key)}",
                self._texts[key],
                filters=json.loads(key.partition("\n")[2] or "{}"),
            )
            for key in ordered[: project.config.exposure.max_workload]
        ]


def _key(query: Query) -> str:
    filters = json.dumps(dict(query.filters), sort_keys=True) if query.filters else ""
    return f"{query_key(query.text)}\n{filters}"
