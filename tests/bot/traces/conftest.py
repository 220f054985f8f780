import json

import pytest
from click.testing import CliRunner

from rbot.cli import cli


@pytest.fixture
def rbot(tmp_path, monkeypatch):
    """Runs a command in the test's folder. With `--format json`, gives what it printed, parsed."""
    monkeypatch.chdir(tmp_path)

    def rbot(*arguments, exits=0):
        done = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
        assert done.exit_code == exits, done.output
        return json.loads(done.stdout) if "json" in arguments else done.output

    return rbot
