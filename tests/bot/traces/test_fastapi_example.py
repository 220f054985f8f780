"""The example, served by uvicorn on loopback."""

import os
import shutil
import socket
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import pytest
import requests

from rbot.history.folder import HistoryFolder
from rbot_analyzers.history.runs import Entry, Summary
from rbot_analyzers.report.stored import parse_report
from support.repository import Repository
from support.traces import graph, recorded

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.name != "posix", reason="hands the server a socket, and a signal"),
]

EXAMPLE = Path(__file__).parents[3] / "examples/fastapi"
QUERIES = ["How long is the refund window?", "webhook retries", "webhook secret", "ann@example.com"]


@pytest.fixture(autouse=True)
def example(tmp_path):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".rbot"))
    return tmp_path


@contextmanager
def serving(folder, workers=1, **environ):
    """Gives a function that sends requests 16 at a time. The server then stops as in a deploy."""
    with socket.create_server(("127.0.0.1", 0)) as listener, (folder / "log").open("w") as log:
        url, number = f"http://127.0.0.1:{listener.getsockname()[1]}", listener.fileno()
        options = f"app:app --no-access-log --workers {workers} --fd {number}".split()
        server = subprocess.Popen(
            [sys.executable, "-m", "uvicorn", *options],
            cwd=folder,
            env=os.environ | environ,
            pass_fds=[number],
            stderr=log,
        )

        def get(asked):
            with requests.Session() as session:
                session.trust_env = False
                return session.get(f"{url}/{asked[0]}", params=asked[1], timeout=60)

        def send(asked):
            with ThreadPoolExecutor(16) as pool:
                responses = list(pool.map(get, asked))
            assert {response.status_code for response in responses} == {200}
            return responses

        try:
            yield send
        finally:
            server.terminate()
            server.wait(60)


def test_under_load_two_workers_lose_no_trace_and_the_findings_show_the_gap(rbot, example):
    searches = [("search", {"q": QUERIES[n % 4], "locale": str(n)}) for n in range(600)]
    suggestions = [("suggest", {"q": f"invoice {n}"}) for n in range(600)]
    with serving(example, workers=2) as send:
        send([asked for pair in zip(searches, suggestions, strict=True) for asked in pair])

    traces = recorded(example / ".rbot/traces")
    redacted = [*QUERIES[:3], "<email>"]
    assert Counter((trace.query, trace.segments.get("locale")) for trace in traces) == Counter(
        [(redacted[n % 4], str(n)) for n in range(600)]
        + [(f"invoice {n}", None) for n in range(600)]
    )
    assert {(trace.segments["route"], *graph(trace)) for trace in traces} == {
        ("/search", ("words", "source", ()), ("titles", "reranker", ("words",))),
        ("/suggest", ("words", "source", ())),
    }
    report = rbot("traces", "stats", "--score", "--format", "json")
    assert (report["traces"], report["suspected"] >= 150) == (1200, True)
    assert (report["matches"]["refund"], report["ablation"]["served"]) == (150, 1)
    gap = report["suite"]["gaps"][0]
    assert (gap["documents"], gap["share"], gap["examples"]) == (["webhooks"], 0.25, [])


def test_its_traces_reach_the_sites_page_through_the_scheduled_job(rbot, example, tmp_path_factory):
    commit = Repository(example).baseline().git("rev-parse", "HEAD")
    with serving(example) as send:
        send([("search", {"q": QUERIES[n % 4]}) for n in range(444)])
    out, history, site = (tmp_path_factory.mktemp(name) for name in ("out", "history", "site"))
    rbot("scheduled", "--output", out, "--history", history)

    files = {path.name: path.read_bytes() for path in out.glob("*.json")}
    summary = Summary.of(parse_report(files["report.json"], "report.json"))
    entry = Entry(project="retrieval", commit=commit, time=datetime.now(UTC), summary=summary)
    HistoryFolder(history).add("scheduled", entry, files)
    rbot("site", "build", "--history", history, "--output", site)
    pages = {
        path.relative_to(site).as_posix(): path.read_text("utf-8") for path in site.rglob("*.html")
    }
    (traffic,) = (text for name, text in pages.items() if "traffic" in name)
    (advice,) = (text for name, text in pages.items() if "advi" in name)
    assert "444" in traffic and "titles" in traffic and "webhooks" in traffic
    assert "Add what users ask to the suite" in advice
    assert not any(query in text for query in QUERIES[1:] for text in pages.values())


def test_a_sample_is_of_whole_traces(example):
    with serving(example, SAMPLE="0.5") as send:
        send([("search", {"q": QUERIES[0]})] * 400)
    traces = recorded(example / ".rbot/traces")
    # Six standard deviations either way.
    assert 140 <= len(traces) <= 260 and {len(trace.stages) for trace in traces} == {2}


def test_it_keeps_answering_when_its_folder_cannot_be_written(example):
    with serving(example, TRACES="articles.jsonl/traces") as send:
        responses = send([("search", {"q": QUERIES[0]})] * 200)
    assert {response.json()[0]["id"] for response in responses} == {"refunds"}
    log = (example / "log").read_text()
    assert log.count("cannot be written") == 1 and "Traceback" not in log
