"""The scores of one run, for a reader."""

from __future__ import annotations

from collections.abc import Iterator

from rbot_analyzers.summaries.scored import Scored
from rbot_analyzers.wording import count, figure
from rbot_reporter.blocks import Block, Code, Heading, Line, Paragraph, Table
from rbot_reporter.metrics import metrics_table


def scored_blocks(scores: Scored, *, per_query: bool) -> Iterator[Block]:
    yield Heading(f"{count(len(scores.queries), 'query')} scored")
    if table := metrics_table(scores.metrics):
        yield table
    if scores.unlabelled:
        yield Paragraph(f"{count(scores.unlabelled, 'query')} had no positive label.")
    for metric, reason in scores.not_measured.items():
        yield Paragraph(f"{metric} was not measured. {reason}")
    names = [name for name, change in scores.metrics.items() if change.head is not None]
    if scores.strata:
        rows: list[list[Line]] = [
            [name, f"{stratum.queries:,}", *(figure(stratum.metrics[m].head) for m in names)]
            for name, stratum in scores.strata.items()
        ]
        yield Table(["stratum", "queries", *names], rows)
    if per_query:
        rows = [[Code(q), *(figure(v[m], 4) for m in names)] for q, v in scores.queries.items()]
        yield Table(["query", *names], rows)
