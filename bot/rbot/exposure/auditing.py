"""The audit that `rbot exposure` prints."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from rbot.check.review import Review, open_review
from rbot.exposure.asking import SAVED_RUN, answers_new_queries, sides_of
from rbot.exposure.workload import configured_workload, read_workload, traffic_workload
from rbot.project import Project
from rbot_analyzers.comparison import Comparison
from rbot_analyzers.exposure.audit import LISTED, audit
from rbot_analyzers.exposure.listing import Listing
from rbot_analyzers.exposure.self_query import self_query
from rbot_analyzers.exposure.sides import Sides
from rbot_analyzers.report.exposure import Exposed, ExposureAudit
from rbot_analyzers.wording import clip, count, some
from rbot_retrieval.errors import RbotError
from rbot_retrieval.queries import Query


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
            comparison = Comparison(None, project.side(project.run()), project.config.min_grade)
            review = Review(project, comparison, project.policy)
        else:
            review = stack.enter_context(open_review(project, options.base))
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
        asked = self_query(project.chunks(), project.run, limit=options.sample, listed=listed)
    added = {"notes": (*section.notes, *notes), "self_query": asked}
    return Audited(ExposureAudit.model_validate(dict(section) | added), listing)


def _workload(project: Project, options: AuditOptions) -> Sequence[Query]:
    if options.workload is not None:
        return read_workload(project, options.workload, str(options.workload))
    return traffic_workload(project) if options.traces else configured_workload(project)


def _check_evidence(project: Project, sides: Sides) -> None:
    """A broken retriever must not read as a dark corpus."""
    results = [result for _, result in sides.comparison.results]
    results += sides.workload.head.results.values() if sides.workload else ()
    if unknown := list(dict.fromkeys(name for result in results for name in result.unknown_ids)):
        known = [document.id for document in sides.head.chunks.corpus.documents[:3]]
        raise RbotError(
            f"The retriever returned {some(unknown)}, which the corpus does not have. "
            f"Its ids look like {some(known)}.",
            fix="Return the corpus's ids, or each hit's `doc` and `text`.",
        )
    if errors := [result.error for result in results if result.error]:
        told = f"{count(len(errors), 'query')} failed. The first: {clip(errors[0], 600)}"
        if not sides.head.queries:
            raise RbotError(told, fix="There is nothing to audit until the retriever answers.")
        project.warn(told)
