import json
import shutil
from pathlib import Path

import pytest

from rbot.forge.scores import read_forge_report
from rbot.project.versions import open_project
from rbot_analyzers.forge.drafts import PassageIndex
from rbot_analyzers.forge.sets import Recipe
from rbot_analyzers.forge.shapes import MINED, VARIATIONS
from rbot_analyzers.forge.starter import everyday_queries
from support.repository import HANDBOOK, Repository

FORMATS = Path(__file__).parents[2] / "fixtures" / "formats"


def report(project, *options, command="run"):
    done = project.rbot("forge", command, "--format", "json", *options)
    assert done.code == 0, done.err
    return json.loads(done.out)


def shapes(found):
    return {shape["shape"]: shape for shape in found["shapes"]}


def skipped(found):
    return {shape["shape"]: shape["reason"] for shape in found["skipped"]}


def only(project, *names):
    project.replace("rbot.toml", "size = 12", f"size = 12\nshapes = {list(names)}")


def test_the_bundled_example_has_every_shape_with_labels_that_hold(handbook):
    found = report(handbook, "--output", "forge.jsonl")
    assert shapes(found).keys() == {shape.name for shape in (*VARIATIONS, *MINED)}
    assert skipped(found).keys() == {"conceptual", "paraphrase", "adversarial"}
    queries = handbook.records("forge.jsonl")
    assert len({query["id"] for query in queries}) == len(queries) == found["queries"]
    for query in queries:
        assert query["origin"]["synthetic"]
        assert query["origin"]["shape"] == query["stratum"]
        for label in query["labels"]:
            assert label["quote"] in handbook.read(f"docs/{label['doc']}")
    assert shapes(found)["temporal"]["confused"] > 0


def test_the_written_queries_score_as_a_suite_what_forge_reported(handbook):
    found = report(handbook, "--output", "forge.jsonl")
    handbook.replace("rbot.toml", "queries.jsonl", "forge.jsonl")
    check = json.loads(handbook.rbot("check", "--format", "json").out)
    assert check["metrics"]["recall@10"]["head"] == pytest.approx(found["score"], abs=1e-4)


def test_a_harmful_change_shows_as_newly_failing(handbook):
    only(handbook, "table", "aggregation")
    handbook.write("before.json", json.dumps(report(handbook)))
    handbook.replace("rbot.toml", "size = 800", "size = 30")
    after = report(handbook, "--previous", "before.json")
    assert after["compared"]
    assert shapes(after)["table"]["newly_failing"]
    for form in ("term", "md"):
        out = handbook.rbot("forge", "run", "--previous", "before.json", "--format", form).out
        assert "Newly failing" in out
        assert shapes(after)["table"]["examples"][0]["id"] in out


def test_a_report_for_publishing_holds_no_text_of_an_untracked_corpus(handbook):
    only(handbook, "temporal")
    handbook.replace("rbot.toml", 'text = "show"', "")
    for command in ("scan", "run"):
        [example, *_] = shapes(report(handbook, command=command))["temporal"]["examples"]
        assert (example["text"], example["quote"]) == (None, None)


def test_without_labels_only_the_corpus_is_used(handbook):
    handbook.write("queries.jsonl", '{"id": "q", "text": "How long is the trial?"}\n')
    found = report(handbook)
    assert shapes(found).keys() == {shape.name for shape in MINED}
    assert "no labelled queries" in skipped(found)["typos"]
    assert (found["real_score"], shapes(found)["exact"]["baseline"]) == (None, None)
    assert "kind of question" in handbook.rbot("forge", "run").out


def store(tmp_path, search):
    project = Repository(tmp_path, git=False)
    stage = '[stages.app]\ntype = "python"\ntarget = "app.py:search"\n'
    project.write("rbot.toml", f'queries = "queries.jsonl"\n{stage}')
    project.write("queries.jsonl", '{"text": "What is the refund window?", "labels": ["a"]}\n')
    project.write("app.py", f"def search(query, k):\n    {search}\n")
    return project


def test_without_a_corpus_only_variations_run_and_an_error_scores_zero(tmp_path):
    found = report(store(tmp_path, "return ['a'] * (1 // (not query.isupper()))"))
    assert "no `corpus`" in skipped(found)["table"]
    assert (shapes(found)["case"]["errors"], shapes(found)["case"]["score"]) == (1, 0)
    assert shapes(found)["typos"]["score"] == 1
    assert any("ZeroDivisionError" in warning for warning in found["warnings"])


def test_a_pipeline_that_answers_nothing_is_an_error_and_not_a_row_of_zeros(tmp_path):
    done = store(tmp_path, "raise RuntimeError('no index')").rbot("forge", "run")
    assert (done.code, done.out) == (2, "")
    assert "no index" in done.err


def test_promoted_queries_join_the_suite_once(handbook):
    only(handbook, "temporal", "typos")
    before = handbook.read("queries.jsonl").rstrip("\n").replace("\n", "\r\n")
    handbook.write("queries.jsonl", before)
    found = report(handbook)
    for _ in range(2):
        assert handbook.rbot("forge", "promote", "--shape", "temporal", "--failing").code == 0
    after = (handbook.root / "queries.jsonl").read_bytes().decode()
    assert after.startswith(f"{before}\r\n")
    added = [json.loads(line)["id"] for line in after[len(before) :].strip().split("\r\n")]
    assert added == shapes(found)["temporal"]["failing"]
    again = report(handbook)
    assert again["real_queries"] == found["real_queries"]
    assert shapes(again)["temporal"]["scores"] == shapes(found)["temporal"]["scores"]


def test_queries_are_promoted_from_an_edited_file(handbook):
    only(handbook, "aggregation")
    report(handbook, "--output", "forge.jsonl", command="scan")
    chosen = {**handbook.records("forge.jsonl")[0], "text": "Which codes are there?"}
    handbook.write_records("forge.jsonl", [chosen])
    assert handbook.rbot("forge", "promote", "--from", "forge.jsonl").code == 0
    assert handbook.records("queries.jsonl")[-1] == chosen


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["promote"], "No queries were chosen"),
        (["promote", "forge-exact-0"], "No stress query has the id"),
        (["run", "--output", "queries.jsonl"], "would be overwritten"),
        (["run", "--previous", "rbot.toml"], "is not a Forge report"),
        (["judge", "--output", "out.jsonl"], "Add a `[model]` table"),
    ],
)
def test_bad_usage_changes_nothing(handbook, arguments, message):
    only(handbook, "exact")
    before = handbook.read("queries.jsonl")
    done = handbook.rbot("forge", *arguments)
    assert (done.code, handbook.read("queries.jsonl")) == (2, before)
    assert message in done.err


def test_a_suite_in_a_table_is_not_appended_to(handbook):
    only(handbook, "exact")
    handbook.write("queries.csv", "id,query\n1,refunds\n")
    handbook.replace("rbot.toml", "queries.jsonl", "queries.csv")
    done = handbook.rbot("forge", "promote", "--shape", "exact")
    assert (done.code, handbook.read("queries.csv")) == (2, "id,query\n1,refunds\n")
    assert "rbot labels convert" in done.err


def test_the_first_format_is_read_and_a_newer_one_asks_for_an_upgrade(handbook):
    stored = read_forge_report(FORMATS / "forge-1.json")
    assert {shape.shape: shape.queries for shape in stored.shapes} == {"typos": 3, "temporal": 3}
    handbook.write("newer.json", '{"schema": 2}')
    assert "Upgrade rbot" in handbook.rbot("forge", "run", "--previous", "newer.json").err


def test_a_starter_suite_covers_most_of_the_pages():
    with open_project(HANDBOOK / "rbot.toml", cache=False) as project:
        queries = everyday_queries(PassageIndex(project.corpus), Recipe(size=100))
    assert len({query.text for query in queries}) == len(queries) == 100
    assert len({label.doc for query in queries for label in query.labels}) >= 30


@pytest.mark.slow
def test_on_real_data_the_set_is_large_repeatable_and_harder_than_the_real_questions(
    tmp_path, data
):
    project = Repository(tmp_path, git=False)
    shutil.copyfile(HANDBOOK / "rbot.toml", tmp_path / "rbot.toml")
    for name in ("docs", "queries.jsonl"):
        project.replace("rbot.toml", f'"{name}"', json.dumps(str(data / "evidence" / name)))
    outputs = []
    for seed in "12":
        arguments = "forge", "run", "--format", "json", "--no-cache", "--output", "forge.jsonl"
        done = project.process(*arguments, env={"PYTHONHASHSEED": seed})
        assert done.code == 0, done.err
        outputs.append((done.out, (tmp_path / "forge.jsonl").read_bytes()))
    assert outputs[0] == outputs[1]
    found = json.loads(outputs[0][0])
    assert found["queries"] >= 200
    assert len([shape for shape in found["shapes"] if shape["queries"] >= 10]) >= 4
    assert found["score"] < found["real_score"]
