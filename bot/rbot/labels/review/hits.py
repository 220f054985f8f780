"""Hits that no label speaks of, and a model's suggestions for them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from rbot.labels.review.decayed import Step
from rbot.labels.review.dialog import PERSON, Dialog
from rbot_analyzers.anchors.edits import sentences
from rbot_analyzers.labels.repairs import LabelEdit
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.wording import clip
from rbot_reporter.render.blocks import Code, Line, Paragraph, Verbatim
from rbot_retrieval.formats.records import id_for
from rbot_retrieval.model.runs import Hit
from rbot_retrieval.model.suite import Label, Query, Suite

_GRADES = {"y": "it answers", "n": "it does not", "0-9": "a grade"}
_SHOWN = 2000


def counterparts(queries: Suite, suite: Suite) -> list[Query]:
    """Each query as the suite has it or, without labels, under an id that the suite lacks."""
    by_text = {query.fingerprint: query for query in suite}
    found: dict[str, Query] = {}
    for query in queries:
        free = id_for(query.text, query.filters) if query.id in suite else query.id
        new = replace(query, id=free, labels=(), source=None)
        own = suite.get(query.id)
        same = own if own and own.fingerprint == query.fingerprint else None
        found[query.id] = same or by_text.setdefault(query.fingerprint, new)
    return list(found.values())


def _under_its_new_name(hit: Hit, base: Side, head: Side) -> Hit:
    rename = head.anchors.renamed(hit.doc)
    return hit if rename is None else hit._replace(doc=rename.doc, digest=base.digest(hit))


class Judging:
    def __init__(self, dialog: Dialog, min_grade: float) -> None:
        self._dialog = dialog
        self._relevant = int(min_grade) if min_grade == int(min_grade) else min_grade

    def new_hits(self, comparison: Comparison, depth: int) -> list[Step]:
        """The unjudged hits that the change brings in, for queries that have labels."""
        base, head, differ = comparison.base, comparison.head, comparison.differ
        if base is None or differ is None:
            return []
        steps: list[Step] = []
        for query in head.suite:
            if query.labels and query.id in base.suite:
                old = [_under_its_new_name(hit, base, head) for hit in base.run[query.id].hits]
                before = differ.ranks(old, base)
                ranks = differ.ranks(head.run[query.id].hits[:depth], head)
                steps += self._steps(head, query, [r for k, r in ranks.items() if k not in before])
        return steps

    def all_hits(self, side: Side, depth: int) -> list[Step]:
        return [step for q in side.suite for step in self._steps(side, q, range(1, depth + 1))]

    def _steps(self, side: Side, query: Query, ranks: Sequence[int]) -> Iterator[Step]:
        assessment = side.assessments[query.id]
        judged = {touch.rank for label in assessment.evidence for touch in label.touches}
        whole, seen = self._takes_documents(query), set()
        for rank, hit in enumerate(assessment.result.hits, 1):
            text = hit.text_in(side.corpus)
            if rank in ranks and rank not in judged and (hit.doc or hit.id or text):
                cut = side.corpus is None or hit.doc is None or text != side.corpus[hit.doc].text
                quoted = bool(text and text.strip()) and not whole
                if quoted or hit.name not in seen:
                    yield partial(
                        self._hit, query, rank, hit, text, quoted and (cut or bool(query.labels))
                    )
                seen.add(hit.name)

    def _takes_documents(self, query: Query) -> bool:
        """New labels are of the kind that the query has, and that its file can hold."""
        files = self._dialog.files
        if query.labels:
            return all(label.kind == "document" for label in query.labels)
        return files.is_qrels(files.home_of(query))

    def _hit(
        self,
        query: Query,
        rank: int,
        hit: Hit,
        text: str | None,
        quoted: bool,
        position: tuple[int, int],
    ) -> None:
        dialog = self._dialog
        dialog.introduce(position, [Code(hit.name), f": not judged, at rank {rank}"], query)
        if text is not None:
            dialog.show(Verbatim(text if len(text) <= _SHOWN else f"{text[:_SHOWN]}…"))
        if (grade := self._grade(dialog.choose(_GRADES, "[0-9]"))) is None:
            return
        if text is None or (not quoted and (hit.doc or hit.id)):
            self._add(query, Label(hit.doc or hit.id, grade=grade))
            return
        span = 0, len(text)
        if grade > 0 and len(sentences(text)) > 1:
            if (answer := dialog.narrow(text, {"a": "all of it"})) is None:
                return
            span = answer if isinstance(answer, tuple) else span
        self._add(query, Label(hit.doc, text[slice(*span)].strip(), grade))

    def suggestions(self, suggested: Suite, suite: Suite) -> list[Step]:
        steps: list[Step] = []
        for given, query in zip(suggested, counterparts(suggested, suite), strict=True):
            whole = self._takes_documents(query)
            known = {label.key for label in query.labels}
            for label in given.labels:
                new = replace(label, quote=None, start=None) if whole and label.doc else label
                if new.key not in known:
                    known.add(new.key)
                    steps.append(partial(self._suggestion, query, label, new))
        return steps

    def _suggestion(
        self, query: Query, shown: Label, new: Label, position: tuple[int, int]
    ) -> None:
        dialog = self._dialog
        verdict = f"grade {shown.grade:g}" if shown.grade > 0 else "that it does not answer"
        topic: Line = [
            Code(shown.doc or "?"),
            f": {shown.labeled_by or 'the file'} suggests {verdict}",
        ]
        dialog.introduce(position, topic, query)
        reason = shown.extra.get("reason")
        notes = [shown.quote and clip(shown.quote, _SHOWN), reason and f"Its reason: {reason}"]
        dialog.show(*(Paragraph(str(each)) for each in notes if each))
        answer = dialog.choose({"a": "accept", **_GRADES}, "[0-9]")
        if (grade := shown.grade if answer == "a" else self._grade(answer)) is not None:
            self._add(query, replace(new, grade=grade, extra={}, source=None))

    def _grade(self, answer: str | None) -> float | None:
        if answer is None:
            return None
        return int(answer) if answer.isdigit() else self._relevant if answer == "y" else 0

    def _add(self, query: Query, label: Label) -> None:
        current = self._dialog.files.read().get(query.id) or query
        if all(own.key != label.key for own in current.labels):
            files = self._dialog.files
            author = None if files.is_qrels(files.home_of(current)) else PERSON
            self._dialog.save([LabelEdit(current, None, replace(label, labeled_by=author))])
