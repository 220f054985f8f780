"""rbot as a user gets it: installed into a clean environment, outside this checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.interpreters import interpreter
from support.repository import Repository

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """A wheel and a git URL, both made from the files that a commit would hold."""
    folder = tmp_path_factory.mktemp("sources")
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (folder / "clone" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / "clone" / name)
    Repository(folder / "clone").commit()
    run(sys.executable, "-m", "build", "--outdir", folder, folder / "clone")
    return {"wheel": next(folder.glob("*.whl")), "git": f"git+{(folder / 'clone').as_uri()}"}


@pytest.mark.parametrize(
    ("version", "source"), [("3.11", "wheel"), ("3.12", "git"), ("3.13", "wheel")]
)
def test_the_demo_runs_beside_the_users_own_packages(sources, tmp_path, version, source):
    run(interpreter(version), "-m", "venv", tmp_path / "env")
    programs = tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")
    pins = ["--constraint", ROOT / "constraints.txt"]
    run(programs / "python", "-m", "pip", "install", "--no-compile", *pins, sources[source])
    for name in ("bot", "analyzers", "reporter", "retrieval"):
        (tmp_path / "own" / name).mkdir(parents=True)
        (tmp_path / "own" / name / "__init__.py").write_text("raise SystemExit('not for rbot')")
    env = {**os.environ, "PYTHONPATH": str(tmp_path / "own")}
    said = run(programs / "rbot", "demo", "--folder", "demo", cwd=tmp_path / "own", env=env)
    assert "questions lost their answer" in said
    index = Path(re.search(r"(?:file://)?(/\S+index\.html)", said)[1])
    assert "<html" in index.read_text("utf-8")
