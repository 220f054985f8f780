"""Attribution without the rest of a report, as `rbot attribute` gives it."""

from __future__ import annotations

from dataclasses import dataclass

from rbot.attribution.finding import find_cause
from rbot.check.sections import SECTIONS
from rbot.project.versions import Project
from rbot.review.changes import input_changes
from rbot.review.privacy import shown_only, text_policy
from rbot.review.reviews import Review, ReviewOptions, judge, open_review
from rbot_analyzers.report.attribution import AttributionSection
from rbot_analyzers.report.change import InputChanges
from rbot_analyzers.scoring.metrics import Metric
from rbot_retrieval.system.errors import RbotError


@dataclass(frozen=True, slots=True)
class Attributed:
    section: AttributionSection
    """Without axes, and with a note, if no result moved."""
    changes: InputChanges


def attribute_change(
    project: Project, ref: str | None, metric: Metric | None, budget: float, *, published: bool
) -> Attributed:
    """By default the metric is the one that would lead the check."""
    if project.git is None:
        raise RbotError(
            "Attribution replays the base from git, and this is no repository.",
            fix="Run `git init`, and commit the version to compare with.",
        )
    options = ReviewOptions(ref, reuse=project.workspace.cache is not None, details=1)
    with open_review(project, options) as review:
        if review.missing is not None:
            raise review.missing
        if review.base is None:
            raise RbotError(
                "The base has no config, so there is no change to share out.",
                fix="Commit the config first, or name another commit with `--base`.",
            )
        _require(metric, review)
        judgement = judge(review, [each for each in SECTIONS if each.needs != "job"])
        found = find_cause(review, judgement, metric, budget)
        section = found.section or AttributionSection(
            metric=str(metric or review.lead),
            unexplained=0,
            axes=(),
            notes=(found.not_measured or "",),
        )
        shown = text_policy(project, review.base, published=published)
        return Attributed(shown_only(section, shown), input_changes(review.base))


def _require(metric: Metric | None, review: Review) -> None:
    if metric is not None and review.comparison.paired(metric) is None:
        raise RbotError(
            f"{metric} cannot be measured here: it needs positive labels and, for a budget of "
            "characters, hits with text.",
            fix="Leave out `--metric`.",
        )
