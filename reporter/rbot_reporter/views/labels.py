"""The labels' health in words and tables, for the comment and for `rbot labels`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from rbot_analyzers.report import Report
from rbot_analyzers.report.base import Location
from rbot_analyzers.report.labels import (
    LabelFinding,
    LabelsCheck,
    LabelsFix,
    LabelsSection,
    OrphanReason,
    RepairKind,
    WordChange,
)
from rbot_analyzers.wording import clip, code, count, signed, some
from rbot_reporter.render.blocks import (
    Block,
    Bullets,
    Code,
    Heading,
    Item,
    Line,
    Paragraph,
    Section,
    Strong,
    Struck,
    Table,
    Verbatim,
    joined,
    prose,
)
from rbot_reporter.views.links import Links

if TYPE_CHECKING:
    from rbot_analyzers.labels.soundness import Validation

Locate = Callable[[Location], Line]
REASONS: dict[OrphanReason, str] = {
    "edited": "the text was edited",
    "deleted": "the text was deleted",
    "document_gone": "the corpus has no such document",
    "unknown_chunk": "its id or hash leads to no chunk, or to other text",
}
_REPAIRS: dict[RepairKind, str] = {
    "stored_text": "given their chunk's text",
    "moved": "followed to another document",
    "merged": "tied to the larger chunk that holds the text",
    "re_anchored": "given the new chunk id or context",
    "removed_duplicate": "removed, as another label now says the same",
}
_QUOTE = 240
_KEPT_WORDS = 8

_ROWS = 10


def labels_summary(section: LabelsSection) -> str:
    counts = section.counts
    if counts.valid == counts.total:
        held = "The 1 label holds" if counts.total == 1 else f"All {counts.total:,} labels hold"
        return held if counts.total else "There are no labels"
    parts = [f"{number:,} {name.replace('_', '-')}" for name, number in counts if number]
    return f"Of {count(counts.total, 'label')}: {', '.join(parts)}"


def diff_line(changes: Sequence[WordChange], *, short: bool = False) -> Line:
    """Removed words struck and added ones bold. `short` drops the middle of long kept runs."""

    def shown(change: WordChange) -> Line:
        words = change.text.split()
        if change.kind != "kept":
            text = clip(change.text, _QUOTE) if short else change.text
            return Struck(text) if change.kind == "removed" else Strong(text)
        if short and len(words) > 2 * _KEPT_WORDS + 1:
            return " ".join([*words[:_KEPT_WORDS], "…", *words[-_KEPT_WORDS:]])
        return clip(change.text, _QUOTE) if short else change.text

    return joined([shown(change) for change in changes[: 24 if short else None]])


def finding_blocks(section: LabelsSection, locate: Locate, most: int | None) -> Iterator[Block]:
    """The findings by what has to be done about them, at most `most` of each kind."""
    orphans = [label for label in section.findings if label.status == "orphaned"]
    live = [label for label in section.findings if label.status != "orphaned"]
    for title, own in (
        ("Orphaned by this change", [label for label in orphans if label.new]),
        ("Orphaned, and left out of the metrics", [label for label in orphans if not label.new]),
    ):
        if own:
            yield Paragraph(Strong(f"{title} ({len(own):,})"))
            yield Bullets([*(_orphan(label, locate) for label in own[:most]), *_rest(own, most)])
    if live:
        rows = [(Code(o.query), target(o), state(o), _remedy(o)) for o in live[:most]]
        yield Table(("query", "label", "now", "next step"), rows, "llll")
        yield from map(Paragraph, _rest(live, most, section.omitted))
    yield from next_steps(section)


def _rest(own: Sequence[LabelFinding], most: int | None, omitted: int = 0) -> list[Line]:
    more = len(own[most or len(own) :]) + omitted
    return [prose(f"… and {more:,} more: `rbot labels check --full` lists all.")] if more else []


def target(label: LabelFinding) -> Line:
    hashed = label.chunk_id is None or label.chunk_id.startswith("c1:")
    return Code(clip((label.doc if hashed else None) or label.chunk_id or label.doc or "?", 80))


def _orphan(label: LabelFinding, locate: Locate) -> Item:
    suggestion, reason = label.suggestion, REASONS[label.reason or "deleted"]
    place = (suggestion and suggestion.location) or label.removed_at
    if label.new and label.reason == "document_gone":
        reason = "the document was removed"
    line: Line = [
        Code(label.query),
        " ",
        locate(place) if place else target(label),
        f": {reason}.",
    ]
    if suggestion is not None and suggestion.diff:
        return Item(line, [diff_line(suggestion.diff, short=True)])
    return Item(line, [Struck(clip(label.quote, _QUOTE))] if label.quote else [])


def state(label: LabelFinding) -> Line:
    if label.status == "split":
        return f"split over {count(len(label.chunks), 'chunk')}"
    if label.moved_to is not None:
        return ["in " if label.certain else "probably in ", Code(label.moved_to)]
    if label.status == "merged":
        return ["inside ", Code(clip(label.chunks[0], 80))] if label.chunks else "in a larger chunk"
    return ["called ", Code(clip(label.chunks[0], 80))] if label.chunks else "beside edited text"


def _remedy(label: LabelFinding) -> str:
    if label.status == "split":
        return "fix, then review" if label.fleeting else "review"
    return "fix" if label.certain else "review"


def next_steps(section: LabelsSection) -> list[Block]:
    return [Paragraph(prose(sentence)) for sentence in _steps(section)]


def _steps(section: LabelsSection) -> Iterator[str]:
    live = [label for label in section.findings if label.status != "orphaned"]
    if fleeting := sum(label.fleeting for label in live):
        yield (
            f"Only the base commit tells what {count(fleeting, 'label')} meant. "
            "Run `rbot labels fix` before this is merged, or that is lost."
        )
    elif any(label.certain for label in live):
        yield "`rbot labels fix` makes the repairs that are certain."
    if section.counts.split:
        yield (
            "Nobody knows which part of a split chunk held the answer, so metrics have bounds. "
            "`rbot labels review` narrows each to its sentence."
        )
    elif section.counts.orphaned or any(not label.certain for label in live):
        yield "`rbot labels review` walks through those that need a person."


def check_blocks(check: LabelsCheck, most: int | None) -> Iterator[Block]:
    yield Heading(f"{labels_summary(check)}.", check.verdict)
    if failed := [gate for gate in check.gates if gate.verdict != "pass"]:
        yield Bullets([prose(f"{gate.reason} {gate.fix}") for gate in failed])
    yield from finding_blocks(check, lambda place: Code(str(place)), most)


def fix_blocks(fix: LabelsFix) -> Iterator[Block]:
    if not fix.repairs:
        yield Paragraph("There is nothing to repair.")
    else:
        verb = "Repaired" if fix.written else "Would repair"
        yield Paragraph(prose(f"{verb} {count(len(fix.repairs), 'label')} in {some(fix.files)}."))
        kinds = Counter(repair.kind for repair in fix.repairs)
        yield Bullets([f"{number:,} {_REPAIRS[kind]}" for kind, number in kinds.items()])
    if fix.diff and not fix.written:
        yield Verbatim(fix.diff, "diff")
    if fix.written and fix.lock:
        yield Paragraph(prose(f"Run `rbot snapshot` to bring {code(fix.lock)} up to date."))
    if fix.to_review:
        left = count(fix.to_review, "label")
        yield Paragraph(prose(f"Left for a person: {left}. Run `rbot labels review`."))


def validation_blocks(validation: Validation) -> Iterator[Block]:
    size = f"{count(validation.labels, 'label')} of {count(validation.queries, 'query')}"
    kinds = Counter(flaw.severity for flaw in validation.flaws)
    found = ", ".join(count(number, kind) for kind, number in kinds.items()) or "nothing unsound"
    yield Heading(f"{size}: {found}.", "pass" if validation.ok else "fail")
    if validation.flaws:
        yield Bullets(
            [
                joined(
                    [
                        Strong(f"{flaw.severity} ({flaw.code})"),
                        prose(flaw.message),
                        prose(f"See {some(flaw.locations)}.") if flaw.locations else "",
                    ]
                )
                for flaw in validation.flaws
            ]
        )


def labels_section(report: Report, links: Links) -> Section | None:
    section = report.labels
    if section is None or not section.findings:
        return None
    blocks = [*_effect(report), *finding_blocks(section, partial(links.to, report), _ROWS)]
    urgent = any(label.blocks or label.fleeting for label in section.findings)
    summary = labels_summary(section)
    return Section("Labels", summary[0].lower() + summary[1:], blocks, urgent)


def _effect(report: Report) -> list[Block]:
    """How much of the leading metric's change comes from labels, and how much from retrieval."""
    change = report.metrics.get(report.metric or "")
    if change is None or change.delta is None or not change.from_labels:
        return []
    sentence = (
        f"Of the change of {signed(change.delta)} in {report.metric}, "
        f"{signed(change.from_labels)} comes from answers that are gone and "
        f"{signed(change.delta - change.from_labels)} from retrieval."
    )
    return [Paragraph(sentence)]
