"""`rbot check` and `rbot accept`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import click

from rbot.check.checks import accept_failures, run_check
from rbot.cli.options import (
    LOCK_OUTPUT,
    OUTPUT,
    SharedOptions,
    base_option,
    config_option,
    shared_options,
)
from rbot.cli.output import emit, progress_bars, say, untrusted_output, warn, write
from rbot.review.reviews import ReviewOptions
from rbot_analyzers.report import Report
from rbot_reporter.comment import quiet_line, render_comment, review_blocks
from rbot_reporter.views.queries import MAX_QUERIES


@click.command()
@base_option
@click.option("--html", type=OUTPUT, help="Also write the report as one self-contained page.")
@click.option("--save-lock", type=LOCK_OUTPUT, help="Also write the fresh lock to this file.")
@click.option("--strict", is_flag=True, help="Fail on an inconclusive verdict too.")
@click.option("--locked", is_flag=True, help="Fail if the lock is stale.")
@click.option(
    "--repeat",
    type=click.IntRange(2, 100),
    metavar="N",
    help="Run each side N more times, to tell the retriever's own noise from the change.",
)
@click.option(
    "--shards",
    type=click.Path(path_type=Path),
    multiple=True,
    help="Take the results from these files, or this folder, of `snapshot --shard`.",
)
@click.option("--verbose", "-v", is_flag=True, help="Give every section, also for a plain pass.")
@shared_options("junit", cache=True)
def check(
    shared: SharedOptions,
    html: Path | None,
    save_lock: Path | None,
    verbose: bool,
    shards: tuple[Path, ...],
    **flags: Any,
) -> None:
    """Review the working tree against its base. It changes no tracked file and sends nothing."""
    options = ReviewOptions(
        reuse=not shared.no_cache,
        published=html is not None or shared.published,
        details=None if shared.form == "json" or html else MAX_QUERIES,
        page=html is not None or (shared.form == "json" and "GITHUB_ACTIONS" in os.environ),
        **flags,
    )
    with untrusted_output():
        with progress_bars() as progress:
            report = run_check(shared.config, options, progress, save_lock=save_lock, shards=shards)
        if html is not None:
            from rbot_site.pages.report import single_page

            write(single_page(report), html)
        print_report(report, shared.form, shared.output, verbose=verbose)
    raise SystemExit(1 if report.blocks else 0)


def print_report(report: Report, form: str, output: Path | None, *, verbose: bool) -> None:
    if form == "md":
        write(render_comment(report, verbose=verbose), output)
    elif form == "junit":
        from rbot_reporter.views.junit import to_junit

        write(to_junit(report), output)
    elif form == "term" and not (verbose or output) and (line := quiet_line(report)):
        # The commonest result is spared loading the terminal library.
        click.echo(f"{click.style('PASS:', fg='green', bold=True)} {line}")
    else:
        blocks = review_blocks(report, verbose=verbose) if form == "term" else ()
        emit(form, report, blocks, output, verbose=verbose)
    if form != "term" or output is not None:
        warn(*report.warnings)


@click.command()
@click.option("--reason", required=True, help="Why the change is intended. Reviewers read it.")
@config_option
@base_option
def accept(reason: str, config: Path | None, base: str | None) -> None:
    """Accept the current failures, at their current size, for this one change.

    The labels of answers that the change removes are retired.
    """
    with progress_bars() as progress:
        report, path, rewritten = accept_failures(config, base, reason, progress)
    gates = [gate for gate in report.gates if gate.verdict != "pass"]
    if broken := [gate for gate in gates if not gate.acceptable]:
        for gate in broken:
            say(f"Cannot be accepted: {gate.reason}", gate.detail, gate.fix)
        raise SystemExit(1)
    if path is None:
        say("Nothing fails, so there is nothing to accept.")
        return
    for gate in gates:
        say(f"Accepted: {gate.reason}")
    click.echo(os.path.relpath(path))
    if rewritten:
        say(f"Retired the labels of the removed answers in {', '.join(rewritten)}.")
    say(f"Commit {'these files' if rewritten else 'that file'} with the change.")
