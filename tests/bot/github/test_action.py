"""The workflows that `rbot init` writes, and the real action.yml, from the event to GitHub."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from uv import find_uv_bin

from rbot.history import read_history
from support import help_desk
from support.actions_runner import Actions
from support.github_scenes import (
    ACTION,
    ONE_STEP,
    assert_lock_is_current,
    establish,
    rbot,
    tip,
    workflow,
)
from support.github_team import FORK

pytestmark = pytest.mark.slow


def test_first_set_up_of_a_private_repository(github, team, actions):
    github.private = True
    files = help_desk.project()
    del files["rbot.toml"]
    team.push(files)
    team.switch("change")
    rbot(team, "init", "--action", ACTION)
    written = (team.clone / ".github/workflows/rbot.yml").read_text()
    run = actions.run(written, team.propose({}))
    assert run.results == {"start": "success", "review": "success", "publish": "success"}, run.log
    assert [job.messages("warning") for job in run.jobs] == [[], [], []]
    assert github.conclusions(tip(github)) == {"rbot": "success"}
    assert len(github.comments_on(1)) == 1
    assert_lock_is_current(team, "change")


def test_three_pushes_leave_one_comment_regression_then_fix(github, team, actions):
    establish(team)
    seen = []
    for change in (help_desk.reworded("travel"), help_desk.harmful(), help_desk.project()):
        run = actions.run(ONE_STEP % "comment: always", team.propose(change))
        outputs = run.job("review").steps["rbot"]["outputs"]
        (comment,) = github.comments_on(1)
        seen.append((outputs["verdict"], run.results["review"], "❌" in comment))
        assert outputs["url"].endswith(f"/actions/runs/{run.id}") and run.job("review").summary
        with open(outputs["report"]) as report:  # noqa: PTH123
            assert json.load(report)["verdict"] == outputs["verdict"]
    assert seen == [
        ("pass", "success", False),
        ("fail", "failure", True),
        ("pass", "success", False),
    ]


def test_a_failure_stays_red_until_it_is_accepted(github, team, actions):
    establish(team)
    run = actions.run(workflow(), team.propose(help_desk.harmful()))
    assert run.results == {"start": "success", "review": "failure", "publish": "success"}, run.log
    assert tip(github) == github.pulls[1].head and "FAIL: " in run.job("review").log
    (check,) = github.check_runs
    blamed = {(a["path"], a["start_line"]) for a in check["output"]["annotations"]}
    assert check["conclusion"] == "failure" and ("rbot.toml", 7) in blamed
    assert {path.name for path in run.artifacts["rbot-report"].iterdir()} == {
        "report.json",
        "retrieval.lock",
    }

    team.switch("change")
    rbot(team, "accept", "--reason", "Small chunks suit the new model.")
    run = actions.run(workflow(), team.propose({}))
    assert run.results == {"start": "success", "review": "success", "publish": "success"}, run.log
    assert github.conclusions(tip(github)) == {"rbot": "success"}
    assert "Small chunks suit" in github.comments_on(1)[0]


def test_with_a_moved_base_the_committed_lock_describes_the_branch(github, team, actions):
    github.private = True
    establish(team)
    team.propose(help_desk.reworded("travel"))
    # The base's own harm, with a lock that is now stale, is not this pull request's.
    team.push({"docs/parking.md": "Gone.\n"})
    run = actions.run(workflow(lock="commit"), team.synchronize(1))
    assert run.results == {"start": "success", "review": "success", "publish": "success"}, run.log
    committed = tip(github)
    assert github.git("diff", "--name-only", github.pulls[1].head, committed) == "retrieval.lock"
    assert_lock_is_current(team, "change")

    actions.run(workflow(lock="commit"), team.synchronize(1))
    assert tip(github) == committed


def test_taking_an_edit_back_takes_its_lock_back(github, team, actions):
    establish(team)
    for change in (help_desk.reworded("travel"), help_desk.project()):
        actions.run(workflow(lock="commit"), team.propose(change))
    assert github.git("diff", "--name-only", "main", "change") == ""


def test_verify_fails_on_a_stale_lock_and_gives_the_command(github, team, actions):
    establish(team)
    run = actions.run(workflow(lock="verify"), team.propose(help_desk.reworded("travel")))
    assert run.results["review"] == "failure"
    assert "rbot snapshot" in github.comments_on(1)[0] and tip(github) == github.pulls[1].head


def test_a_queue_and_then_on_merge_refreshes_the_default_branch(github, team, actions):
    establish(team)
    text = workflow(lock="on-merge")
    actions.run(text, team.propose(help_desk.reworded("travel")))
    assert tip(github) == github.pulls[1].head

    team.propose(help_desk.harmful(), "other")
    queued = team.enqueue(2)
    assert actions.run(text, queued).results["review"] == "failure"
    assert github.conclusions(queued.sha) == {"rbot": "failure"} and github.comments_on(2) == []

    merge = team.merge(1)
    run = actions.run(text, merge)
    assert run.results == {"review": "success", "publish": "success"}, run.log
    assert github.git("rev-parse", "main^") == merge.sha
    assert_lock_is_current(team, "main")
    (project,) = read_history("rbot-data", team.clone).projects
    assert [entry.commit for entry in project.runs] == [merge.sha]
    assert [entry.number for entry in project.pulls if entry.closed_at] == [1]


def test_a_fork_is_published_by_the_second_workflow(github, team, actions):
    establish(team)
    trigger = team.propose(help_desk.harmful(), repository=FORK)
    first = actions.run(workflow(), trigger)
    assert first.results == {"review": "failure"} and github.writes == []
    assert "❌" in first.job("review").summary

    second = actions.run(workflow("rbot-forks"), team.completed(first.id, trigger))
    assert second.results == {"publish": "success"}, second.log
    assert f"/actions/runs/{first.id}" in github.comments_on(1)[0]
    assert github.conclusions(github.pulls[1].head) == {"rbot": "failure"}
    assert github.pushed_bytes == []


def test_dependabot_is_left_to_the_second_workflow_too(github, team, actions):
    establish(team)
    trigger = team.propose(help_desk.reworded("travel"), actor="dependabot[bot]")
    first = actions.run(workflow(), trigger)
    assert first.results == {"review": "success"}, first.log
    actions.run(workflow("rbot-forks"), team.completed(first.id, trigger))
    assert github.conclusions(tip(github)) == {"rbot": "success"} and github.pushed_bytes == []


def test_a_monorepo(github, team, actions):
    folders = ("help/", "quiet/", "shop/")
    establish(team, *folders)
    text = workflow(configs=tuple(f"{folder}rbot.toml" for folder in folders), lock="commit")
    actions.run(
        text, team.propose(help_desk.reworded("travel", "help/") | help_desk.harmful("shop/"))
    )
    assert github.git("diff", "--name-only", "change^", "change") == "help/retrieval.lock"
    assert len(github.comments_on(1)) == 1
    assert github.conclusions(tip(github)) == {
        "rbot: help": "success",
        "rbot: quiet": "success",
        "rbot: shop": "failure",
    }


def test_a_broken_config_is_published_as_a_failure(github, team, actions):
    establish(team)
    run = actions.run(workflow(), team.propose({"rbot.toml": "querys = 1\n"}))
    assert run.results == {"start": "success", "review": "failure", "publish": "success"}
    assert "querys" in run.job("review").messages("error")[0]
    assert "could not finish" in github.comments_on(1)[0]
    assert github.conclusions(tip(github)) == {"rbot": "failure"}


def test_removing_the_config_does_not_turn_the_check_green(github, team, actions):
    establish(team)
    run = actions.run(workflow(), team.propose({"rbot.toml": None}))
    assert run.results == {"start": "success", "review": "failure", "publish": "success"}, run.log
    assert "turns the review off" in github.comments_on(1)[0]
    assert github.conclusions(tip(github)) == {"rbot": "failure"}


def test_an_edit_that_removes_an_answer_is_marked_with_its_label(github, team, actions):
    establish(team)
    actions.run(ONE_STEP % "", team.propose({"docs/travel.md": "# travel\n\nAsk around.\n"}))
    notes = github.check_runs[0]["output"]["annotations"]
    assert {(n["path"], n["start_line"]) for n in notes} == {
        ("docs/travel.md", 3),
        ("queries.jsonl", 3),
    }


def test_informational_mode_never_fails_the_job(github, team, actions):
    establish(team)
    for change in (help_desk.harmful(), {"rbot.toml": "broken"}):
        run = actions.run(ONE_STEP % "informational: true", team.propose(change))
        assert run.results == {"review": "success"}, run.log
        assert github.conclusions(tip(github)) == {"rbot": "neutral"}


def test_other_events_end_cleanly_and_bad_inputs_do_not(github, team, actions):
    team.push(help_desk.project())
    for name in ("issue_comment", "schedule"):
        assert actions.run(ONE_STEP % "", team.on_main(name)).results == {"review": "success"}
    trigger = team.propose(help_desk.harmful())
    mistyped = actions.run(ONE_STEP % "lock: comit", trigger).job("review")
    assert mistyped.failed and "on-merge" in mistyped.messages("error")[0]
    trigger.name = "pull_request_target"
    refused = actions.run(ONE_STEP % "", trigger).job("review")
    assert refused.failed and "pull_request_target" in refused.messages("error")[0]
    assert github.requests == [] and not refused.summary


RETRIEVER = """
import importlib.util, os, subprocess, sys

def search(query, k):
    print("::add-mask::pass", flush=True)
    print("text ##[error]forged", file=sys.stderr, flush=True)
    settings = subprocess.run(["git", "config", "--list"], capture_output=True, text=True).stdout
    assert "extraheader" not in settings
    assert not any("ghs_" in value for value in os.environ.values())
    assert "GITHUB_OUTPUT" not in os.environ and "GITHUB_ENV" not in os.environ
    assert importlib.util.find_spec("rbot") is None, "this is rbot's interpreter"
    return [query.split()[0] + ".md"]
"""


def test_user_code_has_its_own_python_no_token_and_no_say_in_the_runner(github, team, actions):
    github.private = True
    team.push({"README.md": ""})
    stage = '[stages.app]\ntype = "python"\ntarget = "app.py:search"\n'
    files = help_desk.project() | {"app.py": RETRIEVER, "rbot.toml": help_desk.config(more=stage)}
    job = actions.run(ONE_STEP % "", team.propose(files)).job("review")
    assert not job.failed, job.log
    assert job.commands == []


def test_hidden_text_reaches_no_output(github, team, actions):
    hide = '[report]\ntext = "hide"\n'
    establish(team, files={"rbot.toml": help_desk.config(more=hide)})
    run = actions.run(workflow(), team.propose({"rbot.toml": help_desk.config(20, hide)}))
    assert github.conclusions(tip(github)) == {"rbot": "failure"}
    published = [run.log, run.job("review").summary, str(github.comments), str(github.check_runs)]
    published += [path.read_text() for path in run.artifacts["rbot-report"].iterdir()]
    published.append(github.git("show", "rbot-data"))
    assert not re.search(r"written request|travel desk", "".join(published))


COUNTING = """
import pathlib

def search(query, k):
    with pathlib.Path(%r).open("a") as calls:
        calls.write("call\\n")
    return [query.split()[0] + ".md"]
"""


@pytest.mark.parametrize(("watch", "runs"), [('watch = ["app.py"]', False), ("", True)])
def test_an_unrelated_change_is_silent_and_skips_code_that_says_what_it_reads(
    github, team, actions, tmp_path, watch, runs
):
    calls = tmp_path / "calls"
    stage = f'[stages.app]\ntype = "python"\ntarget = "app.py:search"\n{watch}\n'
    files = {"app.py": COUNTING % str(calls), "rbot.toml": help_desk.config(more=stage)}
    establish(team, files=files | {".gitignore": "__pycache__\n"})
    calls.unlink()
    run = actions.run(workflow(), team.propose({"README.md": "Hello.\n"}))
    assert run.results == {"start": "success", "review": "success", "publish": "success"}, run.log
    assert calls.exists() == runs and github.comments == [] and github.pushed_bytes == []
    assert github.conclusions(tip(github)) == {"rbot": "success"}


def test_embeddings_are_kept_from_one_run_to_the_next(github, team, actions, tmp_path):
    calls = tmp_path / "calls"
    embedder = (
        "def embed(texts):\n"
        f"    open({str(calls)!r}, 'a').write('.' * len(texts))\n"
        f"    return [[1.0 * (topic in text) for topic in {help_desk.TOPICS}] for text in texts]\n"
    )
    stage = '[stages.dense]\ntype = "dense"\nembedder = "app.py:embed"\nwatch = ["app.py"]\n'
    files = {"app.py": embedder, "rbot.toml": help_desk.config(more=stage)}
    establish(team, files=files | {".gitignore": "__pycache__\n"})
    embedded = []
    for topic in ("travel", "parking"):
        calls.write_text("")
        run = actions.run(ONE_STEP % "", team.propose(help_desk.reworded(topic)))
        assert run.results == {"review": "success"}, run.log
        embedded.append(len(calls.read_text()))
    # Eight passages and eight queries, then the edited passage. Each run also asks for the edited
    # passage in its own words.
    assert embedded == [17, 2]


DOWNLOADING = """
import pathlib

home = pathlib.Path.home() / ".cache/huggingface"
model = home / "hub/models--acme--small/weights"
if not model.exists():
    model.parent.mkdir(parents=True)
    model.touch()
    (home / "token").touch()
    with open(%r, "a") as downloads:
        downloads.write(".")

def search(query): return [query.split()[0] + ".md"]
"""


def test_a_model_is_downloaded_once_and_its_token_is_not_cached(team, actions, tmp_path):
    downloads = tmp_path / "downloads"
    stage = '[stages.app]\ntype = "python"\ntarget = "app.py:search"\nreplay = true\n'
    files = {"app.py": DOWNLOADING % str(downloads), "rbot.toml": help_desk.config(more=stage)}
    team.push(help_desk.project() | files)
    for topic in ("travel", "parking"):
        run = actions.run(ONE_STEP % "", team.propose(help_desk.reworded(topic)))
        assert run.results == {"review": "success"}, run.log
    (kept,) = [path for key, path in actions.caches.items() if key.startswith("models")]
    assert downloads.read_text() == "." and list(kept.rglob("token")) == []


def test_the_action_installs_rbot_from_its_checkout_once(github, team, tmp_path):
    actions = Actions(github, tmp_path / "actions", reuse_environment=False)
    establish(team)
    # The team's settings for uv are for its own packages.
    text = workflow(lock="commit") + "env: {UV_REQUIRE_HASHES: '1'}\n"
    run = actions.run(text, trigger := team.propose(help_desk.reworded("travel")))
    assert run.results == {"start": "success", "review": "success", "publish": "success"}, run.log
    assert github.conclusions(tip(github)) and tip(github) != github.pulls[1].head
    assert "instead of uv" not in run.log
    github.enable_pages()
    site = actions.run(workflow("rbot-site"), team.completed(run.id, trigger))
    assert site.results == {"build": "success", "deploy": "success"}, site.log
    assert list(site.job("deploy").temp.rglob("scipy-*.dist-info")) == []
    (environment,) = [path for key, path in actions.caches.items() if key.startswith("rbot-env")]
    installed = {path.name.partition("-")[0] for path in environment.rglob("*.dist-info")}
    assert "rbot_ci" in installed and installed.isdisjoint({"rbot", "pytest"})

    (environment / "from-the-cache").touch()
    job = actions.run(ONE_STEP % "", team.propose(help_desk.project())).job("review")
    assert not job.failed and list(job.temp.glob("*/from-the-cache")), job.log


@pytest.mark.parametrize(
    "locking",
    ["lock", "tool run poetry lock", "pip compile pyproject.toml -o requirements.txt"],
    ids=["uv", "poetry", "pip"],
)
def test_an_app_runs_with_its_locked_packages_and_its_secret(team, actions, locking):
    app = (
        "import os, six\n"
        "assert six.__version__ == '1.15.0' and os.environ['DESK_KEY'] == 'open sesame'\n"
        "def search(query): return [query.split()[0] + '.md']\n"
    )
    project = '[project]\nname = "desk"\nversion = "1"\nrequires-python = ">=3.11"\n'
    stage = '[stages.app]\ntype = "python"\ntarget = "api/app.py:search"\nreplay = true\n'
    files = {"api/app.py": app, "web/page.py": "", "rbot.toml": help_desk.config(more=stage)}
    team.commit(
        help_desk.project() | files | {"pyproject.toml": f'{project}dependencies = ["six==1.15.0"]'}
    )
    subprocess.run([find_uv_bin(), *locking.split()], cwd=team.clone, check=True)
    rbot(team, "init", "--action", ACTION, "--lock", "off")
    team.commit({})
    team.push_head("main")
    text = (team.clone / ".github/workflows/rbot.yml").read_text()
    actions.secrets["DESK_KEY"] = "open sesame"
    run = actions.run(text, team.propose({"api/app.py": f"{app}\n"}))
    assert run.results == {"start": "success", "review": "success", "publish": "success"}, run.log


def test_a_build_is_kept_between_runs(team, actions, tmp_path):
    builds = tmp_path / "builds"
    stage = '[stages.app]\ntype = "python"\ntarget = "app.py:search"\nbuild = "python ingest.py"\n'
    files = {
        "rbot.toml": help_desk.config(more=f'{stage}watch = ["*.py"]\n'),
        "ingest.py": f"open({str(builds)!r}, 'a').write('.')\nopen('index', 'w').write('.md')\n",
        "app.py": "def search(query): return [query.split()[0] + open('index').read()]\n",
    }
    establish(team, files=files)
    counts = []
    for lines in (1, 2):
        builds.write_text("")
        run = actions.run(ONE_STEP % "", team.propose({"app.py": files["app.py"] + "\n" * lines}))
        assert run.results == {"review": "success"}, run.log
        counts.append(len(builds.read_text()))
    assert counts == [1, 0]


def test_only_the_job_that_runs_the_pipeline_has_the_plugins(github, team, tmp_path):
    example = Path(__file__).parents[3] / "examples/plugin"
    names = (
        "pyproject.toml",
        "notebook_plugin.py",
        "rbot.toml",
        "questions.txt",
        "docs/brewing.ipynb",
    )
    files = {name: (example / name).read_text("utf-8") for name in names}
    team.push(files)
    text = re.sub(r"( +)mode: (check|publish)\n", r"\g<0>\1plugins: ./\n", workflow(lock="off"))
    actions = Actions(github, tmp_path / "actions", reuse_environment=False)
    harmed = files["rbot.toml"].replace("most = 2", "most = 1")
    run = actions.run(text, team.propose({"rbot.toml": harmed}))
    assert run.results["publish"] == "success", run.log
    assert "top_heavy@2" in github.comments_on(1)[0].replace("\\", "")
    assert list(run.job("publish").temp.rglob("notebook_plugin*")) == []
    (environment,) = [path for key, path in actions.caches.items() if key.startswith("rbot-env")]
    assert list(environment.rglob("notebook_plugin*")) == []
