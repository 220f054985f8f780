"""`rbot exposure`."""

from __future__ import annotations

from pathlib import Path

import click

from rbot.cli.options import cache_option, config_option, format_option, opened, output_option
from rbot.cli.output import emit, is_published, untrusted_output, write

_ROWS = 10


@click.command()
@config_option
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
@format_option("csv")
@output_option
@cache_option
def exposure(
    *,
    config: Path | None,
    base: str | None,
    workload: Path | None,
    traces: bool,
    self_query: bool,
    sample: int | None,
    full: bool,
    form: str,
    output: Path | None,
    no_cache: bool,
) -> None:
    """Audit what share of the corpus the queries reach, and how evenly.

    As CSV it gives every chunk's count or, with --base, the whole blast radius. It judges nothing:
    the gates are in `rbot check`.
    """
    from rbot.exposure.audit import AuditOptions, audit_project
    from rbot.review.privacy import shown_only, text_policy
    from rbot_reporter.views.exposure import audit_blocks, blast_radius_csv, counts_csv

    if workload and traces:
        raise click.UsageError("Give --workload or --traces, not both.")
    if sample and not self_query:
        raise click.UsageError("--sample needs --self-query.")
    if self_query and form == "csv":
        raise click.UsageError("CSV has no place for --self-query. Use --format json --full.")
    full = full or (form == "csv" and base is not None)
    options = AuditOptions(base, workload, traces, self_query, sample, full)
    with untrusted_output():
        with opened(config, no_cache=no_cache) as project:
            audited = audit_project(project, options)
            shown = text_policy(project, published=is_published(form, output))
        findings = shown_only(audited.findings, shown)
        if form != "csv":
            emit(form, findings, audit_blocks(findings, None if full else _ROWS), output)
        elif findings.blast_radius is not None:
            write(blast_radius_csv(findings.blast_radius), output)
        else:
            write(counts_csv(audited.every_count()), output)
