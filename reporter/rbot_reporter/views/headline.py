"""A review in one sentence, which tells what happened to the questions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from rbot_analyzers.report import Report
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.report.metrics import MetricChange
from rbot_analyzers.report.queries import Fate, QueryReport
from rbot_analyzers.wording import clip, count, some
from rbot_reporter.views.gates import is_about_answers, leading_gate


def lead_change(report: Report) -> MetricChange:
    return report.metrics.get(report.metric or "") or MetricChange()


def was_not_run(report: Report) -> bool:
    """Whether the head was skipped, and the base's lock taken as its results."""
    return report.head is not None and report.head.source == "lock"


def headline(report: Report) -> str:
    """The review in one sentence, in which backticks mark code."""
    if gate := leading_gate(report):
        told = is_about_answers(gate, report) and _fallen(gate, report)
        text = clip(told or gate.title or gate.reason, 200)
        return f"Accepted: {text}" if gate.accepted_by else text
    if report.base is None:
        return f"First review: {_first(report)}"
    if was_not_run(report):
        return "Retrieval was not run"
    if not report.changed:
        return "Retrieval did not change"
    if report.noise and report.noise.explains_change:
        return "Results differ only by the retriever's own noise"
    if not report.suite.compared:
        changed = report.diff.changed if report.diff else 0
        return f"Results changed for {count(changed, 'question')}" if changed else "The gates pass"
    return _passed(report.fates, report.suite.compared)


def concerned(gate: Gate, report: Report) -> list[QueryReport]:
    """The questions that a gate on answers is about: the pinned, some strata, or all."""
    if gate.rule == "pins":
        # Its ids are `query:label`, and either half may hold a colon.
        pinned = {each[:at] for each in gate.ids for at, sign in enumerate(each) if sign == ":"}
        return [query for query in report.queries if query.id in pinned]
    compared = (query for query in report.queries if query.base is not None)
    return [query for query in compared if not gate.ids or query.stratum in gate.ids]


def _fallen(gate: Gate, report: Report) -> str | None:
    if gate.verdict == "inconclusive" and lead_change(report).bounds is not None:
        return None
    questions = concerned(gate, report)
    fates = Counter(query.fate for query in questions if query.fate)
    lost, lower = fates["lost"], fates["lower"]
    if not (lost or lower):
        return None
    if gate.rule == "pins":
        whole = count(lost or lower, "must-find question")
    else:
        noun = f"{some(gate.ids)} question" if gate.ids else "question"
        whole = f"{lost or lower:,} of {count(len(questions), noun)}"
    if not lost:
        return f"{whole} now {'ranks' if lower == 1 else 'rank'} the answer lower"
    text = f"{whole} lost {_answer(lost)}"
    # Recall does not see ranks, so they are no part of the reason why its gate fails.
    if lower > lost and not gate.rule.startswith("recall@"):
        return f"{text}, and {lower:,} rank it lower"
    return f"{text}, and {fates['gained']:,} gained one" if fates["gained"] else text


def _answer(number: int) -> str:
    return "its answer" if number == 1 else "their answer"


def _passed(fates: Mapping[Fate, int], questions: int) -> str:
    lost, gained, of = fates["lost"], fates["gained"], count(questions, "question")
    if 0 < lost < gained:
        return f"{gained:,} of {of} gained {_answer(gained)}, and {lost:,} lost one"
    if lost:
        others = f", and {gained:,} gained one" if gained else ""
        return f"Passes, but {lost:,} of {of} lost {_answer(lost)}{others}"
    if fates["failed"]:
        return f"Passes, but {fates['failed']:,} of {of} failed with an error"
    if gained:
        return f"{gained:,} of {of} gained {_answer(gained)}, and none lost one"
    if fates["removed"]:
        return "Search lost no answer that the documents still hold"
    return "No question lost its answer"


def _first(report: Report) -> str:
    metric = next((name for name in report.metrics if name.startswith("recall@")), None)
    values = [query.head[metric] for query in report.queries if metric and metric in query.head]
    if not values:
        return "there is no base to compare with"
    found = sum(value > 0 for value in values)
    return f"{found:,} of {count(len(values), 'question')} find an answer"
