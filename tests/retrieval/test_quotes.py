"""The fast paths of quote matching, against its plain definition."""

import re
import unicodedata

from hypothesis import given, settings
from hypothesis import strategies as st

from rbot_retrieval.text.quotes import Searchable, normalize, squeeze

TEXTS = st.text("abe \n\t\x1f\x85\xa0\u3000\u0301é", max_size=24)


@settings(max_examples=150, derandomize=True)
@given(TEXTS)
def test_any_white_space_is_folded_or_dropped(text):
    words = unicodedata.normalize("NFC", text).split()
    assert (normalize(text), squeeze(text)) == (" ".join(words), "".join(words))


@settings(max_examples=150, derandomize=True)
@given(st.text("ab \né", max_size=24), st.text("ab é", min_size=1, max_size=4).filter(str.strip))
def test_every_occurrence_is_found_however_it_is_spaced(text, quote):
    spans = Searchable(text).find(quote)
    assert len(spans) == len(re.findall(r"\s*".join(squeeze(quote)), text))
    assert all(squeeze(text[start:end]) == squeeze(quote) for start, end in spans)
