import json
import re
from pathlib import Path

import pytest

from rbot.config.forge import ModelSettings
from rbot.models.client import LanguageModel
from rbot.models.faithfulness import faithfulness
from rbot_retrieval.model.runs import Hit, Result, Run
from rbot_retrieval.model.suite import Query
from rbot_retrieval.system.web import Client
from rbot_retrieval.system.workspace import Workspace
from support.loopback import Loopback, Response, fail, hang_up, throttle

KEY = "sk-test-0123456789"


def openai(content, usage=True):
    text = content if isinstance(content, str) else json.dumps(content)
    tokens = {"usage": {"prompt_tokens": 100, "completion_tokens": 20}} if usage else {}
    return {"choices": [{"message": {"content": text}}], **tokens}


def material(request):
    return json.loads(request.json["messages"][-1]["content"])


def written(request):
    given = material(request)
    evidence = re.split(r"(?<=\.)\s", given["excerpt"])[0]
    return {
        "question": f"Tell me about {given['title']}, {given['section']}?",
        "evidence": evidence,
    }


def writer(request):
    if request.path == "/v1/messages":
        blocks = [{"type": "thinking"}, {"type": "text", "text": json.dumps(written(request))}]
        return {"content": blocks, "usage": {"input_tokens": 100, "output_tokens": 20}}
    return openai(written(request))


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("TEST_MODEL_KEY", KEY)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-for-this-endpoint")
    with Loopback(writer) as loopback:
        yield loopback


def configure(project, server, more="", questions=6, key='endpoint_key_env = "TEST_MODEL_KEY"'):
    project.write(
        "rbot.toml",
        f'{project.read("rbot.toml")}shapes = ["paraphrase"]\nquestions = {questions}\n'
        f'[model]\nname = "tiny"\nendpoint = "{server.url}/v1"\n{key}\n{more}\n',
    )


def run(project, command="run"):
    done = project.rbot("forge", command, "--format", "json", "--output", "out.jsonl")
    assert done.code == 0, done.err
    assert KEY not in done.out + done.err + project.read("out.jsonl")
    return json.loads(done.out)


@pytest.mark.parametrize(
    ("backend", "header", "value"),
    [("openai", "authorization", f"Bearer {KEY}"), ("anthropic", "x-api-key", KEY)],
)
def test_questions_name_their_model_and_are_paid_for_once(handbook, server, backend, header, value):
    configure(handbook, server, f'backend = "{backend}"\ninput_price = 1\noutput_price = 5')
    spend = run(handbook)["spend"]
    assert (spend["requests"], spend["input_tokens"], spend["output_tokens"]) == (6, 600, 120)
    assert spend["cost"] == pytest.approx(0.0012)
    assert server.requests[0].headers[header] == value
    queries = handbook.records("out.jsonl")
    assert len(queries) >= 5
    for query in queries:
        assert query["origin"]["model"] == "tiny"
        for label in query["labels"]:
            assert label["labeled_by"] == "model:tiny"
            assert handbook.read(f"docs/{label['doc']}").startswith(label["quote"], label["start"])
    assert "0 requests, 6 replies from the cache" in handbook.rbot("forge", "run").out
    run(handbook, "scan")
    assert (handbook.records("out.jsonl"), len(server.requests)) == (queries, 6)


def test_neither_a_key_nor_a_model_table_nor_a_scan_starts_anything(handbook, server):
    configure(handbook, server, questions=0)
    assert run(handbook)["spend"] is None
    handbook.replace("rbot.toml", "questions = 0", "questions = 3")
    assert "rbot forge run" in run(handbook, "scan")["skipped"][0]["reason"]
    assert handbook.rbot("forge", "promote", "--shape", "paraphrase").code == 0
    assert server.requests == []


def test_a_providers_key_is_not_sent_to_another_endpoint(handbook, server):
    configure(handbook, server, key="")
    run(handbook)
    assert "authorization" not in server.requests[0].headers


def test_malformed_replies_and_invented_evidence_cost_only_their_own_question(handbook, server):
    configure(handbook, server, questions=9)
    server.script(
        openai("I cannot help with that."),
        openai('{"question": "Cut sho'),
        Response(b"<html>a proxy's page</html>"),
        openai({"question": "Is it so?", "evidence": "A sentence that no page of the corpus has."}),
        {"choices": []},
        openai({"question": 7, "evidence": None}),
        openai({"question": "What does the passage say?", "evidence": ""}),
    )
    server.handler = lambda r: openai(f"Sure {{here}}:\n```json\n{json.dumps(written(r))}\n```")
    found = run(handbook)
    assert (found["queries"], found["spend"]["unusable"]) == (2, 5)
    assert found["shapes"][0]["dropped"] == {
        "its evidence is not in the document": 1,
        "refers to the excerpt": 1,
        "the model gave no reply": 5,
    }
    assert run(handbook)["spend"]["requests"] == 5


def test_throttling_is_waited_out(handbook, server):
    configure(handbook, server, questions=2)
    server.script(throttle(), throttle())
    assert (run(handbook)["spend"]["unusable"], len(server.requests)) == (0, 4)


@pytest.mark.parametrize(
    ("response", "requests", "message"),
    [
        (throttle(), 5, "answered 429"),
        (hang_up(), 5, "connection"),
        (fail(401, f"bad key {KEY}"), 1, "bad key ${TEST_MODEL_KEY}"),
    ],
)
def test_a_model_that_keeps_failing_is_left_alone(handbook, server, response, requests, message):
    configure(handbook, server, "retries = 0", questions=20)
    handbook.replace("rbot.toml", '["paraphrase"]', '["paraphrase", "exact"]')
    server.handler = lambda request: response
    found = run(handbook)
    assert (len(server.requests), [s["shape"] for s in found["shapes"]]) == (requests, ["exact"])
    assert message in found["warnings"][0]


def test_a_missing_key_is_named_and_nothing_is_sent(handbook, server, monkeypatch):
    configure(handbook, server)
    monkeypatch.delenv("TEST_MODEL_KEY")
    assert "TEST_MODEL_KEY is not set" in run(handbook)["warnings"][0]
    done = handbook.rbot("forge", "judge", "--output", "suggested.jsonl")
    assert (done.code, server.requests) == (2, [])
    assert "TEST_MODEL_KEY is not set" in done.err


@pytest.mark.parametrize(
    "cap", ["max_tokens = 6000", "max_cost = 0.006\ninput_price = 1\noutput_price = 1"]
)
def test_a_cap_holds_though_the_api_reports_no_usage(handbook, server, cap):
    configure(handbook, server, cap, questions=20)
    server.handler = lambda request: openai(written(request), usage=False)
    found = run(handbook)
    assert found["spend"]["capped"]
    assert 0 < found["spend"]["input_tokens"] + found["spend"]["output_tokens"] <= 6000
    assert "budget ran out" in found["warnings"][0]


def test_the_newer_name_of_the_reply_limit_is_used_once_the_old_is_refused(handbook, server):
    configure(handbook, server, questions=2)
    server.script(fail(400, "Use 'max_completion_tokens' instead."))
    run(handbook)
    assert ["max_completion_tokens" in r.json for r in server.requests] == [False, True, True]


@pytest.mark.parametrize(
    ("setting", "message"),
    [("max_cost = 1", "both `input_price`"), ("max_token = 1", "max_tokens")],
)
def test_a_cap_that_could_not_hold_is_refused(handbook, server, setting, message):
    configure(handbook, server, setting)
    done = handbook.rbot("forge", "run")
    assert (done.code, server.requests) == (2, [])
    assert message in done.err


def test_the_judge_suggests_labels_for_unjudged_hits_and_is_tested_on_the_judged(handbook, server):
    labels = [
        {"doc": "people/travel-2025.md", "quote": "The hotel limit is $210 per night."},
        {"doc": "people/travel-2024.md", "quote": "The hotel limit is $180 per night.", "grade": 0},
    ]
    queries = [
        {"id": "known", "text": "hotel limit per night", "labels": labels},
        {"id": "new", "text": "nightly hotel limit"},
    ]
    handbook.write_records("queries.jsonl", queries)
    configure(handbook, server)
    server.handler = lambda request: openai(
        {
            "relevant": "$210" in material(request)["passage"],
            "evidence": "The hotel  limit is $210 per night.",
            "reason": "It gives the limit.",
        }
    )
    found = run(handbook, "judge")
    assert (found["relevant"]["n"], found["relevant"]["mean"]) == (found["unjudged"], 0.25)
    assert found["agreement"]["kappa"] == 1
    suggested = {query["id"]: query["labels"] for query in handbook.records("out.jsonl")}
    [positive] = [label for label in suggested["new"] if label.get("grade", 1)]
    assert labels[0].items() | {("labeled_by", "model:tiny")} <= positive.items()
    assert all("hotel limit is" not in label["quote"] for label in suggested["known"])
    assert handbook.records("queries.jsonl") == queries
    assert "κ" in handbook.rbot("forge", "judge", "--output", "out.jsonl").out


def test_faithfulness_is_the_share_of_claims_that_the_hits_support(server):
    def judge(request):
        given = material(request)
        claims = given["answer"].removeprefix("No idea").split()
        supported = [{"claim": c, "supported": c in given["passages"][0]} for c in claims]
        return openai("?" if claims == ["garbled"] else {"claims": supported})

    server.handler = judge
    answers = {"all": "red", "half": "red blue", "refusal": "No idea", "bad": "garbled", "no": None}
    results = {name: Result((Hit(text="red"),), answer=text) for name, text in answers.items()}
    queries = [Query(name, f"colour {name}") for name in answers]
    settings = ModelSettings(name="tiny", endpoint=server.url)
    model = LanguageModel(settings, Workspace(Path()), Client())
    found = faithfulness(model, queries, Run(1, results), None)
    assert (found.answers, found.without_claims, found.spend.unusable) == (4, 1, 1)
    assert found.scores == {"all": 1, "half": 0.5}
    assert (found.supported.n, found.supported.mean) == (2, 0.75)
    assert found.supported.deviation == pytest.approx(0.125**0.5)
    faithfulness(model, queries, Run(1, results), None, sample=1)
    assert len(server.requests) == 5
    assert faithfulness(model, queries, Run(1, {}), None) is None
