"""The `http` stage's templates, paths and settings."""

import pytest
from pydantic import ValidationError

from rbot_retrieval.model.suite import Query
from rbot_retrieval.stages import STAGES
from support.loopback import Loopback
from support.pipelines import docs
from support.stores import HOSTILE, search

URL = "https://search.example/find"


def ask(tmp_path, reply, query="parking", path="", **settings):
    with Loopback(lambda request: reply) as server:
        run = search({"type": "http", "url": server.url + path, **settings}, tmp_path, [query])
    (result,) = run.results.values()
    return result, run.warnings, server.requests


def test_a_query_is_escaped_in_the_url_and_cannot_read_the_environment(tmp_path):
    query = f"{HOSTILE} &k=9#/"
    params = {"size": "{{k}}", "again": "{{ query }}", "fuzzy": True}
    _, _, (sent,) = ask(tmp_path, [], query, "/find?q={{query}}", params=params)
    assert (sent.method, sent.path) == ("GET", "/find")
    assert sent.params == {"q": query, "again": query, "size": "3", "fuzzy": "true"}


def test_a_placeholder_alone_keeps_its_type_in_a_body_of_json(tmp_path):
    body = '{"size": "{{k}}", "note": "top {{k}}", "ask": ["{{query}}"], "after": null}'
    _, _, (sent,) = ask(tmp_path, [], HOSTILE, body=body)
    assert sent.json == {"size": 3, "note": "top 3", "ask": [HOSTILE], "after": None}


def test_the_query_can_be_sent_as_a_vector(tmp_path):
    _, _, (sent,) = ask(tmp_path, [], body={"v": "{{vector}}"}, model="hashing", dimensions=16)
    assert len(sent.json["v"]) == 16
    assert sum(each**2 for each in sent.json["v"]) == pytest.approx(1)


@pytest.mark.parametrize(
    ("reply", "settings"),
    [
        (["travel.md", "parking.md"], {}),
        ({"hits": [["travel.md", 0.1], ["parking.md", 0.9]]}, {}),
        ({"results": [{"doc_id": "travel.md"}, {"content": "Parking policy"}]}, {}),
        (
            {"data": [{"a.b": [{"x": {"uri": "travel.md"}}, {"x": {"uri": "parking.md"}}]}]},
            {"hits": "data.0.a.b", "fields": {"doc": "x.uri"}},
        ),
        (
            [{"doc": "travel.md", "start": "Monday"}, {"doc": "parking.md", "start": "Friday"}],
            {"fields": {"start": ""}},
        ),
    ],
)
def test_the_order_of_the_reply_is_the_ranking(tmp_path, reply, settings):
    result, _, _ = ask(tmp_path, reply, path="?q={{query}}", **settings)
    assert docs(result) == ["travel.md", "parking.md"]


@pytest.mark.parametrize(
    ("reply", "settings", "message"),
    [
        ({"data": {"items": []}}, {}, "It has data.items. Give its path in `hits`"),
        ({"data": None, "errors": []}, {"hits": "data.search"}, "no list of results at `data."),
        ([{"uri": "a", "rank": 1}], {}, "It has uri, rank. Say where each part is in `fields`"),
        ([{"id": "a"}], {"fields": {"doc": "uri"}}, "no result has `uri`"),
        ([{"id": "a", "score": "high"}], {}, "score"),
        ([None], {}, "a hit"),
    ],
)
def test_a_reply_of_another_shape_fails_and_says_what_it_holds(tmp_path, reply, settings, message):
    result, _, _ = ask(tmp_path, reply, path="?q={{query}}", **settings)
    assert message in result.error


def test_filters_that_are_not_sent_are_reported(tmp_path):
    query = Query("q", "parking", filters={"team": "sales"})
    _, (warning,), _ = ask(tmp_path, [], query, "?q={{query}}")
    assert "filters were not applied" in warning


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"url": URL}, "needs `{{query}}`"),
        ({"url": URL + "?q={{qeury}}"}, "`{{qeury}}` is not a placeholder"),
        ({"url": URL, "body": '{"n": {{k}}}'}, 'in quotes, as in "{{k}}"'),
        ({"url": URL, "body": {"v": "{{vector}}"}}, "exactly one of `model`"),
        ({"url": URL + "?q={{query}}", "model": "hashing"}, "no vector is sent"),
        ({"url": "https://me:hunter2@search.example/{{query}}"}, "holds a secret"),
        ({"url": URL + "?q={{query}}&api_key=hunter2"}, "holds a secret"),
        ({"url": URL + "?q={{query}}", "headers": {"X-Api-Key": "hunter2"}}, "holds a secret"),
        ({"type": "pgvector", "table": "t", "url": "host=db password=x"}, "holds a secret"),
        ({"type": "qdrant", "collection": "c", "model": "hashing"}, "one of `url` and `path`"),
        (
            {"type": "chroma", "collection": "c", "filters": {"a": {"like": 1}}},
            "no operator `like`",
        ),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    settings = {"type": "http", **settings}
    with pytest.raises(ValidationError) as raised:
        STAGES[settings["type"]](**settings)
    assert message in raised.value.errors()[0]["msg"]


def test_a_login_from_the_environment_is_no_secret_in_the_config():
    stage = STAGES["http"](type="http", url="https://me:${PASSWORD}@search.example/{{query}}")
    assert (stage.traits.external, stage.traits.store) == (True, True)


@pytest.mark.parametrize(
    ("place", "local"),
    [
        ({"path": "db"}, True),
        ({"url": "http://localhost:8000"}, True),
        ({"url": "http://[::1]/"}, True),
        ({"url": "${STORE_URL}"}, True),
        ({"url": "https://localhost.example"}, False),
        ({"url": "https://search.example"}, False),
    ],
)
def test_a_store_on_this_machine_does_not_answer_for_the_base(monkeypatch, place, local):
    monkeypatch.setenv("STORE_URL", "postgresql://me:pw@127.0.0.1/db")
    settings = {"type": "chroma", "collection": "c", "model": "hashing", **place}
    assert STAGES["chroma"](**settings).traits.replayable is not local
    assert STAGES["chroma"](**settings, replay=True).traits.replayable
