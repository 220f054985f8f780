"""Checkouts and machines other than a plain clone on one of GitHub's own runners."""

import json
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from rbot.config.action import REPORT_FILE, ActionInputs
from rbot.github.runner import run_rbot
from rbot.github.steps import output_folder, prepare
from rbot.vcs.git import Git, GitError
from rbot.vcs.remote import Remote
from support import help_desk
from support.actions_runner import ACTION, Job
from support.github_lfs import serve_lfs
from support.github_scenes import establish, tip, workflow
from support.github_server import FULL_NAME

pytestmark = pytest.mark.slow

APP = {
    "app.py": "def search(query): return [query.split()[0] + '.md']\n",
    "rbot.toml": help_desk.config(
        more='[stages.app]\ntype = "python"\ntarget = "app.py:search"\nreplay = true\n'
    ),
}


@pytest.fixture
def check_out(github, team, tmp_path, monkeypatch):
    """Do as actions/checkout does in a private repository. Returns the job's variables."""
    github.private = True
    monkeypatch.setenv("GIT_TERMINAL_PROMPT", "0")

    def run(trigger, *options, lfs=False):
        folder, remote = tmp_path / "work", Remote(f"{github.url}/{FULL_NAME}", github.token())
        folder.mkdir()
        variables = remote.environment() | ({} if lfs else {"GIT_LFS_SKIP_SMUDGE": "1"})
        for arguments in (
            ["init"],
            ["remote", "add", "origin", f"{remote.url}.git"],
            ["fetch", "--depth=1", *options, "origin", trigger.sha],
            ["checkout", "--detach", trigger.sha],
        ):
            Git(folder).run(*arguments, env=variables)
        monkeypatch.chdir(folder)
        monkeypatch.setenv("GITHUB_WORKSPACE", str(folder))
        return team.environment(trigger)

    return run


def review(job):
    """The report of the Action's two steps, of which only the first has the token."""
    options, environ = ActionInputs(mode="check"), {**os.environ, **job}
    prepare(options, environ)
    path = output_folder(options, environ) / REPORT_FILE
    finished = run_rbot(["check", "--format", "json", "--output", str(path)], environ)
    assert finished.code in (0, 1), finished.error
    return json.loads(path.read_text())


def recall(report):
    return [report["metrics"]["recall@1"][side] for side in ("base", "head")]


@pytest.mark.parametrize("left_out", ["blob:none", "tree:0"])
def test_a_partial_clone_of_a_private_repository_has_its_baseline(team, check_out, left_out):
    team.push(help_desk.project())
    job = check_out(team.propose(help_desk.harmful()), f"--filter={left_out}")
    assert recall(review(job)) == [1, 0]


def test_a_base_whose_files_cannot_be_fetched_is_not_taken_for_a_new_project(team, check_out):
    base = team.push(help_desk.project()).sha
    job = check_out(team.propose(help_desk.harmful()), "--filter=blob:none", "--depth=2")
    finished = run_rbot(["check"], {**os.environ, **job})
    assert finished.code == 2 and base[:7] in finished.error and "partial clone" in finished.error


def test_the_bases_version_of_a_document_in_lfs_is_fetched(github, team, check_out, monkeypatch):
    serve_lfs(github, team, monkeypatch)
    team.push(help_desk.project() | {".gitattributes": "*.md filter=lfs -text\n"})
    assert github.git("show", "main:docs/travel.md").startswith("version ")
    report = review(check_out(team.propose(help_desk.reworded("travel")), lfs=True))
    assert report["verdict"] == "pass" and recall(report) == [1, 1] and not report["warnings"]


def test_lfs_files_that_the_checkout_left_out_are_not_needed(github, team, check_out, monkeypatch):
    serve_lfs(github, team, monkeypatch)
    logo = {".gitattributes": "*.png filter=lfs -text\n", "logo.png": "A picture."}
    team.push(help_desk.project() | APP | logo)
    report = review(check_out(team.propose({"app.py": APP["app.py"] + "\n"})))
    assert report["verdict"] == "pass" and recall(report) == [1, 1]


def test_in_a_container_the_checkout_of_another_user_is_trusted(team, check_out, monkeypatch):
    team.push(help_desk.project() | APP)
    job = check_out(team.propose({"app.py": "def search(query): return ['billing.md']\n"}))
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    assert recall(review(job)) == [1, 1 / 8]
    with pytest.raises(GitError, match="dubious ownership"):
        Git.find(team.clone)


def test_a_python_that_cannot_find_its_library_runs_rbot_and_no_code_of_the_users(tmp_path):
    library = (sysconfig.get_config_var("INSTSONAME") or "").encode()
    binary = Path(sys.executable).resolve().read_bytes()
    if sys.platform != "linux" or b".so" not in library or library not in binary:
        pytest.skip("this Python has no shared library to lose")
    tool, hidden = tmp_path / "tool", library.replace(b"python", b"hidden")
    for name in ("bin", "lib"):
        (tool / name).mkdir(parents=True)
    (tool / "bin/python").write_bytes(binary.replace(library, hidden))
    (tool / "bin/python").chmod(0o755)
    home = Path(sysconfig.get_path("stdlib"))
    (tool / "lib" / home.name).symlink_to(home)
    (tool / "lib" / hidden.decode()).symlink_to(home.parent / library.decode())
    assert subprocess.run([tool / "bin/python", "-V"], capture_output=True).returncode == 127

    job = {"PATH": os.defpath, "LD_LIBRARY_PATH": "/opt/cuda", "RUNNER_TEMP": tmp_path}
    step = {"PYTHON": tool / "bin/python", "GITHUB_ACTION_PATH": ACTION}
    step["GITHUB_OUTPUT"] = tmp_path / "output"
    subprocess.run(["bash", ACTION / "install.sh", "locate"], env=job | step, check=True)
    outputs = dict(re.findall(r"(\w+)=(.*)", (tmp_path / "output").read_text()))
    Path(outputs["folder"], "bin").mkdir(parents=True)
    Path(outputs["folder"], "bin/python").symlink_to(tool / "bin/python")
    script = (
        f"import sys; sys.path[:0] = {sys.path!r}\n"
        "from rbot_retrieval.worker.programs import shared_variables\n"
        "print(shared_variables()['LD_LIBRARY_PATH'])"
    )
    assert subprocess.check_output([outputs["python"], "-c", script], env=job) == b"/opt/cuda\n"


def test_a_report_that_cannot_be_uploaded_fails_its_job(github, team, actions, monkeypatch):
    def refuse(job, given, outputs):
        # The stand-in's API has the path of an Enterprise Server, where no upload is expected.
        job.context["github"]["api_url"] = github.url
        return False

    establish(team)
    monkeypatch.setattr(Job, "upload_artifact", refuse)
    run = actions.run(workflow(), team.propose({"README.md": ""}))
    assert run.results == {"start": "success", "review": "failure", "publish": "success"}, run.log
    assert "could not be uploaded" in run.job("review").messages("error")[0]
    assert github.conclusions(tip(github)) == {"rbot": "failure"}
