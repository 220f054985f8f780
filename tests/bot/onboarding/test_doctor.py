import json
import re
import shutil

import pytest

from rbot.onboarding.audit import audit_workflows
from rbot.onboarding.source import UNNAMED
from rbot.onboarding.uses import find_uses
from rbot.onboarding.workflows import WorkflowSetup, render_workflows
from support import help_desk
from support.github_server import git

PINNED = f"acme/rbot/action@{'1' * 40}"
STAGE = '[stages.app]\ntype = "python"\ntarget = "app.py:search"\n'


@pytest.fixture
def project(folder):
    folder.write(help_desk.project() | render_workflows(WorkflowSetup(PINNED)))
    folder.rbot("snapshot")
    return folder


def complaints(folder, code):
    findings = json.loads(folder.rbot("doctor", "--format", "json", code=code))["findings"]
    return [
        f"{f['status']} {f['subject']}: {f['message']}" for f in findings if f["status"] != "ok"
    ]


def test_a_sound_set_up_is_shown_to_stop_broken_results(project):
    before = project.contents()
    told = project.rbot("doctor")
    assert "The set-up works " in told and "recall@1 1.000" in told and "is current" in told
    assert "Empty results fail" in told and "shuffled between queries fail" in told
    assert project.contents() == before


def test_documents_in_lfs_need_a_checkout_that_fetches_them(project):
    project.write({".gitattributes": "*.png filter=lfs\n", "logo.png": ""})
    git(project.root, "add", "--all")
    assert complaints(project, 0) == []
    project.write({".gitattributes": "docs/travel.md filter=lfs\n"})
    (problem,) = complaints(project, 1)
    assert "Git LFS keeps `docs/travel.md`" in problem
    shutil.rmtree(project.root / ".github")
    project.rbot("init", "--action", PINNED)
    assert "lfs: true" in project.read(".github/workflows/rbot.yml")
    assert complaints(project, 0) == []


def test_dependabot_is_said_to_need_secrets_of_its_own(project):
    project.write(render_workflows(WorkflowSetup(PINNED, secrets=("DESK_KEY",))))
    told = project.rbot("doctor")
    assert "Secrets and variables → Dependabot" in told and "warning" not in told
    project.write({".github/dependabot.yml": "version: 2\n"})
    (warning,) = complaints(project, 0)
    assert "`DESK_KEY`" in warning and "Dependabot" in warning


def test_a_site_that_only_deploy_pages_deploys_is_said_to_lag(project):
    path = ".github/workflows/rbot-site.yml"
    start = project.read(path).partition("      - id: pages")[0]
    project.write({path: f"{start}      - uses: actions/deploy-pages@v5\n"})
    (warning,) = complaints(project, 0)
    assert "until the default branch moves" in warning


def test_gates_that_would_pass_shuffled_results_are_a_problem(project):
    project.write({"rbot.toml": help_desk.config(more="[gates]\nrules = []\n")})
    project.edit("rbot.toml", "k = 1", "k = 8")
    project.rbot("snapshot")
    assert complaints(project, 1) == [
        "problem gates: Results shuffled between queries would pass.",
        "warning gates: The same hits in a shuffled order would pass.",
    ]


@pytest.mark.parametrize(
    ("files", "code", "expected"),
    [
        ({"rbot.toml": "querys = 1\n"}, 1, "problem config: rbot.toml:1"),
        ({"queries.jsonl": "{oops\n"}, 1, "problem labels: queries.jsonl:1"),
        ({"queries.jsonl": '{"text": "travel"}\n{"text": "laptop"}\n'}, 0, "and no labels"),
        ({"docs/travel.md": "# travel\n"}, 0, "warning labels: 1 label drifted"),
        (help_desk.reworded("travel"), 0, "`retrieval.lock` is stale: `corpus` changed"),
        ({"retrieval.lock": "<<<<<<< ours\n"}, 1, "problem lock"),
        ({".gitignore": "*.lock\n"}, 0, "git ignores `retrieval.lock`"),
        ({".gitignore": "docs\n"}, 0, "warning corpus: git does not hold"),
        ({"app.py": "def search(query, k): ...\n"}, 0, "No stage runs your own code"),
        (
            {"rbot.toml": help_desk.config(more=STAGE), "app.py": "def search(query, k): 1 / 0\n"},
            1,
            "ZeroDivisionError",
        ),
        (
            {
                "rbot.toml": help_desk.config(more=STAGE),
                "app.py": "def search(query, k): return [query.split()[0] + '.md']\n",
            },
            0,
            "may not rerun your code",
        ),
    ],
)
@pytest.mark.slow
def test_each_fault_is_named(project, files, code, expected):
    project.write(files)
    assert expected in "\n".join(complaints(project, code))


def test_without_a_config_it_says_how_to_get_one(folder):
    assert "rbot init" in folder.rbot("doctor", code=2)


def audit(folder, config="rbot.toml", extras=(), has_remote=True):
    findings = audit_workflows(find_uses(folder.root), config, extras, has_remote=has_remote)
    return [f"{finding.status}: {finding.message} {finding.fix}" for finding in findings]


@pytest.mark.parametrize(
    "setup",
    [
        WorkflowSetup(PINNED),
        WorkflowSetup(PINNED, lock="off", one_job=True),
        WorkflowSetup("./action", ("a/rbot.toml", "pyproject.toml"), lock="on-merge"),
    ],
    ids=["plain", "one job", "monorepo"],
)
def test_the_workflows_that_init_writes_raise_no_complaint(folder, setup):
    folder.write(render_workflows(setup) | {".github/workflows/other.yml": "not: [yaml"})
    for config in setup.configs:
        (finding,) = audit(folder, config)
        assert finding.startswith("ok")


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("rbot", "checks: write", "checks: read", "problem: .* Add `checks: write`"),
        ("rbot", "contents: write", "contents: read", "problem: .* may not commit the lock"),
        ("rbot", "contents: read\n", "contents: write\n", "warning: .* a token that can write"),
        ("rbot", "  pull_request:", "  pull_request_target:", "problem: .* refuses"),
        ("rbot", "  pull_request:", "  pull_request:\n    paths: [docs]", "warning: .* pending"),
        ("rbot", "  merge_group:\n", "", "warning: .* merge queue"),
        ("rbot", "credentials: false", "credentials: true", "warning: .* leaves its token"),
        ("rbot", "check\n          lock: auto", "check", "problem: .* differ in `lock`"),
        ("rbot", "synchronize, ", "", "warning: .* no check"),
        ("rbot-commands", "statuses: write", "statuses: read", "warning: .* hide the check"),
        ("rbot", ", edited]", "]", "warning: .* gets another base.* `rbot init --force`"),
        ("rbot", "history: true", "check-run: false", "problem: .* never ends"),
        ("rbot", "history: true", "token: ${{ secrets.APP }}", "problem: .* does not end it"),
        ("rbot-commands", "commands: true", "", "warning: .* lack: `/rbot accept`"),
        ("rbot-commands", "actions: read", "actions: none", "problem: .* Add `actions: read`"),
        ("rbot", "mode: publish", "mode: publish\n          config: a.toml", "No job publishes"),
        ("rbot-forks", "mode: publish", "mode: publish\n          config: a.toml", "Dependabot"),
        ("rbot-forks", "with:", "with:\n          informational: true", "in `informational`"),
        ("rbot", "1" * 40, "main", "warning: .* not pinned"),
        ("rbot", "name: rbot", "name: Retrieval", "problem: .* waits for no workflow"),
        ("rbot-forks", "actions: read", "actions: none", "problem: .* Add `actions: read`"),
        ("rbot-schedule", "history: true", "advice-issue: true", "problem: .* `issues: write`"),
    ],
)
def test_an_edit_that_breaks_a_workflow_is_named(folder, name, old, new, expected):
    folder.write(render_workflows(WorkflowSetup(PINNED)))
    folder.edit(f".github/workflows/{name}.yml", old, new)
    assert re.search(expected, "\n".join(audit(folder)))


def test_a_project_or_an_extra_that_the_workflows_lack(folder):
    assert "No workflow uses" in audit(folder)[0]
    folder.write(render_workflows(WorkflowSetup(PINNED)))
    assert "problem: No workflow reviews `shop/rbot.toml`" in audit(folder, "shop/rbot.toml")[0]
    assert "`extras: onnx`" in audit(folder, extras=["onnx"])[0]


def test_the_placeholder_is_a_problem_once_there_is_a_remote(folder):
    folder.write(render_workflows(WorkflowSetup(UNNAMED)))
    assert audit(folder, has_remote=False)[0].startswith("warning: The workflows cannot start")
    assert audit(folder)[0].startswith("problem: The workflows cannot start")


def test_a_short_workflow_written_by_hand(folder):
    steps = f"[{{uses: actions/checkout@v7}}, {{uses: {PINNED}}}]"
    folder.write({".github/workflows/a.yaml": f"on: pull_request\njobs:\n  a:\n    steps: {steps}"})
    assert "declares no permissions" in audit(folder)[0]
    folder.edit(".github/workflows/a.yaml", "jobs:", "permissions: read-all\njobs:")
    assert "may not comment" in audit(folder)[0]
