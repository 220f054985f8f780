import json
import tomllib
from math import log2
from pathlib import Path

import pytest

from rbot.config.keys import parse_key
from rbot.diagnosis.bench import run_bench
from rbot.project.versions import open_project
from rbot_analyzers.diagnosis.bench import frontier
from rbot_analyzers.report.diagnosis import SCHEMA, BenchPipeline, BenchReport
from rbot_analyzers.report.stored import parse_stored
from rbot_reporter.render.markdown import to_markdown
from rbot_reporter.views.bench import bench_view
from rbot_retrieval.system.errors import RbotError
from support.loopback import Loopback
from support.planted import LEXICAL, ONLY_NEW, findings, stage, topics

FIXTURE = Path(__file__).parents[2] / "fixtures/formats/bench-1.json"
ALONE = "[bench]\nbuiltins = []\n"
SINK = (
    LEXICAL + stage("age", "boost", inputs=["lexical"], factor=0.01) + 'where = { kind = "old" }\n'
)
APP = stage("app", "python", target="app.py:search")
ANSWERING = """
def search(query, k):
    return {"hits": ["a" + query[5:]], "tokens": 120, "cost": 0.002, "answer": "It is so."}
"""


def rows(report):
    return {pipeline["name"]: pipeline for pipeline in report["pipelines"]}


def test_a_filter_that_loses_answers_is_the_bottleneck(tmp_path):
    repository = topics(tmp_path, ONLY_NEW)
    report = findings(repository, "bench", "--misses", "misses.jsonl")
    assert list(rows(report)) == ["current", "ending-at-lexical", "hashing", "bm25+hashing"]
    assert report["not_run"][0]["reason"] == "It is the same as `ending-at-lexical`."
    current = rows(report)["current"]
    assert (current["metrics"]["recall@3"]["head"], current["ndcg_given_hit"]) == (0.5, 1)
    assert {name: each["head"] for name, each in current["strata"].items()} == {"new": 1, "old": 0}
    assert (report["bottleneck"], report["best"]) == ("retrieval", "ending-at-lexical")
    assert report["conclusion"].startswith(
        "Retrieval loses most, 0.50 of ndcg@3, chiefly at `fresh` (lost by a filter: 20 labels); "
        "the best alternative, `ending-at-lexical`, gained 0.500 of ndcg@3"
    )
    misses = repository.records("misses.jsonl")
    assert {miss["query"] for miss in misses} == {f"q{n}" for n in range(1, 40, 2)}
    assert all("ending-at-lexical" in miss["rescued_by"] for miss in misses)


def test_answers_that_come_second_make_ranking_the_bottleneck(tmp_path):
    report = findings(topics(tmp_path, SINK + ALONE), "bench")
    losses = {loss["phase"]: loss["value"] for loss in report["losses"]}
    assert losses == pytest.approx({"ranking": (1 - 1 / log2(3)) / 2, "retrieval": 0})
    assert report["conclusion"].startswith("Ranking loses most") and "`age`" in report["conclusion"]


def test_a_pipeline_that_loses_nothing_has_no_bottleneck(tmp_path):
    report = findings(topics(tmp_path, LEXICAL), "bench")
    assert (report["bottleneck"], report["best"]) == (None, None)
    assert report["conclusion"].startswith("No stage stands out")


def test_a_sample_is_seeded_and_a_small_one_concludes_nothing(tmp_path):
    repository = topics(tmp_path, ONLY_NEW + ALONE)
    one, again, other = (
        findings(repository, "bench", "--sample", 12, "--seed", s) for s in (1, 1, 2)
    )
    assert one["causes"] == again["causes"] != other["causes"]
    assert (one["queries"], one["sampled_from"], one["best"]) == (12, 40, None)
    assert "no bottleneck can be told" in one["conclusion"]


def test_a_gain_bought_with_more_text_is_not_called_the_best(tmp_path):
    repository = topics(tmp_path, SINK + ALONE + 'metric = "recall@3"\nsweep.k = [3]\n')
    repository.replace("rbot.toml", "k = 3\n", "k = 1\n")
    repository.replace("rbot.toml", 'type = "bm25"', 'type = "bm25"\nb = 0\nk1 = 0')
    repository.write_records(
        "queries.jsonl",
        [{"id": f"q{n}", "text": f"topic{n}", "labels": [{"doc": f"d{n}"}]} for n in range(40)],
    )
    report = findings(repository, "bench")
    assert report["best"] is None and "times as much text" in report["conclusion"]


def test_sweeps_and_each_prefix_of_a_combination_run_and_can_be_applied(tmp_path):
    config = """
[bench.sweep]
"stages.bm25.k1" = [0.5, 1.5]
chunker = [{ type = "fixed", size = 12 }]
[bench.combinations]
mix = [
  { stages.fresh = { type = "filter", inputs = ["bm25"], where = { kind = "new" } } },
  { remove = ["stages.fresh.where"], k = 1 },
]
"""
    repository = topics(tmp_path, ALONE + config)
    found = rows(findings(repository, "bench"))
    assert [name for name in found if "k1" in name] == ["stages.bm25.k1 = 0.5"]
    assert (found["mix (1/2)"]["step"]["delta"], found["mix (2/2)"]["step"]["delta"]) == (-0.5, 0.5)
    with open_project(tmp_path / "rbot.toml") as project:
        for row in found.values():
            edits = {
                parse_key(key): value and tomllib.loads(f"v = {value}")["v"]
                for key, value in row["settings"].items()
            }
            with project.derive(edits) as variant:
                hits = [
                    hit
                    for result in variant.runner.run(variant.suite.queries).results.values()
                    for hit in result.hits
                ]
            assert sum(hit.size for hit in hits) / 40 == pytest.approx(row["context"])


def test_a_grid_runs_every_mix(tmp_path):
    config = "grid = true\nsweep.stages.lexical = { k1 = [1, 2], b = [0.1, 0.2] }\n"
    assert len(findings(topics(tmp_path, LEXICAL + ALONE + config, 4), "bench")["pipelines"]) == 5


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("sweep.stages.lexical.k11 = [1]", "Did you mean `k1`?"),
        ("sweep.stages.lexical.k1 = 1", "needs a list"),
        ('sweep.queries = ["other.jsonl"]', "no part of a pipeline"),
        ('sweep."a b" = [1]', "no part of a pipeline"),
        ("sweep.stages = [1]", "should be tables"),
        (f"sweep.k = {list(range(1, 300))}", "the most is 200"),
        ('combinations.x = [{ remove = ["stages.lexicl"] }]', "is not set"),
        ('combinations.x = [{ remove = "k" }]', "needs a list"),
        ('combinations.x = [{ remove = ["stages.lexical"] }]', "No stage is left"),
    ],
)
def test_a_wrong_setting_is_named_with_its_line(tmp_path, line, told):
    done = topics(tmp_path, f"{LEXICAL}[bench]\n{line}\n", 2).rbot("bench")
    assert done.code == 2 and "rbot.toml:7" in done.err and told in done.err


def test_a_pipeline_that_cannot_run_is_named_and_the_rest_go_on(tmp_path):
    report = findings(topics(tmp_path, LEXICAL, 4), "bench", "--model", "./no-such-folder")
    assert [each["name"] for each in report["not_run"] if each["error"]] == ["dense", "hybrid"]


def test_unfaithful_answers_make_generation_the_bottleneck(tmp_path):
    claims = {"claims": [{"claim": "a", "supported": True}, {"claim": "b", "supported": False}]}
    reply = {
        "choices": [{"message": {"content": json.dumps(claims)}}],
        "usage": {"prompt_tokens": 9, "completion_tokens": 9},
    }
    with Loopback(lambda request: reply) as server:
        model = f'[model]\nname = "judge"\nendpoint = "{server.url}/v1"\n'
        repository = topics(tmp_path, f"{APP}{model}{ALONE}faithfulness = 10\n")
        repository.write("app.py", ANSWERING)
        with open_project(tmp_path / "rbot.toml") as project:
            report = run_bench(project)
    (current,) = report.pipelines
    assert (current.tokens, current.cost) == (120, pytest.approx(0.002))
    assert (current.faithfulness.supported.n, len(server.requests)) == (10, 10)
    assert report.conclusion.startswith("Generation loses most: 50% of its claims")
    assert "10 requests" in to_markdown(bench_view(report))


def test_hidden_text_stays_out_of_the_dump(tmp_path):
    repository = topics(tmp_path, f'[report]\ntext = "hide"\n{ONLY_NEW}{ALONE}', 4)
    assert repository.rbot("bench", "--misses", "misses.jsonl").code == 0
    assert "q1" in repository.read("misses.jsonl") and "topic" not in repository.read(
        "misses.jsonl"
    )


def test_the_frontier_keeps_trade_offs_and_ignores_jitter():
    def pipeline(name, quality, context, seconds, **more):
        latency, metrics = {"p50": seconds, "p95": seconds}, {"m": {"head": quality}}
        return BenchPipeline(
            name=name, kind="sweep", metrics=metrics, context=context, latency=latency, **more
        )

    pipelines = [
        pipeline("lean", 0.6, 500, 0.1),
        pipeline("good", 0.8, 1000, 0.1),
        pipeline("jitter", 0.7, 950, 0.09),
        pipeline("fast", 0.5, 1000, 0.01),
        pipeline("dear", 0.8, 1000, 0.1, cost=1),
        pipeline("broken", 0.9, 10, 0.001, errors=1),
    ]
    assert frontier(pipelines, "m", lambda one, other: 0.001) == ("good", "lean", "fast")
    assert frontier(pipelines, "m", lambda one, other: 0.3) == ("good", "jitter", "lean", "fast")


def test_version_1_opens_and_a_newer_one_asks_for_an_upgrade():
    def parse(content):
        return parse_stored(
            BenchReport, content, "bench.json", what="a bench", newest=SCHEMA, fix=""
        )

    assert "ending-at-lexical" in to_markdown(bench_view(parse(FIXTURE.read_bytes())))
    with pytest.raises(RbotError, match="Upgrade"):
        parse('{"schema": 2}')


def test_a_retriever_that_cuts_its_own_chunks_meets_chunks_of_its_size(tmp_path):
    repository = topics(tmp_path, f'{APP}[bench]\nbuiltins = ["bm25"]\n', 2)
    text = "About topic0 and topic1. " + "Other words follow here. " * 40
    repository.write_records("corpus.jsonl", [{"id": f"a{n}", "text": text} for n in range(2)])
    repository.write(
        "app.py", "def search(query, k):\n    return [{'doc': 'a0', 'start': 0, 'end': 100}]\n"
    )
    assert rows(findings(repository, "bench"))["bm25"]["settings"]["chunker.size"] == "100"


def test_without_a_corpus_the_built_in_pipelines_are_left_out(tmp_path):
    repository = topics(tmp_path, APP, 2)
    repository.replace("rbot.toml", 'corpus = "corpus.jsonl"\n', "")
    repository.write("app.py", ANSWERING)
    report = findings(repository, "bench")
    assert [each["name"] for each in report["not_run"]] == ["bm25", "hashing", "bm25+hashing"]
    assert "Add a `[model]`" in report["notes"][0]
    assert findings(repository, "explain", "q0")["query"]["head"]["recall@3"] == 1
