"""`rbot exposure`."""

from __future__ import annotations

from pathlib import Path

import click

from rbot.cli.options import (
    SharedOptions,
    shared_options,
)
from rbot.cli.output import untrusted_output, write
from rbot.exposure.audit import AuditOptions, audit_project
from rbot.review.privacy import shown_only, text_policy
from rbot_reporter.views.exposure import audit_blocks, blast_radius_csv, counts_csv

_ROWS = 10


@click.command()
@click.option("--base", metavar="REF", help="Compare with this commit, and give the blast radius.")
@click.option(
    "--workload",
    type=click.Path(exists=True, path_type=Path),
    help="A query log, queries file or folder of traces, in place of the config's workload.",
)
@click.option("--traces", is_flag=True, help="Take the workload from the project's traces.")
@click.option(
    "--self-query",
    is_flag=True,
    help="Ask for each chunk in its own most telling words, and list those that do not surface.",
)
@click.option(
    "--sample", type=click.IntRange(min=1), metavar="N", help="Self-query only N of the chunks."
)
@click.option("--full", is_flag=True, help="Give every list in full.")
@shared_options("csv", cache=True)
def exposure(
    shared: SharedOptions,
    base: str | None,
    workload: Path | None,
    traces: bool,
    self_query: bool,
    sample: int | None,
    full: bool,
) -> None:
    """Audit what share of the corpus the queries reach, and how evenly.

    As CSV it gives every chunk's count or, with --base, the whole blast radius. It judges nothing:
    the gates are in `rbot check`.
    """
    if workload and traces:
        raise click.UsageError("Give --workload or --traces, not both.")
    if sample and not self_query:
        raise click.UsageError("--sample needs --self-query.")
    if self_query and shared.form == "csv":
        raise click.UsageError("CSV has no place for --self-query. Use --format json --full.")
    full = full or (shared.form == "csv" and base is not None)
    options = AuditOptions(base, workload, traces, self_query, sample, full)
    with untrusted_output():
        with shared.project() as project:
            audited = audit_project(project, options)
            shown = text_policy(project, published=shared.published)
        findings = shown_only(audited.findings, shown)
        if shared.form != "csv":
            shared.emit(findings, audit_blocks(findings, None if full else _ROWS))
        elif findings.blast_radius is not None:
            write(blast_radius_csv(findings), shared.output)
        else:
            write(counts_csv(audited.every_count()), shared.output)
