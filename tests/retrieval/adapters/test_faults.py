"""Every adapter that speaks HTTP, against a server that fails, stalls and throttles."""

from collections import deque

import pytest

from support import stores
from support.loopback import Loopback, Response, fail, hang_up, stall, throttle, trickle
from support.pipelines import docs
from support.stores import MODEL, search

KEY = "key-1234567890"
slow = pytest.mark.slow


class Service:
    """Lets a client connect, and then answers its searches with the faults given."""

    def __init__(self, kind, handler, root):
        self._kind, self._handler, self._root = kind, handler, root
        self.faults, self.searches = deque(), []
        self.server = Loopback(self._answer)

    def _answer(self, request):
        if self._kind == "http" or request.path.endswith("/query"):
            self.searches.append(request)
            if self.faults:
                return self.faults.popleft()
        return self._handler(request)

    def run(self, *faults, queries=("parking",), **settings):
        self.faults.extend(faults)
        if self._kind == "http":
            own = {"body": stores.SERVICE_BODY, "headers": {"Authorization": "Bearer ${STORE}"}}
        else:
            own = {"collection": "library", "api_key_env": "STORE", **MODEL}
        stage = {"type": self._kind, "url": self.server.url, "retries": 0, **own, **settings}
        return search(stage, self._root, queries, k=1)


@pytest.fixture(
    params=["http", pytest.param("qdrant", marks=slow), pytest.param("chroma", marks=slow)]
)
def service(request, tmp_path, monkeypatch):
    monkeypatch.setenv("STORE", KEY)
    if request.param == "qdrant":
        pytest.importorskip("qdrant_client")
        handler = stores.qdrant_api()
    elif request.param == "chroma":
        handler = request.getfixturevalue("chroma_api")
    else:
        handler = stores.search_service
    service = Service(request.param, handler, tmp_path)
    with service.server:
        yield service


@pytest.mark.parametrize("fault", [throttle("0"), fail(503), hang_up()], ids=["429", "503", "cut"])
def test_a_passing_fault_is_retried(service, fault):
    assert docs(service.run(fault, retries=1)["parking"]) == ["parking.md"]
    assert len(service.searches) == 2


def test_retries_are_bounded(service):
    error = service.run(*[throttle("0")] * 9, retries=2)["parking"].error
    assert "429" in error
    assert "tried 3 times" in error
    assert len(service.searches) == 3


def test_a_long_retry_after_is_neither_waited_for_nor_ignored(service):
    assert "asks to wait 3600 s" in service.run(throttle("3600"), retries=3)["parking"].error
    assert len(service.searches) == 1


@pytest.mark.parametrize("fault", [stall(), trickle()], ids=["stall", "trickle"])
def test_a_stall_costs_one_query(service, fault):
    run = service.run(fault, queries=["annual", "parking"], timeout=1.5)
    assert "did not answer within 1.5 s" in run["annual"].error
    assert docs(run["parking"]) == ["parking.md"]


def test_a_refusal_is_not_retried_and_does_not_repeat_the_key(service):
    run = service.run(fail(401, f"bad key {KEY}"), retries=3)
    assert "answered 401" in run["parking"].error
    assert KEY not in repr(run)
    (sent,) = service.searches
    assert any(KEY in value for value in sent.headers.values())


def test_a_reply_that_is_no_result_fails_the_query(service):
    assert service.run(Response(b"<html>Sign in</html>"))["parking"].error


def test_a_dead_service_is_given_up_on_and_every_query_fails(service):
    queries = [f"policy {number}" for number in range(20)]
    run = service.run(*[fail(503)] * 20, queries=queries)
    assert all("503" in run[query].error for query in queries)
    assert len(service.searches) == 5


def test_a_secret_that_a_fork_lacks_is_said_plainly(service, monkeypatch):
    monkeypatch.setenv("STORE", "")
    error = service.run()["parking"].error
    assert "STORE is not set" in error
    assert "fork" in error
    assert not service.server.requests


def test_concurrent_queries_keep_their_own_answers(service):
    expected = {"parking": "parking.md", "annual": "billing.md", "trains": "travel.md"}
    run = service.run(queries=list(expected), concurrency=3)
    assert {query: docs(run[query])[0] for query in expected} == expected
