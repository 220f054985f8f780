import pytest

from support.planted import LEXICAL, ONLY_NEW, findings, planted, stage, topics
from support.repository import Repository

ARMS = (
    LEXICAL
    + stage("vectors", "dense", model="hashing")
    + stage("okapi", "bm25", variant="okapi", stem=False)
)


def contributions(repository, *options):
    stages = findings(repository, "ablate", *options)["stages"]
    return {each["name"]: each["contribution"] for each in stages}


def test_a_harmful_filter_is_measured_overall_and_by_stratum(tmp_path):
    added = contributions(topics(tmp_path, ONLY_NEW, 80))
    overall, strata = added["fresh"]["overall"], added["fresh"]["strata"]
    assert (overall["with_it"], overall["without_it"], added["fresh"]["tier"]) == (0.5, 1, "exact")
    assert overall["ci"][0] < -0.5 < overall["ci"][1] < 0 and overall["q"] < 0.001
    assert not overall["low_power"]
    assert {name: each["delta"] for name, each in strata.items()} == {"new": 0, "old": -1}
    assert (added["lexical"]["tier"], added["lexical"]["overall"]) == ("not_replayable", None)


def test_a_few_queries_are_flagged_as_low_power(tmp_path):
    assert contributions(topics(tmp_path, ONLY_NEW, 6))["fresh"]["overall"]["low_power"]


@pytest.mark.slow
@pytest.mark.parametrize("fusion", ["rrf", "weighted"])
def test_taking_out_an_arm_equals_a_config_without_it(tmp_path, fusion):
    repository = Repository.handbook(tmp_path)
    head = repository.read("rbot.toml")
    whole = stage("all", fusion, inputs=["lexical", "vectors", "okapi"], weights=[3, 1, 2])
    repository.write("rbot.toml", head + ARMS + whole)
    without = contributions(repository, "--metric", "ndcg@10")["lexical"]["overall"]["without_it"]
    rest = stage("all", fusion, inputs=["vectors", "okapi"], weights=[1, 2])
    repository.write("rbot.toml", head + ARMS.removeprefix(LEXICAL) + rest)
    assert without == pytest.approx(findings(repository, "ablate", "--metric", "ndcg@10")["value"])


def test_a_router_is_held_against_its_best_lane(tmp_path):
    stages = (
        ONLY_NEW
        + stage("plain", "bm25", k1=1.2)
        + stage("lanes", "router", inputs=["fresh", "plain"], default="fresh")
        + 'routes = [{ lane = "plain", pattern = "1$" }]'
    )
    added = contributions(topics(tmp_path, stages))["lanes"]
    assert added["against"] == "plain"
    assert (added["overall"]["with_it"], added["overall"]["without_it"]) == (0.6, 1)


def test_only_the_stages_after_the_one_taken_out_run_again(tmp_path):
    stages = stage("app", "python", target="app.py:search") + ONLY_NEW.removeprefix(
        LEXICAL
    ).replace("lexical", "app")
    repository = planted(tmp_path, stages)
    repository.write(
        "app.py",
        "def search(query, k):\n"
        "    with open('calls', 'a') as calls:\n"
        "        calls.write('x')\n"
        "    return ['answer']\n",
    )
    assert contributions(repository)["fresh"]["overall"]["delta"] == -1
    assert repository.read("calls") == "x"


def test_a_stage_inside_user_code_is_observed(tmp_path):
    repository = planted(tmp_path, stage("app", "python", target="app.py:search"))
    repository.write(
        "app.py",
        "def search(query, k):\n"
        "    found = ['noise1', 'noise2', 'noise3', 'answer']\n"
        "    stages = [{'name': 'find', 'hits': found},\n"
        "              {'name': 'timed', 'role': 'filter', 'seconds': 0.5},\n"
        "              {'name': 'sort', 'role': 'reranker', 'hits': found[::-1]}]\n"
        "    return {'hits': found[::-1], 'stages': stages}\n",
    )
    added = contributions(repository)
    assert (added["app/sort"]["tier"], added["app/sort"]["overall"]["delta"]) == (
        "observed_ablation",
        1,
    )
    assert added["app/timed"] is None


def test_where_the_pipeline_fails_without_a_stage_only_the_record_speaks(tmp_path):
    stages = ONLY_NEW + stage("app", "python", target="app.py:f", role="reranker", inputs=["fresh"])
    repository = planted(tmp_path, stages)
    repository.write(
        "app.py",
        "def f(query, hits):\n    assert hits[0]['doc'] != 'answer'\n    return hits\n",
    )
    added = contributions(repository)["fresh"]
    assert (added["tier"], added["measured_at"]) == ("observed_ablation", "fresh")
    assert "1 query failed" in added["reason"]


@pytest.mark.parametrize("command", ["ablate", "bench"])
@pytest.mark.parametrize(
    ("labels", "options", "told"),
    [
        ([], [], "no query with a positive label"),
        ([{"doc": "gone"}], [], "rbot labels check"),
        ([{"doc": "answer"}], ["--metric", "recal@3"], "Did you mean 'recall@3'"),
    ],
)
def test_what_cannot_be_scored_is_refused(tmp_path, command, labels, options, told):
    done = planted(tmp_path, query={"labels": labels}).rbot(command, *options)
    assert done.code == 2 and told in done.err
