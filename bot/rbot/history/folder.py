"""Adding to a history in a folder, and keeping it small."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import Field

from rbot_analyzers.history.runs import FINDINGS, REPORT, SCHEMA, Entry, QueryValues, project_slug
from rbot_analyzers.report.base import Model
from rbot_analyzers.report.stored import parse_stored
from rbot_retrieval.system.atomic import write_atomically

MARKER = "rbot-history.json"
ENTRY = "entry.json"
QUERIES = "queries.json"

Kind = Literal["runs", "pulls", "scheduled"]
M = TypeVar("M", bound=Model)


class Versioned(Model):
    schema_version: Literal[1] = Field(default=1, alias="schema")


class StoredQueries(Versioned):
    """Kept apart from the entry, so that thinning only ever deletes files."""

    queries: QueryValues


def parse(model: type[M], content: bytes, name: str) -> M:
    fix = "Remove its folder from the history."
    return parse_stored(model, content, name, what="part of a history", newest=SCHEMA, fix=fix)


_MB = 1_000_000


@dataclass(frozen=True, slots=True)
class Retention:
    """Limits for each project. The oldest go first, and the newest of each kind always stays."""

    entries: Mapping[Kind, int] = field(
        default_factory=lambda: {"runs": 1000, "pulls": 200, "scheduled": 200}
    )
    reports: Mapping[Kind, int] = field(
        default_factory=lambda: {"runs": 30, "pulls": 200, "scheduled": 4}
    )
    report_bytes: int = 100 * _MB
    findings_bytes: int = 30 * _MB
    queries_bytes: int = 30 * _MB
    closed_pulls: timedelta = timedelta(days=14)


@dataclass(frozen=True, slots=True)
class HistoryFolder:
    root: Path
    retention: Retention = field(default_factory=Retention)

    def add(self, kind: Kind, entry: Entry, files: Mapping[str, bytes]) -> None:
        """Store a run in place of an earlier one of its pull request or commit."""
        project = self.root / project_slug(entry.project)
        name = str(entry.number) if kind == "pulls" else f"{entry.run:012}-{entry.commit}"
        replaced = f"*-{entry.commit}" if kind == "runs" else name
        earlier = list((project / kind).glob(replaced))
        if any(_read(folder).run > entry.run for folder in earlier):
            return
        for folder in earlier:
            shutil.rmtree(folder)
        folder = project / kind / name
        if not (self.root / MARKER).exists():
            write_atomically(self.root / MARKER, Versioned().model_dump_json() + "\n")
        for file, content in files.items():
            write_atomically(folder / file, content)
        if entry.summary.queries is not None:
            queries = StoredQueries(queries=entry.summary.queries)
            write_atomically(folder / QUERIES, queries.model_dump_json())
        _write(folder, entry)
        self._thin(project)

    def has(self, project: str, kind: Kind, name: str = "*") -> bool:
        return any((self.root / project_slug(project) / kind).glob(name))

    def expire_pulls(self, closed_at: Callable[[int], datetime | None], now: datetime) -> None:
        """Note which pull requests have closed, and remove those that closed long ago."""
        for path in sorted(self.root.glob(f"*/pulls/*/{ENTRY}")):
            entry = _read(path.parent)
            closed = entry.closed_at or (closed_at(entry.number) if entry.number else None)
            if closed and now - closed > self.retention.closed_pulls:
                shutil.rmtree(path.parent)
            elif closed != entry.closed_at:
                _write(path.parent, entry.model_copy(update={"closed_at": closed}))

    def _thin(self, project: Path) -> None:
        limits, older = self.retention, []
        for kind, most in limits.entries.items():
            folders = sorted((project / kind).glob("*"), key=_age)
            for folder in folders[most:]:
                shutil.rmtree(folder)
            for folder in folders[limits.reports[kind] : most]:
                (folder / REPORT).unlink(missing_ok=True)
            older += folders[1:most]
        older.sort(key=_age)
        _keep_within(limits.report_bytes, (folder / REPORT for folder in older))
        _keep_within(limits.queries_bytes, (folder / QUERIES for folder in older))
        _keep_within(limits.findings_bytes, (f / name for f in older for name in FINDINGS))


def _keep_within(budget: int, newest_first: Iterable[Path]) -> None:
    for path in filter(Path.exists, newest_first):
        budget -= path.stat().st_size
        if budget < 0:
            path.unlink()


def _age(folder: Path) -> tuple[int, float]:
    """A backtest's runs have no id, and are told apart by their time."""
    run = _read(folder).run if folder.parent.name == "pulls" else int(folder.name.partition("-")[0])
    return -run, 0 if run else -_read(folder).time.timestamp()


def _read(folder: Path) -> Entry:
    return parse(Entry, (folder / ENTRY).read_bytes(), "/".join((*folder.parts[-3:], ENTRY)))


def _write(folder: Path, entry: Entry) -> None:
    content = entry.model_dump_json(exclude={"summary": {"queries"}})
    write_atomically(folder / ENTRY, content + "\n")
