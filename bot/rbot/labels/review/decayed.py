"""The labels that `rbot labels fix` leaves: orphans, edits, split chunks and uncertain moves."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import click

from rbot.labels.review.dialog import PERSON, Dialog
from rbot_analyzers.anchors.edits import word_diff
from rbot_analyzers.anchors.labels import Anchor, Anchors
from rbot_analyzers.labels.repairs import LabelEdit, anchors_for, repaired
from rbot_analyzers.wording import clip
from rbot_reporter.render.blocks import Code, Line, Paragraph
from rbot_reporter.views.labels import REASONS, diff_line
from rbot_retrieval.formats.snapshot import text_hash
from rbot_retrieval.model.suite import Label, Query, Suite

Step = Callable[[tuple[int, int]], None]
"""One question, given its number and how many there are."""
_SHOWN = 2000


class DecayedLabels:
    def __init__(self, dialog: Dialog, anchors: Anchors) -> None:
        self._dialog = dialog
        self._anchors = anchors

    def steps(self, suite: Suite, min_grade: float) -> list[Step]:
        orphans: list[Step] = []
        others: list[Step] = []
        for query in suite:
            for label in query.labels:
                anchor = anchors_for(query, label, self._anchors).of(label)
                if self._anchors.is_retired(label):
                    continue
                if anchor.status == "orphaned":
                    orphans.append(partial(self._orphan, query, label, anchor))
                elif anchor.status != "split" and (anchor.judged or label.followed_from):
                    others.append(partial(self._followed, query, label, anchor))
                elif not anchor.certain:
                    others.append(partial(self._moved, query, label, anchor))
                # No part of a chunk that was judged irrelevant holds an answer.
                elif anchor.status == "split" and label.grade >= min_grade:
                    others.append(partial(self._split, query, label, anchor))
        return orphans + others

    def _orphan(self, query: Query, old: Label, anchor: Anchor, position: tuple[int, int]) -> None:
        dialog, passage = self._dialog, self._anchors.closest(old)
        reason = REASONS["edited" if passage else anchor.reason or "deleted"]
        dialog.introduce(position, [Code(old.doc or old.chunk_id or "?"), f": {reason}"], query)
        options = {"e": "enter the new " + ("quote" if anchor.text else "document"), "d": "delete"}
        if passage is not None:
            judged = anchor.judged or old.followed_from or anchor.text or ""
            dialog.show(Paragraph(diff_line(word_diff(judged, passage.text))))
            options = {"y": "the new text still answers it", **options}
        elif anchor.text is not None:
            dialog.show(Paragraph(clip(anchor.text, _SHOWN)))
        # Dropping a label that the base had already lost is no rewrite.
        fresh = self._anchors.before(old) is not None
        while (answer := dialog.choose(options)) is not None:
            if answer == "d":
                return dialog.save([LabelEdit(query, old, None)], rewrite=fresh)
            if answer == "y" and passage is not None:
                new: Label | None = self._reworded(old, passage.doc, passage.text, passage.start)
            else:
                new = self._entered(old, anchor)
            if new is not None:
                return self._replace(query, old, new)
        return None

    def _followed(
        self, query: Query, old: Label, anchor: Anchor, position: tuple[int, int]
    ) -> None:
        dialog, doc, text = self._dialog, anchor.doc or "", anchor.text or ""
        dialog.introduce(position, [Code(doc), ": the label followed an edit"], query)
        dialog.show(Paragraph(diff_line(word_diff(anchor.judged or old.followed_from or "", text))))
        answer = dialog.choose({"y": "the new text still answers it", "d": "delete"})
        if answer == "d":
            dialog.save([LabelEdit(query, old, None)], rewrite=True)
        elif answer == "y":
            start = anchor.spans[0][0] if anchor.spans else 0
            self._replace(query, old, self._reworded(old, doc, text, start))

    def _reworded(self, old: Label, doc: str, text: str, start: int) -> Label:
        new = replace(
            old,
            doc=doc,
            quote=text,
            start=None if old.start is None else start,
            prefix=None,
            suffix=None,
            chunk_id=old.doc if old.kind == "document" else old.chunk_id,
            text_hash=old.text_hash and text_hash(text),
            merged_into=None,
            followed_from=None,
        )
        return repaired(new, self._anchors.of(new), self._anchors)

    def _entered(self, old: Label, anchor: Anchor) -> Label | None:
        texts = self._anchors.texts
        if anchor.text is None:
            if (doc := self._dialog.read("The document's id")) in texts.corpus:
                return replace(old, doc=doc, chunk_id=None, text_hash=None)
            click.echo("The corpus has no such document.")
            return None
        quote = self._dialog.read("The quote, on one line")
        docs = [old.doc] if texts.find(old.doc, quote) else texts.holding(quote) if quote else []
        if len(docs) != 1 or docs[0] is None:
            click.echo(
                "Several documents hold that; quote more." if docs else "No document holds that."
            )
            return None
        (start, end), *_ = texts.find(docs[0], quote)
        written = texts.corpus[docs[0]].text[start:end]
        if docs[0] != old.doc:
            self._dialog.show(Paragraph([Code(docs[0]), f" has: {written}"]))
            if not self._dialog.choose({"y": "move the label there"}):
                return None
        return _quote(old, docs[0], written, start)

    def _moved(self, query: Query, old: Label, anchor: Anchor, position: tuple[int, int]) -> None:
        topic: Line = [Code(old.doc or "?"), " may have moved to ", Code(anchor.doc or "?")]
        self._dialog.introduce(position, topic, query)
        text = anchor.text or self._anchors.texts.corpus[anchor.doc or ""].text
        self._dialog.show(Paragraph(clip(text, _SHOWN)))
        if self._dialog.choose({"y": "move the label there"}):
            self._replace(query, old, repaired(old, anchor, self._anchors))

    def _split(self, query: Query, old: Label, anchor: Anchor, position: tuple[int, int]) -> None:
        doc, (start, end) = anchor.doc or "", anchor.spans[0]
        self._dialog.introduce(position, [Code(doc), ": the labelled chunk is now split"], query)
        text = self._anchors.texts.corpus[doc].text[start:end]
        answer = self._dialog.narrow(text, {"d": "none does: delete the label"})
        if isinstance(answer, tuple):
            new = _quote(old, doc, text[slice(*answer)], start + answer[0])
            self._replace(query, old, new, rewrite=True)
        elif answer is not None:
            self._dialog.save([LabelEdit(query, old, None)], rewrite=True)

    def _replace(self, query: Query, old: Label, new: Label, *, rewrite: bool = False) -> None:
        """If the query has that label already, it is not written twice."""
        current = self._dialog.files.read()[query.id]
        repeated = any(label.key == new.key for label in current.labels if label.key != old.key)
        self._dialog.save([LabelEdit(query, old, None if repeated else new)], rewrite=rewrite)


def _quote(old: Label, doc: str, text: str, start: int) -> Label:
    """A passage that the person picked, with the old label's grade, pin and other fields."""
    return Label(doc, text, old.grade, old.pin, start, labeled_by=PERSON, source=old.source)
