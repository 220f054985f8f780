"""The audit that `rbot exposure` prints."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from rbot.exposure.sides import SAVED_RUN, answers_new_queries, sides_of
from rbot.exposure.workload import configured_workload, read_workload, traffic_workload
from rbot.project.measurement import measure
from rbot.project.versions import Project
from rbot.review.reviews import Review, ReviewOptions, open_review
from rbot_analyzers.exposure.audit import LISTED, audit
from rbot_analyzers.exposure.listing import Listing
from rbot_analyzers.exposure.self_query import self_query
from rbot_analyzers.exposure.sides import AuditSides
from rbot_analyzers.report.exposure import Exposed, ExposureAudit
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.faults import ANY_BUT_ALL, Faults
from rbot_retrieval.model.suite import Query
from rbot_retrieval.system.errors import RbotError


@dataclass(frozen=True, slots=True)
class AuditOptions:
    base: str | None = None
    """The commit to compare with. Without one, the working tree is audited alone."""
    workload: Path | None = None
    traces: bool = False
    self_query: bool = False
    sample: int | None = None
    full: bool = False


@dataclass(frozen=True, slots=True)
class Audited:
    findings: ExposureAudit
    listing: Listing

    def every_count(self) -> Iterator[Exposed]:
        """Each chunk in the corpus's order, without its text."""
        return (self.listing.entry(at, text=False) for at in range(len(self.listing.counts)))


def audit_project(project: Project, options: AuditOptions) -> Audited:
    if project.corpus is None:
        raise RbotError(
            "Exposure is a share of the corpus, and the config has none.",
            fix="Set `corpus` to the documents, or to an export of the store as JSONL.",
        )
    if options.self_query and not answers_new_queries(project):
        raise RbotError(f"Self-query needs a live pipeline: {SAVED_RUN}.")
    queries = _workload(project, options)
    with ExitStack() as stack:
        if options.base is None:
            comparison = Comparison(None, measure(project))
            review = Review(project, comparison, project.file.policy)
        else:
            review = stack.enter_context(open_review(project, ReviewOptions(options.base)))
            if review.comparison.base is None:
                fix = "Name a later commit, or leave `--base` out."
                raise review.missing or RbotError("The base has no rbot config.", fix=fix)
        sides, notes = sides_of(review, queries)
        _check_evidence(project, sides)
        section = audit(sides, full=options.full)
        listing = sides.listing
    asked = None
    if options.self_query:
        listed = None if options.full else LISTED
        asked = self_query(
            project.chunks(), project.runner.run, limit=options.sample, listed=listed
        )
    added = {"notes": (*section.notes, *notes), "self_query": asked}
    return Audited(ExposureAudit.model_validate(dict(section) | added), listing)


def _workload(project: Project, options: AuditOptions) -> Sequence[Query]:
    if options.workload is not None:
        return read_workload(project, options.workload, str(options.workload))
    return traffic_workload(project) if options.traces else configured_workload(project)


def _check_evidence(project: Project, sides: AuditSides) -> None:
    """A broken retriever must not read as a dark corpus."""
    results = [
        *sides.comparison.results,
        *(sides.workload.head.results.items() if sides.workload else ()),
    ]
    faults = Faults.of(results, project.corpus, sides.comparison.faults.failed_build)
    project.warnings.add(*faults.require(ANY_BUT_ALL))
