"""Workflows, and a repository that already uses rbot, for scenarios that run the Action."""

import subprocess
import sys

from rbot.onboarding.workflows import WorkflowSetup, render_workflows
from support import help_desk
from support.github_server import git

ACTION = f"acme/rbot/action@{'1' * 40}"
ONE_STEP = """
on: {pull_request: , pull_request_target: , issue_comment: , schedule: }
jobs:
  review:
    permissions: {contents: read, pull-requests: write, checks: write}
    env: {GITHUB_TOKEN: "${{ github.token }}"}
    steps:
      - {uses: actions/checkout@v7, with: {persist-credentials: false}}
      - {id: rbot, uses: acme/rbot/action@v1, with: {%s}}
"""


def workflow(name="rbot", **setup):
    return render_workflows(WorkflowSetup(ACTION, **setup))[f".github/workflows/{name}.yml"]


def rbot(team, *arguments):
    done = subprocess.run(
        [sys.executable, "-m", "rbot", *arguments], cwd=team.clone, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def establish(team, *folders, files=None):
    """Put projects and their locks on main."""
    for folder in folders or [""]:
        team.commit(help_desk.project(folder) | (files or {}))
        rbot(team, "snapshot", "--config", f"{folder}rbot.toml")
    team.commit({})
    return team.push_head("main")


def tip(github, branch="change"):
    return github.git("rev-parse", branch)


def assert_lock_is_current(team, branch):
    team.switch(branch)
    rbot(team, "snapshot")
    assert git(team.clone, "status", "--porcelain") == ""
