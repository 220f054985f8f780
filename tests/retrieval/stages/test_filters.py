from datetime import date

import pytest

from rbot_retrieval.model.chunks import Chunks
from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.model.filters import allowed_chunks, allows, parse_filters
from rbot_retrieval.model.runs import Hit
from rbot_retrieval.system.errors import RbotError

METADATA = {"year": "2024", "tags": ["a", "b"], "draft": False, "owner": {"team": "ops"}}
CORPUS = Corpus([Document("d", "text", timestamp="2024-03-01T01:00:00+02:00", metadata=METADATA)])


@pytest.mark.parametrize(
    ("filters", "holds"),
    [
        ({}, True),
        ({"doc": "d", "year": 2024}, True),
        ({"doc": "d", "year": 2023}, False),
        ({"year": {"gt": 999, "lte": 2024}}, True),
        ({"year": {"lt": 2024}}, False),
        ({"tags": "b"}, True),
        ({"tags": ["c", "a"]}, True),
        ({"tags": {"ne": "a"}}, False),
        ({"tags": []}, False),
        ({"draft": "false"}, True),
        ({"draft": 0}, False),
        ({"owner.team": "ops"}, True),
        ({"absent": {"ne": 1}}, True),
        ({"absent": {"lt": 1}}, False),
        ({"timestamp": {"lt": date(2024, 3, 1)}}, True),
        ({"timestamp": "2024-02-29T23:00:00Z"}, True),
        ({"timestamp": {"gte": 1_800_000_000}}, False),
    ],
)
def test_conditions_hold_alike_for_hits_and_for_chunks(filters, holds):
    conditions = parse_filters(filters)
    assert allows(conditions, Hit("d"), CORPUS) is holds
    assert allowed_chunks(Chunks.whole(CORPUS), conditions).tolist() == [holds]


def test_a_hits_own_metadata_goes_before_its_documents():
    assert allows(parse_filters({"year": 1}), Hit("d", metadata={"year": 1}), CORPUS)


@pytest.mark.parametrize("test", [{}, {"near": 1}, {"in": 1}, {"gt": [1]}, None, [[1]]])
def test_a_malformed_filter_names_its_field(test):
    with pytest.raises(RbotError, match="`year`"):
        parse_filters({"year": test})
