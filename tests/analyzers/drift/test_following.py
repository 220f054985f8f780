"""Which edits a label follows, and which count as the removal of its answer."""

from dataclasses import replace
from itertools import pairwise

import pytest

from rbot_analyzers.anchors.history import CorpusChange, CorpusChanges, CorpusHistory
from rbot_analyzers.anchors.labels import Anchors
from rbot_analyzers.anchors.meaning import alterations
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
        "Annual plans are refundable for one month after each renewal.",
        "For 30 days after each renewal, annual plans are refundable.",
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


def between_neighbours(old, new, quote=None):
    page = f"# Help\n\n{MONTHLY}\n\n{{}}\n\n{INVOICE}\n"
    changed = anchors({"a.md": page.format(old)}, {"a.md": page.format(new)})
    return changed.of(Label("a.md", quote or old))


EXPORT = "Old invoices of a closed workspace are exported with"


@pytest.mark.parametrize(
    "end",
    [
        "the tool that is named in the FAQ.",
        "a tool: check the README.",
        "a tool shown below.",
        "TBD.",
        "the.",
        "a new tool. See the billing page.",
    ],
)
def test_an_answer_without_figures_is_lost_to_a_pointer_or_a_placeholder(end):
    assert between_neighbours(f"{EXPORT} `acme dump`.", f"{EXPORT} {end}").status == "orphaned"


def test_an_answer_cannot_leave_behind_a_pointer_that_stood_beside_it():
    old = f"{EXPORT} `acme dump`; see the manual."
    assert between_neighbours(old, old.replace(" with `acme dump`", "")).status == "orphaned"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Templates are rendered by Jinja2 here.", "Templates are rendered by Jinja here."),
        ("You can inspect the invoices of a team.", "You can see the invoices of a team."),
        ("Seats can be moved between teams.", "Seats may be moved between teams (see Teams)."),
        ("You may want to export large invoices.", "Just [export](export.md) large invoices."),
        ("See the billing guide and the long tax notes.", "See the billing guide and the notes."),
    ],
)
def test_a_name_with_a_digit_or_a_pointer_that_replaces_nothing_is_an_edit(old, new):
    assert between_neighbours(old, new).status == "followed"


def test_an_answer_is_followed_whole_around_text_that_is_put_into_it():
    first, second = "Seats are billed on the first of a month.", "Unused seats cost half as much."
    new = f"{first}\n\n```\n{'acme seats list --verbose' * 12}\n```\n\n{second}"
    anchor = between_neighbours(f"{first} {second}", f"Read this first.\n\n{new}\n\nThat is all.")
    assert (anchor.status, anchor.text) == ("followed", new)


@pytest.mark.parametrize(
    ("quote", "word", "edit", "text"),
    [
        ("30 days", "30", "130", "130 days"),
        ("refundable for 30", "30", "30,000", "refundable for 30,000"),
        ("refundable for 30 days", "are", "are not", REFUND.replace("are", "are not")),
        ("refundable for 30 days", "Annual", "All 12", None),
    ],
)
def test_a_quote_that_still_stands_is_edited_if_its_neighbours_turn_it(quote, word, edit, text):
    anchor = between_neighbours(REFUND, REFUND.replace(word, edit), quote)
    expected = ("followed", text, quote) if text else ("valid", quote, None)
    assert (anchor.status, anchor.text, anchor.judged) == expected


@pytest.mark.parametrize(("word", "edit"), [("30", "14"), ("plans", "deals")])
def test_an_edit_is_followed_into_a_part_of_a_split_page(word, edit):
    new = REFUND.replace(word, edit)
    after = {"account.md": ACCOUNT, "refunds.md": f"# Refunds\n\n{new}\n", "pay.md": INVOICE}
    before = {**DOCS, "billing.md": f"# Billing\n\n{BILLING}"}
    assert anchors(before, after).of(QUOTE)[:3] == ("followed", "refunds.md", new)


@pytest.mark.parametrize("steps", [("old", "both", "new"), ("old", "neither", "new")])
def test_a_move_that_a_rebase_left_in_two_commits_is_still_followed(steps):
    edited = BILLING.replace("30", "14")
    old, new = {"billing.md": BILLING}, {"money.md": edited}
    versions = {"old": old, "new": new, "both": old | new, "neither": {}}
    corpora = [corpus_of(versions[step]) for step in steps]
    changes = [CorpusChange(bool, lambda pair=pair: pair) for pair in pairwise(corpora)]
    now = Anchors(corpora[-1], history=CorpusHistory(lambda: CorpusChanges(changes[::-1])))
    quote, page = now.of(QUOTE), now.of(Label("billing.md"))
    assert (quote.status, quote.doc, quote.certain) == ("followed", "money.md", False)
    assert (page.status, page.doc) == ("re_anchorable", "money.md")
    assert now.of(replace(QUOTE, retired_because="Gone")).status == "orphaned"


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
        ("It may take 30 hours.", ("figure",)),
        ("It may take -30 days.", ("figure",)),
    ],
)
def test_changed_figures_and_negations_are_marked(new, kinds):
    assert alterations("It may take 30 days.", new) == kinds


@pytest.mark.parametrize(
    ("old", "new", "kinds"),
    [
        ("It does not take five days.", "It doesn't take 5 days.", ()),
        ("It is safe.", "It is unsafe.", ("negation",)),
        ("Set it to `True`.", "Set it to `False`.", ("negation",)),
        ("It costs $5 a seat.", "It costs €5 a seat.", ("figure",)),
    ],
)
def test_opposites_and_currencies_are_marked_and_spellings_are_not(old, new, kinds):
    assert alterations(old, new) == kinds


@pytest.mark.parametrize("left", ["", "# Billing\n", "Moved.", "Lorem ipsum dolor sit amet. " * 9])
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
