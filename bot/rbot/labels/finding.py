"""The check's section on the labels."""

from __future__ import annotations

from rbot.review.reviews import Finding, Review
from rbot_analyzers.labels.gates import label_gates, stale_id_gates
from rbot_analyzers.labels.survey import survey
from rbot_analyzers.report.labels import LabelsSection


def labels_finding(review: Review) -> Finding[LabelsSection]:
    section = survey(review.comparison, block_edits=review.policy.settings.block_edits)
    if section is None:
        why = "There is no `corpus` to look for the labels in."
        return Finding(gates=tuple(stale_id_gates(review.comparison)), not_measured=why)
    is_news = any(o.new and o.status in ("orphaned", "followed") for o in section.findings)
    return Finding(section, tuple(label_gates(section, review.policy)), is_news=is_news)
