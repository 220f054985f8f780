"""Reviewing one run against another, or a project against its base."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from rbot.api.evaluations import Evaluation
from rbot.api.outcomes import Outcome, outcome_of
from rbot_analyzers.comparison import Comparison
from rbot_analyzers.gates import retrieval_gates
from rbot_analyzers.gates.policy import Policy
from rbot_analyzers.gates.rules import parse_rule
from rbot_analyzers.gates.unjudged import unjudged_gates
from rbot_analyzers.report.change import Version
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.stability.settling import settle
from rbot_analyzers.summaries.metrics import context_change, metric_changes, strata, unmeasured
from rbot_analyzers.summaries.queries import query_reports, suite_summary
from rbot_analyzers.wording import some
from rbot_retrieval.errors import RbotError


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
    comparison = Comparison(base._side, side, policy.min_grade)
    return judge(comparison, policy, head, strict=strict)


def check_project(
    config: str | PathLike[str] | None = None,
    *,
    base: str | None = None,
    strict: bool = False,
    locked: bool = False,
) -> Outcome:
    """What `rbot check` does: review the working tree against its base. It sends nothing."""
    from rbot.check.report import Options
    from rbot.check.running import run_check

    options = Options(base=base, strict=strict, locked=locked)
    return Outcome(run_check(None if config is None else Path(config), options))


def policy_of(evaluation: Evaluation, rules: str | Sequence[str] | None) -> Policy:
    config = evaluation._config
    texts = None if rules is None else tuple(parse_rule(text).text for text in listed(rules))
    settings = config.gates.model_copy(update={"rules": texts, "exposure": False})
    return Policy.of(settings, config.k, config.min_grade)


def listed(rules: str | Sequence[str]) -> list[str]:
    return [rules] if isinstance(rules, str) else list(rules)


def judge(comparison: Comparison, policy: Policy, head: Evaluation, *, strict: bool) -> Outcome:
    gates = retrieval_gates(comparison, policy)
    gates += unjudged_gates(gates, comparison, policy)
    gated = {rule.text: rule.metric for rule in policy.rules if rule.metric}
    metrics = tuple(dict.fromkeys([*gated.values(), *head._metrics]))
    failing = (gated[g.rule] for g in gates if g.verdict != "pass" and g.rule in gated)
    lead = next(failing, metrics[0])
    queries, passages = query_reports(comparison, metrics, lead, head._config.report.max_queries)
    return outcome_of(
        gates,
        strict=strict,
        base=comparison.base and _version(comparison.base),
        head=comparison.base and _version(comparison.head),
        changed=comparison.base is None or comparison.moved,
        metric=str(lead),
        metrics=metric_changes(comparison, metrics, policy),
        context=context_change(comparison),
        strata=strata(comparison, metrics),
        suite=suite_summary(comparison, comparison.edits, queries),
        diff=comparison.diff,
        not_measured=unmeasured(comparison, metrics),
        queries=queries,
        passages=passages,
    )


def _version(side: Side) -> Version:
    documents = None if side.corpus is None else len(side.corpus)
    return Version(commit=None, source="run", k=side.run.k, documents=documents)


def _require_same_queries(base: Side, head: Side) -> None:
    asked = {query.id: query.fingerprint for query in head.suite}
    if lacking := [query.id for query in base.suite if asked.get(query.id) != query.fingerprint]:
        raise RbotError(
            f"The head was not asked the base's {some(lacking)}, or not in the same words.",
            fix="Evaluate both on the same queries.",
        )
