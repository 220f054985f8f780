import json
import time
from dataclasses import replace

import pytest

from rbot.project.versions import open_project
from rbot.recorder import Recorder
from rbot.traces.analysis import analyse_traces
from rbot.traces.scores import report_scores
from rbot.traces.workload import matching_traces, traffic_queries
from rbot_analyzers.report import Report
from rbot_retrieval.formats.suite import read_queries
from rbot_retrieval.traces.lines import line_of
from support import help_desk
from support.traces import DAY, START, served, week

WEBHOOKS = ["webhook retries", "Webhook retries?", "webhook signature", "webhooks keep failing"]
STATS = ("traces", "stats", "--format", "json")


@pytest.fixture(autouse=True)
def project(tmp_path):
    for name, text in help_desk.project().items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


def keep(project, traces):
    (project / ".rbot/traces").mkdir(parents=True)
    (project / ".rbot/traces/kept.jsonl").write_bytes(b"".join(map(line_of, traces)))


def asking(queries):
    return [served(number, query, time=START + number) for number, query in enumerate(queries)]


def test_an_imported_log_is_counted_and_its_torn_last_line_is_told(rbot, project):
    rows = [json.dumps({"query": query, "num_results": 0}) for query in WEBHOOKS]
    (project / "log.jsonl").write_text("\n".join([*rows, '{"query": "cut o']))
    said = rbot("traces", "import", "log.jsonl")
    assert "Imported 4 traces" in said and "log.jsonl:5: skipped a torn line" in said
    assert "Already there: 4" in rbot("traces", "import", "log.jsonl")
    report = rbot(*STATS)
    assert (report["traces"], report["distinct_queries"], report["suspected"]) == (4, 3, 4)
    assert (project / ".rbot/.gitignore").read_text() == "*\n"


def test_without_traces_each_command_says_how_to_get_some(rbot):
    assert rbot(*STATS)["traces"] == 0
    assert "rbot traces import" in rbot("traces", "stats")
    assert "rbot traces import" in rbot("traces", "gaps", exits=2)


@pytest.mark.parametrize("form", ["term", "md"])
def test_users_words_are_shown_only_by_opt_in_and_stay_text(rbot, project, form):
    keep(project, asking(["<script>webhook</script> @team"] * 3))
    assert "webhook" not in rbot("traces", "stats", "--format", form)
    (project / "rbot.toml").write_text(help_desk.config(more="[traces]\nshow_text = true\n"))
    shown = rbot("traces", "stats", "--format", form)
    assert "webhook" in shown and ("<script>" in shown) == (form == "term")
    assert "webhook" not in rbot("traces", "stats", "--format", form, "--hide-text")


def test_a_topic_that_the_suite_lacks_is_exported_and_closes_once_added(rbot, project):
    keep(project, asking([*WEBHOOKS, "billing desk"]))
    rbot("traces", "gaps", "--per-gap", 2, "--output", "gaps.jsonl")
    exported = read_queries(project / "gaps.jsonl", "gaps.jsonl")
    most_asked = max(exported, key=lambda query: query.origin["traces"])
    assert (len(exported), most_asked.text, most_asked.labels) == (2, "Webhook retries?", ())
    assert most_asked.origin["kind"] == "production"
    assert most_asked.origin["gap"] == rbot(*STATS)["suite"]["gaps"][0]["id"]
    with (project / "queries.jsonl").open("a") as suite:
        suite.write((project / "gaps.jsonl").read_text())
    assert "No gaps" in rbot("traces", "gaps")


def test_gaps_are_never_written_over_the_suite(rbot, project):
    keep(project, asking(WEBHOOKS))
    rbot("traces", "gaps", "--output", "docs/../queries.jsonl", exits=2)
    assert (project / "queries.jsonl").read_text() == help_desk.project()["queries.jsonl"]


def test_a_failing_query_that_users_ask_most_weighs_most(rbot, project):
    suite = project / "queries.jsonl"
    suite.write_text(suite.read_text().replace('"billing desk"', '"invoices"'))
    keep(project, asking(["invoices"] * 3 + ["parking desk"]))
    recall = rbot(*STATS, "--score")["suite"]["metrics"][0]
    assert (recall["metric"], recall["plain"], recall["weighted"]) == ("recall@1", 7 / 8, 1 / 4)


def test_a_checks_report_is_weighted_without_another_run(project):
    keep(project, asking(["billing desk"] * 3 + ["parking desk"]))
    heads = {"billing": {"recall@1": 0}, "parking": {"recall@1": 1}, "travel": {}}
    report = Report(
        verdict="pass",
        rbot="0.1.0",
        project={"name": "desk"},
        metrics={"recall@1": {"base": None, "head": 0.5, "delta": None}},
        queries=[
            {"id": id, "fingerprint": id, "outcome": "same", "head": heads[id]} for id in heads
        ],
    )
    findings = analyse_traces(open_project(project / "rbot.toml"), report_scores(report))
    assert [(one.plain, one.weighted) for one in findings.suite.metrics] == [(0.5, 0.25)]


def record_a_reranker_that_helps(project, hit):
    recorder = Recorder(project / ".rbot/traces")
    for topic, other in zip(help_desk.TOPICS, reversed(help_desk.TOPICS), strict=True):
        with recorder.trace(f"{topic} desk"):
            recorder.stage("search")(lambda *found: list(found))(hit(other), hit(topic))
            recorder.stage("rerank", "reranker")(lambda *found: list(found))(hit(topic), hit(other))
    recorder.flush()


@pytest.mark.parametrize(
    "hit",
    [lambda topic: f"{topic}.md", lambda topic: {"doc": f"docs/{topic}.md", "start": 9, "end": 99}],
    ids=["documents", "spans"],
)
def test_recorded_stages_are_measured_against_the_labels(rbot, project, hit):
    record_a_reranker_that_helps(project, hit)
    ablation = rbot(*STATS)["ablation"]
    [stage] = ablation["stages"]
    assert (ablation["metric"], ablation["served"], ablation["queries"]) == ("ndcg@1", 1, 8)
    assert (stage["stage"], stage["delta"], stage["q"]) == ("rerank", 1, 2 / 2**8)
    assert "+1.000" in rbot("traces", "stats")


@pytest.mark.parametrize(
    "hit",
    [lambda topic: f"uuid-{topic}", lambda topic: {"doc": f"{topic}.md", "id": f"uuid-{topic}"}],
    ids=["unknown ids", "an unknown part of the document"],
)
def test_recorded_hits_that_cannot_be_placed_are_not_scored_as_misses(rbot, project, hit):
    record_a_reranker_that_helps(project, hit)
    ablation = rbot(*STATS)["ablation"]
    assert (ablation["served"], ablation["unscored"], ablation["stages"]) == (None, 8, [])
    assert "Not scored: 8 labelled queries" in rbot("traces", "stats")


def test_times_choose_the_traces_and_the_windows(rbot, project):
    keep(project, [*week(0, 50), *week(0, 60, 7, latency=2), served("now", time=time.time())])
    assert rbot(*STATS, "--since", "1d")["traces"] == 1
    drift = rbot(*STATS, "--split", "2025-06-23T00:00:01Z")["drift"]
    assert (drift["before"]["traces"], drift["after"]["traces"]) == (50, 61)
    assert "2025-01-31" in rbot("traces", "stats", "--since", "last week", exits=2)
    assert "Deleted 110 traces, leaving 1" in rbot("traces", "purge", "--before", "30d")


@pytest.mark.parametrize("arguments", [[], ["--containing", ""], ["--all", "--before", "1d"]])
def test_an_unclear_purge_deletes_nothing(rbot, project, arguments):
    keep(project, asking(WEBHOOKS))
    rbot("traces", "purge", *arguments, exits=2)
    assert rbot(*STATS)["traces"] == 4


def test_the_workload_holds_each_search_once_with_its_filters_and_count(project):
    traces = asking(["tax", "Tax?", "tax"])
    keep(project, [*traces[:2], replace(traces[2], filters={"year": 2025})])
    workload = traffic_queries(open_project(project / "rbot.toml"))
    assert {query.origin["traces"]: query.filters for query in workload} == {
        2: {},
        1: {"year": 2025},
    }


def test_a_querys_matching_traces_are_counted_and_the_latest_kept(project):
    days = [3, 1, 4, 2]
    keep(project, [served(day, "Billing  desk?", time=START + day * DAY) for day in days])
    opened = open_project(project / "rbot.toml")
    matches = matching_traces(opened, opened.suite, limit=2)
    assert (matches["billing"].count, matches["parking"].count) == (4, 0)
    assert [trace.id for trace in matches["billing"].latest] == ["4", "3"]
