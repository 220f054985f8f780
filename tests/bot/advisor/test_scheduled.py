"""`rbot scheduled`, and `rbot advise` on a history."""

import json
from pathlib import Path

import pytest

from rbot_analyzers.report.advisor import SCHEMA, Advice
from rbot_analyzers.report.stored import parse_stored
from rbot_reporter.views.advisor import issue_body
from rbot_retrieval.system.errors import RbotError
from support.repository import Repository

FIXTURE = Path(__file__).parents[2] / "fixtures/formats/advice-1.json"
CHUNKS = '[chunker]\ntype = "fixed"\nsize = 100\n'


@pytest.fixture
def job(tmp_path, history):
    def job(repository):
        done = repository.rbot("scheduled", "--output", tmp_path / "out", "--history", history)
        assert done.code == 0, done.err
        return {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}

    return job


def check(repository):
    return {"report.json": json.dumps(repository.check()).encode()}


@pytest.mark.slow
def test_a_first_run_really_runs_the_pipeline_though_its_lock_and_cache_are_current(tmp_path, job):
    repository = Repository.handbook(tmp_path / "handbook")
    files = job(repository)
    assert files.keys() == {"report.json", "forge.json", "advice.json", "advice.md"}
    report = json.loads(files["report.json"])
    assert report["head"]["source"] == "run" and report["latency"]["head"]["p50"] > 0
    assert report["pipeline"]["stages"][0]["latency"] and report["pipeline"]["causes"]
    assert repository.git("status", "--porcelain") == ""


def test_a_step_is_named_while_it_stands_and_clears_with_its_revert(desks, job, store, history):
    repository = desks(CHUNKS + "[advisor]\nbudget = 0\n[forge]\nshapes = ['case']\n").baseline()
    store("runs", check(repository))
    store("scheduled", job(repository))
    repository.replace("rbot.toml", "size = 100", "size = 25")
    culprit = repository.baseline().git("rev-parse", "HEAD")
    store("runs", check(repository), "Cut smaller @everyone </details>")
    files = job(repository)
    body = files["advice.md"].decode()
    assert f"fell from 1.000 to 0.000 at `{culprit[:7]}`" in body
    assert "@everyone" not in body and body.count("</details>") == body.count("<details>")
    store("scheduled", files)
    assert "It fell in a step" in repository.rbot("explain", "q1", "--history", history).out

    repository.replace("rbot.toml", "size = 25", "size = 100")
    store("runs", check(repository.baseline()))
    assert job(repository)["advice.md"] == b""


def test_any_two_runs_are_compared_by_commit_or_by_file(desks, store, history, advise, tmp_path):
    repository = desks(CHUNKS).baseline()
    store("runs", first := check(repository))
    repository.replace("rbot.toml", "size = 100", "size = 25")
    store("runs", check(repository.baseline()))
    (tmp_path / "saved.json").write_bytes(first["report.json"])
    for before in ("HEAD~1", "1", tmp_path / "saved.json"):
        found = advise(repository, "--history", history, "--compare", before, "main")
        assert (found["shared"], found["metrics"]["recall@1"]["delta"]) == (60, -1)
    assert "60 worse" in repository.rbot("advise", "--history", history, "--compare", 1, 2).out
    done = repository.rbot("advise", "--history", history, "--compare", "#9", "main")
    assert done.code == 2 and "no run of `#9`" in done.err
    assert "git fetch" in repository.rbot("advise", "--compare", "HEAD~1", "main").err


def test_parts_that_break_down_are_named_and_lose_no_other(desks, job, history):
    more = '[traces]\npath = "absent"\n[bench]\nsweep = { "chunker.size" = [-1] }\n'
    (history / "stray.txt").write_text("")
    files = job(desks(CHUNKS + more).baseline())
    assert files.keys() == {"report.json", "forge.json", "advice.json", "advice.md"}
    assert json.loads(files["advice.json"])["broken"].keys() == {"history", "traffic", "bench"}
    assert b"The traffic part broke down" in files["advice.md"]


def test_without_a_report_the_job_fails(desks, tmp_path):
    repository = desks(CHUNKS)
    repository.write("queries.jsonl", "{broken")
    done = repository.rbot("scheduled", "--output", tmp_path / "out")
    assert done.code == 2 and "queries.jsonl:1" in done.err


@pytest.mark.parametrize("shown", [False, True])
def test_hotspots_and_gaps_become_advice_and_their_text_needs_the_opt_in(desks, job, shown):
    settings = f'[traces]\npath = "log"\nshow_text = {str(shown).lower()}\n'
    repository = desks(f'{settings}[bench]\nbuiltins = ["dense"]\n')
    found = [
        {"query": f"desk{n % 60:02} team", "results": [f"d{n % 60}"], "segments": {"locale": "en"}}
        for n in range(300)
    ]
    lost = [
        {"query": f"zebra crossing {word}", "results": [], "segments": {"locale": "de"}}
        for word in ["rules", "paint", "width", "signs"] * 25
    ]
    repository.write_records("log/queries.jsonl", found + lost)
    files = job(repository.baseline())
    advice = {each["id"]: each for each in json.loads(files["advice.json"])["recommendations"]}
    assert advice["hotspot:no_results:locale=de"]["affected"] == advice["gaps"]["affected"] == 100
    assert advice["gaps"]["standing"] and "bench.json" in files
    assert {name for name, content in files.items() if b"zebra" in content} == (
        {"traffic.json", "advice.json", "advice.md"} if shown else set()
    )


def test_hidden_text_is_in_no_file(desks, job):
    files = job(desks(CHUNKS.replace("100", "25") + '[report]\ntext = "hide"\n').baseline())
    assert files["advice.md"] and not any(b"desk0" in content for content in files.values())


def stored(content):
    return parse_stored(Advice, content, "advice.json", what="advice", newest=SCHEMA, fix="")


def test_the_first_format_is_still_read_and_a_newer_one_asks_for_an_upgrade():
    advice = stored(FIXTURE.read_bytes())
    assert advice.recommendations[0].status == "holds" and advice.shifts[0].standing
    with pytest.raises(RbotError, match="Upgrade"):
        stored('{"schema": 2}')


def test_advice_that_names_a_run_it_lacks_is_refused():
    advice = json.loads(FIXTURE.read_bytes())
    with pytest.raises(RbotError, match="not in `runs`"):
        stored(json.dumps(advice | {"runs": advice["runs"][:1]}))


def test_an_empty_history_is_not_asked_for_again(desks, history, advise):
    notes = advise(desks(CHUNKS, 3), "--history", history)["notes"]
    assert "The history has no runs of this project, so there are no trends." in notes


@pytest.mark.slow
def test_no_error_is_quoted_while_the_corpus_is_private(desks, job):
    repository = desks(CHUNKS + '[traces]\npath = "absent"\n', 3)
    repository.write(".gitignore", "docs.jsonl\n")
    repository.git("rm", "-q", "--cached", "docs.jsonl")
    broken = json.loads(job(repository.baseline())["advice.json"])["broken"]
    assert broken == {"traffic": "The job's log has the error."}


def test_the_issue_fits_its_limit_in_whole_blocks():
    body = issue_body(stored(FIXTURE.read_bytes()), limit=2600)
    assert len(body.encode()) <= 2600 and "does not fit" in body and "Step down" in body
    assert body.count("<details>") == body.count("</details>") and body.count("```") % 2 == 0
