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
from rbot_analyzers.wording import clip, code, count, some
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
    "edited": "the text was rewritten too far to be followed",
    "deleted": "the text was deleted",
    "document_gone": "the corpus has no such document",
    "unknown_chunk": "its id or hash leads to no chunk, or to other text",
}
_REPAIRS: dict[RepairKind, str] = {
    "stored_text": "given their chunk's text",
    "followed": "followed through an edit, with the judged text kept in followed_from",
    "moved": "followed to another document",
    "merged": "tied to the larger chunk that holds the text",
    "re_anchored": "given the new chunk id or context",
    "removed_duplicate": "removed, as another label now says the same",
}
_QUESTION = 160
_QUOTE = 240
_KEPT_WORDS = 8
_ROWS = 10
_REMOVED = "Answers that this change removes"
_EDITED = "Answers that this change edits"
_RETIRED = "Answers to generated questions that this change retires"
_LOST = "Removed earlier, and left out of the figures"
_OTHERS = "Labels that need a repair"
_SHORT = {
    _REMOVED: "removed",
    _EDITED: "edited",
    _RETIRED: "retired",
    _LOST: "removed earlier",
    _OTHERS: "moved or cut anew",
}
_LEAD = "A label is the text that a test question is expected to find."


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


def first_edit(section: LabelsSection, locate: Locate) -> Line:
    """The edited answer that most needs a look, as a sentence. Empty if there is none."""
    label = next(iter(_by_news(section)[_EDITED]), None)
    if label is None or label.suggestion is None or (at := label.suggestion.location) is None:
        return ""
    asked = f", which answers “{clip(label.question, 160)}”" if label.question else ""
    return ["See ", locate(at), asked or "."]


def news(section: LabelsSection) -> Iterator[str]:
    """What became of the answers, in sentences for the first screen."""
    groups = _by_news(section)
    if edited := groups[_EDITED]:
        one = len(edited) == 1
        yield (
            f"{count(len(edited), 'expected answer')} {'was' if one else 'were'} edited, and "
            "rbot now expects the new wording."
        )
        if risky := sum(bool(label.suggestion and label.suggestion.alters) for label in edited):
            which = "The edit changes" if one else count(risky, "edit changes", "edits change")
            yield f"{which} a number or a negation, so check that it is right."
    if retired := groups[_RETIRED]:
        answers = count(len(retired), "generated question", "generated questions")
        yield f"The expected answer of {answers} is gone, and is no longer expected."
    if section.unscored:
        questions = count(section.unscored, "question is", "questions are")
        yield f"{questions} no longer scored, because the documents have lost the answer."
    elif lost := section.counts.orphaned:
        answers = count(section.counts.total, "expected answer")
        yield f"{lost:,} of {answers} no longer match the documents."


def _by_news(section: LabelsSection) -> dict[str, list[LabelFinding]]:
    """The findings under their headings. Among edits, those that may change the answer lead."""
    groups: dict[str, list[LabelFinding]] = {
        title: [] for title in (_REMOVED, _EDITED, _RETIRED, _LOST, _OTHERS)
    }
    for label in section.findings:
        if label.status != "orphaned":
            title = _EDITED if label.new and label.suggestion else _OTHERS
        elif label.new:
            title = _RETIRED if label.synthetic and not label.blocks else _REMOVED
        else:
            title = _LOST
        groups[title].append(label)
    groups[_EDITED].sort(key=lambda label: not (label.suggestion and label.suggestion.alters))
    return groups


def finding_blocks(section: LabelsSection, locate: Locate, most: int | None) -> Iterator[Block]:
    """The findings by what has to be done about them, at most `most` of each kind."""
    groups = _by_news(section)
    live = groups.pop(_OTHERS)
    for title, own in groups.items():
        if own:
            yield Paragraph(Strong(f"{title} ({len(own):,})"))
            yield Bullets([*(_answer(label, locate) for label in own[:most]), *_rest(own, most)])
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


def what_happened(label: LabelFinding) -> Line:
    """What became of a label's text."""
    if label.status == "orphaned":
        gone = label.new and label.reason == "document_gone"
        return "the document was removed" if gone else REASONS[label.reason or "deleted"]
    if label.suggestion is None:
        return state(label)
    alters = " and ".join(f"a {kind}" for kind in label.suggestion.alters)
    warning: Line = [", and ", Strong(f"{alters} changed")] if alters else ""
    return ["the text was edited", warning]


def _answer(label: LabelFinding, locate: Locate) -> Item:
    suggestion, edited_at = label.suggestion, label.suggestion and label.suggestion.location
    place = (label.removed_at or edited_at) if label.status == "orphaned" else edited_at
    name = Code(clip(label.query, 60))
    line: Line = [
        [f"“{clip(label.question, _QUESTION)}” (", name, ")"] if label.question else name,
        " ",
        locate(place) if place else target(label),
        ": ",
        what_happened(label),
        ".",
    ]
    if suggestion is not None and suggestion.diff:
        return Item(line, [diff_line(suggestion.diff, short=True)])
    return Item(line, [Struck(clip(label.quote, _QUOTE))] if label.quote else [])


def state(label: LabelFinding) -> Line:
    if label.status == "split":
        return f"split over {count(len(label.chunks), 'chunk')}"
    if label.status == "followed":
        return ["edited, in ", Code(label.moved_to)] if label.moved_to else "edited"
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
        yield "Labels are scored where their text now stands. `rbot labels fix` writes that down."
    if section.counts.split:
        yield (
            "Nobody knows which part of a split chunk held the answer, so metrics have bounds. "
            "`rbot labels review` narrows each to its sentence."
        )
    elif section.counts.orphaned or any(
        not label.certain and not label.suggestion for label in live
    ):
        yield "`rbot labels review` walks through those that need a person."
    elif any(label.suggestion for label in live):
        yield "`rbot labels review` can confirm that an edited text still answers."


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
    blocks = [Paragraph(_LEAD), *finding_blocks(section, partial(links.to, report), _ROWS)]
    urgent = any(label.blocks or label.fleeting for label in section.findings)
    sizes = {title: len(own) for title, own in _by_news(section).items()}
    summary = ", ".join(f"{size:,} {_SHORT[title]}" for title, size in sizes.items() if size)
    return Section("Answers", summary, blocks, urgent)
