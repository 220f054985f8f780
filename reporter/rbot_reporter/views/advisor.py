"""The Advisor's findings, and the comparison of two runs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rbot_analyzers.advisor.trends import amount
from rbot_analyzers.report.advisor import (
    GO_BACK,
    Advice,
    Recommendation,
    Reliability,
    RunComparison,
    RunRef,
    Shift,
    Status,
    Trial,
)
from rbot_analyzers.wording import clip, code, count, figure, signed, some
from rbot_reporter.render.blocks import (
    Block,
    Bullets,
    Code,
    Extra,
    Heading,
    Item,
    Line,
    Link,
    Paragraph,
    Section,
    Strong,
    Table,
    Verbatim,
    View,
    joined,
    prose,
)
from rbot_reporter.render.markdown import to_markdown
from rbot_reporter.views.links import NO_LINKS, Links
from rbot_reporter.views.metrics import change_text, metrics_table

ISSUE_LIMIT = 58_000
_MAX_SERIES = 4
_MAX_MOVED = 10
_MAX_QUESTIONS = 5
_MAX_OPTIONS = 60
_CUT = "\nThe rest does not fit here. It is on the site, and in `rbot advise`.\n"


def advisor_view(advice: Advice, links: Links = NO_LINKS) -> View:
    """What needs attention, then what is only worth knowing."""
    verb = "needs" if advice.standing == 1 else "need"
    subject = f"{count(advice.standing, 'finding')} {verb}" if advice.standing else "nothing needs"
    closing: list[Block] = [Bullets(list(map(prose, advice.notes)))] if advice.notes else []
    if advice.standing > len(advice.broken):
        closing.append(Paragraph(prose("To live with a finding, add its id to `advisor.mute`.")))
    return View(
        f"{subject} attention".capitalize(),
        heading=f"Advisor: {subject} attention",
        opening=list(_needing_attention(advice, links)),
        sections=list(_sections(advice, links)),
        closing=closing,
    )


def _needing_attention(advice: Advice, links: Links) -> Iterator[Block]:
    for each in _leading(advice):
        yield Paragraph([_title(each), " ", prose(each.result), " ", _id(each.id)])
        yield from _evidence(each, links)
    tried = [each for each in advice.recommendations if each.trial is not None]
    if tried and not any(each.status in ("holds", "gated") for each in tried):
        options = sum(len(each.trial.options) for each in tried if each.trial)
        text = f"rbot tried {count(options, 'change')}, and none gains for sure at equal context."
        yield Paragraph([Strong("Nothing tried is better."), " ", text])
    if parts := advice.broken.items():
        yield Bullets(
            [[Strong(f"The {part} part broke down."), " ", prose(why)] for part, why in parts]
        )
    if declines := _shift_items(advice, unresolved=True):
        yield Bullets(declines)
    if urgent := [r for r in _others(advice, "untested") if r.standing]:
        yield Bullets([_item(each, links) for each in urgent])


def _leading(advice: Advice) -> list[Recommendation]:
    """The one best change, and the way back from a decline unless a trial spoke against it."""
    best = [each for each in advice.recommendations if each.status in ("holds", "gated")][:1]
    back = (each for each in advice.recommendations if each.id == GO_BACK)
    return best + [each for each in back if each not in best and each.status != "no_gain"]


def _others(advice: Advice, *statuses: Status) -> list[Recommendation]:
    leading = {each.id for each in _leading(advice)}
    return [r for r in advice.recommendations if r.status in statuses and r.id not in leading]


def _sections(advice: Advice, links: Links) -> Iterator[Section]:
    if gains := _others(advice, "holds", "gated"):
        blocks = [
            block
            for each in gains
            for block in (
                Paragraph([_title(each), " ", prose(each.result), " ", _id(each.id)]),
                *_evidence(each, links),
            )
        ]
        yield Section("Other changes that gain", f"{len(gains)}, each tried alone", blocks)
    if ideas := [r for r in _others(advice, "untested") if not r.standing]:
        items = [_item(each, links) for each in ideas]
        yield Section("Other ideas", f"{len(ideas)} untested", [Bullets(items)])
    if failed := _others(advice, "more_context", "no_gain"):
        results = Bullets([[prose(each.title), ". ", prose(each.result)] for each in failed])
        trials = [Extra(f"The trial of {r.id}", list(_evidence(r, links))) for r in failed]
        yield Section("Tried, with no clear gain", str(len(failed)), [results, *trials])
    if len(advice.runs) > 1:
        yield Section("Trends", count(len(advice.runs), "run"), list(_trends(advice)))
    yield _reliability(advice.reliability)


def issue_body(advice: Advice, limit: int = ISSUE_LIMIT) -> str:
    """The advice as Markdown of at most `limit` bytes. Empty if nothing needs attention."""
    if not advice.standing:
        return ""
    kept, room = [], limit - len(_CUT)
    parts = [to_markdown([block]) for block in advisor_view(advice)]
    for part in parts:
        if (size := len(part.encode()) + 1) <= room:
            kept.append(part)
            room -= size
    return "\n".join(kept) + _CUT * (len(kept) < len(parts))


def _shift_items(advice: Advice, *, unresolved: bool) -> list[Item]:
    """A bullet for each commit or range of commits, with every series that moved there."""
    groups: dict[str, list[Shift]] = {}
    for shift in advice.shifts:
        if shift.standing == unresolved:
            groups.setdefault(shift.id, []).append(shift)
    order = {trend.key: at for at, trend in enumerate(advice.trends)}
    return [
        _shift(sorted(shifts, key=lambda shift: order.get(shift.trend, 0)), advice)
        for shifts in groups.values()
    ]


def _shift(shifts: Sequence[Shift], advice: Advice) -> Item:
    first, others = shifts[0], shifts[1:]
    kind = "Slow erosion" if first.kind == "erosion" else "Step down" if first.worse else "Step up"
    trends = {trend.key: trend for trend in advice.trends}
    also: list[Line] = [
        [prose(trend.title), f" {amount(s.before, trend.unit)} → {amount(s.after, trend.unit)}"]
        for s in others[:_MAX_SERIES]
        if (trend := trends.get(s.trend))
    ]
    also += [f"and {len(others) - _MAX_SERIES} more"] * (len(others) > _MAX_SERIES)
    children: list[Line] = [["With it: ", joined(also, ", "), "."]] if also else []
    if first.queries:
        children.append(prose(f"Queries that moved: {some(first.queries, 5)}."))
    old, new = advice.runs[first.start], advice.runs[first.end]
    if old.commit != new.commit:
        command = f"rbot advise --compare {old.commit[:7]} {new.commit[:7]}"
        children.append(["Look closer: ", Code(command)])
    line: Line = [Link(Strong(f"{kind}."), new.url), " ", prose(first.summary), " ", _id(first.id)]
    return Item(line, children)


def _evidence(advice: Recommendation, links: Links) -> Iterator[Block]:
    examples = _for_instance(advice, links)
    if advice.source != "knobs":
        yield Paragraph([prose(f"{advice.evidence} {advice.action}".strip()), examples])
    if (trial := advice.trial) is not None and trial.gain is not None:
        yield from _trial(trial, links)
        yield from _patch(trial.diff)
    if trial is not None:
        yield Section("What was tried", str(len(trial.options)), [Paragraph(_options(trial))])


def _trial(trial: Trial, links: Links) -> Iterator[Block]:
    yield _costs(trial)
    if trial.now_work:
        yield Paragraph("Questions that now work, though they had no part in the choice:")
        yield Bullets(
            [
                Link(clip(each.text, 200) if each.text else Code(each.id), links.query(each.id))
                for each in trial.now_work[:_MAX_QUESTIONS]
            ]
        )


def _patch(diff: str) -> Iterator[Block]:
    """A page shows no carriage returns, and git needs telling that a diff has no context."""
    command = "git apply" + " --ignore-whitespace" * ("\r" in diff)
    command += " --unidiff-zero" * ("\n " not in diff)
    yield Paragraph(["At the top of the repository, ", Code(command), " takes this:"])
    yield Verbatim(diff.replace("\r\n", "\n"), "diff")


def pull_request_body(trial: Trial) -> str:
    """The description of the pull request that sets the knobs. The files' tab has the diff."""
    changes: list[Line] = [
        [Code(each.key), " in ", Code(each.file), f": {each.before} → {each.after}"]
        for each in trial.knobs
    ]
    held_out = count(trial.gain.queries if trial.gain else 0, "other query")
    blocks = [
        Paragraph("These settings find more answers than the present ones:"),
        Bullets(changes),
        Paragraph(
            f"{count(trial.chosen_on, 'query')} chose them. The figures are from {held_out}."
        ),
        *_trial(trial, NO_LINKS),
        Section("What was tried", str(len(trial.options)), [Paragraph(_options(trial))]),
        Paragraph(
            "rbot reviews this pull request like any other; if its checks wait for approval, "
            "approve them. rbot closes it if the gain goes. If you close it, these values are not "
            "proposed again."
        ),
    ]
    return to_markdown(blocks)


def _item(advice: Recommendation, links: Links) -> Item:
    evidence = [prose(advice.evidence), _for_instance(advice, links)]
    line = [_title(advice), " ", evidence, " ", _id(advice.id)]
    return Item(line, [prose(f"{advice.action} {advice.result}".strip())])


def _title(advice: Recommendation) -> Line:
    return Strong(f"{advice.title.replace('`', '')}.")


def _id(name: str) -> Line:
    return ["(", Code(name), ")"]


def _for_instance(advice: Recommendation, links: Links) -> Line:
    shown = [prose(code(example)) for example in advice.examples[:3]] or [
        Link(prose(code(query)), links.query(query)) for query in advice.queries[:3]
    ]
    return [" For instance ", joined(shown, ", "), "."] if shown else ""


def _costs(trial: Trial) -> Table:
    scores = [
        (trial.metric, trial.gain),
        (f"{trial.fair_metric}, at equal context", trial.fair_gain),
    ]
    rows: list[list[Line]] = [
        [name, figure(change.base), figure(change.head), change_text(change)]
        for name, change in scores
        if change is not None
    ]
    if (context := trial.context) and context.base and context.head is not None:
        growth = f"{context.head / context.base - 1:+.0%}"
        rows.append(["context, characters", f"{context.base:,.0f}", f"{context.head:,.0f}", growth])
    if trial.latency and (base := trial.latency.base):
        times = (amount(each.p50, "seconds") for each in (base, trial.latency.head))
        rows.append(["median latency", *times, ""])
    return Table(["held-out half", "now", "with the fix", "change (95%)"], rows)


def _options(trial: Trial) -> Line:
    text = (
        f"{option.name} ({'not run' if option.gain is None else signed(option.gain)}"
        + ("" if option.fair_gain is None else f", {signed(option.fair_gain)} at equal context")
        + ")"
        for option in trial.options[:_MAX_OPTIONS]
    )
    return prose(f"On the {count(trial.chosen_on, 'query')} that choose: {'; '.join(text)}.")


def _trends(advice: Advice) -> Iterator[Block]:
    if past := _shift_items(advice, unresolved=False):
        yield Paragraph("Gains, and losses that were made good or muted:")
        yield Bullets(past)
    elif not advice.shifts:
        yield Paragraph("No series has changed by more than chance.")
    rows: list[list[Line]] = [
        [
            prose(t.title),
            str(len(t.values)),
            amount(t.values[0], t.unit),
            amount(t.values[-1], t.unit),
        ]
        for t in advice.trends
        if len(t.values) > 1
    ]
    yield Table(["", "runs", "first", "latest"], rows)


def _reliability(score: Reliability) -> Section:
    summary = "no score without labels"
    if score.score is not None:
        measured = sum(part.value is not None for part in score.parts)
        summary = f"{score.score:.0f} of 100, from {measured} of {len(score.parts)} parts"
    rows = [
        [part.title, f"{part.weight:g}", figure(part.value), part.reason or part.formula]
        for part in score.parts
    ]
    table = Table(["part", "weight", "value", "what it is, or why it is missing"], rows, "lrrl")
    return Section("Reliability", summary, [table, Paragraph(f"The score is {score.formula}.")])


def comparison_blocks(found: RunComparison) -> Iterator[Block]:
    yield Heading([_run(found.before), " → ", _run(found.after)])
    text = f"On the {count(found.shared, 'query')} that both runs ask with the same labels."
    if found.only_before or found.only_after:
        text += (
            f" Left out: {found.only_before:,} of the first, {found.only_after:,} of the second."
        )
    yield Paragraph(text)
    if table := metrics_table(found.metrics, sides=("before", "after")):
        yield table
    if table := metrics_table(found.strata, sides=("before", "after")):
        yield Section("Strata", found.metric, [table])
    if found.moved:
        lead = found.metrics[found.metric]
        rows: list[list[Line]] = [
            [Code(clip(move.id, 80)), figure(move.before), figure(move.after)]
            for move in found.moved[:_MAX_MOVED]
        ]
        summary = f"{lead.worse or 0:,} worse, {lead.better or 0:,} better"
        yield Section("Queries", summary, [Table(["the worst first", "before", "after"], rows)])
    if found.figures:
        rows = [[f.title, amount(f.before, f.unit), amount(f.after, f.unit)] for f in found.figures]
        yield Section("On each whole suite", "", [Table(["", "before", "after"], rows)])


def _run(run: RunRef) -> Line:
    return Link(joined([Code(run.commit[:7]) if run.commit else "", clip(run.title, 60)]), run.url)
