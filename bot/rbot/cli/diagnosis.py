"""`rbot ablate`, `rbot bench` and `rbot explain`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from rbot.cli.options import (
    OUTPUT,
    SharedOptions,
    history_option,
    shared_options,
)
from rbot.cli.output import say, untrusted_output, warn, write
from rbot.diagnosis.ablation import run_ablation
from rbot.diagnosis.bench import bench_project
from rbot.diagnosis.explanation import explain_query, find_query
from rbot.diagnosis.public_sets import has_config, on_other_data, without_config
from rbot.project.versions import Project
from rbot.review.privacy import shown_only, text_policy
from rbot_analyzers.wording import count
from rbot_reporter.views.bench import bench_view
from rbot_reporter.views.diagnosis import ablation_blocks
from rbot_reporter.views.explanation import explanation_blocks


@click.command()
@click.option("--metric", help="What to measure. By default the config's first metric.")
@shared_options(cache=True)
def ablate(shared: SharedOptions, metric: str | None) -> None:
    """Measure what each stage adds, by running the suite without it.

    Only the stages after the one taken out run again. It judges nothing, and exits 0.
    """
    with untrusted_output():
        with shared.project() as project:
            findings = run_ablation(project, metric)
        shared.emit(findings, ablation_blocks(findings))


@click.command()
@click.option("--sample", type=click.IntRange(min=1), metavar="N", help="Run only N queries.")
@click.option("--seed", type=int, help="Decides which queries are sampled.")
@click.option("--metric", help="What to compare by. By default ndcg at the config's k.")
@click.option("--model", help="The embedding model of the built-in dense and hybrid pipelines.")
@click.option("--dataset", metavar="ID", help="Run on a public set, such as beir/scifact.")
@click.option(
    "--drop-self-hits", is_flag=True, help="Drop a hit that has its query's id, as BEIR does."
)
@click.option("--misses", type=OUTPUT, help="Write each missed label to this file, as JSON lines.")
@shared_options(cache=True)
def bench(
    shared: SharedOptions,
    misses: Path | None,
    dataset: str | None,
    drop_self_hits: bool,
    **overrides: Any,
) -> None:
    """Run your pipeline beside built-in ones and those of [bench], and name its bottleneck.

    It judges nothing, and exits 0.
    """
    given = {name: value for name, value in overrides.items() if value is not None}
    with untrusted_output():
        with _benched(shared, dataset, drop_self_hits=drop_self_hits) as project:
            report, records = bench_project(project, project.config.bench.model_copy(update=given))
            report = shown_only(report, text_policy(project, published=shared.published))
            in_files = text_policy(project)
        shared.emit(report, bench_view(report))
    if misses is not None:
        write("".join(f"{shown_only(r, in_files).model_dump_json()}\n" for r in records), misses)
        say(f"Wrote {count(len(records), 'miss', 'misses')} to {misses}.")


@contextmanager
def _benched(
    shared: SharedOptions, dataset: str | None, *, drop_self_hits: bool
) -> Iterator[Project]:
    """The project, perhaps on a public set. Such a set needs no config, and then has BM25."""
    alone = dataset and shared.config is None and not has_config()
    with without_config() if alone else shared.project() as project:
        if not (dataset or drop_self_hits):
            yield project
            return
        with on_other_data(project, dataset, drop_self_hits=drop_self_hits) as other:
            yield other
        warn(*other.warnings)


@click.command()
@click.argument("query")
@click.option("--new", is_flag=True, help="Take QUERY as text that is not in the suite.")
@history_option
@click.option("--metric", help="What to follow over time. By default the config's first metric.")
@shared_options(cache=True)
def explain(
    shared: SharedOptions, query: str, new: bool, history: str | None, metric: str | None
) -> None:
    """Tell the story of QUERY, an id or a text from the suite.

    It follows each label through the stages, says why any was missed, and gives the query's
    origin, its results over time, the production traces that ask it and the advice that
    concerns it.
    """
    with untrusted_output():
        with shared.project() as project:
            findings = explain_query(
                project,
                find_query(project, query, new=new),
                metric=metric,
                history=history,
                published=shared.published,
            )
        shared.emit(findings, explanation_blocks(findings))
