"""Each example, followed as its README says: a baseline, a clean check, then a harmful edit.

The two whole apps go through the Action, in bot/github/test_example_apps.py.
"""

import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.postgres import running_postgres
from support.repository import Repository, failed

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parent.parent / "examples"


def follow(name, root, file, old, new, deploy=lambda: None):
    shutil.copytree(EXAMPLES / name, root, dirs_exist_ok=True)
    repository = Repository(root)
    deploy()
    done = repository.process("snapshot")
    assert done.code == 0, done.err
    repository.commit()

    clean = repository.check("--locked")
    assert (clean["verdict"], clean["metrics"]["recall@2"]["head"]) == ("pass", 1)

    assert new.strip() in repository.read("README.md")
    repository.replace(file, old, new)
    deploy()
    harmed = repository.check()
    assert "recall@2:-0.02" in failed(harmed)
    assert harmed["metrics"]["recall@2"]["base"] == 1
    return repository


@pytest.fixture(autouse=True)
def this_environment(monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_node(tmp_path):
    follow("node", tmp_path, "search.mjs", "b.score - a.score", "a.score - b.score")


def test_pgvector(tmp_path, monkeypatch):
    def ingest():
        subprocess.run([sys.executable, "-B", "ingest.py"], cwd=tmp_path, check=True)

    with running_postgres() as url:
        monkeypatch.setenv("DATABASE_URL", url)
        follow("pgvector", tmp_path, "ingest.py", "[:500]", "[:15]", ingest)


def test_http(tmp_path, monkeypatch):
    token = "token-1234567890"
    monkeypatch.setenv("SEARCH_TOKEN", token)

    def start():
        command = [sys.executable, "server.py", "0"]
        server = subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True)
        servers.enter_context(server)
        servers.callback(server.kill)
        monkeypatch.setenv("SEARCH_URL", server.stdout.readline().strip())

    with ExitStack() as servers:
        repository = follow("http", tmp_path, "server.py", '" OR "', '" AND "', start)
    files = (path for path in tmp_path.rglob("*") if path.is_file())
    assert not any(token.encode() in path.read_bytes() for path in files)

    monkeypatch.setenv("SEARCH_TOKEN", "")
    on_a_fork = repository.rbot("check", "--format", "md")
    assert on_a_fork.code == 1
    assert "gets no secrets" in on_a_fork.out
