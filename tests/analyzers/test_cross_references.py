"""Quotes from an edition of a manual that spells out the titles of its cross-references."""

import pytest

from rbot_analyzers.anchors.labels import Anchors
from rbot_analyzers.scoring.matches import _text_evidence
from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.model.runs import Hit
from rbot_retrieval.model.suite import Label

SENTENCE = "Pick an encoding (see Section 8.1) before you mount the disk."
CORPUS = Corpus([Document("m.pdf", f"{SENTENCE}\n8.1 The locale\nText.\n8.2 The clock\nText.")])


def label(reference, doc=None):
    return Label(doc, quote=SENTENCE.replace("8.1", reference))


@pytest.mark.parametrize("doc", [None, "m.pdf"])
def test_a_title_that_the_document_gives_that_number_may_be_spelled_out(doc):
    anchor = Anchors(CORPUS).of(label("8.1, “The locale”", doc))
    assert (anchor.status, anchor.spans) == ("valid", ((0, len(SENTENCE)),))


@pytest.mark.parametrize("reference", ["8.1, “The clock”", "8.2, “The clock”", "8.1, “or not”"])
def test_any_other_words_count(reference):
    assert Anchors(CORPUS).of(label(reference)).status == "orphaned"


def test_hits_that_share_the_sentence_cover_all_of_the_quote():
    titled = label("8.1, “The locale”")
    hits = [Hit(doc="m.pdf", start=start, end=end) for start, end in ((0, 30), (30, 70))]
    found = _text_evidence(titled, Anchors(CORPUS).of(titled), titled.quote, hits, CORPUS)
    assert (found.touches[0].start, found.touches[1].end) == (0, found.size)
