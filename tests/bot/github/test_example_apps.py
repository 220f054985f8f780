"""The two whole apps in examples/, from `rbot init` through its workflow to the comment."""

import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest

from support.github_scenes import ACTION, rbot, tip
from support.github_tools import REPOSITORY, program

pytestmark = pytest.mark.slow

HARMFUL_SIZES = {"langchain": (800, 200), "llamaindex": (256, 48)}


def publish_word_vectors(folder, version, source):
    """The apps' embedder as a wheel."""
    name = f"word_vectors-{version}"
    metadata = f"Metadata-Version: 2.1\nName: word-vectors\nVersion: {version}\n"
    files = {
        "word_vectors.py": source,
        f"{name}.dist-info/METADATA": metadata,
        f"{name}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    record = f"{name}.dist-info/RECORD"
    files[record] = "".join(f"{path},,\n" for path in [*files, record])
    with zipfile.ZipFile(folder / f"{name}-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)


class App:
    """An example on main, whose embedder is a package with a harmless and a harmful release."""

    def __init__(self, name, team, actions, wheels):
        self.team, self.actions, self.github = team, actions, team.github
        shutil.copytree(REPOSITORY / "examples" / name, team.clone, dirs_exist_ok=True)
        embedder = self.read("word_vectors.py")
        (team.clone / "word_vectors.py").unlink()
        wheels.mkdir()
        publish_word_vectors(wheels, "1.0", embedder)
        publish_word_vectors(wheels, "1.1", embedder + '\n__all__ = ["embed"]\n')
        publish_word_vectors(wheels, "2.0", embedder.replace("= 2048", "= 24"))
        manifest = self.read("pyproject.toml")
        table = "" if "[tool.uv]" in manifest else "\n[tool.uv]\n"
        (team.clone / "pyproject.toml").write_text(f'{manifest}{table}find-links = ["{wheels}"]\n')
        self.uv("add", "--no-sync", "--raw", "word-vectors", "-c", REPOSITORY / "constraints.txt")
        self.uv("lock", "-P", "word-vectors==1.0", "-P", "pyyaml==6.0.2")
        self.uv("sync", "--locked")
        config = tomllib.loads(self.read("rbot.toml"))
        (team.clone / "rbot.toml").unlink()
        rbot(team, "init", "--app", "--action", ACTION)
        assert tomllib.loads(self.read("rbot.toml")) == config
        assert (team.clone / "retrieval.lock").exists()
        self.workflow = self.read(".github/workflows/rbot.yml")
        team.commit({})
        team.push_head("main")

    def uv(self, *arguments):
        command = [program("uv"), *arguments, "--python", sys.executable]
        done = subprocess.run(command, cwd=self.team.clone, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    def read(self, name):
        return (self.team.clone / name).read_text("utf-8")

    def edited(self, name, old, new):
        self.team.switch("main")
        assert old in self.read(name)
        return {name: self.read(name).replace(old, new)}

    def bumped(self, requirement):
        self.team.switch("main")
        before = self.read("uv.lock")
        self.uv("lock", "-P", requirement)
        after = self.read("uv.lock")
        assert after != before
        (self.team.clone / "uv.lock").write_text(before, "utf-8")
        return {"uv.lock": after}

    def review(self, branch, files):
        """Open a pull request. Gives the check's conclusion, and what it says."""
        run = self.actions.run(self.workflow, self.team.propose(files, branch))
        assert run.results["publish"] == "success", run.log
        conclusion = self.github.conclusions(tip(self.github, branch))["rbot"]
        assert run.results["review"] == conclusion, run.log
        comments = self.github.comments_on(len(self.github.pulls))
        return conclusion, comments[0] if comments else run.job("review").summary

    def merge(self):
        self.team.merge(len(self.github.pulls))


@pytest.mark.parametrize("name", HARMFUL_SIZES)
def test_harm_fails_and_is_named_and_ordinary_work_passes(
    name, team, actions, tmp_path, monkeypatch
):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    app = App(name, team, actions, tmp_path / "wheels")

    old, new = HARMFUL_SIZES[name]
    assert f"`chunk_size: {new}`" in app.read("README.md")
    smaller = app.edited("config.yaml", f"chunk_size: {old}", f"chunk_size: {new}")
    conclusion, said = app.review("chunks", smaller)
    assert conclusion == "failure" and "config.yaml:3" in cause_in(said)

    conclusion, said = app.review("prompt", app.edited("prompt.txt", "say so", "say that"))
    assert conclusion == "success" and "✅" in said

    renamed = app.edited("ingest.py", "pages", "documents")
    renamed |= app.edited("rag/settings.py", ".parent.parent", ".parents[1]")
    conclusion, said = app.review("refactor", renamed)
    assert conclusion == "success" and ran_and_passed(said)

    for branch, requirement in (("yaml", "pyyaml==6.0.3"), ("vectors", "word-vectors==1.1")):
        conclusion, said = app.review(branch, app.bumped(requirement))
        assert conclusion == "success" and ran_and_passed(said)
        app.merge()

    conclusion, said = app.review("vectors-2", app.bumped("word-vectors==2.0"))
    assert conclusion == "failure"
    assert all(word in cause_in(said) for word in ("word-vectors", "1.1", "2.0"))


def test_a_poor_chunk_size_ends_in_one_pull_request_whose_review_passes(
    github, team, actions, tmp_path, monkeypatch
):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    app = App("langchain", team, actions, tmp_path / "wheels")
    suggested = '# key = "index.chunk_size"\n# values = [400, 800, 1200, 1600, 3200]'
    assert suggested in app.read("rbot.toml") and '# key = "search.k"' in app.read("rbot.toml")
    knobs = "".join(
        f'[[advisor.knobs]]\nfile = "config.yaml"\nkey = "{key}"\nvalues = {values}\n'
        for key, values in {"index.chunk_size": [400, 800], "search.k": [2]}.items()
    )
    poor = app.edited("config.yaml", "chunk_size: 800", "chunk_size: 200")
    team.push(poor | {"rbot.toml": app.read("rbot.toml") + knobs})
    weekly = app.read(".github/workflows/rbot-schedule.yml")
    weekly = weekly.replace("history: true", "history: true\n          advice-pull-request: true")
    run = actions.run(weekly, team.on_main("schedule"))
    assert len(github.pulls) == 1, run.log
    pull = github.pulls[1]
    print(pull.body)
    assert pull.title == "Improve retrieval: index.chunk_size = 400, search.k = 2"
    assert github.git("diff", "--numstat", "main", pull.branch).split() == ["2", "2", "config.yaml"]
    review = actions.run(app.workflow, team.synchronize(1))
    assert review.results["review"] == "success", review.log
    assert github.conclusions(tip(github, pull.branch))["rbot"] == "success"


def cause_in(comment):
    return next((line for line in comment.splitlines() if "Cause:" in line), "")


def ran_and_passed(comment):
    """Two builds of one Chroma index may differ in a few hits, so the results need not be equal."""
    return "✅" in comment and "was not run" not in comment
