import base64
import gzip
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from rbot_retrieval.system.web import Client, Secrets, ServiceError, retry_after
from support.loopback import Loopback, Response, fail, hang_up, stall, throttle, trickle

KEY = "sk-9f/8e+7d=6c"


@pytest.fixture
def server():
    with Loopback(lambda request: {"echo": request.json}) as server:
        yield server


def failure(client, url, **options):
    with pytest.raises(ServiceError) as caught:
        client.post(url, {}, **options)
    return str(caught.value)


def test_failures_are_retried_with_growing_waits_and_retry_after_is_obeyed(server):
    waits = []
    server.script(fail(503), hang_up(), throttle("7"))
    assert Client(sleep=waits.append).post(server.url, {"q": "é"}) == {"echo": {"q": "é"}}
    assert waits == [0.5, 1, 7]


def test_retries_are_bounded(server):
    server.handler = lambda request: fail(503)
    message = failure(Client(retries=2, sleep=lambda seconds: None), server.url)
    assert "answered 503" in message
    assert "tried 3 times" in message
    assert len(server.requests) == 3


@pytest.mark.parametrize("refusal", [fail(429), throttle("1")], ids=["silent", "too hopeful"])
def test_a_limit_per_minute_is_outlasted_and_an_empty_quota_is_not(server, refusal):
    waits = []
    server.handler = lambda request: refusal if sum(waits) < 60 else {}
    assert Client(sleep=waits.append).post(server.url, {}) == {}
    waits.clear()
    server.handler = lambda request: refusal
    assert "answered 429" in failure(Client(sleep=waits.append), server.url)
    assert 60 <= sum(waits) < 90 and len(waits) < 10


def test_a_refusal_is_not_retried(server):
    server.script(fail(401, "wrong key"))
    assert "wrong key" in failure(Client(), server.url)
    assert len(server.requests) == 1


def test_a_wait_of_an_hour_is_not_cut_short_but_refused(server):
    server.script(throttle("3600"))
    assert "asks to wait 3600 s" in failure(Client(), server.url)
    assert len(server.requests) == 1


def test_retry_after_may_be_a_date_or_nonsense():
    later = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    assert 3000 < retry_after(later) <= 3600
    assert retry_after("Wed, 21 Oct 2015 07:28:00 GMT") == 0
    assert retry_after("soon") is None


@pytest.mark.parametrize("fault", [stall(), trickle()])
def test_a_server_that_never_finishes_times_out(server, fault):
    server.script(fault)
    assert "did not answer within 0.2 s" in failure(Client(timeout=0.2, retries=0), server.url)


def test_a_reply_is_bounded_after_it_is_decompressed(server):
    packed = Response(
        gzip.compress(b"[" + b" " * 200_000 + b"]"), 200, {"Content-Encoding": "gzip"}
    )
    server.script(packed, packed)
    assert Client().post(server.url, {}) == []
    assert "over 10,000 bytes" in failure(Client(max_bytes=10_000), server.url)


def test_a_login_page_is_not_json(server):
    server.script(Response(b"<html>Sign in</html>"))
    assert "did not answer with JSON: '<html>Sign in" in failure(Client(), server.url)


def test_a_redirect_is_reported_and_not_followed(server):
    server.script(Response({}, 307, {"Location": f"{server.url}/moved"}))
    assert "/moved" in failure(Client(), server.url)
    assert len(server.requests) == 1


def test_a_secret_that_the_server_repeats_stays_out_of_the_error(server, monkeypatch):
    monkeypatch.setenv("API_KEY", f"{KEY}\n")
    client = Client()
    server.script(fail(401, f"{'x' * 280} {KEY} is wrong"))
    headers = {"Authorization": client.secrets.expand("Bearer ${API_KEY}")}
    assert KEY[:5] not in failure(client, server.url, headers=headers)
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"


def test_an_address_from_the_environment_logs_in_and_is_named_by_its_variable(server, monkeypatch):
    monkeypatch.setenv("SEARCH_URL", f"http://reader:hunter2@127.0.0.1:{server.port}")
    client = Client()
    server.script(fail(403, "hunter2 has expired"))
    message = failure(client, client.secrets.expand("${SEARCH_URL}/search"))
    assert message.startswith("${SEARCH_URL}/search answered 403")
    assert "hunter2" not in message
    login = server.requests[0].headers["authorization"].split()[1]
    assert base64.b64decode(login) == b"reader:hunter2"


def test_an_empty_secret_mentions_forks(monkeypatch):
    monkeypatch.setenv("API_KEY", "")
    with pytest.raises(ServiceError, match=r"API_KEY is not set.*fork gets no secrets"):
        Secrets().read("API_KEY")


def test_an_address_without_a_scheme_is_named():
    assert "not an http://" in failure(Client(), "search/v1")
