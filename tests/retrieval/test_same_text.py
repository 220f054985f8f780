"""White space, typography and markup make no other text; words, figures and signs do."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rbot_retrieval.text.forms import ALL_LETTERS, FOLDED, LETTERS, VERBATIM
from rbot_retrieval.text.quotes import Searchable, squeeze
from rbot_retrieval.text.reduced import Reduced
from rbot_retrieval.text.terms import Analyzer

SAME = [
    ('We can\'t lend a "club" boat -- ever...', "We can\u2019t lend a “club” boat—ever…"),
    ("The office confirms it", "The oﬃce conﬁrms it"),
    ("VPNのサーバー設定", "\uff36\uff30\uff2eのｻｰﾊﾞｰ設定"),
    ("Die Kündigungsfrist gilt", "Die Ku\u0308ndigungs\u00adfrist gilt"),
    ("Die Kündigungsfrist gilt", "Die K&uuml;ndigungs&shy;frist&nbsp;gilt"),
    ("Refunds take 30 days at most.", "Refunds _take_ **30 days** <b>at</b> `most`."),
    ("Set max_hours to stop it", "Set ``max\\_hours`` to __stop__ it"),
    ("See [the rules](old.md#a) first", 'See [the rules](../new_(2).md "Rules") first'),
    ("Book at the hire desk today", "Book at the [hire desk][desk] today"),
    ("Call connect or the guide now", "Call :py:func:`connect` or `the guide <g.html>`_ now"),
    ("Steps Open it. Close it", "Steps {#steps}\n=====\n\n> - Open it.\n> - Close it"),
    ("Plan Price Pro 30 euros", "Plan | Price\n:--- | ---:\nPro | 30 euros"),
]
OTHER = [
    ("Keep it at -5 degrees", "Keep it at 5 degrees"),
    ("It takes 1.5 hours or so", "It takes 15 hours or so"),
    ("It takes 1 - 5 hours or so", "It takes 15 hours or so"),
    ("The size is 2*3 or 2 * 4", "The size is 23 or 24"),
    ("It holds 10² of them all", "It holds 102 of them all"),
    ("It needs version >= 3 now", "It needs version <= 3 now"),
    ("Run rbot <file> to start", "Run rbot <folder> to start"),
    ("Call handlers[name](request) then", "Call handlers[name](reply) then"),
    ("Plans are refundable now", "Plans are ~~refundable~~ now"),
    ("**5**", "It was 15 then."),
]


@pytest.mark.parametrize(("quote", "written"), SAME)
def test_a_quote_is_found_however_it_is_typeset_and_has_the_same_terms(quote, written):
    for one, other in ((quote, written), (written, quote)):
        text = f"{'Filler. ' * 127}\n{other}\nMore."
        ((start, end),) = Searchable(text).find(one)
        assert text[start:end] == other
    terms = Analyzer((), None).terms
    assert terms(written) == terms(quote)


@pytest.mark.parametrize(("quote", "written"), OTHER)
def test_a_mark_that_means_something_counts(quote, written):
    assert Searchable(written).find(quote) == []


def test_a_hyphen_at_a_lines_end_may_divide_a_word_or_link_two():
    text = "A well-\nknown plan is refund-\n  able"
    assert Searchable(text).find("A well-known plan is refundable") == [(0, len(text))]
    assert {"well", "known", "refundable"} <= set(Analyzer((), None).terms(text))


def test_a_quote_that_is_cut_inside_markup_is_found_as_written():
    assert Searchable("See [the rules](club/rules.md) first.").find("rules.md) first") == [(21, 36)]


def test_an_occurrence_in_bold_counts_beside_a_plain_one():
    text = "Ask the front desk. Ask the **front** desk."
    assert Searchable(text).find("Ask the front desk.") == [(0, 19), (20, 43)]


@settings(max_examples=200, derandomize=True)
@given(st.lists(st.sampled_from([*"ae1 \n*_-[]<>#|ﬃ\u0301\u0958ﾊﾞ", "&amp;", "](x)"]), max_size=20))
def test_each_character_of_a_form_maps_to_the_place_that_gave_it(pieces):
    text = "x" * 1015 + "".join(pieces)
    assert VERBATIM(text) == squeeze(text)
    for form in (VERBATIM, FOLDED, LETTERS, ALL_LETTERS):
        reduced = Reduced(text, form)
        assert len(form.blanked(text)) == len(text)
        for at in range(1010, len(reduced.text)):
            start, end = reduced.span(at, at + 1)
            assert reduced.position(start) <= at < reduced.position(end)


@pytest.mark.parametrize("form", [VERBATIM, FOLDED, LETTERS])
def test_a_long_text_is_reduced_page_by_page_as_it_is_in_one_piece(form, monkeypatch):
    monkeypatch.setattr("rbot_retrieval.text.reduced._HUGE", 100_000)
    line = "Règle {0}](club/rules-{0}.md) &amp; **e\u0301te\u0301** \u2014 猫"
    text = "".join(f"[{line.format(n)}\n" for n in range(6000))
    reduced = Reduced(text, form)
    assert reduced.text == form(text)
    for n in (*range(5999, 0, -97), *range(1250, 1290)):
        written = line.format(n)
        (at,) = reduced.occurrences(needle := form(f"[{written}").removeprefix("["))
        assert text[slice(*reduced.span(at, at + len(needle)))] == written
