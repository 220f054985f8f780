"""The review's sections on noise, latency and store drift."""

from __future__ import annotations

from rbot_analyzers.report import Report
from rbot_analyzers.report.stability import SelfDifference
from rbot_analyzers.wording import count, duration, figure
from rbot_reporter.render.blocks import Block, Line, Paragraph, Section, Table
from rbot_reporter.views.links import Links
from rbot_reporter.views.metrics import metrics_table


def noise_section(report: Report, links: Links) -> Section | None:
    if (noise := report.noise) is None:
        return None
    head, runs = noise.head, count(noise.repeats, "run")
    if not head.unstable and not (noise.base and noise.base.unstable):
        text = "Each query got the same hits every time."
        return Section("Noise", f"none in {runs}", [Paragraph(text)], urgent=True)
    sides = {"base": noise.base, "this change": head} if noise.base else {"this change": head}
    rows: list[list[Line]] = [
        ["unstable queries", *(f"{side.unstable:,}" for side in sides.values())],
        ["overlap between runs (RBO)", *(figure(side.rbo) for side in sides.values())],
    ]
    for name in head.metrics:
        rows.append([name, *(_spread(side, name) for side in sides.values())])
    if noise.explains_change:
        text = "The two sides differ no more than the base does from itself."
    elif noise.base is None and report.base is not None:
        text = "The base could not be rerun, so this noise may be new. It excuses no failure."
    elif noise.base is not None and not noise.base.unstable:
        text = "The base gives the same hits every time, so this change brings the noise."
    else:
        text = "These are differences between runs of the same code."
    summary = f"{head.unstable:,} of {count(head.queries, 'query')} vary over {runs}"
    return Section("Noise", summary, [Paragraph(text), Table(["", *sides], rows)], urgent=True)


def _spread(side: SelfDifference, metric: str) -> str:
    ends = side.metrics.get(metric, (None,))
    return " to ".join(dict.fromkeys(map(figure, ends)))


def latency_section(report: Report, links: Links) -> Section | None:
    """Latency on each side, shown only if a latency gate had the queries timed in rounds."""
    timed = report.latency
    if timed is None or not timed.rounds:
        return None
    sides = {"base": timed.base} if timed.base else {}
    sides["this change"] = timed.head
    p50, p95 = ([duration(getattr(s, name)) for s in sides.values()] for name in ("p50", "p95"))
    text = (
        f"{count(timed.queries, 'query')} timed in this job, after a warm-up and with nothing "
        f"cached{f'; the median of {timed.rounds} rounds' if timed.rounds > 1 else ''}."
    )
    table = Table(["", *sides], [["p50", *p50], ["p95", *p95]])
    summary = f"p50 {' → '.join(p50)}, p95 {' → '.join(p95)}"
    return Section("Latency", summary, [table, Paragraph(text)])


def store_section(report: Report, links: Links) -> Section | None:
    drift = report.store_drift
    if drift is None or not drift.diff.changed:
        return None
    text = "The base's own code no longer gives what its lock says. This change is not the cause."
    blocks: list[Block] = [Paragraph(text)]
    if table := metrics_table(drift.metrics, sides=("lock", "base now")):
        blocks.append(table)
    summary = f"{drift.diff.changed:,} of {count(drift.diff.queries, 'query')} moved on their own"
    return Section("Store drift", summary, blocks, urgent=True)
