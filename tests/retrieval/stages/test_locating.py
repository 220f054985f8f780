"""From what a retriever or a splitter returns to spans."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbot_retrieval.model.documents import Corpus, Document, Place
from rbot_retrieval.model.runs import Hit
from rbot_retrieval.pipeline.locating import Locator, chunks_from_hits
from rbot_retrieval.stages.in_process import InProcess
from rbot_retrieval.system.errors import RbotError
from support.pipelines import corpus_of, docs, run_pipeline

GUIDE = (
    "# Refunds\n\nAnnual plans are **refundable** for [30 days](terms.md).\n\nAsk us.\n\nAsk us."
)
CORPUS = Corpus(
    [
        Document("guide.md", GUIDE, source=Place("docs/guide.md")),
        Document("7", "Seven is a number. Shared words."),
        Document("007", "An agent. Shared words."),
        Document("d#1", "A hash in an id."),
        Document("目 次", "A space and another script."),
    ]
)
SENTENCE = "Annual plans are **refundable** for [30 days"


def retrieve(*hits, config="", corpus=CORPUS, root=Path()):
    return run_pipeline(config, root, corpus=corpus, app=InProcess(function=lambda query: hits))


def spans(*hits, **named):
    return [hit[:3] for hit in retrieve(*hits, **named)["red"].hits]


def test_ids_are_opaque_strings_and_an_integer_equals_its_digits():
    result = retrieve(7, "007", "d#1", "目 次")["red"]
    assert docs(result) == ["7", "007", "d#1", "目 次"] and not result.unknown_ids


def test_ids_that_match_nothing_are_reported_and_keep_their_ranks():
    result = retrieve("guide", "7", {"doc": "07", "text": "Not there."})["red"]
    assert result.unknown_ids == ("guide", "07") and result.hits[1].doc == "7"


def test_an_unknown_id_is_reported_even_if_a_later_stage_drops_it():
    config = 'stages.keep = {type = "filter", inputs = ["app"], where = {doc = "7"}}'
    assert retrieve("guide", "7", config=config)["red"].unknown_ids == ("guide",)


def test_a_hit_that_comes_twice_keeps_both_ranks_with_a_warning():
    run = retrieve("7", "7")
    assert docs(run["red"]) == ["7", "7"] and "more than once" in run.warnings[0]


@pytest.mark.parametrize("corpus", [CORPUS, None])
def test_a_hit_is_its_document_and_text_whatever_its_id(corpus):
    runs = [retrieve({"id": i, "doc": "7", "text": "a number"}, corpus=corpus) for i in "xy"]
    assert len({Locator.identity(run["red"].hits[0]) for run in runs}) == 1
    assert not runs[0]["red"].unknown_ids


@pytest.mark.parametrize("start", [None, -1, 0, 3, 9999])
def test_offsets_are_checked_against_the_text(start):
    assert spans({"doc": "7", "text": "a number", "start": start}) == [("7", 9, 17)]


def test_text_that_occurs_twice_is_placed_by_its_offset_or_else_by_order():
    first, second = GUIDE.index("Ask"), GUIDE.rindex("Ask")
    hit = {"doc": "guide.md", "text": "Ask us."}
    assert [span[1] for span in spans(hit, hit)] == [first, second]
    assert spans({**hit, "start": second})[0][1] == second


def test_a_positional_id_is_believed_only_if_its_text_agrees():
    config = 'chunker = {type = "fixed", size = 9}'
    assert spans("7#1", {"id": "7#1", "text": "Seven"}, config=config) == [
        ("7", 9, 18),
        ("7", 0, 5),
    ]
    assert retrieve("7#40", config=config)["red"].unknown_ids == ("7#40",)


@pytest.mark.parametrize(
    "text",
    [
        "Annual plans are refundable for 30 days.",
        "Billing > Policy\n\nAnnual plans are refundable for 30 days.",
        "Annual  plans\r\nare **refundable** for [30 days",
    ],
)
def test_rewritten_text_is_located_where_that_is_certain(text):
    for hit in ({"doc": "guide.md", "text": text}, {"text": text}):
        ((doc, start, end),) = spans(hit)
        assert (doc, GUIDE[start:end]) == ("guide.md", SENTENCE)


@pytest.mark.parametrize(
    "hit",
    [{"doc": "guide.md", "text": "Annual plans are not refundable."}, {"text": "Shared words."}],
)
def test_other_text_is_unlocated_reported_and_kept(hit):
    run = retrieve(hit)
    (found,) = run["red"].hits
    assert (found.start, found.text) == (None, hit["text"])
    assert "could not be placed" in run.warnings[0] and not run["red"].unknown_ids


def test_a_loaders_paths_name_their_documents(tmp_path):
    paths = ["docs/guide.md", "./docs/guide.md", "docs\\guide.md", "/srv/build/docs/guide.md"]
    run = retrieve(*({"doc": path} for path in [*paths, tmp_path / "docs/guide.md"]), root=tmp_path)
    assert docs(run["red"]) == ["guide.md"] * 5


def test_without_a_corpus_a_hit_holds_no_path_of_this_machine(tmp_path):
    run = retrieve({"doc": tmp_path / "docs/a.md", "text": "x"}, corpus=None, root=tmp_path)
    assert docs(run["red"]) == ["docs/a.md"]


@given(st.lists(st.sampled_from(["ab", "ab ab", "b", "c a", "é"]), min_size=1, max_size=12))
def test_a_splitters_chunks_land_where_they_were_cut_however_often_they_repeat(pieces):
    chunks = chunks_from_hits(corpus_of(d="\n".join(pieces)), [Hit("d", text=p) for p in pieces])
    starts = [sum(len(piece) + 1 for piece in pieces[:at]) for at in range(len(pieces))]
    assert chunks.starts.tolist() == starts and not chunks.rewritten


@given(st.integers(20, 60), st.integers(0, 15))
def test_overlapping_chunks_land_where_they_were_cut(size, overlap):
    text = " ".join(f"Step {number}: press the button." for number in range(12))
    starts = list(range(0, len(text) - size, size - overlap))
    hits = [Hit("d", text=text[start : start + size]) for start in starts]
    assert chunks_from_hits(corpus_of(d=text), hits).starts.tolist() == starts


def test_chunks_that_cannot_be_placed_are_counted_and_those_of_another_corpus_refused():
    chunks = chunks_from_hits(CORPUS, [Hit("7", text="Seven"), Hit("7", text="A summary.")])
    assert chunks.text(1) == "A summary." and "1 of the chunks could not" in chunks.warnings[0]
    with pytest.raises(RbotError, match=r"They name `other`; the corpus has `007`"):
        chunks_from_hits(CORPUS, [Hit("other", text="Not there.")])


def test_in_repetitive_text_chunks_overlap_as_they_did_before_it():
    text = "".join(f"Line {number}. " for number in range(10)) + "All rights kept. " * 12
    starts = list(range(0, len(text) - 50, 40))
    hits = [Hit("d", text=text[start : start + 50]) for start in starts]
    assert chunks_from_hits(corpus_of(d=text), hits).starts.tolist() == starts
