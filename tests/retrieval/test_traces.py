import gzip
import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbot_retrieval.model.runs import Hit
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.traces.files import SkippedLines, read_traces
from rbot_retrieval.traces.lines import line_of, seconds_since_1970, trace_of
from support.traces import START, graph

FIXTURE = (Path(__file__).parents[1] / "fixtures/formats/traces-1.jsonl").read_text()


@pytest.fixture
def read(tmp_path):
    def read(content, name="log.jsonl"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        skipped = SkippedLines()
        return list(read_traces(tmp_path / name, name, skipped)), skipped

    return read


def test_format_1_opens_and_is_written_back_unchanged(read):
    traces, _ = read(FIXTURE)
    assert traces[0].time == START + 9.5 * 3600 + 0.25
    assert traces[0].hits == (Hit("cafe.md", score=0.9, text="Open from nine."),)
    assert graph(traces[0])[2] == ("rerank", "reranker", ("lexical",))
    assert (traces[1].hits, traces[1].found) == (None, 0)
    assert b"".join(map(line_of, traces)).decode() == FIXTURE


@pytest.mark.parametrize("nothing", ["", "-", "n/a", "NaN", "NULL", "\\N"])
def test_a_cell_that_says_nothing_is_unknown_unless_it_is_the_query(read, nothing):
    rows = f"query,latency_ms,num_results,time\nnull,{nothing},{nothing},{nothing}\n"
    [trace], _ = read(rows, "log.csv")
    assert (trace.query, trace.seconds, trace.found, trace.time) == ("null", None, None, None)


def test_a_newer_format_is_refused(read):
    with pytest.raises(RbotError, match="Upgrade rbot"):
        read('{"rbot_trace": 2}\n')


@pytest.mark.parametrize("cut", [2, 3, 4, 8, 12])
@pytest.mark.parametrize("whole", [0, 2])
def test_a_torn_last_line_is_skipped_and_counted_even_inside_a_character(read, whole, cut):
    line = '{"query": "退款"}\n'.encode()
    traces, skipped = read(line * whole + line[: -cut - 1])
    assert ([trace.query for trace in traces], skipped.lines) == (["退款"] * whole, 1)
    assert skipped.warnings == [f"log.jsonl:{whole + 1}: skipped a torn line."]


def test_a_rare_torn_line_elsewhere_is_skipped_and_a_damaged_file_is_an_error(read):
    good, torn = '{"query": "a"}\n', '{"query": "b\n'
    traces, skipped = read(torn + good * 200)
    assert (len(traces), skipped.lines) == (200, 1)
    with pytest.raises(RbotError, match=r"log.jsonl:2: is not valid JSON"):
        read(good + torn + good)


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "a", "source"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["name", "hits", "role", "start", "id"]), inner, max_size=3
        )
    ),
    max_leaves=6,
)


@given(st.dictionaries(st.sampled_from(["time", "hits", "stages", "segments"]), json_values))
def test_a_line_with_any_values_is_refused_or_can_be_written_again(fields):
    with suppress(ValueError):
        assert line_of(trace_of({"id": "1", "query": "q", **fields}))


@pytest.mark.parametrize(
    "written",
    [
        START,
        START * 1000,
        str(START * 10**9),
        "2025-06-16",
        "20250616",
        "16 Jun 2025",
        "2025-06-16 00:00:00 UTC",
        "2025-06-16 02:00+02:00",
    ],
)
def test_times_in_any_unambiguous_form_agree(written):
    assert seconds_since_1970(written) == START


@pytest.mark.parametrize("written", ["01/02/2025", "45824", "yesterday"])
def test_an_ambiguous_time_names_its_line(read, written):
    with pytest.raises(RbotError, match=f"log.csv:3: write the time '{written}'"):
        read(f"query,time\n\ntax,{written}\n", "log.csv")


TABLE = 'time,query,latency_ms,num_results\n2025-06-16,"café, hours",250,0\n2025-06-16,tax,40,3\n'
ROWS = [
    {"timestamp": START, "q": "café, hours", "seconds": 0.25, "results": 0},
    {"timestamp": START, "q": "tax", "seconds": 0.04, "results": 3},
]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("log.csv", TABLE),
        ("log.csv.gz", gzip.compress(TABLE.encode())),
        ("log.csv", TABLE.replace("\n", "\r\n").encode("utf-16")),
        ("log.csv", f"Searches in June\n\n{TABLE.replace('query', 'Query')},,,\n".encode("cp1252")),
        ("log.txt", TABLE.replace(",", ";").replace("; ", ", ")),
        ("log.json", json.dumps(ROWS, indent=1)),
        ("search.log", "\n".join(map(json.dumps, ROWS))),
    ],
    ids=lambda value: value if len(value) < 12 else "",
)
def test_a_query_log_reads_the_same_in_every_form(read, name, content):
    traces, _ = read(content, name)
    assert [(t.time, t.query, t.seconds, t.found, t.hits) for t in traces] == [
        (START, "café, hours", 0.25, 0, None),
        (START, "tax", 0.04, 3, None),
    ]


def test_a_long_table_keeps_cells_that_span_lines_whole(read):
    traces, _ = read("query,count\nfirst,1\n" + '"two\nlines",2\n' * 1500, "log.csv")
    assert [trace.query for trace in traces] == ["first"] + ["two\nlines"] * 3000


def test_a_log_that_grew_keeps_its_ids_and_repeats_stay_distinct(read):
    before, after = (read("tax\n[urgent] tax\n" * n, "log.txt")[0] for n in (1, 2))
    assert after[:2] == before
    assert len({trace.id for trace in after}) == 4


def test_what_a_log_leaves_unclear_is_said(read):
    traces, skipped = read('{"level": "info"}\n{"query": "tax", "latency": 12}\n')
    assert [(trace.query, trace.seconds) for trace in traces] == [("tax", None)]
    assert skipped.lines == 1 and "has no unit" in skipped.warnings[1]
    with pytest.raises(RbotError, match="no header names the column"):
        read("2025-06-16,tax\n", "log.csv")


def span(key, parent, kind, documents, start=0, end=1, **more):
    prefix = "retrieval.documents" if kind == "RETRIEVER" else "reranker.output_documents"
    attributes = {f"{prefix}.{rank}.document.id": doc for rank, doc in enumerate(documents)}
    attributes |= {"openinference.span.kind": kind, "input.value": '{"query": "tax"}', **more}
    record = {
        "name": key,
        "context": {"trace_id": "0x1", "span_id": key},
        "parent_id": parent,
        "start_time": START + start,
        "end_time": START + end,
        "attributes": attributes,
    }
    return json.dumps(record) + "\n"


def test_a_retriever_that_only_wraps_another_is_one_stage_in_any_order_of_spans(read):
    spans = [
        span("retrieve", None, "RETRIEVER", "ab", end=3),
        span("between", "retrieve", "CHAIN", ""),
        span("_retrieve", "between", "RETRIEVER", "ab"),
    ]
    [trace], _ = read("".join(spans))
    assert (trace.query, graph(trace)) == ("tax", [("_retrieve", "source", ())])
    assert read("".join(reversed(spans)))[0] == [trace]


@pytest.mark.parametrize("output", ['["<NodeWithScore>"]', "__REDACTED__"])
def test_llamaindexs_inner_span_which_lists_no_documents_is_no_empty_source(read, output):
    inner = span("_retrieve", "retrieve", "RETRIEVER", "", **{"output.value": output})
    [trace], _ = read(inner + span("retrieve", None, "RETRIEVER", "ab", end=3))
    assert graph(trace) == [("_retrieve", "source", ())]
    assert [hit.id for hit in trace.hits] == ["a", "b"]


@pytest.mark.parametrize(
    ("output", "served"), [('{"documents": []}', 0), ("[]", 0), ('["a", "b"]', 2), ("A passage", 1)]
)
def test_results_that_are_not_listed_as_documents_are_still_counted(read, output, served):
    [trace], _ = read(span("search", None, "RETRIEVER", "", **{"output.value": output}))
    assert trace.hits == (Hit(),) * served


def test_hidden_documents_are_not_taken_for_one_passage(read):
    hidden = {"retrieval.documents.0.document.content": "__REDACTED__"}
    [trace], _ = read(span("search", None, "RETRIEVER", "a", **hidden))
    assert trace.hits == (Hit(id="a"),)
    [trace], _ = read(span("search", None, "RETRIEVER", "", **hidden))
    assert trace.hits == (Hit(),)


def test_a_reranker_alone_supplies_its_candidates(read):
    given = {"reranker.input_documents.0.document.id": "a"}
    [trace], _ = read(span("rerank", None, "RERANKER", "a", **given))
    assert graph(trace) == [("candidates", "source", ()), ("rerank", "reranker", ("candidates",))]


@pytest.fixture
def sdk_file():
    """Runs work under the real SDK, and returns what its exporter wrote."""
    import io

    from google.protobuf.json_format import MessageToJson
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    def export(work):
        console, memory = io.StringIO(), InMemorySpanExporter()
        provider = TracerProvider(resource=Resource({"service.name": "help"}))
        for exporter in (ConsoleSpanExporter(out=console), memory):
            provider.add_span_processor(SimpleSpanProcessor(exporter))
        work(provider.get_tracer("test"))
        spans = memory.get_finished_spans()
        return {
            "console": console.getvalue(),
            "otlp": MessageToJson(encode_spans(spans)),
            "otlp lines": "\n".join(MessageToJson(encode_spans([s]), indent=None) for s in spans),
        }

    return export


def documents(prefix, ids):
    return {
        f"{prefix}.{rank}.document.{field}": value
        for rank, id in enumerate(ids)
        for field, value in {"id": id, "score": 0.5, "metadata": '{"source": "a.md"}'}.items()
    }


def rag(tracer):
    retriever = {"openinference.span.kind": "RETRIEVER", "input.value": "café hours"}
    with tracer.start_as_current_span("GET /ask"):
        found = documents("retrieval.documents", range(12))
        tracer.start_span("dense", attributes=retriever | found).end()
        best = documents("reranker.output_documents", [11, 2])
        tracer.start_span("rerank", attributes={"openinference.span.kind": "RERANKER"} | best).end()
        tracer.start_span("answer", attributes={"openinference.span.kind": "LLM"}).end()
    with suppress(OSError), tracer.start_as_current_span("dense", attributes=retriever):
        raise OSError
    tracer.start_span("GET /health").end()


@pytest.mark.slow
@pytest.mark.parametrize("form", ["console", "otlp", "otlp lines"])
def test_files_of_the_opentelemetry_sdk_import(read, sdk_file, form):
    (answered, failed), skipped = read(sdk_file(rag)[form], "spans.json")
    assert graph(answered) == [("dense", "source", ()), ("rerank", "reranker", ("dense",))]
    assert [hit.id for hit in answered.stages[0].hits] == [str(rank) for rank in range(12)]
    assert answered.hits == (Hit("a.md", score=0.5, id="11"), Hit("a.md", score=0.5, id="2"))
    assert (answered.query, answered.segments) == ("café hours", {"service": "help"})
    assert (failed.error, failed.hits, skipped) == ("error", None, SkippedLines())


@pytest.mark.parametrize("form", ["console", "otlp"])
def test_opentelemetrys_own_retrieval_spans_import(read, sdk_file, form):
    from opentelemetry.semconv._incubating.attributes import gen_ai_attributes as names

    found = [{"id": "doc_1", "score": 0.95}, {"id": "doc_2", "score": 0.5, "content": "Open."}]
    text = json.dumps(found)
    recorded = {"structured": found, "text": text, "empty": [], "cut": text[:20], "opted out": None}

    def work(tracer):
        for query, listed in recorded.items():
            attributes = {
                names.GEN_AI_OPERATION_NAME: names.GenAiOperationNameValues.RETRIEVAL.value,
                names.GEN_AI_RETRIEVAL_QUERY_TEXT: query,
                **({} if listed is None else {names.GEN_AI_RETRIEVAL_DOCUMENTS: listed}),
            }
            tracer.start_span("retrieval help", attributes=attributes).end()
        tracer.start_span("retrieval", attributes={names.GEN_AI_OPERATION_NAME: "retrieval"}).end()
        tracer.start_span("chat", attributes={names.GEN_AI_OPERATION_NAME: "chat"}).end()

    traces, skipped = read(sdk_file(work)[form], "spans.json")
    hits = (Hit(id="doc_1", score=0.95), Hit(id="doc_2", score=0.5, text="Open."))
    expected = {"structured": hits, "text": hits, "empty": (), "cut": None, "opted out": None}
    assert {trace.query: trace.hits for trace in traces} == expected
    unasked, cut = skipped.warnings
    assert skipped.lines == 1 and "opt-in" in unasked and "LENGTH_LIMIT" in cut


@pytest.mark.slow
def test_a_torn_console_file_keeps_its_whole_spans(read, sdk_file):
    traces, skipped = read(sdk_file(rag)["console"][:-40], "spans.json")
    assert (len(traces), skipped.lines) == (2, 1)


def test_what_an_sdks_attribute_limit_cut_off_is_said_and_not_misread(read):
    tail = {"retrieval.documents.40.document.id": "a"}
    [trace], skipped = read(span("dense", None, "RETRIEVER", "", **tail))
    assert trace.hits is None
    assert "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT" in skipped.warnings[0]
    traces, skipped = read(span("dense", None, "RETRIEVER", "a", **{"input.value": None}))
    assert (traces, skipped.lines) == ([], 1)
