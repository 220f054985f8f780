"""Where a short quote stands."""

from rbot_analyzers.anchors.texts import Texts
from rbot_retrieval.model.documents import Corpus, Document


def test_a_short_quote_is_not_found_within_a_longer_number():
    texts = Texts(Corpus([Document("a", "Rule 60, 130 days."), Document("b", "Rule 61, Rule 6")]))
    assert texts.holding("Rule 6") == ["b"]
    assert texts.find("b", "Rule 6") == ((9, 15),)
    assert texts.holding("30 days") == []
