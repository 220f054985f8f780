"""The recorder beside the OpenTelemetry SDK, and the memory that a million traces take."""

from __future__ import annotations

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import best_of, report

from rbot.recorder import Recorder

SEARCHES = 2000
HITS = [{"id": f"guide.md#{rank}", "score": 1 / (rank + 1)} for rank in range(20)]
STAGES = (("dense", "source", HITS), ("rerank", "reranker", HITS[:10]))
ANALYSIS = """
import sys, time
from measure import peak_megabytes
from rbot.cli import cli
cli(["traces", "stats", "--format", "json", "--config", sys.argv[1]], standalone_mode=False)
print(peak_megabytes(), time.process_time())
"""


def recording(folder: Path) -> None:
    """Both sides record the same stages, ids and scores, and write them from a thread."""
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter, SpanExportResult

    class FileExporter(SpanExporter):
        def export(self, spans):
            with (folder / "spans.pb").open("ab") as stream:
                stream.write(encode_spans(spans).SerializeToString())
            return SpanExportResult.SUCCESS

    recorder = Recorder(folder / "recorded")
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(FileExporter(), max_queue_size=SEARCHES * 3))
    tracer = provider.get_tracer("benchmark")

    def ours() -> None:
        for _ in range(SEARCHES):
            with recorder.trace("how long is the refund window"):
                for name, role, hits in STAGES:
                    with recorder.stage(name, role) as stage:
                        stage.output = hits
        assert not recorder.flush().dropped

    def theirs(with_hits: bool) -> None:
        for _ in range(SEARCHES):
            with tracer.start_as_current_span("search") as root:
                root.set_attribute("input.value", "how long is the refund window")
                for name, _, hits in STAGES:
                    with tracer.start_as_current_span(name) as span:
                        attributes = {"openinference.span.kind": "RETRIEVER"}
                        for rank, hit in enumerate(hits if with_hits else ()):
                            attributes[f"retrieval.documents.{rank}.document.id"] = hit["id"]
                            attributes[f"retrieval.documents.{rank}.document.score"] = hit["score"]
                        span.set_attributes(attributes)
        provider.force_flush()

    works = ours, lambda: theirs(True), lambda: theirs(False)
    for what, clock in (("in the request", time.thread_time), ("with writing", time.process_time)):
        mine, peer, bare = (1e6 * seconds / SEARCHES for seconds in best_of(*works, clock=clock))
        report(
            f"Recording a search, CPU {what} ÷ the OpenTelemetry SDK's",
            mine / peer,
            at_most=1,
            detail=f"{mine:.0f} µs against {peer:.0f} µs; without hits, {bare:.0f} µs",
        )
    provider.shutdown()


def write_project(folder: Path, traces: int) -> None:
    """Two weeks of mostly distinct queries over 100,000 documents, and a suite of 300."""
    rng = random.Random(0)
    words = [f"word{number}" for number in range(20_000)]

    def query() -> str:
        return " ".join(words[int(rng.random() ** 3 * len(words))] for _ in range(6))

    (folder / "rbot.toml").write_text('queries = "queries.txt"\n[traces]\npath = "traces"\n')
    (folder / "queries.txt").write_text("\n".join({query(): None for _ in range(300)}))
    (folder / "traces").mkdir()
    with (folder / "traces/traces.jsonl").open("w") as stream:
        for number in range(traces):
            first, top = rng.randrange(100_000), round(rng.random(), 3)
            hits = [{"id": f"d{first + rank}", "score": top - rank} for rank in range(10)]
            trace = {
                "rbot_trace": 1,
                "id": f"{number:020x}",
                "time": 1_750_000_000 + 14 * 86_400 * number // traces,
                "query": query(),
                "seconds": round(rng.lognormvariate(-2, 1), 4),
                "segments": {"locale": rng.choice("abcde"), "tenant": str(rng.randrange(150))},
                "output": "rerank",
                "stages": [
                    {"name": "dense", "role": "source", "seconds": 0.01, "hits": hits},
                    {"name": "rerank", "role": "reranker", "inputs": ["dense"], "hits": hits[:5]},
                ],
            }
            stream.write(json.dumps(trace, separators=(",", ":")) + "\n")


def analysing(folder: Path, traces: int) -> None:
    write_project(folder, traces)
    command = [sys.executable, "-c", ANALYSIS, folder / "rbot.toml"]
    done = subprocess.run(command, cwd=Path(__file__).parent, check=True, stdout=subprocess.PIPE)
    findings, figures = done.stdout.splitlines()
    assert json.loads(findings)["traces"] == traces
    megabytes, seconds = map(float, figures.split())
    report(
        f"`rbot traces stats` on {traces:,} traces, peak MB",
        megabytes,
        at_most=1000,
        detail=f"{seconds:.0f} s of CPU",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=int, default=1_000_000)
    traces = parser.parse_args().traces
    with tempfile.TemporaryDirectory() as folder:
        recording(Path(folder))
        analysing(Path(folder), traces)


if __name__ == "__main__":
    main()
