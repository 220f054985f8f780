import textwrap
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbot_analyzers.anchors.texts import Texts
from rbot_analyzers.labels.repairs import repaired, repairs
from rbot_analyzers.labels.survey import survey_labels
from rbot_retrieval.formats.snapshot import text_hash
from rbot_retrieval.model.suite import Label, Query, Suite
from rbot_retrieval.text.quotes import Searchable, squeeze
from support.labels import (
    ACCOUNT,
    BILLING,
    DOCS,
    INVOICE,
    LOCKOUT,
    MONTHLY,
    REFUND,
    anchors_of,
    corpus_of,
    suite_of,
)

QUOTE = Label("billing.md", REFUND)
FIRST_CHUNK = f"{REFUND} {MONTHLY}"


def after(docs, label, size=130, before=DOCS):
    """The label's finding, or None if it is valid, once the documents have changed."""
    suite = suite_of(label)
    head = anchors_of(docs, size, anchors_of(before, suite=suite))
    return next(iter(survey_labels(suite, head, base=suite).findings), None)


def billing(text):
    return {**DOCS, "billing.md": text}


@pytest.mark.parametrize("size", [10, 45, 130, 5000])
def test_a_quote_is_valid_under_any_chunking(size):
    assert after(DOCS, QUOTE, size) is None


def test_wrapping_lines_and_decomposing_accents_change_nothing():
    label = Label("a.md", "Le café ferme à midi le dimanche.")
    wrapped = unicodedata.normalize("NFD", textwrap.fill(label.quote, 9))
    assert after({"a.md": wrapped}, label, before={"a.md": label.quote}) is None


@pytest.mark.parametrize(
    ("size", "status", "chunks"),
    [(70, "split", ("billing.md#0", "billing.md#1")), (500, "merged", ("billing.md#0",))],
)
@pytest.mark.parametrize(
    "label",
    [
        Label("billing.md", FIRST_CHUNK, chunk_id="billing.md#0"),
        Label(chunk_id="billing.md#0"),
        Label("billing.md#0"),
        Label("billing.md", chunk_id="0"),
        Label("billing.md", text_hash=text_hash(FIRST_CHUNK)),
    ],
)
def test_a_rechunk_splits_or_merges_a_chunk_label(label, size, status, chunks):
    assert after(DOCS, label) is None
    finding = after(DOCS, label, size)
    assert (finding.status, finding.chunks, finding.quote) == (status, chunks, FIRST_CHUNK)
    assert finding.blocks == (label.quote is None)


def test_a_positional_id_that_now_names_other_text_is_drift():
    finding = after(billing(f"{LOCKOUT * 2}\n\n{BILLING}"), Label(chunk_id="billing.md#0"))
    assert (finding.status, finding.chunks) == ("re_anchorable", ("billing.md#1",))
    assert finding.blocks


def test_a_bare_id_that_the_change_adds_names_the_new_chunks():
    base, head = suite_of(QUOTE), suite_of(Label(chunk_id="billing.md#1"))
    anchors = anchors_of(DOCS, 65, anchors_of(DOCS, suite=base))
    assert anchors.of(head["q0"].labels[0])[:3] == ("valid", "billing.md", MONTHLY)


def test_an_id_is_not_trusted_against_its_hash():
    label = Label("billing.md", chunk_id="billing.md#0", text_hash=text_hash("Other text."))
    assert anchors_of(DOCS).of(label).reason == "unknown_chunk"


@pytest.mark.parametrize("label", [QUOTE, Label("billing.md"), Label(chunk_id="billing.md#1")])
def test_a_renamed_document_is_followed(label):
    finding = after({"account.md": ACCOUNT, "money.md": BILLING}, label)
    assert (finding.status, finding.certain) == ("re_anchorable", True)
    assert "money.md" in (finding.moved_to, finding.doc)


def test_a_document_that_is_renamed_and_much_edited_is_followed_but_not_repaired():
    docs = {"account.md": ACCOUNT, "money.md": BILLING.replace("billing contact", "owner")}
    assert after(docs, Label("billing.md")).moved_to == "money.md"
    docs["money.md"] = BILLING.replace(INVOICE, "Receipts are sent at once by post.")
    finding = after(docs, Label("billing.md"))
    assert (finding.moved_to, finding.certain) == ("money.md", False)
    suite = suite_of(Label("billing.md"))
    assert list(repairs(suite, anchors_of(docs, earlier=anchors_of(DOCS)))) == []


def test_an_unrelated_new_document_is_no_rename():
    finding = after({"account.md": ACCOUNT, "new.md": "Parking is free."}, Label("billing.md"))
    assert (finding.reason, finding.blocks) == ("document_gone", True)


def test_text_that_moves_to_another_document_is_followed():
    finding = after({"billing.md": INVOICE, "account.md": f"{ACCOUNT}\n{REFUND}"}, QUOTE)
    assert (finding.status, finding.moved_to, finding.fleeting) == (
        "re_anchorable",
        "account.md",
        False,
    )


@pytest.mark.parametrize("name", ["old.md", "archive.md"])
def test_a_copy_that_was_always_elsewhere_does_not_save_a_deleted_answer(name):
    copy = f"{REFUND}\n\n{LOCKOUT}"
    finding = after({"billing.md": INVOICE, name: copy}, QUOTE, before={**DOCS, "old.md": copy})
    assert (finding.reason, finding.blocks) == ("deleted", True)


def test_a_short_quote_is_not_followed_by_chance():
    anchors = anchors_of({"a.md": "Nothing here.", "b.md": "Logs are kept for 30 days."})
    assert anchors.of(Label("a.md", "30 days")).status == "orphaned"


def test_an_edit_comes_with_the_new_passage_its_lines_and_a_word_diff():
    text = f"# Billing\n\n{BILLING}".replace("first working", "second working")
    finding = after(billing(text), Label("billing.md", INVOICE))
    suggestion = finding.suggestion
    assert (finding.status, suggestion.quote) == ("followed", INVOICE.replace("first", "second"))
    assert (str(finding.removed_at), finding.removed_at.side) == ("docs/billing.md:3", "base")
    assert str(suggestion.location) == "docs/billing.md:5"
    changed = [(word.kind, word.text) for word in suggestion.diff if word.kind != "kept"]
    assert changed == [("removed", "first"), ("added", "second")]
    assert "working" not in finding.without_text().model_dump_json()


def test_a_free_rewording_is_found_by_its_place():
    new = "After each renewal, you have 30 days to ask for a refund of an annual plan."
    assert after(billing(BILLING.replace(REFUND, new)), QUOTE).suggestion.quote == new


def test_an_edit_is_found_without_the_base_and_in_a_script_without_spaces():
    old, new = "年度套餐可以在续费后三十天内申请退款。", "年度套餐可以在续费后十四天内申请退款。"
    anchors = anchors_of({"a.md": f"发票在每月第一个工作日寄出。{new}密码可以通过邮件重置。"})
    [finding] = survey_labels(suite_of(Label("a.md", old)), anchors).findings
    assert (finding.suggestion.quote, finding.new, finding.blocks) == (new, False, False)


def test_a_similar_sentence_that_was_always_there_is_not_suggested():
    sibling = REFUND.replace("Annual", "Student").replace("30", "7")
    before = billing(f"{sibling}\n\n{BILLING}")
    finding = after(billing(before["billing.md"].replace(REFUND, "")), QUOTE, before=before)
    assert (finding.reason, finding.suggestion) == ("deleted", None)


def test_losing_a_passage_that_was_judged_irrelevant_does_not_block():
    finding = after(billing(INVOICE), Label("billing.md", REFUND, grade=0))
    assert (finding.new, finding.blocks) == (True, False)


def test_a_quote_survives_an_edit_of_its_context_but_not_the_loss_of_its_occurrence():
    label = Label("a.md", "It takes 30 days.", prefix="Refunds:")
    once = {"a.md": "Refunds: It takes 30 days."}
    finding = after({"a.md": "Repayments: It takes 30 days."}, label, before=once)
    assert (finding.status, finding.fleeting) == ("re_anchorable", True)
    twice = {"a.md": "Refunds: It takes 30 days. Exports: It takes 30 days."}
    assert after({"a.md": "Exports: It takes 30 days."}, label, before=twice).status == "orphaned"


def test_two_labels_that_merge_into_one_chunk_do_not_both_take_its_id():
    labels = tuple(Label(chunk_id=f"billing.md#{n}") for n in (0, 1))
    anchors = anchors_of(DOCS, 500, anchors_of(DOCS))
    new = [edit.new for edit in repairs(Suite([Query("q", "?", labels)]), anchors)]
    assert [label.quote for label in new] == [FIRST_CHUNK, INVOICE]
    assert len({label.chunk_id for label in new}) == 2
    assert {anchors.alone.of(label).status for label in new} == {"valid"}


SENTENCES = st.lists(st.sampled_from([REFUND, MONTHLY, INVOICE, LOCKOUT, "\n\n"]), min_size=1)


@given(SENTENCES, SENTENCES, st.integers(30, 300), st.integers(30, 300), st.booleans())
def test_a_repair_keeps_the_text_outlives_the_base_and_needs_no_second(old, new, a, b, renamed):
    base = anchors_of({"a.md": " ".join([*old, REFUND])}, a)
    head = anchors_of({"b.md" if renamed else "a.md": " ".join([*new, *old, REFUND])}, b, base)
    for index in range(len(base.live.chunks)):
        label = Label(chunk_id=base.live.chunks.id(index))
        anchor = head.of(label)
        if anchor.status != "orphaned":
            fixed = repaired(label, anchor, head)
            later = head.alone.of(fixed)
            assert squeeze(fixed.quote) == squeeze(base.live.chunks.text(index))
            assert later.status == ("split" if anchor.status == "split" else "valid")
            assert set(later.spans) == set(anchor.spans)
            assert repaired(fixed, later, head.alone) == fixed


@given(st.lists(st.text("abé语 \n", max_size=90), min_size=1, max_size=5), st.data())
def test_the_corpus_index_finds_what_a_plain_search_finds(texts, data):
    corpus = corpus_of({f"{n}.md": text * 2 for n, text in enumerate(texts)})
    source = data.draw(st.sampled_from(texts)) * 2
    needle = f"{source[data.draw(st.integers(0, 30)) :]}" or "a"
    if squeeze(needle):
        expected = [doc.id for doc in corpus if squeeze(needle) in squeeze(doc.text)]
        assert Texts(corpus).holding(needle) == expected


def test_a_long_document_gives_the_same_occurrences_once_it_is_indexed():
    text = "\n".join(f"{n % 70} {BILLING}" for n in range(250))
    indexed = Searchable(text)
    for start in range(0, 9000, 211):
        quote = text[start : start + 45 + start % 200]
        assert indexed.find(quote) == Searchable(text).find(quote) != []
