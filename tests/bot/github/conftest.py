import json
from pathlib import Path

import pytest

from rbot.config.action import ActionInputs
from rbot.github.publication import publish
from rbot.github.retries import Retries
from support.actions_runner import Actions
from support.github_reports import CONFIG
from support.github_server import StandInGitHub
from support.github_steps import Steps
from support.github_team import Team
from support.github_tools import require_description


@pytest.fixture
def github(tmp_path):
    with StandInGitHub(tmp_path / "github") as server:
        yield server


@pytest.fixture
def team(github, tmp_path):
    return Team(github, tmp_path / "clone")


@pytest.fixture
def actions(github, tmp_path):
    require_description()
    return Actions(github, tmp_path / "actions")


@pytest.fixture
def steps(team):
    return Steps(team)


@pytest.fixture
def pull(team):
    team.push({"rbot.toml": CONFIG, "guide.md": CONFIG})
    return team.propose({"guide.md": CONFIG + "more\n"})


@pytest.fixture
def send(team):
    """Publish a report for an event. The waits between attempts are noted instead of slept."""

    def send(report, trigger, files=None, token=None, run_id=None, **options):
        environ = team.environment(trigger, token, run_id)
        folder = Path(environ["RUNNER_TEMP"])
        if report is not None:
            text = report if isinstance(report, str) else json.dumps(report)
            (folder / "report.json").write_text(text)
        for name, text in (files or {}).items():
            (folder / name).write_text(text)
        send.summary = folder / "summary.md"
        retries = Retries(send.waits.append)
        return publish(folder / "report.json", ActionInputs(**options), environ, retries)

    send.waits = []
    return send
