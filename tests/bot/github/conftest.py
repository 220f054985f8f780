import pytest

from support.github_server import StandInGitHub
from support.github_team import Team


@pytest.fixture
def github(tmp_path):
    with StandInGitHub(tmp_path / "github") as server:
        yield server


@pytest.fixture
def team(github, tmp_path):
    return Team(github, tmp_path / "clone")
