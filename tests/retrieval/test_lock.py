import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbot_retrieval.lock import BUCKETS, CorpusPrint, Fingerprints, Lock, LockedLabel, LockedQuery
from rbot_retrieval.lock.text import lock_text, parse_lock
from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.model.runs import Hit
from rbot_retrieval.model.touches import Evidence, Touch
from rbot_retrieval.system.errors import RbotError

names = st.text(max_size=8)
hashes = st.dictionaries(names, st.sampled_from(["0a1b", "ffff"]), min_size=1, max_size=3)
hits = st.builds(
    Hit,
    st.none() | names,
    st.integers(0, 5),
    st.integers(5, 9),
    st.none() | st.floats(-9, 9),
    st.none() | names,
    *[st.none()] * 2,
    st.none() | st.just("0a1b"),
    st.none() | st.integers(0, 9),
)
touches = st.sampled_from([(), (Touch(1, 0, 4, 2, False),)])
evidence = st.builds(Evidence, st.sampled_from([1.0, 0.2]), st.just(5), touches, st.booleans())
labels = st.dictionaries(names, st.builds(LockedLabel, st.none() | names, evidence), max_size=2)
queries = st.builds(LockedQuery, st.just("0a"), st.tuples(hits, hits), labels, st.booleans())
corpora = st.none() | st.builds(CorpusPrint, hashes, st.booleans())
inputs = st.builds(Fingerprints, st.integers(1, 99), hashes, hashes, corpora)
locks = st.builds(Lock, inputs, st.dictionaries(names, queries, max_size=3))


@given(locks)
def test_a_lock_round_trips_whatever_its_ids_and_line_ends(lock):
    text = lock_text(lock)
    assert parse_lock(text.encode(), "lock") == lock
    assert parse_lock(text.replace("\n", "\r\n").encode("utf-8-sig"), "lock") == lock


@given(locks, st.integers(0, 999), st.sampled_from([b"", b"null", b"[", b'"', b"-1", b"\xff"]))
def test_a_damaged_lock_is_read_or_refused_but_never_crashes(lock, at, junk):
    content = lock_text(lock).encode()
    at %= len(content)
    with contextlib.suppress(RbotError):
        assert parse_lock(content[:at] + junk + content[at + 1 :], "lock").inputs.k >= 1


def test_a_large_corpus_has_a_bounded_number_of_lines_and_an_edit_changes_one():
    documents = [Document(str(n), "text") for n in range(20_000)]
    before = CorpusPrint.of(Corpus(documents)).hashes
    after = CorpusPrint.of(Corpus([Document("0", "edited"), *documents[1:]])).hashes
    assert len(before) <= BUCKETS
    assert len(before.items() - after.items()) == 1


def test_another_file_is_not_taken_for_a_lock():
    with pytest.raises(RbotError, match="not an rbot lock"):
        parse_lock(b"[[package]]\n", "uv.lock")
