"""From a review to its report, section by section."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from rbot.acceptances import base_mark, new_acceptances
from rbot.check.attribution import attribution_finding
from rbot.check.changes import input_changes
from rbot.check.diagnosis import diagnose
from rbot.check.exposure import exposure_finding
from rbot.check.grading import grading_gates
from rbot.check.indexes import index_gates
from rbot.check.labels import labels_finding
from rbot.check.latency import latency_finding
from rbot.check.locks import lock_finding
from rbot.check.privacy import text_policy, with_text
from rbot.check.review import Finding, Review
from rbot.check.stability import repeats_of, store_drift
from rbot.version import __version__
from rbot_analyzers.gates.acceptance import apply_acceptances
from rbot_analyzers.gates.unjudged import unjudged_gates
from rbot_analyzers.report import Report
from rbot_analyzers.report.base import worst
from rbot_analyzers.report.change import Version
from rbot_analyzers.report.gates import Acceptance
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.summaries.metrics import context_change, metric_changes, strata, unmeasured
from rbot_analyzers.summaries.queries import query_reports, suite_summary

_WORST_FIRST = {"fail": 0, "inconclusive": 1, "pass": 2}


@dataclass(frozen=True, slots=True)
class Options:
    base: str | None = None
    """The commit to compare with, if not the usual one."""
    cache: bool = True
    strict: bool = False
    locked: bool = False
    """Whether a stale lock fails."""
    published: bool = True
    """False for output that stays on this machine, which may show passages that git lacks."""
    details: int | None = None
    """How many queries keep their hits, if fewer than the config allows will do."""
    explain: bool = True
    """Whether to look for causes, which never changes the verdict."""
    page: bool = False
    """Whether a page is drawn from the report, which then has a map even if nothing changed."""
    repeat: int | None = None
    """How often to run each side to measure its noise."""
    shards: tuple[Path, ...] = ()
    """Files and folders of shards that stand in for the head's run."""


def build_report(review: Review, options: Options) -> Report:
    head, comparison = review.head, review.comparison
    with_map = options.page or (options.details is None and not review.skipped)
    exposure = exposure_finding(review, with_map=with_map)
    findings: dict[str, Finding[Any]] = {
        "labels": labels_finding(review),
        "exposure": exposure,
        "lock": lock_finding(review, locked=options.locked),
        "latency": latency_finding(review),
    }
    indexes = index_gates(review)
    repeats = repeats_of(review, options.repeat) if options.repeat else None
    noise = repeats.noise(review.metrics) if repeats else None
    acceptances = acceptances_of(review)
    gates = repeats.judged(review.gates) if repeats else list(review.gates)
    gates += [gate for finding in findings.values() for gate in finding.gates]
    first = review.baseline is None and review.missing is None
    gates += unjudged_gates(gates, comparison, review.policy, first=first)
    gates += [*indexes, *grading_gates(review)]
    gates = apply_acceptances(gates, acceptances)
    spoke = any(gate.verdict != "pass" or gate.accepted_by for gate in gates)
    spoke |= exposure.section is not None and exposure.section.has_advice
    findings["pipeline"], misses = diagnose(review, wanted=options.explain)
    if noise and noise.explains_change and all(gate.verdict != "fail" for gate in gates):
        findings["attribution"] = Finding(not_measured="The base differs as much from itself.")
    elif options.explain:
        findings["attribution"] = attribution_finding(
            review, findings, acceptances, locked=options.locked
        )
    limit = head.config.report.max_queries
    queries, passages = query_reports(
        comparison, review.metrics, review.lead, min(limit, options.details or limit), misses
    )
    changes = input_changes(review.base) if review.base else None
    sections: dict[str, Any] = {key: finding.section for key, finding in findings.items()}
    report = Report(
        verdict=worst(gate.verdict for gate in gates),
        strict=options.strict or review.policy.settings.strict,
        rbot=__version__,
        project=head.info,
        base=_base_version(review),
        head=_head_version(review),
        changed=spoke or comparison.base is None or comparison.moved or review.edits.any,
        metric=str(review.lead),
        metrics=metric_changes(comparison, review.metrics, review.policy),
        context=context_change(comparison),
        strata=strata(comparison, review.metrics),
        gates=tuple(sorted(gates, key=lambda gate: _WORST_FIRST[gate.verdict])),
        acceptances=tuple(acceptances),
        changes=changes,
        suite=suite_summary(comparison, review.edits, queries),
        diff=comparison.diff,
        noise=noise,
        store_drift=store_drift(review),
        not_measured=unmeasured(comparison, review.metrics)
        | {key: each.not_measured for key, each in findings.items() if each.not_measured},
        warnings=(*head.warnings, *(review.baseline.warnings if review.baseline else ())),
        queries=queries,
        passages=passages,
        **sections,
    )
    return with_text(report, text_policy(head, review.base, published=options.published))


def acceptances_of(review: Review) -> list[Acceptance]:
    """Those that the change adds."""
    head = review.head
    base = base_mark(review.commit, head.git, head.lock_path)
    return new_acceptances(head.root, head.file.lock_name, head.git, base)


def _base_version(review: Review) -> Version | None:
    if (baseline := review.baseline) is None:
        return None
    version = _version(baseline.side, review.commit, baseline.source, baseline.note)
    return version.model_copy(update={"error": baseline.error})


def _head_version(review: Review) -> Version:
    commit = review.head.git.commit("HEAD") if review.head.git else None
    source: Literal["lock", "run"] = "lock" if review.skipped else "run"
    return _version(review.comparison.head, commit, source, review.skipped)


def _version(
    side: Side, commit: str | None, source: Literal["lock", "run"], note: str | None
) -> Version:
    documents = None if side.corpus is None else len(side.corpus)
    return Version(commit=commit, source=source, note=note, k=side.run.k, documents=documents)
