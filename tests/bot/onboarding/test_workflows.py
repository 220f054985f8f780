import re
import shutil
import subprocess
from dataclasses import fields

import pytest
import yaml

from rbot.config.action import ActionInputs
from rbot.onboarding.installs import install_steps
from rbot.onboarding.workflows import WorkflowSetup, render_workflows
from support.github_tools import REPOSITORY, program

PINNED = f"acme/rbot/action@{'1' * 40}"
SETUPS = {
    "plain": WorkflowSetup(PINNED),
    "one job": WorkflowSetup(PINNED, ("eval/rbot.toml",), lock="off", one_job=True),
    "monorepo": WorkflowSetup(
        PINNED,
        ("rbot.toml", "a: b/rbot.toml"),
        branch="1.0",
        extras=("onnx", "qdrant"),
        steps=install_steps(REPOSITORY, {"a: b/rbot.toml": [("python", "x.py")], "rbot.toml": []}),
        secrets=("OPENAI_API_KEY",),
    ),
}
ACTION_TEXT = (REPOSITORY / "action" / "action.yml").read_text()
INPUTS = yaml.safe_load(ACTION_TEXT)["inputs"]


def test_no_job_that_can_write_checks_out_or_runs_anything():
    for text in render_workflows(SETUPS["monorepo"]).values():
        workflow = yaml.safe_load(text)
        assert workflow["permissions"] == {}
        for job in workflow["jobs"].values():
            uses = [step.get("uses", "run") for step in job["steps"]]
            if "write" in job["permissions"].values():
                assert len(uses) == 1 and uses[0].startswith(PINNED)
            assert all(re.search(r"^run$|@[0-9a-f]{40}$", name) for name in uses)


def test_awkward_names_stay_strings():
    workflow = yaml.safe_load(render_workflows(SETUPS["monorepo"])[".github/workflows/rbot.yml"])
    assert workflow[True]["push"]["branches"] == ["1.0"]
    assert workflow["jobs"]["review"]["strategy"]["matrix"]["config"][1] == "a: b/rbot.toml"


def test_each_option_is_an_input_that_is_passed_on_and_documented():
    passed = dict(re.findall(r"RBOT_INPUT_(\w+): \$\{\{ inputs\.([\w-]+) }}", ACTION_TEXT))
    names = {field.name for field in fields(ActionInputs)} - {"summary"}
    assert passed == {name.upper(): name.replace("_", "-") for name in names}
    manual = (REPOSITORY / "docs" / "action.md").read_text()
    assert [name for name in INPUTS if f"| `{name}` |" not in manual] == []


def test_this_repositorys_workflows_are_those_that_init_writes():
    setup = WorkflowSetup("./action", ("bot/rbot/handbook/rbot.toml",), lock="off")
    for path, text in render_workflows(setup).items():
        assert (REPOSITORY / path).read_text() == text


def lint(folder):
    workflows = sorted(map(str, folder.glob(".github/workflows/*.yml")))
    zizmor = [program("zizmor"), "--offline", "--strict-collection"]
    for command in ([program("actionlint"), *workflows], [*zizmor, *workflows, "action"]):
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.slow
def test_the_action_and_this_repositorys_workflows_pass_the_linters():
    lint(REPOSITORY)


@pytest.mark.slow
@pytest.mark.parametrize("name", SETUPS)
def test_written_workflows_pass_the_linters(name, tmp_path):
    shutil.copytree(REPOSITORY / "action", tmp_path / "action")
    for path, text in render_workflows(SETUPS[name]).items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    lint(tmp_path)
