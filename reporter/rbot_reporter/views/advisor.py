"""The Advisor's findings, in words."""

from __future__ import annotations

import re
from collections.abc import Iterator

from rbot_analyzers.advisor.trends import amount
from rbot_analyzers.report.advisor import (
    GO_BACK,
    Advice,
    Recommendation,
    Reliability,
    Status,
    Trial,
)
from rbot_analyzers.wording import clip, code, count, figure, signed
from rbot_reporter.render.blocks import (
    Block,
    Bullets,
    Code,
    Extra,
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
from rbot_reporter.views.metrics import change_text
from rbot_reporter.views.terms import explained
from rbot_reporter.views.trends import NOTHING_KNOWN, Known, shift_items, trend_blocks

ISSUE_LIMIT = 58_000
_MAX_QUESTIONS = 5
_MAX_OPTIONS = 60
_HELD_OUT = (
    "Half of the questions chose this change. The figures are from the other half, which was held "
    "out. Context is the text returned for a question."
)
_CUT = "\nThe rest does not fit here. It is on the site, and in `rbot advise`.\n"


def advisor_view(advice: Advice, known: Known = NOTHING_KNOWN) -> View:
    """The one best change, what else needs attention, and then what is only worth knowing."""
    closing: list[Block] = [Bullets(list(map(prose, advice.notes)))] if advice.notes else []
    if advice.standing > len(advice.broken):
        text = "To live with a finding, add the id in brackets after it to `advisor.mute`."
        closing.append(Paragraph(prose(text)))
    headline = _headline(advice)
    return View(
        headline[0].upper() + headline[1:],
        heading=f"Advisor: {headline}",
        opening=list(_needing_attention(advice, known)),
        sections=list(_sections(advice, known)),
        closing=closing,
    )


def _headline(advice: Advice) -> str:
    if best := next((each for each in advice.recommendations if each.status == "holds"), None):
        title = _quoted(best.title)
        return f"the best next step is to {title[:1].lower()}{title[1:]}"
    verb = "needs" if advice.standing == 1 else "need"
    subject = f"{count(advice.standing, 'finding')} {verb}" if advice.standing else "nothing needs"
    return f"{subject} attention"


def _needing_attention(advice: Advice, known: Known) -> Iterator[Block]:
    for each in _leading(advice):
        yield Paragraph([_title(each), " ", prose(each.result), " ", _id(each.id)])
        yield from _evidence(each, known)
    tried = [each for each in advice.recommendations if each.trial is not None]
    if tried and not any(each.status in ("holds", "gated") for each in tried):
        options = sum(len(each.trial.options) for each in tried if each.trial)
        text = (
            f"rbot tried {count(options, 'change')}, and none is sure to find more answers in the "
            "same amount of text."
        )
        yield Paragraph([Strong("Nothing tried is better."), " ", text])
    if parts := advice.broken.items():
        yield Bullets(
            [[Strong(f"The {part} part broke down."), " ", prose(why)] for part, why in parts]
        )
    urgent = [_item(each, known) for each in _others(advice, "untested") if each.standing]
    declines = shift_items(advice, known, unresolved=True)
    if (declines or urgent) and _leading(advice):
        yield Paragraph(Strong("These need attention too:"))
    yield from map(Bullets, filter(None, (declines, urgent)))


def _leading(advice: Advice) -> list[Recommendation]:
    """The one best change, and the way back from a decline unless a trial spoke against it."""
    best = [each for each in advice.recommendations if each.status in ("holds", "gated")][:1]
    back = (each for each in advice.recommendations if each.id == GO_BACK)
    return best + [each for each in back if each not in best and each.status != "no_gain"]


def _others(advice: Advice, *statuses: Status) -> list[Recommendation]:
    leading = {each.id for each in _leading(advice)}
    return [r for r in advice.recommendations if r.status in statuses and r.id not in leading]


def _sections(advice: Advice, known: Known) -> Iterator[Section]:
    if gains := _others(advice, "holds", "gated"):
        blocks = [
            block
            for each in gains
            for block in (
                Paragraph([_title(each), " ", prose(each.result), " ", _id(each.id)]),
                *_evidence(each, known),
            )
        ]
        yield Section("Other changes that gain", f"{len(gains)}, each tried alone", blocks)
    if ideas := [r for r in _others(advice, "untested") if not r.standing]:
        items = [_item(each, known) for each in ideas]
        yield Section("Other ideas", f"{len(ideas)} untested", [Bullets(items)])
    if failed := _others(advice, "more_context", "no_gain"):
        results = Bullets([[prose(each.title), ". ", prose(each.result)] for each in failed])
        trials = [Extra(f"The trial of {r.id}", list(_evidence(r, known))) for r in failed]
        yield Section("Tried, with no clear gain", str(len(failed)), [results, *trials])
    if len(advice.runs) > 1:
        yield Section("Trends", count(len(advice.runs), "run"), list(trend_blocks(advice, known)))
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


def _evidence(advice: Recommendation, known: Known) -> Iterator[Block]:
    """The diff comes first, as it is what a reader takes away."""
    if (trial := advice.trial) is not None and trial.gain is not None:
        yield from _patch(trial.diff)
        yield from _trial(trial, known)
    if advice.source != "knobs":
        examples = _for_instance(advice, known)
        yield Paragraph([prose(f"Why: {advice.evidence} {advice.action}".strip()), examples])
    if trial is not None:
        yield Section("What was tried", str(len(trial.options)), [Paragraph(_options(trial))])


def _trial(trial: Trial, known: Known) -> Iterator[Block]:
    yield _costs(trial)
    yield Paragraph(joined([explained(trial.metric), _HELD_OUT]))
    if trial.now_work:
        yield Paragraph("Questions that now work, though they had no part in the choice:")
        yield Bullets(
            [
                Link(
                    clip(each.text, 200) if each.text else Code(each.id), known.links.query(each.id)
                )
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
        *_trial(trial, NOTHING_KNOWN),
        Section("What was tried", str(len(trial.options)), [Paragraph(_options(trial))]),
        Paragraph(
            "rbot reviews this pull request like any other; if its checks wait for approval, "
            "approve them. rbot closes it if the gain goes. If you close it, these values are not "
            "proposed again."
        ),
    ]
    return to_markdown(blocks)


def _item(advice: Recommendation, known: Known) -> Item:
    evidence = [prose(advice.evidence), _for_instance(advice, known)]
    line = [_title(advice), " ", evidence, " ", _id(advice.id)]
    return Item(line, [prose(f"{advice.action} {advice.result}".strip())])


def _title(advice: Recommendation) -> Line:
    return Strong(f"{_quoted(advice.title)}.")


def _quoted(title: str) -> str:
    return re.sub("`(.*?)`", r"“\1”", title)


def _id(name: str) -> Line:
    return ["(", Code(name), ")"]


def _for_instance(advice: Recommendation, known: Known) -> Line:
    shown = [prose(code(example)) for example in advice.examples[:3]] or [
        known.question(query) for query in advice.queries[:3]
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
    return Table(["held-out half", "now", "with the fix", "change (95% range)"], rows)


def _options(trial: Trial) -> Line:
    text = (
        f"{option.name} ({'not run' if option.gain is None else signed(option.gain)}"
        + ("" if option.fair_gain is None else f", {signed(option.fair_gain)} at equal context")
        + ")"
        for option in trial.options[:_MAX_OPTIONS]
    )
    return prose(f"On the {count(trial.chosen_on, 'query')} that choose: {'; '.join(text)}.")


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
    return Section(
        "Reliability",
        summary,
        [table, Paragraph(f"Higher is better. The score is {score.formula}.")],
    )
