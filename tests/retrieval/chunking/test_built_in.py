import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbot_retrieval.chunking.file import FileChunker
from rbot_retrieval.chunking.sized import Fixed, Markdown, Recursive
from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.workspace import Workspace
from rbot_retrieval.text.quotes import Searchable, squeeze

PARTS = [
    "a",
    "word",
    "e\u0301",
    "语",
    "😀",
    " ",
    "\u3000",
    "\n",
    "\n\n",
    "\n# ",
    "\n```\n",
    "\n---\n",
]
TEXTS = st.lists(st.sampled_from(PARTS), max_size=60).map("".join)
SIZES = st.integers(1, 40).flatmap(lambda size: st.tuples(st.just(size), st.integers(0, size - 1)))


def texts(chunker, text, root=Path()):
    chunks = chunker.cut(Corpus([Document("d", text)]), Workspace(root))
    return [chunks.text(index) for index in range(len(chunks))]


@pytest.mark.parametrize("kind", [Fixed, Recursive, Markdown])
@given(TEXTS, SIZES)
def test_spans_are_in_order_within_the_size_and_leave_out_only_white_space(kind, text, sizes):
    size, overlap = sizes
    spans = list(kind(size=size, overlap=overlap).spans(text))
    assert spans == sorted(set(spans))
    assert all(0 < end - start <= size and text[start:end].strip() for start, end in spans)
    covered = {at for start, end in spans for at in range(start, end)}
    assert all(at in covered or character.isspace() for at, character in enumerate(text))
    if not overlap:
        assert len(covered) == sum(end - start for start, end in spans)


@given(TEXTS, st.integers(0, 60), st.integers(1, 30))
def test_the_span_of_a_quote_slices_back_to_it(text, start, length):
    quote = squeeze(text)[start : start + length]
    spans = Searchable(text).find(quote)
    assert bool(spans) == bool(quote)
    assert all(squeeze(text[first:end]) == quote for first, end in spans)


def test_markdown_starts_a_chunk_at_each_heading_outside_code():
    sections = ["---\na: 1\n---\n# One\n## Two\nText\n```\n# code\n```", "Three\n-----\nMore"]
    assert texts(Markdown(), "\n\n".join(sections)) == sections


def test_fixed_windows_overlap():
    assert texts(Fixed(size=4, overlap=1), "abcdefghij") == ["abcd", "defg", "ghij"]


def test_an_overlap_as_large_as_the_size_is_refused():
    with pytest.raises(ValueError, match="must be less than `size`"):
        Recursive(size=10, overlap=10)


def test_ready_chunks_are_placed_by_order_and_their_offsets_checked(tmp_path):
    rows = [
        {"doc": "d", "text": "Same.", "start": -1},
        {"doc": "d", "start": 6, "end": 12},
        {"doc": "d", "text": "Same.", "start": 3},
    ]
    (tmp_path / "c.jsonl").write_text("\n".join(map(json.dumps, rows)))
    corpus = Corpus([Document("d", "Same. Other. Same.")])
    chunks = FileChunker(path="c.jsonl").cut(corpus, Workspace(tmp_path))
    assert (chunks.starts.tolist(), chunks.ends.tolist()) == ([0, 6, 13], [5, 12, 18])
    (tmp_path / "c.jsonl").write_text('{"doc": "d"}')
    with pytest.raises(RbotError, match=r"c\.jsonl:1: a chunk needs its `text`"):
        FileChunker(path="c.jsonl").cut(corpus, Workspace(tmp_path))


@pytest.mark.slow
@pytest.mark.parametrize(("size", "overlap"), [(200, 0), (512, 64), (800, 0), (1000, 200)])
def test_recursive_cuts_real_documents_where_langchain_does(data, size, overlap):
    splitters = pytest.importorskip("langchain_text_splitters")
    theirs = splitters.RecursiveCharacterTextSplitter(chunk_size=size, chunk_overlap=overlap)
    for path in sorted((data / "evidence" / "docs").iterdir()):
        text = path.read_text(encoding="utf-8")
        assert texts(Recursive(size=size, overlap=overlap), text) == theirs.split_text(text)
