"""Plug-ins, found through the entry points of packages on the path."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.repository import Repository

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[2] / "examples/plugin"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    shutil.copytree(EXAMPLE, folder / "source")
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile"]
    subprocess.run([*install, "--target", folder / "packages", folder / "source"], check=True)
    return folder / "packages"


@pytest.fixture
def packages(installed, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "packages"), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    return Repository(shutil.copytree(installed, tmp_path / "packages"), git=False)


@pytest.fixture
def project(packages, tmp_path):
    source = shutil.ignore_patterns("*.py")
    return Repository(shutil.copytree(EXAMPLE, tmp_path / "project", ignore=source))


def record(project):
    done = project.process("snapshot")
    assert done.code == 0, done.err
    project.commit()


def check(project):
    done = project.process("check", "--format", "json")
    assert done.code in (0, 1), done.err
    return json.loads(done.out)


def test_the_example_is_scored_and_its_report_is_shown_without_it(project, packages):
    record(project)
    project.replace("rbot.toml", "most = 2", "most = 1")
    report = check(project)
    # The answers are at ranks 1, 2 and 1, and then the one at rank 2 is dropped.
    scores = report["metrics"]["top_heavy@2"]
    assert (scores["base"], scores["head"]) == pytest.approx((2.5 / 3, 2 / 3), abs=1e-4)

    project.write("report.json", json.dumps(report))
    packages.write("notebook_plugin.py", "raise SystemExit('loaded')")
    done = project.process("site", "build", "report.json", "--output", "site")
    assert done.code == 0, done.err
    pages = "".join(page.read_text("utf-8") for page in (project.root / "site").rglob("*.html"))
    assert "top_heavy@2" in pages and "per_document" in pages


def test_an_upgrade_makes_the_lock_stale(project, packages):
    record(project)
    assert "it was not run" in json.dumps(check(project))
    packages.replace("notebook_plugin-1.0.dist-info/METADATA", "Version: 1.0", "Version: 1.1")
    said = json.dumps(check(project))
    assert "it was not run" not in said
    stale = re.search(r"stale lock \(it does not match (.*?)\)", said)[1]
    assert re.findall("`(.*?)`", stale) == ["chunker", "stages.spread", "corpus"]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("import json", "raise SystemExit(0)", "SystemExit"),
        ("PerDocument(LightStage)", "PerDocument", "is not a StageSpec"),
        ("def answer", "def misnamed", "abstract"),
        ("line.span()", "(0, 9999)", "0 to 9999 is not a span of brewing.ipynb"),
        ("0.5 ** (ranks[0] - 1)", "float('nan')", "gave nan"),
        ('["cells"]', '["pages"]', "reading docs/brewing.ipynb"),
        ("id=question, ", "", "TypeError"),
    ],
)
def test_a_broken_plugin_is_named(project, packages, old, new, said):
    project.commit()
    packages.replace("notebook_plugin.py", old, new)
    done = project.process("check")
    assert done.code == 2
    assert "The plug-in notebook-plugin 1.0" in done.err and said in done.err
    assert "Traceback" not in done.err


def test_two_plugins_may_not_share_a_name(project, packages):
    packages.write("rival-2.dist-info/METADATA", "Name: rival\nVersion: 2\n")
    packages.write("rival-2.dist-info/entry_points.txt", "[rbot.chunkers]\nlines = rival:Lines\n")
    done = project.process("snapshot")
    assert done.code == 2 and "notebook-plugin 1.0 and rival 2 each add `lines`" in done.err


def test_a_project_of_built_in_parts_searches_no_package(tmp_path, monkeypatch):
    monkeypatch.setattr("rbot_retrieval.system.registry._entries", pytest.fail)
    assert Repository.handbook(tmp_path).check()["verdict"] == "pass"
