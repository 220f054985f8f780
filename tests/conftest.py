import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=60,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets: scifact, evidence and trec."""
    folder = os.environ.get("RBOT_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set RBOT_TEST_DATA to the folder of public data sets (see CONTRIBUTING.md)")
    return Path(folder).resolve()


@pytest.fixture
def temporary(tmp_path_factory, monkeypatch):
    """An empty folder that stands for the system's temporary one, in child processes too."""
    folder = tmp_path_factory.mktemp("temporary")
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    return folder


@pytest.fixture(autouse=True)
def outside_ci(monkeypatch):
    """Keep a runner's event and a developer's git settings out of the tests."""
    for name in list(os.environ):
        if name == "CI" or name.startswith(("GITHUB_", "GIT_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
