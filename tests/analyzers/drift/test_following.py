"""Which edits a label follows, and which count as the removal of its answer."""

import pytest

from rbot_analyzers.anchors.edits import alterations
from rbot_analyzers.anchors.labels import Anchors
from rbot_analyzers.labels.survey import survey_labels
from rbot_retrieval.model.suite import Label, Query, Suite
from support.labels import ACCOUNT, BILLING, DOCS, INVOICE, MONTHLY, REFUND, corpus_of

QUOTE = Label("billing.md", REFUND)
TWIN = "Student plans are refundable for 7 days after each renewal."


def anchors(before, after):
    return Anchors(corpus_of(after), earlier=Anchors(corpus_of(before)))


def reworded(text):
    return anchors(DOCS, {**DOCS, "billing.md": BILLING.replace(REFUND, text)}).of(QUOTE)


@pytest.mark.parametrize(
    "text",
    [
        "Annual plans are refundable for 14 days after each renewal.",
        "Annual plans are not refundable for 30 days after each renewal.",
        "Anual plans are refundible for 30 days after each renewal.",
        "Yearly plans are refundable for thirty days after every renewal.",
        "Annual plans are fully refundable, with tax, for 30 days after each renewal.",
    ],
)
def test_an_edit_is_followed_to_the_whole_new_sentence(text):
    anchor = reworded(text)
    assert (anchor.status, anchor.text, anchor.judged) == ("followed", text, REFUND)


@pytest.mark.parametrize(
    "text",
    [
        "See the billing page.",
        "Annual plans are refundable after each renewal.",
        "Annual plans are refundable after each renewal: see clause 4 of the terms.",
        "Annual plans are refundable after each renewal as [terms 4](terms.md) say.",
        "Parking is free for 30 days.",
    ],
)
def test_a_pointer_or_other_text_is_a_removal(text):
    assert reworded(text).status == "orphaned"


def test_an_edit_is_followed_into_a_part_of_a_split_page():
    new = REFUND.replace("30", "14")
    after = {"account.md": ACCOUNT, "refunds.md": f"# Refunds\n\n{new}\n", "pay.md": INVOICE}
    assert anchors(DOCS, after).of(QUOTE)[:3] == ("followed", "refunds.md", new)


def test_twins_that_are_edited_together_each_keep_their_own_label():
    old, new = f"{REFUND}\n{TWIN}\n", f"{REFUND}\n{TWIN}\n".replace("renewal", "payment")
    both = anchors({"a.md": old}, {"a.md": new})
    assert [both.of(Label("a.md", line)).text for line in old.splitlines()] == new.splitlines()


@pytest.mark.parametrize("between", ["\n", f"\n\n{MONTHLY}\n\n"])
def test_a_deleted_answer_is_not_followed_to_its_edited_twin(between):
    before = {"billing.md": f"{REFUND}{between}{TWIN}\n"}
    after = {"billing.md": f"{between}{TWIN.replace('7', '30')}\n".lstrip()}
    assert anchors(before, after).of(QUOTE).status == "orphaned"


@pytest.mark.parametrize(
    ("new", "status"), [(MONTHLY.replace("close", "end"), "followed"), ("", "orphaned")]
)
def test_a_chunk_label_follows_a_small_edit_but_not_the_loss_of_a_sentence(new, status):
    old = f"{REFUND} {MONTHLY} {INVOICE}"
    changed = anchors({"a.md": old}, {"a.md": old.replace(MONTHLY, new)})
    assert changed.of(Label("a.md", old, chunk_id="a.md#0")).status == status


def test_two_equally_likely_successors_are_none():
    versions = {f"{days}.md": REFUND.replace("30", days) for days in ("14", "60")}
    assert anchors(DOCS, {"billing.md": INVOICE, **versions}).of(QUOTE).status == "orphaned"


def test_a_new_page_from_the_same_template_does_not_continue_a_deleted_one():
    page = "# {0}\n\nThe {0} limit is 6 days for all customers on any plan that we have sold.\n"
    label = Label("refund.md", page.format("refund").splitlines()[2])
    changed = anchors({"refund.md": page.format("refund")}, {"seat.md": page.format("seat")})
    assert changed.of(label).status == "orphaned"


def test_small_edits_cannot_walk_a_label_away_from_what_was_judged():
    words, label, statuses = REFUND.split(), QUOTE, []
    for at, word in ((0, "Team"), (3, "frozen"), (9, "upgrade."), (1, "seats"), (7, "before")):
        old, words[at] = " ".join(words), word
        step = anchors({"billing.md": old}, {"billing.md": " ".join(words)})
        statuses.append(step.of(label).status)
        label = step.label_at(label, step.of(label))
    assert (statuses[:2], statuses[-1]) == (["followed", "followed"], "orphaned")
    assert label.followed_from == REFUND


@pytest.mark.parametrize(
    ("new", "kinds"),
    [
        ("It can take 30 days.", ()),
        ("It can't take 3 days.", ("figure", "negation")),
        ("It may take thirty days.", ("figure",)),
    ],
)
def test_changed_figures_and_negations_are_marked(new, kinds):
    assert alterations("It may take 30 days.", new) == kinds


@pytest.mark.parametrize("left", ["", "# Billing\n", "Moved."])
def test_a_wiped_page_no_longer_holds_a_document_label(left):
    assert anchors(DOCS, {**DOCS, "billing.md": left}).of(Label("billing.md")).status == "orphaned"


@pytest.mark.parametrize(("lost", "pin", "blocking"), [(4, False, 0), (5, False, 5), (1, True, 1)])
def test_synthetic_labels_go_quietly_unless_many_do_or_they_are_pinned(lost, pin, blocking):
    docs = {f"{n}.md": f"Answer number {n}." for n in range(40)}
    suite = Suite(
        Query(doc, "?", (Label(doc, text, pin=pin),), origin={"kind": "forge"})
        for doc, text in docs.items()
    )
    section = survey_labels(suite, anchors(docs, dict([*docs.items()][lost:])), base=suite)
    assert (sum(label.blocks for label in section.findings), section.unscored) == (blocking, lost)
