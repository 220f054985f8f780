"""What `rbot explain` says of one query: its labels, hits, history and traces."""

from __future__ import annotations

from collections.abc import Iterator

from rbot_analyzers.diagnosis.explanation import Explanation, TraceMatches
from rbot_analyzers.history.lineage import Lineage, Move, Point
from rbot_analyzers.report.misses import CAUSES
from rbot_analyzers.report.queries import HitView, LabelView, QueryDetail
from rbot_analyzers.wording import clip, count, duration, figure
from rbot_reporter.render.blocks import (
    Block,
    Bullets,
    Code,
    Heading,
    Item,
    Line,
    Link,
    Paragraph,
    Section,
    Strong,
    Table,
    joined,
    prose,
)
from rbot_reporter.views.history import move_text

_QUOTE, _PASSAGE, _NAME = 240, 140, 80
_MAX_COLUMNS = 8
_MAX_ROWS = 12
_ORIGINS = {
    "person": "Written by a person",
    "model": "Written by a model",
    "forge": "Made by Forge",
    "production": "Taken from production",
}


def explanation_blocks(explanation: Explanation) -> Iterator[Block]:
    query, detail = explanation.query, explanation.query.detail or QueryDetail()
    yield Heading([Code(clip(query.id, _NAME)), f" {clip(query.text, 400)}" if query.text else ""])
    yield Paragraph(_outcome(explanation))
    if query.error:
        yield Paragraph([Strong("It failed:"), " ", prose(clip(query.error, 600))])
    if detail.labels:
        numbered = enumerate(detail.labels, 1)
        items = [_label(number, label, detail, explanation) for number, label in numbered]
        unshown = len(query.misses) - sum(label.miss is not None for label in detail.labels)
        more = f"{unshown:,} more missed, which the JSON lists" if unshown else ""
        yield Section("Labels", more, [Bullets(items)])
    if len(detail.path) > 1:
        yield Section(
            "Path",
            "each label's rank at each stage" * bool(detail.labels),
            [_path(detail, explanation)],
        )
    if detail.head:
        rows = [
            [str(rank), "answer" if hit.relevant else "", figure(hit.score), _hit(hit, explanation)]
            for rank, hit in enumerate(detail.head, 1)
        ]
        yield Section("Hits", "", [Table(["rank", "", "score", "passage"], rows, "rlrl")])
    if query.location is not None:
        yield Section("Origin", "", [Paragraph(_origin(explanation))])
    if explanation.lineage is not None:
        yield Section("History", explanation.lineage.metric, list(_history(explanation.lineage)))
    if explanation.traces is not None:
        yield Section(
            "Production",
            f"asked {count(explanation.traces.count, 'time')}",
            [_traces(explanation.traces)],
        )
    if explanation.advice:
        concerns = [[prose(each.title), ". ", prose(each.detail)] for each in explanation.advice]
        yield Section("Advice", "", [Bullets(concerns)])


def _outcome(explanation: Explanation) -> str:
    query = explanation.query
    if not query.head:
        return "It has no positive label that holds, so it is not scored."
    values = ", ".join(f"{name} {figure(value, 2)}" for name, value in query.head.items())
    missed = f"{count(len(query.misses), 'label')} missed" if query.misses else "Nothing missed"
    return f"{missed} in the first {explanation.k}: {values}."


def _label(number: int, label: LabelView, detail: QueryDetail, explanation: Explanation) -> Item:
    place = str(label.location) if label.location and label.kind != "document" else label.doc
    line = joined(
        [
            f"#{number}",
            Code(clip(place, _NAME)) if place else "",
            f"“{clip(label.quote, _QUOTE)}”" if label.quote else "",
        ]
    )
    if (miss := label.miss) is None:
        return Item(line, [f"Found at rank {label.head_rank}."])
    reasons: list[Line] = [[Strong(f"{CAUSES[miss.cause]}."), " ", prose(miss.reason)]]
    if usurper := miss.usurper:
        shown = detail.head[usurper.rank - 1 : usurper.rank]
        hit = _hit(shown[0], explanation) if shown else Code(clip(usurper.name, _NAME))
        reasons.append([f"In its place, at rank {usurper.rank}: ", hit])
    return Item(line, reasons)


def _hit(hit: HitView, explanation: Explanation) -> Line:
    text = explanation.passages.get(hit.passage or "")
    named = hit.location is not None and hit.location.path.endswith(hit.name)
    place = Code(clip(str(hit.location) if named else hit.name, _NAME))
    return [place, f" “{clip(text, _PASSAGE)}”" if text else ""]


def _path(detail: QueryDetail, explanation: Explanation) -> Table:
    roles = {stage.name: stage.role for stage in explanation.stages}
    shown = range(min(len(detail.labels), _MAX_COLUMNS))
    rows: list[list[Line]] = []
    for step in detail.path:
        role = roles.get(step.stage, "")
        cells = [f"{step.candidates:,}", *(str(step.ranks[at] or "–") for at in shown)]
        note: Line = f"“{clip(step.query, _PASSAGE)}”" if step.query else ""
        if step.lane:
            note = ["took ", Code(clip(step.lane, _NAME))]
        cells = [""] * len(cells) if role == "transform" else cells
        rows.append([Code(clip(step.stage, _NAME)), role, *cells, note])
    header = ["stage", "role", "hits", *(f"#{at + 1}" for at in shown), ""]
    return Table(header, rows, f"llr{'r' * len(shown)}l")


def _origin(explanation: Explanation) -> Line:
    query = explanation.query
    kind = _ORIGINS.get(
        query.origin or "", clip(query.origin or "Its origin is not recorded", _NAME)
    )
    more = ", ".join(f"{key}: {value}" for key, value in explanation.origin.items())
    parts: list[Line] = [
        f"{kind}{f' ({clip(more, 300)})' if more else ''}.",
        [
            "It stands at ",
            Code(str(query.location)),
            ", in the stratum " if query.stratum else "",
            Code(clip(query.stratum, _NAME)) if query.stratum else "",
            ".",
        ],
    ]
    if explanation.labeled_by:
        parts.append(
            [
                "Labelled by ",
                joined([Code(clip(who, _NAME)) for who in explanation.labeled_by], ", "),
                ".",
            ]
        )
    return joined(parts)


def _history(lineage: Lineage) -> Iterator[Block]:
    if not lineage.points and not lineage.moves:
        yield Paragraph("No stored run has a value for it.")
    stretches: list[list[Point]] = []
    for point in lineage.points:
        if stretches and not point.edited and point.value == stretches[-1][0].value:
            stretches[-1].append(point)
        else:
            stretches.append([point])
    rows: list[list[Line]] = [
        [
            f"{first.time:%Y-%m-%d}",
            Code(first.commit[:7]),
            figure(first.value, 2),
            f"{len(rest) + 1:,}",
            "its text or labels changed" if first.edited else "",
        ]
        for first, *rest in stretches[-_MAX_ROWS:]
    ]
    if rows:
        yield Table(["since", "commit", lineage.metric, "runs", ""], rows, "llrrl")
    if lineage.moves:
        yield Bullets([_move(move) for move in lineage.moves[-_MAX_ROWS:]])


def _move(move: Move) -> Line:
    name = Link(Code(f"#{move.number}" if move.number else move.commit[:7]), move.url)
    change = f"{'(merged)' if move.landed else '(not merged)'}: {move_text(move)}."
    return joined([name, f"“{clip(move.title, _NAME)}”" if move.title else "", change])


def _traces(matches: TraceMatches) -> Table:
    rows: list[list[Line]] = [
        [
            Code(clip(trace.id, 32)),
            (trace.time or "")[:16].replace("T", " "),
            duration(trace.seconds),
            "failed" if trace.failed else figure(trace.results, 0),
            Code(clip(trace.hits[0], _NAME)) if trace.hits else "",
            clip(", ".join(f"{key}={value}" for key, value in trace.segments.items()), _NAME),
        ]
        for trace in matches.latest
    ]
    return Table(["trace", "when (UTC)", "took", "results", "first", "segments"], rows, "llrrll")
