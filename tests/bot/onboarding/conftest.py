import pytest
from click.testing import CliRunner

from rbot.cli import cli
from support.github_server import git


class Folder:
    """A new git repository that is the working folder."""

    def __init__(self, root):
        self.root = root

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text, encoding="utf-8")

    def read(self, name):
        return (self.root / name).read_text(encoding="utf-8")

    def edit(self, name, old, new):
        assert old in self.read(name)
        self.write({name: self.read(name).replace(old, new)})

    def contents(self):
        names = git(self.root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return {name: self.read(name) for name in names.split("\0") if name}

    def rbot(self, *arguments, code=0):
        """What the command printed, on one line."""
        done = CliRunner().invoke(cli, arguments, catch_exceptions=False)
        assert done.exit_code == code, done.output
        return " ".join(done.output.split())


@pytest.fixture
def folder(tmp_path, monkeypatch):
    git(tmp_path, "init", "--template=", "--initial-branch=trunk")
    monkeypatch.chdir(tmp_path)
    return Folder(tmp_path)
