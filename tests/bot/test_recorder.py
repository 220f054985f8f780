import asyncio
import logging
import multiprocessing
import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from rbot.recorder import Recorder
from rbot_retrieval.model.runs import Hit
from support.traces import graph, recorded


def written(recorder, folder):
    recorder.flush()
    return recorded(folder)


def run_script(folder, source):
    script = folder / "application.py"
    script.write_text(source)
    return subprocess.run(
        [sys.executable, script], cwd=folder, check=True, capture_output=True, text=True
    ).stdout


def test_importing_it_loads_only_the_standard_library(tmp_path):
    loaded = run_script(
        tmp_path,
        "import sys\nbefore = set(sys.modules)\nfrom rbot.recorder import Recorder\n"
        "new = {name.partition('.')[0] for name in set(sys.modules) - before}\n"
        "print(*sorted(new - sys.stdlib_module_names))",
    )
    assert loaded.split() == ["rbot", "rbot_retrieval"]


def test_a_pipeline_is_read_back_with_its_stages_and_their_inputs(tmp_path):
    recorder = Recorder(tmp_path)
    rewrite = recorder.stage("rewrite", "transform")(str.lower)
    lexical = recorder.stage("lexical")(lambda query: [("a", 2), ("b", 1)])
    dense = recorder.stage("dense")(lambda query: ["c", "a"])
    with recorder.trace("REFUND?", segments={"locale": "de"}, filters={"year": [2025]}):
        with recorder.stage("route", "router") as stage:
            stage.output = "hybrid"
        query = rewrite("REFUND?")
        lexical(query), dense(query)
        with recorder.stage("hybrid", "fusion") as stage:
            stage.output = ["a", "c", "b"]
        with recorder.stage("fresh", "boost") as stage:
            stage.output = ["c", "a"]

    [trace] = written(recorder, tmp_path)
    assert graph(trace) == [
        ("route", "router", ()),
        ("rewrite", "transform", ()),
        ("lexical", "source", ("rewrite",)),
        ("dense", "source", ("rewrite",)),
        ("hybrid", "fusion", ("lexical", "dense")),
        ("fresh", "boost", ("hybrid",)),
    ]
    assert (trace.stages[0].lane, trace.stages[1].query) == ("hybrid", "refund?")
    assert trace.stages[2].hits == (Hit(id="a", score=2), Hit(id="b", score=1))
    assert (trace.query, [hit.id for hit in trace.hits]) == ("REFUND?", ["c", "a"])
    assert (trace.segments, trace.filters) == ({"locale": "de"}, {"year": [2025]})


def test_named_inputs_and_nesting_override_the_order_of_calls(tmp_path):
    recorder = Recorder(tmp_path)
    source = recorder.stage("source")(lambda query: ["a"])
    outer = recorder.stage("outer", "reranker")(lambda query: source(query))
    with recorder.trace("q") as scope:
        outer("q"), source("q")
        recorder.stage("allowed", "filter", inputs=["outer"])(list)()
        scope.hits = ["served"]
    [trace] = written(recorder, tmp_path)
    assert graph(trace) == [
        ("source", "source", ()),
        ("outer", "reranker", ("source",)),
        ("source#2", "source", ()),
        ("allowed", "filter", ("outer",)),
    ]
    assert trace.hits == (Hit(id="served"),)


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (np.array([7]), Hit(id="7")),
        ([(np.int64(7), np.float32(0.5))], Hit(id="7", score=0.5)),
        ([{"id": 1, "doc": "d", "start": 2, "end": 9}], Hit("d", 2, 9, id="1")),
        ([{"id": "a", "score": float("nan")}], Hit(id="a")),
        ([SimpleNamespace(id="a", score=3, text="secret")], Hit(id="a", score=3, length=6)),
        ([{"text": "hello"}], Hit(digest="2cf24dba", length=5)),
    ],
)
def test_hits_of_any_shape_are_recorded_without_their_text(tmp_path, output, expected):
    recorder = Recorder(tmp_path)
    recorder.stage("search")(lambda query: output)("q")
    assert written(recorder, tmp_path)[0].hits == (expected,)


def test_hits_are_copied_before_the_next_stage_changes_them(tmp_path):
    recorder = Recorder(tmp_path)
    with recorder.trace("q"):
        found = recorder.stage("search")(lambda: [{"id": "a", "score": 1}])()
        found[0]["score"] = 99
        found.clear()
    assert written(recorder, tmp_path)[0].hits == (Hit(id="a", score=1),)


def test_odd_results_reach_the_application_untouched_and_are_not_taken_for_no_results(tmp_path):
    class Hostile:
        def __getattr__(self, name):
            raise RuntimeError(name)

    recorder = Recorder(tmp_path)
    assert list(recorder.stage("lazy")(lambda query: iter("ab"))("q")) == ["a", "b"]
    assert len(recorder.stage("odd", "no such role")(lambda query: [Hostile()])("\ud800")) == 1
    with recorder.trace(None, segments={"a": Hostile()}, filters={1j: Hostile()}):
        pass
    assert [trace.hits for trace in written(recorder, tmp_path)] == [None, None]
    assert recorder.counts == (2, 1)


def test_the_applications_error_is_raised_and_recorded_without_its_message(tmp_path):
    recorder = Recorder(tmp_path)
    with pytest.raises(TimeoutError), recorder.trace("q"), recorder.stage("store"):
        raise TimeoutError("postgres://user:secret@db")
    [trace] = written(recorder, tmp_path)
    assert (trace.error, trace.stages[0].error, trace.hits) == ("TimeoutError",) * 2 + (None,)


def test_redaction_covers_all_text_and_a_failing_one_drops_the_trace(tmp_path, caplog):
    def redact(text):
        if "poison" in text:
            raise ValueError(text)
        return text.replace("secret", "***")

    recorder = Recorder(tmp_path, redact=redact, passages=True)
    for query in ("my secret", "poison secret"):
        with recorder.trace(query, segments={"a": "secret"}, filters={"b": {"in": ["secret"]}}):
            recorder.stage("rewrite", "transform")(str)(query)
            recorder.stage("search")(lambda: [{"text": "a secret"}])()
    [trace] = written(recorder, tmp_path)
    assert (trace.query, trace.hits[0].text) == ("my ***", "a ***")
    assert "secret" not in next(tmp_path.iterdir()).read_text() + caplog.text
    assert recorder.counts == (1, 1)


def test_sampling_keeps_whole_traces_and_leaves_the_applications_generator_alone(tmp_path):
    recorder = Recorder(tmp_path, sample=0.25)
    search = recorder.stage("search")(lambda query: ["a"])
    state = random.getstate()
    for _ in range(2000):
        with recorder.trace("q"):
            search("q"), search("q")
    traces = written(recorder, tmp_path)
    assert 360 < len(traces) < 640  # Seven standard deviations.
    assert {len(trace.stages) for trace in traces} == {2}
    assert random.getstate() == state


def test_threads_and_tasks_never_mix_their_traces(tmp_path):
    recorder = Recorder(tmp_path)

    @recorder.stage("search")
    async def search(query):
        await asyncio.sleep(0)
        return [query]

    async def answer(query):
        with recorder.trace(query):
            await asyncio.gather(search(query), search(query))

    async def serve(thread):
        await asyncio.gather(*(answer(f"{thread}-{task}") for task in range(50)))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda thread: asyncio.run(serve(thread)), range(4)))
    traces = written(recorder, tmp_path)
    assert len({trace.query for trace in traces}) == len(traces) == 200
    assert all([s.hits for s in t.stages] == [(Hit(id=t.query),)] * 2 for t in traces)


@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_processes_that_just_exit_write_each_trace_once(tmp_path, method):
    run_script(
        tmp_path,
        f"""
import multiprocessing
from rbot.recorder import Recorder

search = Recorder("traces").stage("search")(lambda query: ["a"])

def work(name):
    for number in range(100):
        search(f"{{name}} {{number}}")

if __name__ == "__main__":
    work("parent")
    context = multiprocessing.get_context({method!r})
    for name in "ab":
        context.Process(target=work, args=[name]).start()
""",
    )
    traces = recorded(tmp_path / "traces")
    assert len({t.query for t in traces}) == len({t.id for t in traces}) == len(traces) == 300


def test_files_rotate_and_only_the_recorders_oldest_are_deleted(tmp_path):
    (tmp_path / "notes.txt").write_text("x" * 5000)
    recorder = Recorder(tmp_path, file_bytes=1, folder_bytes=1000)
    for number in range(30):
        with recorder.trace(f"query {number}"):
            recorder.flush()
    queries = [trace.query for trace in written(recorder, tmp_path)]
    assert "query 29" in queries and 5 < len(queries) < 15
    assert (tmp_path / "notes.txt").exists()


def test_an_unwritable_folder_warns_once_and_recording_resumes_when_it_is_mended(tmp_path, caplog):
    folder = tmp_path / "traces"
    folder.write_text("a file is in the way")
    recorder = Recorder(folder)
    search = recorder.stage("search")(lambda query: ["a"])
    for _ in range(3):
        assert search("lost") == ["a"]
        recorder.flush()
    assert [record.levelno for record in caplog.records] == [logging.WARNING]
    folder.unlink()
    search("kept")
    assert [trace.query for trace in written(recorder, folder)] == ["kept"]
    assert recorder.counts == (1, 3)


def test_a_stuck_writer_never_blocks_a_request(tmp_path):
    stuck, release = threading.Event(), threading.Event()

    def redact(text):
        stuck.set()
        release.wait(60)
        return text

    recorder = Recorder(tmp_path, redact=redact, buffer=5)
    search = recorder.stage("search")(lambda query: ["a"])
    search("first")
    stuck.wait(60)
    for _ in range(20):
        search("more")
    release.set()
    assert recorder.flush() == (6, 15)


def call_asgi(recorder, handler, query_string=b"", status=200):
    async def app(scope, receive, send):
        scope["route"] = SimpleNamespace(path="/ask/{topic}")
        handler()
        await send({"type": "http.response.start", "status": status})

    async def send(message):
        assert message["status"] == status

    asyncio.run(recorder.asgi(app)({"type": "http", "query_string": query_string}, None, send))


def test_the_middleware_alone_logs_searches_and_ignores_other_requests(tmp_path):
    recorder = Recorder(tmp_path)
    call_asgi(recorder, list, b"q=caf%C3%A9+hours")
    call_asgi(recorder, list, b"page=2")
    call_asgi(recorder, list, b"q=refused", status=401)
    call_asgi(recorder, list, b"query=broken", status=503)
    first, second = written(recorder, tmp_path)
    assert (first.query, first.hits) == ("café hours", None)
    assert first.segments == {"route": "/ask/{topic}"}
    assert (second.query, second.error) == ("broken", "HTTP 503")


def test_an_agents_searches_in_one_request_are_traces_of_their_own(tmp_path):
    recorder = Recorder(tmp_path)
    search = recorder.stage("search")(lambda query: [query])
    rerank = recorder.stage("rerank", "reranker")(lambda found: found)
    call_asgi(recorder, lambda: [rerank(search(query)) for query in ("one", "two")])
    traces = written(recorder, tmp_path)
    assert [(trace.query, trace.hits[0].id) for trace in traces] == [("one", "one"), ("two", "two")]
    assert graph(traces[1]) == [("search", "source", ()), ("rerank", "reranker", ("search",))]
