"""The result of `rbot bench`: pipelines side by side, and the conclusion."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from rbot_analyzers.report.diagnosis import BenchPipeline, BenchReport
from rbot_analyzers.statistics import ALPHA, NEGLIGIBLE
from rbot_analyzers.wording import clip, count, duration, figure
from rbot_reporter.render.blocks import (
    Block,
    Bullets,
    Code,
    Line,
    Paragraph,
    Section,
    Table,
    View,
    joined,
    prose,
)
from rbot_reporter.views.diagnosis import causes_table
from rbot_reporter.views.forge import spend_line
from rbot_reporter.views.metrics import change_text
from rbot_reporter.views.terms import explained

_MAX_NAME = 80
_STRATA_IN_A_TABLE = 6
_MAX_STRATA = 24
_LOST = {
    "retrieval": "answers that were not returned",
    "ranking": "answers that were returned, but not first",
    "generation": "claims that the hits do not support",
}
_QUALITY = (
    "Order is how high answers rank when one is found (nDCG given a hit). A change is clear if it "
    "is more than chance, allowing for the number of pipelines."
)
_UNBEATEN = (
    "Context is the characters returned for a question. Lower costs are better. A pipeline is "
    "unbeaten if no other is clearly better or cheaper without being worse in some other way."
)
_Column = tuple[str, Callable[[BenchPipeline], str]]


class Cost(NamedTuple):
    title: str
    of: Callable[[BenchPipeline], float | None]


CONTEXT = Cost("characters returned for a question", lambda each: each.context)
COSTS = (
    CONTEXT,
    Cost("median time (ms)", lambda each: each.latency.p50 * 1000 if each.latency else None),
    Cost("cost of a question", lambda each: each.cost),
)


class Offer(NamedTuple):
    """What a pipeline gives for one cost."""

    pipeline: BenchPipeline
    cost: float
    value: float


def offers(report: BenchReport, cost: Cost) -> list[Offer]:
    """The cheapest first and, at one cost, the best."""
    found = [
        Offer(each, spent, change.head)
        for each in report.pipelines
        if (spent := cost.of(each)) is not None
        and (change := each.metrics.get(report.metric))
        and change.head is not None
    ]
    return sorted(found, key=lambda offer: (offer.cost, -offer.value))


def frontier(report: BenchReport, cost: Cost) -> list[Offer]:
    """The best for each budget of one cost: those that score above every cheaper one."""
    kept: list[Offer] = []
    for offer in offers(report, cost):
        if not offer.pipeline.errors and (not kept or offer.value > kept[-1].value + NEGLIGIBLE):
            kept.append(offer)
    return kept


def bench_view(report: BenchReport) -> View:
    sample = (
        f", sampled from {report.sampled_from:,} with seed {report.seed}"
        if report.sampled_from
        else ""
    )
    notes, questions = list(_notes(report)), count(report.queries, "question")
    return View(
        f"{count(len(report.pipelines), 'pipeline')} on {questions}{sample}",
        opening=list(_budgets(report)),
        figures=_table(report, _quality(report)),
        remarks=[
            Paragraph(joined([explained(f"recall@{report.k}", report.metric), _QUALITY])),
            _table(report, _costs(report)),
            Paragraph(_UNBEATEN),
            *[Bullets(notes)] * bool(notes),
        ],
        sections=list(_sections(report)),
        conclusion=prose(report.conclusion),
    )


def _budgets(report: BenchReport) -> Iterator[Block]:
    best = frontier(report, CONTEXT)
    if len(best) > 1:
        yield Paragraph("To fit a context budget, take the last of these that is within it:")
        rows: list[list[Line]] = [
            [_name(pipeline), f"{size:,.0f}", figure(value), _clear(pipeline, report)]
            for pipeline, size, value in best
        ]
        yield Table(["pipeline", "characters", report.metric, "against current"], rows)


def _clear(pipeline: BenchPipeline, report: BenchReport) -> str:
    if pipeline.q is None:
        return ""
    if pipeline.q > ALPHA:
        return "no clear change"
    return "clearly better" if (pipeline.metrics[report.metric].delta or 0) > 0 else "clearly worse"


def _sections(report: BenchReport) -> Iterator[Section]:
    if steps := [
        [_name(p), Code(clip(p.extends or "", _MAX_NAME)), change_text(p.step)]
        for p in report.pipelines
        if p.step
    ]:
        table = Table(["pipeline", "against", f"{report.metric} (95%)"], steps, "llr")
        yield Section("What each step of a combination adds", "", [table])
    if strata := list(_strata(report)):
        yield Section("By group of questions", f"{report.metric}, with each group's size", strata)
    if judged := list(_faithfulness(report)):
        yield Section(
            "Faithfulness", "the share of an answer's claims that its hits support", judged
        )
    yield Section("Where the current pipeline loses", "", list(_losses(report)))


def _name(pipeline: BenchPipeline) -> Line:
    return Code(clip(pipeline.name, _MAX_NAME))


def _table(report: BenchReport, columns: list[_Column]) -> Table:
    """A row for each pipeline. A column with no values is left out."""
    filled = [c for c in columns if any(c[1](p) not in ("", "–") for p in report.pipelines)]
    rows = [[_name(p), *(cell(p) for _, cell in filled)] for p in report.pipelines]
    return Table(["pipeline", *(title for title, _ in filled)], rows)


def _quality(report: BenchReport) -> list[_Column]:
    def value(metric: str) -> _Column:
        return metric, lambda p: figure(p.metrics[metric].head if metric in p.metrics else None)

    def change(pipeline: BenchPipeline) -> str:
        return "" if pipeline.q is None else change_text(pipeline.metrics[report.metric])

    recall = f"recall@{report.k}"
    return [
        *[value(recall)] * (recall != report.metric),
        ("order", lambda p: figure(p.ndcg_given_hit)),
        value(report.metric),
        ("change (95% range)", change),
        ("against current", lambda p: _clear(p, report)),
    ]


def _costs(report: BenchReport) -> list[_Column]:
    return [
        ("context", lambda p: figure(p.context, 0)),
        ("median time", lambda p: duration(p.latency.p50 if p.latency else None)),
        (
            "slowest 5%",
            lambda p: (
                duration(p.latency.p95) if p.latency and p.latency.p95 > p.latency.p50 else ""
            ),
        ),
        ("tokens", lambda p: figure(p.tokens, 0)),
        ("cost", lambda p: figure(p.cost, 6)),
        ("failed", lambda p: f"{p.errors:,}" if p.errors else ""),
        ("unbeaten", lambda p: "yes" if p.name in report.frontier else ""),
    ]


def _notes(report: BenchReport) -> Iterator[Line]:
    for each in report.not_run:
        error = f" {each.error}" if each.error else ""
        yield [Code(clip(each.name, _MAX_NAME)), ": ", prose(each.reason), error]
    yield from map(prose, report.notes)


def _strata(report: BenchReport) -> Iterator[Table]:
    own = report.pipelines[0].strata if report.pipelines else {}

    def column(name: str) -> _Column:
        title = f"{clip(name, 24)} ({own[name].queries:,})"
        return title, lambda p: figure(p.strata[name].head if name in p.strata else None)

    names = list(own)[:_MAX_STRATA] if len(own) > 1 else []
    for start in range(0, len(names), _STRATA_IN_A_TABLE):
        yield _table(report, list(map(column, names[start : start + _STRATA_IN_A_TABLE])))


def _faithfulness(report: BenchReport) -> Iterator[Block]:
    judged = [(p, p.faithfulness) for p in report.pipelines if p.faithfulness]
    rows = [
        [
            _name(p),
            f"{s.n:,}",
            f"{figure(s.mean)} ({figure(s.ci[0])}, {figure(s.ci[1])})",
            figure(s.deviation),
        ]
        for p, found in judged
        if (s := found.supported)
    ]
    if rows:
        yield Table(["pipeline", "judged", "supported (95%)", "deviation"], rows)
    if judged:
        yield Paragraph(spend_line(judged[-1][1].spend))


def _losses(report: BenchReport) -> Iterator[Block]:
    rows: list[list[Line]] = [
        [
            loss.phase,
            f"{figure(loss.value)} ({figure(loss.ci[0])}, {figure(loss.ci[1])})",
            _LOST[loss.phase],
        ]
        for loss in report.losses
    ]
    yield Table(["phase", "score lost (95% range)", "in"], rows, "lrl")
    if report.causes:
        yield causes_table(report.causes)
