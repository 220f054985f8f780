"""A verdict with its reasons, and the assertion on it."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rbot.version import __version__
from rbot_analyzers.report import Report
from rbot_analyzers.report.base import Verdict, worst
from rbot_analyzers.report.change import ProjectInfo
from rbot_analyzers.report.gates import Gate, worst_first
from rbot_analyzers.report.metrics import MetricChange
from rbot_reporter.comment import review_blocks
from rbot_reporter.render.blocks import Block, Bullets, Heading, prose
from rbot_reporter.render.terminal import print_blocks
from rbot_reporter.views.gates import deciding_gates, gate_marks
from rbot_reporter.views.headline import headline
from rbot_reporter.views.metrics import metrics_table
from rbot_reporter.views.queries import queries_section
from rbot_reporter.views.review import review_view


@dataclass(frozen=True, repr=False)
class Outcome:
    """What the gates decided. It is true unless it blocks, and prints as a review."""

    report: Report
    """Everything, with the fields of `rbot check --format json`."""

    @property
    def verdict(self) -> Verdict:
        """`pass`, `inconclusive` or `fail`."""
        return self.report.verdict

    @property
    def blocks(self) -> bool:
        """Whether `rbot check` would exit 1: on a failure, and when strict also if inconclusive."""
        return self.report.blocks

    @property
    def gates(self) -> Sequence[Gate]:
        """The gates, each with its `rule`, `verdict` and `reason`, the worst first."""
        return self.report.gates

    @property
    def metrics(self) -> Mapping[str, MetricChange]:
        """The metrics, each with its `base`, `head`, `delta`, `ci` and `p`."""
        return self.report.metrics

    def __bool__(self) -> bool:
        return not self.blocks

    def __repr__(self) -> str:
        return f"<Outcome {self.verdict}: {_title(self.report)}>"

    def __str__(self) -> str:
        stream = io.StringIO()
        print_blocks(_blocks(self.report), stream, verbose=False)
        return stream.getvalue().rstrip()


def assert_passes(outcome: Outcome) -> None:
    """Raise `AssertionError` with the review if it blocks. An inconclusive verdict warns."""
    __tracebackhide__ = True
    if outcome.blocks:
        raise AssertionError(str(outcome))
    if outcome.verdict == "inconclusive":
        warnings.warn(" ".join(g.reason for g in deciding_gates(outcome.report)), stacklevel=2)


def outcome_of(gates: Iterable[Gate], *, strict: bool, **fields: Any) -> Outcome:
    """The outcome of gates that belong to no project. `fields` are the report's."""
    ordered = worst_first(gates)
    report = Report(
        verdict=worst(gate.verdict for gate in ordered),
        strict=strict,
        rbot=__version__,
        project=ProjectInfo(name="retrieval", folder=".", config="rbot.toml"),
        gates=ordered,
        **fields,
    )
    return Outcome(report)


def _title(report: Report) -> str:
    return (
        headline(report)
        if report.base or report.lock or deciding_gates(report)
        else "The gates pass"
    )


def _blocks(report: Report) -> list[Block]:
    if report.lock is not None:
        return review_blocks(report)
    if report.base is not None:
        return list(replace(review_view(report, sections=[queries_section]), closing=()))
    reasons = Bullets([prose(gate.reason) for gate in deciding_gates(report) or report.gates])
    table = metrics_table(report.metrics, gate_marks(report))
    return [Heading(prose(_title(report)), report.verdict), reasons, *filter(None, [table])]
