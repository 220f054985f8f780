from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbot.config.forge import ShapeName
from rbot_analyzers.forge.abbreviations import definitions, glossary
from rbot_analyzers.forge.drafts import AMBIGUOUS, GIVEAWAY, PassageIndex
from rbot_analyzers.forge.facts import stated
from rbot_analyzers.forge.passages import passages_of
from rbot_analyzers.forge.sets import Recipe, mine
from rbot_analyzers.forge.shapes import SHAPES, Material
from rbot_analyzers.forge.starter import everyday_queries
from rbot_retrieval.model.documents import Corpus, Document

TRAVEL = "# Travel in {year}\n\nThe hotel limit is ${limit} per night, with breakfast and taxes.\n"
SALES = (
    "The following table shows our annual net sales (in millions):\n\n"
    "product | {new} | {old}\ncabinets | {a} | {b} \nentry doors | 502.9 | 473.5\n"
)


def corpus_of(texts):
    return Corpus(Document(f"{name}.md", text) for name, text in texts.items())


def built(shape, recipe=None, /, **texts):
    return mine(SHAPES[shape], Material(PassageIndex(corpus_of(texts))), recipe or Recipe())


def labels(shape, **texts):
    queries = built(shape, **texts).queries
    return {q.text: [(label.doc, label.grade) for label in q.labels] for q in queries}


def test_the_config_names_every_shape():
    assert get_args(ShapeName) == tuple(SHAPES)


def test_sentences_leave_out_headings_code_and_front_matter():
    text = (
        "---\ntitle: x\n---\nGuide\n=====\n\nAsk Dr. Who, e.g. by mail. It costs\n$1.50 now.\n\n"
        "## Use\n\n```\nNot this. Nor this.\n```\n- One item.\n- Another\n"
    )
    assert [(p.text, p.title, p.heading) for p in passages_of(Document("a", text))] == [
        ("Ask Dr. Who, e.g. by mail.", "Guide", ""),
        ("It costs\n$1.50 now.", "Guide", ""),
        ("One item.", "Guide", "Use"),
        ("Another", "Guide", "Use"),
    ]


@pytest.mark.parametrize(
    ("sentence", "found"),
    [
        ("We charge value added tax (VAT) here.", [("VAT", "value added tax")]),
        ("Turn on SSO (single sign-on) first.", [("SSO", "single sign-on")]),
        ("The heat shock transcription factor (HSF) binds.", []),
        (
            'on the london interbank offered rate ("libor")',
            [("libor", "london interbank offered rate")],
        ),
        ("Ask the billing department (ACME) about it.", []),
        ("comprehensive income (loss) and other income (expense)", []),
        ("Democracy must be defended (defeated).", []),
        ("It weighs five pounds (2 kg).", []),
    ],
)
def test_an_abbreviation_needs_letters_that_match(sentence, found):
    assert [(each.short, each.long) for each in definitions(sentence)] == found


def test_an_abbreviation_with_two_meanings_is_not_used():
    sentences = ["A purchase order (PO).", "The product owner (PO).", "A pull request (PR)."]
    assert [entry.short for entry in glossary(sentences)] == ["PR"]


@pytest.mark.parametrize(
    ("sentence", "question"),
    [
        ("The hotel limit is $210 per night.", "What is the hotel limit?"),
        ("The Team plan costs $39 a month.", "How much does the Team plan cost?"),
        ("Each key may send 900 requests per minute.", "How many requests can each key send?"),
        ("Audit logs are kept for 90 days.", "How long are audit logs kept?"),
        ("An invitation expires after two weeks.", "When does an invitation expire?"),
        ("Backups are stored in Dublin.", "Where are backups stored?"),
        ("rent expense was $15 million in 2013 and $9 in 2012.", "What was rent expense in 2013?"),
        ("In 2020, capital gains totaled $4 million.", "What were capital gains in 2020?"),
        ("It costs $39 a month.", None),
        ("The limit is $210.", None),
        ("If you ask, the hotel limit is $210.", None),
        ("Rent expense was $5 and $6 in 2013 and 2012, respectively.", None),
        ("Rent expense was $5, compared with $6 in 2012.", None),
        ("Nothing here has a figure.", None),
    ],
)
def test_only_a_plain_sentence_becomes_a_question(sentence, question):
    fact = stated(next(passages_of(Document("a", sentence))))
    assert (fact and fact.text) == question


def test_an_alias_is_asked_in_the_form_that_its_passage_lacks():
    assert labels(
        "alias",
        terms="We offer single sign-on (SSO) and a service level agreement (SLA).",
        a="Support can switch off an SSO connection, when the owner asks in writing.",
        b="The credits under the service level agreement are paid out every quarter.",
    ) == {"single sign-on connection": [("a.md", 1)], "credits under the SLA": [("b.md", 1)]}


def test_an_alias_that_another_passage_may_answer_is_dropped():
    made = built(
        "alias",
        terms="We offer single sign-on (SSO). A single sign-on lets you test the connection.",
        a="Support can switch off an SSO connection, when the owner asks in writing.",
    )
    assert (made.queries, made.dropped) == ((), {AMBIGUOUS: 1})


def test_twins_from_other_years_are_distractors_and_are_compared():
    pages = {"old": TRAVEL.format(year=2024, limit=180), "new": TRAVEL.format(year=2025, limit=210)}
    assert labels("temporal", **pages) == {
        "What is the hotel limit in 2024?": [("old.md", 1), ("new.md", 0)],
        "What is the hotel limit in 2025?": [("new.md", 1), ("old.md", 0)],
    }
    assert labels("comparison", **pages) == {
        "2024 vs 2025: what is the hotel limit?": [("old.md", 1), ("new.md", 1)]
    }


def test_a_twin_with_the_same_figure_is_no_distractor():
    pages = {"old": TRAVEL.format(year=2024, limit=180), "new": TRAVEL.format(year=2025, limit=180)}
    assert "near-identical" in built("temporal", **pages).why_empty


def test_a_query_that_is_most_of_its_answer_is_dropped():
    page = "# Travel in {}\n\nThe nightly hotel room limit is ${}.\n"
    pages = {"old": page.format(2024, 180), "new": page.format(2025, 210)}
    assert built("temporal", **pages).dropped == {GIVEAWAY: 2}
    assert len(built("temporal", Recipe(max_giveaway=1), **pages).queries) == 2


def test_a_cell_is_labelled_wherever_its_figure_stands_and_dropped_where_figures_differ():
    first = SALES.format(new=2017, old=2016, a=2467.1, b=2397.8)
    prose = "Demand lifted cabinets to $2,467.1 million in 2017."
    found = labels("table", a=first, b=prose)
    assert found["annual net sales: cabinets in 2017"] == [("a.md", 1), ("b.md", 1)]
    assert found["annual net sales: cabinets in 2016"] == [("a.md", 1)]
    restated = SALES.format(new=2017, old=2016, a=2500.5, b=2397.8)
    found = labels("table", a=first, b=restated)
    assert "annual net sales: cabinets in 2017" not in found
    assert found["annual net sales: cabinets in 2016"] == [("a.md", 1), ("b.md", 1)]


def test_a_table_without_a_subject_is_skipped_and_a_title_is_one():
    table = "| Plan | Included storage |\n|---|---|\n| Team | 100 GB |\n"
    assert "caption or title" in built("table", a=table).why_empty
    assert list(labels("table", a=f"# Pricing\n\n{table}")) == [
        "Pricing: what is the included storage for the Team plan?"
    ]


def test_a_rare_identifier_is_labelled_at_every_mention_and_a_family_at_every_entry():
    errors = "# Errors\n\n" + "".join(
        f"- PAY-10{n} means that the bank refused the card for reason {n}.\n" for n in range(3)
    )
    common = " ".join(f"Set max_pool_size with some care on the host {n}." for n in range(5))
    pages = {"a": errors, "b": "After PAY-101 we try the same card again.", "c": common}
    assert labels("exact", **pages) == {
        "What does PAY-100 mean?": [("a.md", 1)],
        "PAY-101": [("a.md", 1), ("b.md", 1)],
        "What does PAY-102 mean?": [("a.md", 1)],
    }
    assert labels("aggregation", **pages) == {"List all the PAY errors": [("a.md", 1)] * 3}


def test_a_sample_reaches_every_document_and_survives_an_edit():
    def page(prefix, count):
        return "".join(
            f"{prefix}-{n} means that something else went wrong.\n\n" for n in range(count)
        )

    pages = {"big": page("AA", 60), "one": page("BB", 1), "two": page("CC", 1)}
    before = built("exact", Recipe(size=8), **pages).queries
    assert {query.labels[0].doc for query in before} == {"big.md", "one.md", "two.md"}
    after = built("exact", Recipe(size=8), **{**pages, "big": f"An opening.\n\n{pages['big']}"})
    assert [query.id for query in after.queries] == [query.id for query in before]
    other = built("exact", Recipe(seed=1, size=8), **pages).queries
    assert {query.id for query in other} != {query.id for query in before}


def test_a_starter_suite_needs_no_english():
    text = "# Urlaub\n\n## Resturlaub\n\nNicht genommene Tage verfallen am Ende des Monats März.\n"
    [query] = everyday_queries(PassageIndex(corpus_of({"a": text})), Recipe(size=10))
    assert (query.text, query.origin["kind"]) == ("Urlaub: Resturlaub", "forge")
    assert everyday_queries(PassageIndex(Corpus([])), Recipe(size=10)) == ()


PIECES = [
    *("# ", "## ", "\n", "\n\n", " | ", "|", "---", "===", "```", "- ", ". ", " ", "(", ")", "`"),
    *("PAY-101", "2024", "v2", "$5", "İß", "e\u0301", "\u00a0", "²", "。", "= ", "\x0b", "*"),
    *("The hotel limit is ", "single sign-on (SSO)", " the SSO connection", "Plan", "a_b"),
    *(TRAVEL.format(year=2024, limit=1), SALES.format(new=2017, old=2016, a=1, b=2)),
]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=40).map("".join), max_size=3))
def test_in_any_text_every_quote_stands_at_its_start(texts):
    corpus = corpus_of(dict(enumerate(texts)))
    for passage in PassageIndex(corpus).passages:
        assert corpus[passage.doc].text[passage.start : passage.end] == passage.text
    queries = everyday_queries(PassageIndex(corpus), Recipe(size=50))
    for label in (label for query in queries for label in query.labels):
        assert corpus[label.doc].text.startswith(label.quote, label.start)


def test_rows_of_bare_figures_are_table_cells_and_no_twins():
    page = "The annual debt maturities are as follows:\n\nyear | amount\n{} | ${}\n"
    pages = {"old": page.format(2014, 135), "new": page.format(2019, 141)}
    assert labels("temporal", **pages) == labels("comparison", **pages) == {}
    assert labels("table", **pages) == {
        "annual debt maturities in 2014": [("old.md", 1)],
        "annual debt maturities in 2019": [("new.md", 1)],
    }


def test_a_heading_that_begins_a_sentence_is_left_out_of_the_query():
    table = (
        "# Doctor\n\n| Checks | A problem | Takes from elsewhere | Shows |\n|---|---|---|---|\n"
        "| Label drift | They cannot be read | Nothing at all | Each moved quote |\n"
        "| error | It raised when asked | Its own message | The last line |\n"
    )
    assert list(labels("table", a=table)) == ["Doctor: Label drift"]


def test_a_row_that_only_shares_a_figure_or_a_word_is_no_answer():
    table = (
        "# Fusion\n\n| Method | Main keys |\n|---|---|\n"
        "| weighted | `weights`, equal ones summing to 1 |\n"
        "| rrf | `constant`, and for a weighted sum `weights` of 1 each |\n"
    )
    assert {len(found) for found in labels("table", a=table).values()} == {1}


def test_a_foreign_table_gets_no_english_and_its_title_gives_the_year():
    page = (
        "# Reisen {}\n\nDie Pauschale ist für das Ausland.\n\n"
        "| Land | Betrag pro Tag | Gilt |\n|---|---|---|\n| Spanien | {} € | auch auf Inseln |\n"
    )
    found = labels("temporal", old=page.format(2024, 39), new=page.format(2025, 40))
    assert found["Reisen: Spanien, Betrag pro Tag in 2025"] == [("new.md", 1), ("old.md", 0)]


def test_an_identifier_is_found_in_text_without_spaces():
    text = (
        "期限を過ぎた申請と領収書のない申請には、エラーEXP-301が表示されるので再提出してください。"
    )
    assert labels("exact", a=text) == {"EXP-301": [("a.md", 1)]}


def test_a_query_does_not_repeat_its_tables_subject():
    yields = (
        "The following table shows changes in the accretable yield:\n\n"
        "item | accretable yield | carrying amount\npurchases | 17 | 50\n"
    )
    costs = (
        "The following table shows research and development costs:\n\n"
        "item | 2011\nresearch and development net | $488 or so, before any other credits\n"
    )
    assert labels("table", a=yields, b=costs).keys() == {
        "changes in the accretable yield: purchases",
        "research and development net in 2011",
    }


def test_an_alias_with_one_common_word_is_too_vague_to_ask():
    pages = {
        "terms": "The club plays in the National Hockey League (NHL) every winter.",
        "a": "Both of the young forwards then celebrated the NHL goals, after a long wait.",
    }
    assert list(labels("alias", **pages)) == ["National Hockey League goals"]
    assert labels("alias", **pages, b="They let in two goals. " * 30) == {}
