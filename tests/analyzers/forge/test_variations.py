from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

from rbot_analyzers.forge import variations
from rbot_analyzers.forge.drafts import PassageIndex
from rbot_analyzers.forge.sets import Recipe, vary
from rbot_analyzers.forge.shapes import SHAPES, VARIATIONS
from rbot_analyzers.forge.variations import respelled
from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.model.suite import Label, Query

TEXT = "Our service level agreement (SLA) covers the trial, the trail and each refund."
LIBRARY = PassageIndex(Corpus([Document("a", TEXT)]))


def outcomes(vary_one, text):
    return {vary_one(text, LIBRARY, Random(seed)) for seed in range(40)}


def test_a_typo_is_one_slip_that_spares_identifiers_and_makes_no_other_known_word():
    text = "Is the trial of max_pool_size in PAY-117 open to refund for anyone?"
    for typed in outcomes(variations.typos, text):
        changed = {a: b for a, b in zip(text.split(), typed.split(), strict=True) if a != b}
        assert changed.keys() == {"trial", "refund"}
        assert all(OSA.distance(word, slip) == 1 for word, slip in changed.items())
        assert changed["trial"] != "trail"


@pytest.mark.parametrize(
    ("vary_one", "text", "expected"),
    [
        (variations.keywords, "How long is the free trial?", {"how long free trial"}),
        (variations.keywords, "Can IT see files that are not shared?", {"IT see files not shared"}),
        (variations.keywords, "I lost it. What can I do about the fee?", {None}),
        (variations.keywords, "Wie lange dauert die Probezeit?", {None}),
        (variations.keywords, "Can I take vitamin A - or not?", {"take vitamin A not"}),
        (variations.keywords, "What is type I diabetes?", {"type I diabetes"}),
        (variations.chatty, "Quel est le but du télétravail ?", {None}),
        (respelled, "Ist die Grenze 10 % ab 2024-03-01?", {None}),
        (variations.chatty, "Wie lange dauert die Probezeit?", {None}),
        (variations.abbreviated, "Is there an SLA?", {"Is there a service level agreement?"}),
        (variations.abbreviated, "Is there a Service Level Agreement?", {"Is there an SLA?"}),
        (variations.abbreviated, "Is the SLA a service level agreement?", {None}),
        (variations.recased, "Where is the Zürich office?", {"where is the zurich office?"}),
        (variations.recased, "Where is it?", {"WHERE IS IT?"}),
        (variations.recased, "Мой отпуск", {"мой отпуск"}),
        (respelled, "on March 4, 2024?", {"on 2024-03-04?", "on 4 Mar 2024?"}),
        (respelled, "on 30 June 2026", {"on 2026-06-30", "on 30 Jun 2026", "on 30/6/2026"}),
        (respelled, "the first quarter of 2017", {"Q1 2017"}),
        (respelled, "$8,000 or 99.9%", {"$8k or 99.9 percent", "$8000 or 99.9 percent"}),
        (respelled, "1,000,500 rows in v2", {"1000500 rows in version 2"}),
        (
            respelled,
            "PAY-117 twice in two days",
            {f"PAY{gap}117 twice in 2 days" for gap in ("", " ")},
        ),
        (respelled, "CVE-2024-3094 in two-factor", {"CVE-2024-3094 in two-factor"}),
    ],
)
def test_a_variation_keeps_the_meaning(vary_one, text, expected):
    assert outcomes(vary_one, text) == expected


def test_a_variation_keeps_labels_and_filters_but_no_pin():
    original = Query("q", "What is a refund?", (Label("a", "refund", pin=True),), filters={"x": 1})
    [query] = vary(SHAPES["chatty"], [original], LIBRARY, Recipe()).queries
    assert original.text in query.text
    assert (query.labels, query.filters) == ((Label("a", "refund"),), {"x": 1})
    assert (query.stratum, query.origin["original"]) == ("chatty", "q")


PIECES = [
    "the ",
    "SLA",
    "ſ",
    "İ",
    "Auguſt",
    "May",
    " 3",
    ", ",
    "2024",
    "-",
    "٣",
    "%",
    "éééééé",
    "_",
]


@given(st.text(max_size=30) | st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_query_is_varied_or_left_out(text):
    for shape in VARIATIONS:
        made = vary(shape, [Query("q", text, (Label("a"),))], LIBRARY, Recipe())
        assert text not in [query.text for query in made.queries]
