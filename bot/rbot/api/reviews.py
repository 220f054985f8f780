"""Reviewing one run against another, or a project against its base."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from rbot.api.evaluations import Evaluation
from rbot.api.outcomes import Outcome
from rbot.check.checks import run_check
from rbot.check.report import build_report
from rbot.check.sections import SECTIONS
from rbot.github.event import default_base, refuse_privileged
from rbot.review.baseline import Baseline
from rbot.review.reviews import Review, ReviewOptions
from rbot_analyzers.gates.policy import Policy
from rbot_analyzers.gates.rules import parse_rule
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.scoring.ties import settle
from rbot_analyzers.wording import some
from rbot_retrieval.system.errors import RbotError


def compare(
    base: Evaluation,
    head: Evaluation,
    rules: str | Sequence[str] | None = None,
    *,
    strict: bool = False,
) -> Outcome:
    """Judge `head` against `base`, on the base's labels, by a config's `gates.rules`."""
    _require_same_queries(base._side, head._side)
    policy = policy_of(base, rules)
    side = settle(head._side, base._side, same_pipeline=False)
    comparison = Comparison(base._side, replace(side, min_grade=policy.min_grade))
    return judge(comparison, policy, head, strict=strict)


def check_project(
    config: str | PathLike[str] | None = None,
    *,
    base: str | None = None,
    strict: bool = False,
    locked: bool = False,
) -> Outcome:
    """What `rbot check` does: review the working tree against its base. It sends nothing."""
    path = None if config is None else Path(config)
    refuse_privileged(os.environ)
    options = ReviewOptions(base or default_base(os.environ, path), strict=strict, locked=locked)
    return Outcome(run_check(path, options))


def policy_of(evaluation: Evaluation, rules: str | Sequence[str] | None) -> Policy:
    config = evaluation._project.config
    texts = None if rules is None else tuple(parse_rule(text).text for text in listed(rules))
    settings = config.gates.model_copy(update={"rules": texts})
    return Policy.of(settings, config.k, config.min_grade)


def listed(rules: str | Sequence[str]) -> list[str]:
    return [rules] if isinstance(rules, str) else list(rules)


def judge(comparison: Comparison, policy: Policy, head: Evaluation, *, strict: bool) -> Outcome:
    options = ReviewOptions(strict=strict, published=False, explain=False)
    baseline = None if comparison.base is None else Baseline(comparison.base, "run")
    review = Review(head._project, comparison, policy, options, baseline=baseline)
    return Outcome(build_report(review, [each for each in SECTIONS if each.needs == "runs"]))


def _require_same_queries(base: Side, head: Side) -> None:
    asked = {query.id: query.fingerprint for query in head.suite}
    if lacking := [query.id for query in base.suite if asked.get(query.id) != query.fingerprint]:
        raise RbotError(
            f"The head was not asked the base's {some(lacking)}, or not in the same words.",
            fix="Evaluate both on the same queries.",
        )
