"""What the questions do not tell of a verdict, and the one next step."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence

from rbot_analyzers.report import Report
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.wording import clip, count
from rbot_reporter.render.blocks import (
    Block,
    Bullets,
    Code,
    Line,
    Paragraph,
    Strong,
    Verbatim,
    joined,
    prose,
)
from rbot_reporter.views.gates import MAX_REASON, deciding_gates, is_about_answers, measure_of
from rbot_reporter.views.headline import lead_change
from rbot_reporter.views.links import Links

MAX_ERROR = 2100
_MAX_PROBLEMS = 5
_FAILS = "This fails the check."
_CROWDING = ("gini", "hubs")
_EFFECTS = (
    *_CROWDING,
    *("context", "churn", "coverage", "overlap", "lost-gold", "replaced", "unreachable"),
    *("latency-p50", "latency-p95"),
)
"""Gates on what a change does to results, which its author may well have meant."""
_UNDOING = {
    "labels": "put the text back.",
    "label-edits": "restore the text.",
    "suite": "restore the questions.",
    "gates": "restore the gates.",
    "workload": "restore `workload`.",
    "config": "restore the config.",
}
"""Gates on deliberate edits, with what to do if the edit was a slip."""


def problems(report: Report, links: Links, *, told: bool) -> Iterator[Block]:
    """Each deciding gate in a sentence. `told` says that examples stand for the first."""
    gates = deciding_gates(report)
    if not gates:
        return
    first, *rest = gates
    if not (told and _needs_no_reason(first, report)):
        yield Paragraph(_reason(first, report, links))
    said = {_subject(first, report)} if told or not is_about_answers(first, report) else set()
    others = []
    for gate in rest:
        if (subject := _subject(gate, report)) not in said or _exceeds_acceptance(gate, report):
            others.append(_reason(gate, report, links, titled=True))
        said.add(subject)
    if detail := next((gate.detail for gate in gates if gate.detail), None):
        yield Verbatim(detail[-MAX_ERROR:])
    if len(others) == 1:
        yield Paragraph([Strong("Also:"), " ", others[0]])
    elif others:
        yield from (Paragraph(Strong("Also:")), Bullets(others[:_MAX_PROBLEMS]))


def _subject(gate: Gate, report: Report) -> str:
    """Gates with one subject are told once."""
    if is_about_answers(gate, report) and gate.rule != "pins":
        return "answers"
    if gate.rule == "scored" and report.fates["removed"]:
        return "labels"
    return "crowding" if measure_of(gate) in _CROWDING else gate.rule


def _exceeds_acceptance(gate: Gate, report: Report) -> bool:
    return any(each.rule == gate.rule for a in report.acceptances for each in a.failures)


def _needs_no_reason(gate: Gate, report: Report) -> bool:
    if _exceeds_acceptance(gate, report) or _is_left_open(gate, report):
        return False
    is_floor = is_about_answers(gate, report) and "@" in gate.rule and ":-" not in gate.rule
    return not is_floor and not (gate.rule == "suite" and "stratum:" in " ".join(gate.ids))


def _is_left_open(gate: Gate, report: Report) -> bool:
    """Whether split labels, and not chance, make it inconclusive."""
    return gate.verdict == "inconclusive" and lead_change(report).bounds is not None


def _reason(gate: Gate, report: Report, links: Links, *, titled: bool = False) -> Line:
    if not _exceeds_acceptance(gate, report):
        if measure_of(gate) in _CROWDING and (crowding := _crowding(gate, report, links)):
            return crowding
        if gate.rule.startswith("coverage:-") and (dark := _gone_dark(report)):
            return dark
        if titled and gate.rule == "pins":
            pins = count(len(gate.ids), "answer")
            return f"{pins} that the project marks as must-find fell too far or out of sight."
    return prose(clip(gate.reason, MAX_REASON))


def _crowding(gate: Gate, report: Report, links: Links) -> Line | None:
    if (section := report.exposure) is None or gate.size is None:
        return None
    hub = next((each for each in section.hubs if each.doc in gate.ids), None)
    if hub is None:
        return "The same few passages fill more of the results, so less of the text is reached."
    return [
        links.to(report, hub.location) if hub.location else Code(clip(hub.id, 80)),
        f" now comes up for {hub.count:,} of {count(section.queries, 'test question')}. ",
        "Text that matches everything leaves less room in the results for real answers.",
    ]


def _gone_dark(report: Report) -> str | None:
    blast = report.exposure.blast_radius if report.exposure else None
    if blast is None or not blast.went_dark:
        return None
    dark = count(blast.went_dark, "passage" if blast.unit == "chunk" else "document")
    return f"Search used to return {dark} that it now returns for no test question."


def next_step(report: Report, links: Links) -> Line | None:
    """The way from this verdict to a merge. For a deliberate change, that is not to undo it."""
    gates = deciding_gates(report)
    if not gates:
        return None
    if broken := [gate for gate in gates if not gate.acceptable]:
        mend = broken[0].fix and [Strong("Next:"), " ", prose(clip(broken[0].fix, MAX_REASON))]
        return joined([_FAILS * (report.verdict == "fail"), mend or ""])
    gate = gates[0]
    fix = prose(clip(gate.fix or "", MAX_REASON))
    on_answers = is_about_answers(gate, report) and not _is_left_open(gate, report)
    sentences: Sequence[Line]
    if not report.blocks:
        chance = "So small a loss could be chance, so this" if on_answers else "This"
        look = "If these questions do not matter, merge as usual. If they do, "
        step = [look, _undoing(gate, report)] if on_answers else fix
        return joined([f"{chance} does not block the merge.", step and Strong("Next:"), step])
    if on_answers or gate.rule in _UNDOING or measure_of(gate) in _EFFECTS:
        otherwise = _undoing(gate, report)
        sentences = [
            ["If this is intended, ", _accept(report, links), ", and the check passes."],
            _beside_accepting(gate, report),
            otherwise and ["If not, ", otherwise],
        ]
    else:
        sentences = [fix, ["To merge without that, ", _accept(report, links), "."]]
    strict = "This could be chance, but the check is strict, so it blocks."
    return joined([_FAILS if report.verdict == "fail" else strict, Strong("Next:"), *sentences])


def _accept(report: Report, links: Links) -> Line:
    if links.commands:
        return ["reply ", Code("/rbot accept REASON")]
    command = Code(clip(f"rbot accept{report.project.option}", 200) + ' --reason "…"')
    return ["run ", command, " and commit what it writes"]


def _beside_accepting(gate: Gate, report: Report) -> Line:
    if gate.rule not in ("labels", "label-edits") or report.labels is None:
        return ""
    blocking = [label for label in report.labels.findings if label.blocks]
    if any(label.suggestion for label in blocking):
        return prose("If the new wording still answers, `rbot labels review` records that.")
    if report.text == "show" and any(not (label.quote or label.chunk_id) for label in blocking):
        return "If a page was split, point its labels at the pages that now answer instead."
    return "The removed answers are then no longer expected."


def _undoing(gate: Gate, report: Report) -> Line:
    if gate.rule in _UNDOING:
        return prose(_UNDOING[gate.rule])
    if not is_about_answers(gate, report):
        fix = clip(gate.fix or "", MAX_REASON)
        return prose(fix[:1].lower() + fix[1:])
    if report.attribution is not None and report.attribution.revert is not None:
        return "revert or rework the cause named above."
    fallen = (query.id for query in report.queries if query.fate in ("lost", "lower"))
    command = f"rbot explain{report.project.option} {shlex.quote(next(fallen, 'QUERY'))}"
    return [Code(clip(command, 300)), " shows why an answer fell."]
