"""Past runs: what the site shows, and what the Advisor finds trends in."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal, Self, TypeVar

from pydantic import AwareDatetime, Field, PrivateAttr, model_validator

from rbot_analyzers.report import Report
from rbot_analyzers.report.base import Interval, Model, Verdict
from rbot_analyzers.report.labels import LabelCounts
from rbot_analyzers.report.misses import Cause
from rbot_analyzers.report.queries import Fate, QueryReport
from rbot_analyzers.report.stored import parse_report, parse_stored
from rbot_retrieval.model.suite import Query
from rbot_retrieval.system.digests import digest

SCHEMA = 1
REPORT = "report.json"
FINDINGS = ("forge.json", "traffic.json", "advice.json", "bench.json")
"""What a scheduled run may store beside its report."""

M = TypeVar("M", bound=Model)
_DIGITS = 4
_COMMIT = r"^[0-9a-f]{7,64}$"


class Measured(Model):
    """One metric of one run."""

    value: float
    """The mean over the run's whole suite."""
    ci: Interval | None = None
    delta: float | None = None
    """The change from the run's base, on the base's queries."""
    delta_ci: Interval | None = None
    base: float | None = None


def stored_fingerprint(query: Query | QueryReport) -> str:
    return digest(f"{query.fingerprint} {query.labels_fingerprint}", 8)


class QueryChange(Model):
    """What a run's change did to one query, as its report told it."""

    fate: Fate | None = None
    base_rank: int | None = None
    head_rank: int | None = None
    cause: Cause | None = None
    before: dict[str, float] = {}
    """The base's value of each metric that moved."""

    @classmethod
    def of(cls, query: QueryReport) -> Self | None:
        base, answer = query.base or {}, query.change
        before = {name: round(base[name], _DIGITS) for name in base if query.delta(name)}
        if answer is None:
            return cls(cause=query.cause, before=before) if before else None
        return cls(
            fate=answer.fate,
            base_rank=answer.base_rank,
            head_rank=answer.head_rank,
            cause=query.cause,
            before=before,
        )


class QueryValues(Model):
    """Each labelled query's metrics, in columns."""

    ids: tuple[str, ...]
    fingerprints: tuple[str, ...]
    """A hash of the query and its labels. Two runs share a query if id and hash agree."""
    strata: tuple[str | None, ...]
    metrics: dict[str, tuple[float | None, ...]]
    changes: dict[str, QueryChange] | None = None
    """By id, the queries that differ from the run's base. Null if the run did not store them."""

    @model_validator(mode="after")
    def _columns_agree(self) -> Self:
        columns = (self.fingerprints, self.strata, *self.metrics.values())
        if any(len(column) != len(self.ids) for column in columns):
            raise ValueError("the columns differ in length")
        return self

    @classmethod
    def of(cls, report: Report) -> Self:
        queries = sorted((q for q in report.queries if q.head), key=lambda q: q.id)
        names = sorted({name for query in queries for name in query.head})
        return cls(
            ids=tuple(q.id for q in queries),
            fingerprints=tuple(map(stored_fingerprint, queries)),
            strata=tuple(q.stratum for q in queries),
            metrics={
                name: tuple(
                    round(q.head[name], _DIGITS) if name in q.head else None for q in queries
                )
                for name in names
            },
            changes={q.id: change for q in report.queries if (change := QueryChange.of(q))},
        )

    def on_the_base(self) -> Self:
        """The values before the run's change."""
        before = {id_: change.before for id_, change in (self.changes or {}).items()}
        metrics = {
            name: tuple(
                before.get(id_, {}).get(name, value)
                for id_, value in zip(self.ids, column, strict=True)
            )
            for name, column in self.metrics.items()
        }
        return self.model_copy(update={"metrics": metrics, "changes": {}})

    def values(self, metric: str, stratum: str | None = None) -> dict[tuple[str, str], float]:
        """One metric by query id and fingerprint, over all queries or one stratum's."""
        column = self.metrics.get(metric, ())
        return {
            (self.ids[row], self.fingerprints[row]): value
            for row, value in enumerate(column)
            if value is not None and stratum in (None, self.strata[row])
        }


class Summary(Model):
    """What is kept of a report once the report itself is thinned away."""

    verdict: Verdict
    headline: str | None = None
    """The title of the gate that decided a verdict other than a pass."""
    changed: bool = False
    metric: str | None = None
    """The metric that leads the review."""
    base: str | None = Field(default=None, pattern=_COMMIT)
    """The commit that the run was compared with."""
    answers: dict[Fate, int] = {}
    """How many queries lost their answer, and so on."""
    metrics: dict[str, Measured] = {}
    strata: dict[str, dict[str, float]] = {}
    context: float | None = None
    exposure: dict[str, float] = {}
    """`coverage` and `gini`."""
    labels: LabelCounts | None = None
    latency: dict[str, float] = {}
    """`p50` and `p95`, in seconds."""
    errors: int = 0
    size: int = 0
    """The number of queries."""
    queries: QueryValues | None = None
    """Null for the oldest runs of a history that has reached its size limit."""

    @property
    def main_metric(self) -> str | None:
        """The config's first. Unlike `metric`, it does not depend on which gate failed."""
        return next(iter(self.metrics), self.metric)

    @classmethod
    def of(cls, report: Report) -> Self:
        base = (report.base and report.base.commit) or ""
        exposure = report.exposure.head if report.exposure else None
        latency = report.latency.head if report.latency else None
        deciding = (gate for gate in report.gates if gate.verdict == report.verdict != "pass")
        return cls(
            verdict=report.verdict,
            headline=next((gate.title or gate.rule for gate in deciding), None),
            changed=report.changed,
            metric=report.metric,
            base=base if re.fullmatch(_COMMIT, base) else None,
            answers=dict(report.fates),
            metrics={
                name: Measured(
                    value=value, ci=m.suite_ci, delta=m.delta, delta_ci=m.ci, base=m.base
                )
                for name, m in report.metrics.items()
                if (value := m.head if m.suite is None else m.suite) is not None
            },
            strata={
                stratum: {name: m.head for name, m in part.metrics.items() if m.head is not None}
                for stratum, part in report.strata.items()
            },
            context=report.context.head if report.context else None,
            exposure={"coverage": exposure.coverage, "gini": exposure.gini} if exposure else {},
            labels=report.labels.counts if report.labels else None,
            latency={"p50": latency.p50, "p95": latency.p95} if latency else {},
            errors=report.suite.errors,
            size=report.suite.queries,
            queries=QueryValues.of(report),
        )


class Entry(Model):
    """One stored run. Its larger files are read when asked for, and may have been thinned away."""

    schema_version: Literal[1] = Field(default=1, alias="schema")
    project: str
    commit: str = Field(pattern=_COMMIT)
    time: AwareDatetime
    title: str = ""
    """The pull request's title or the commit's subject."""
    run: int = Field(default=0, ge=0)
    """The workflow run's id. Ids grow with time, and a rerun keeps its own."""
    repository_url: str | None = Field(default=None, pattern=r"^https?://")
    number: int | None = Field(default=None, gt=0)
    """The pull request's number."""
    closed_at: AwareDatetime | None = None
    summary: Summary

    _files: Mapping[str, Callable[[], bytes]] = PrivateAttr(default_factory=dict)

    def with_files(self, files: Mapping[str, Callable[[], bytes]]) -> Self:
        entry = self.model_copy()
        entry._files = files
        return entry

    def has(self, name: str) -> bool:
        return name in self._files

    @property
    def thinned(self) -> bool:
        return not self.has(REPORT)

    def report(self) -> Report | None:
        """The full report, read afresh at each call so that a long history stays out of memory."""
        return None if self.thinned else parse_report(self._files[REPORT](), self._name(REPORT))

    def findings(self, name: str, model: type[M], newest: int = 1) -> M | None:
        """One of a scheduled run's `FINDINGS`, as in `findings("forge.json", ForgeReport)`."""
        if not self.has(name):
            return None
        return parse_stored(
            model,
            self._files[name](),
            self._name(name),
            what="a scheduled run's findings",
            newest=newest,
            fix="Remove that file from the history.",
        )

    @property
    def run_url(self) -> str | None:
        return self._url(f"actions/runs/{self.run}") if self.run else None

    @property
    def commit_url(self) -> str | None:
        return self._url(f"commit/{self.commit}")

    @property
    def pull_url(self) -> str | None:
        return self._url(f"pull/{self.number}") if self.number else None

    def _url(self, path: str) -> str | None:
        return self.repository_url and f"{self.repository_url}/{path}"

    def _name(self, file: str) -> str:
        return f"{file} of {self.commit[:7]}"


@dataclass(frozen=True, slots=True)
class ProjectHistory:
    """Each list holds the oldest first."""

    name: str
    runs: tuple[Entry, ...] = ()
    """Commits of the default branch, each once."""
    pulls: tuple[Entry, ...] = ()
    """The latest run of each pull request."""
    scheduled: tuple[Entry, ...] = ()
    """Several may be of one commit; `Entry.run` tells them apart."""

    @property
    def slug(self) -> str:
        return project_slug(self.name)

    @property
    def entries(self) -> tuple[Entry, ...]:
        return (*self.runs, *self.pulls, *self.scheduled)

    @property
    def timeline(self) -> list[Entry]:
        """The default branch. Scheduled runs count, since a store can move while no commit does."""
        return sorted((*self.runs, *self.scheduled), key=lambda entry: (entry.run, entry.time))

    @property
    def with_origin(self) -> list[Entry]:
        """The timeline, after the state that its first merge changed, so that this merge counts."""
        timeline = self.timeline
        if not timeline:
            return timeline
        first, summary = timeline[0], timeline[0].summary
        if not (summary.base and summary.queries and summary.queries.changes):
            return timeline
        before = Summary(
            verdict="pass",
            metric=summary.main_metric,
            metrics={
                name: Measured(value=each.base)
                for name, each in summary.metrics.items()
                if each.base is not None
            },
            size=summary.size,
            queries=summary.queries.on_the_base(),
        )
        origin = Entry(
            project=first.project,
            commit=summary.base,
            time=first.time - timedelta(seconds=1),
            title="Before the first run on record",
            repository_url=first.repository_url,
            summary=before,
        )
        return [origin, *timeline]


@dataclass(frozen=True, slots=True)
class History:
    projects: tuple[ProjectHistory, ...] = ()

    def project(self, name: str) -> ProjectHistory | None:
        return next((project for project in self.projects if project.name == name), None)

    @property
    def repository_url(self) -> str | None:
        entries = (entry for project in self.projects for entry in project.entries)
        latest = max(entries, key=lambda entry: entry.run, default=None)
        return latest.repository_url if latest else None


def project_slug(name: str) -> str:
    """A project's folder in the history and on the site. No two names share one."""
    slug = re.sub(r"[^a-z0-9]+", "-", name.lower())[:48].strip("-")
    return slug if slug and slug == name else f"{slug or 'project'}-{digest(name, 6)}"


def pull_page(project: str, number: int) -> str:
    """The path of a pull request's report below the site's top."""
    return f"p/{project_slug(project)}/pr/{number}/index.html"


def run_page(project: str, commit: str) -> str:
    return f"p/{project_slug(project)}/run/{commit}/index.html"
