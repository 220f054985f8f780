"""Builds that meet the user's own index, and builds that rbot cannot see into."""

import subprocess
import sys

import pytest

from support.indexed_app import BUILD, WATCH, indexed_app
from support.repository import failed, gate

pytestmark = pytest.mark.slow
RECALL = "recall@3:-0.02"
WRITE = 'pathlib.Path("store/index.json").write_text(json.dumps(chunks))'


@pytest.fixture
def make(tmp_path, monkeypatch):
    monkeypatch.setenv("BUILDS", str(tmp_path / "builds.txt"))
    return lambda stage: indexed_app(tmp_path / "app", stage)


@pytest.mark.parametrize(
    "write",
    [
        f'if not os.path.exists("store/index.json"): {WRITE}',
        'with open("store/index.json", "a") as f: f.tell() or json.dump(chunks, f)',
    ],
)
def test_a_build_that_goes_on_from_an_index_in_git_is_inconclusive(make, write):
    app = make(BUILD)
    app.write(".gitignore", "__pycache__/\n")
    app.replace("ingest.py", WRITE, write)
    subprocess.run([sys.executable, "ingest.py"], cwd=app.root, check=True)
    app.baseline().replace("ingest.py", "SIZE = 400", "SIZE = 12")
    index = gate(app.check(), "index")
    assert (index["verdict"], ".gitignore" in index["fix"]) == ("inconclusive", True)


@pytest.mark.parametrize("way", ["absolute path", "link"])
def test_a_build_is_stopped_before_it_writes_the_users_own_index(make, tmp_path, way):
    app = make(BUILD)
    if way == "link":
        (tmp_path / "disk").mkdir()
        (app.root / "store").symlink_to(tmp_path / "disk")
    else:
        app.replace("ingest.py", '"store/index.json"', repr(str(app.root / "store/index.json")))
    app.write("store/index.json", "[]")
    done = app.rbot("snapshot")
    assert (done.code, app.read("store/index.json")) == (1, "[]")
    assert "rbot stopped the build from writing store/index.json" in " ".join(done.err.split())


def test_the_makefile_counts_although_watch_omits_it(make):
    app = make('build = ["make"]\n' + WATCH)
    app.write("Makefile", "index:\n\tpython ingest.py\n")
    app.baseline().replace("Makefile", "ingest.py", "ingest.py; echo [] > store/index.json")
    assert app.check()["verdict"] == "fail"


def test_a_variable_that_a_shell_script_names_is_an_input_of_its_build(make, monkeypatch):
    app = make('build = ["sh", "build.sh"]\n')
    app.write("build.sh", 'python ingest.py; [ -z "$EMPTY" ] || echo [] > store/index.json\n')
    app.baseline()
    monkeypatch.setenv("EMPTY", "1")
    assert app.check()["verdict"] == "fail"


def test_a_lock_that_went_stale_unseen_does_not_excuse_undoing_a_gain(make):
    app = make('build = ["sh", "build.sh"]\n')
    app.replace("ingest.py", "SIZE = 400", 'SIZE = int(__import__("sys").argv[1])')
    app.write("build.sh", "python ingest.py $(cat size.txt)\n")
    app.write("size.txt", "12\n")
    app.baseline().write("size.txt", "400\n")
    app.commit()
    app.write("size.txt", "12\n")
    assert RECALL in failed(app.check())
