import json
import re
import shlex
import shutil
import subprocess

import pytest
import yaml

from support.github_tools import REPOSITORY, program
from support.repository import Repository, failed
from support.retrievers import change_search, harm
from support.scored_app import write_scored

MANUAL = (REPOSITORY / "docs" / "scale.md").read_text(encoding="utf-8")
(WORKFLOW,) = re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)
FOLDER = ".rbot/shards/retrieval"


def run_shards(repository, total):
    for number in range(1, total + 1):
        assert repository.rbot("snapshot", "--shard", f"{number}/{total}").code == 0


def assert_merge_equals_one_run(repository):
    whole = repository.read("retrieval.lock")
    (repository.root / "retrieval.lock").unlink()
    assert repository.rbot("merge", FOLDER).code == 0
    assert repository.read("retrieval.lock") == whole


def test_merged_shards_equal_one_run(handbook):
    run_shards(handbook, 3)
    assert_merge_equals_one_run(handbook)


@pytest.mark.slow
@pytest.mark.parametrize("corpus", [True, False])
def test_the_merge_runs_nothing_of_the_users(app, monkeypatch, corpus):
    repository = app(corpus=corpus, stage="")
    change_search(repository, 'return ranked(query, k)[: int(__import__("os").environ["DEPTH"])]')
    monkeypatch.setenv("DEPTH", "3")
    repository.baseline()
    run_shards(repository, 2)
    monkeypatch.delenv("DEPTH")
    assert_merge_equals_one_run(repository)
    repository.write(".gitignore", "")
    assert "uncommitted changes" in repository.rbot("merge", FOLDER).err


@pytest.mark.slow
def test_scifact_in_shards_with_scores(tmp_path, data):
    shutil.copytree(data / "scifact", tmp_path / "data", copy_function=shutil.copyfile)
    repository = Repository(tmp_path)
    paths = 'corpus = "data/corpus.jsonl"\nqueries = "data/queries.jsonl"\n'
    repository.write("rbot.toml", f'{paths}labels = "data/qrels/test.tsv"\n[lock]\nscores = true\n')
    repository.baseline("--no-cache")
    run_shards(repository, 4)
    assert_merge_equals_one_run(repository)


def test_shards_that_are_not_one_whole_run_are_refused(handbook):
    def refusal(*paths):
        done = handbook.rbot("merge", *paths)
        assert done.code == 2
        return " ".join(done.err.split())

    run_shards(handbook, 2)
    one, two = (f"{FOLDER}/{number}-of-2.jsonl" for number in (1, 2))
    lock, text = handbook.read("retrieval.lock"), handbook.read(two)
    handbook.rbot("snapshot", "--shard", "3/3", "--output", "third.jsonl")
    assert "lacks shard `2/2`" in refusal(one)
    assert "is shard 1/2, and" in refusal(one, one, two)
    assert "is shard 3/3, and" in refusal(one, two, "third.jsonl")
    assert "is not a shard" in refusal("queries.jsonl")
    assert "does not exist" in refusal("nowhere")
    for damaged, told in [
        ("".join(text.splitlines(keepends=True)[:-1]), "does not hold the queries"),
        (text[:-40], "is damaged"),
        ("", "is not a shard"),
        (text.replace('"shard":1', '"shard":2'), "Upgrade rbot"),
    ]:
        handbook.write(two, damaged)
        assert told in refusal(FOLDER)
    handbook.write(two, "\ufeff" + text.replace("\n", "\r\n"))
    assert handbook.rbot("merge", FOLDER).code == 0
    handbook.write("docs/welcome.md", "Other words.")
    assert "other inputs than these: `corpus`" in refusal(FOLDER)
    assert handbook.read("retrieval.lock") == lock


@pytest.mark.parametrize("shard", ["0/2", "3/2", "2", "a/b", "1/0"])
def test_a_shard_is_counted_from_one(tmp_path, shard):
    done = Repository(tmp_path, git=False).rbot("snapshot", "--shard", shard)
    assert (done.code, "Write I/N" in done.err) == (2, True)


@pytest.mark.slow
def test_a_review_from_shards_is_that_of_one_run(app):
    repository = app()
    change_search(repository, "return ranked(query, k)[::-1]")
    run_shards(repository, 2)
    whole, merged = repository.check(), repository.check("--shards", FOLDER)
    assert failed(whole)
    assert all(whole[key] == merged[key] for key in ("gates", "metrics", "exposure", "queries"))


@pytest.mark.slow
def test_a_review_from_shards_still_finds_a_lock_that_the_base_does_not_give(app, monkeypatch):
    repository = app(stage="replay = true")
    change_search(repository, 'return ranked(query, k)[:: int(__import__("os").environ["STEP"])]')
    monkeypatch.setenv("STEP", "1")
    repository.baseline()
    repository.replace("app.py", "ranked(query, k)[", "ranked(query, k - 1)[")
    for step, disagrees in [("1", False), ("-1", True)]:
        monkeypatch.setenv("STEP", step)
        run_shards(repository, 1)
        gates = repository.check("--shards", FOLDER)["gates"]
        assert any("no longer gives what its lock says" in g["reason"] for g in gates) == disagrees


@pytest.mark.slow
def test_a_crash_in_a_shard_fails_the_merge_and_old_shards_pass_no_new_code(app):
    repository = app()
    run_shards(repository, 1)
    harm(repository)
    assert repository.rbot("check", "--shards", FOLDER).code == 2
    repository.replace("app.py", "k + 1", "k // 0")
    run_shards(repository, 1)
    assert repository.rbot("merge", FOLDER).code == 1
    assert "errors" in failed(repository.check("--shards", FOLDER))


def test_the_first_format_still_merges(tmp_path):
    repository = Repository(tmp_path, git=False)
    repository.write("rbot.toml", 'corpus = "docs"\nqueries = "queries.jsonl"\n')
    repository.write("docs/a.md", "Apples are red.")
    repository.write("queries.jsonl", '{"id": "q", "text": "red", "labels": [{"doc": "a.md"}]}')
    repository.rbot("snapshot")
    run_shards(repository, 1)
    path = f"{FOLDER}/1-of-1.jsonl"
    header, *lines = Repository(REPOSITORY / "tests/fixtures/formats", git=False).records(
        "shard-1.jsonl"
    )
    repository.write_records(
        path, [header | {"inputs": repository.records(path)[0]["inputs"]}, *lines]
    )
    assert_merge_equals_one_run(repository)


def test_the_manuals_commands_run(handbook):
    lines = "".join(re.findall(r"```sh\n(.*?)```", MANUAL, re.DOTALL)).splitlines()
    for line in lines:
        assert handbook.rbot(*shlex.split(line, comments=True)[1:]).code == 0, line


@pytest.mark.slow
def test_the_manuals_workflow_passes_the_linters_and_its_shards_merge(handbook, tmp_path):
    handbook.write(".github/workflows/rbot.yml", WORKFLOW.replace("COMMIT", "1" * 40))
    zizmor = [program("zizmor"), "--offline", "--strict-collection"]
    for linter in ([program("actionlint")], zizmor):
        command = [*linter, ".github/workflows/rbot.yml"]
        done = subprocess.run(command, cwd=handbook.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    job = yaml.safe_load(WORKFLOW)["jobs"]["shard"]
    (line,) = [step["run"] for step in job["steps"] if "--shard" in step.get("run", "")]
    numbers = job["strategy"]["matrix"]["shard"]
    for number in numbers:
        values = {"SHARD": number, "TOTAL": len(numbers), "RUNNER_TEMP": tmp_path / "temp"}
        words = shlex.split(re.sub(r"\$(\w+)", lambda m, v=values: str(v[m[1]]), line))
        assert handbook.rbot(*words[1:]).code == 0
    done = handbook.rbot("check", "--shards", tmp_path / "temp", "--locked", "--format", "json")
    assert json.loads(done.out)["verdict"] == "pass"


@pytest.mark.slow
def test_a_misspelt_watch_does_not_vouch_for_a_shard(tmp_path):
    repository = write_scored(Repository(tmp_path), "pass", stage='watch = ["sorce/**"]')
    run_shards(repository, 1)
    repository.write(".gitignore", "")
    assert "uncommitted changes" in repository.rbot("merge", FOLDER).err
