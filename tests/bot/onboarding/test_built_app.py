"""An app with an ingest script, an ignored index and a settings file, from `init` to `doctor`."""

import json
import os
import pty
import subprocess
import sys
import tomllib

import pytest

from support import help_desk
from support.github_server import git

pytestmark = pytest.mark.slow

WORKFLOW = ".github/workflows/rbot.yml"
APP = {
    ".gitignore": "index.json\nsynonyms.txt\n.env\n__pycache__\n",
    "settings.toml": "[search]\nhits = 2\n",
    "ingest.py": (
        "import json, pathlib\n"
        "SIZE = 400\n"
        "pages = sorted(pathlib.Path('docs').iterdir())\n"
        "chunks = [{'doc': p.name, 'text': p.read_text()[:SIZE]} for p in pages]\n"
        "pathlib.Path('index.json').write_text(json.dumps(chunks))\n"
    ),
    "rag/finder.py": (
        "import json, os, tomllib\n"
        "TOP_K = tomllib.load(open('settings.toml', 'rb'))['search']['hits']\n"
        "INDEX = json.load(open('index.json'))\n"
        "def search(query):\n"
        "    return sorted(INDEX, key=lambda c: query.split()[0] not in c['text'])[:TOP_K]\n"
    ),
}


@pytest.fixture
def app(folder):
    folder.write(help_desk.project() | APP)
    (folder.root / "rbot.toml").unlink()
    return folder


def stages(app):
    return tomllib.loads(app.read("rbot.toml")).get("stages")


def complaints(app, code):
    findings = json.loads(app.rbot("doctor", "--format", "json", code=code))["findings"]
    return "\n".join(f"{f['status']}: {f['message']} {f['fix']}" for f in findings if f["fix"])


def test_the_offer_leads_to_a_review_of_the_apps_own_retriever(app):
    assert "k is 2 in settings.toml" in app.rbot("init", "--app")
    build = ["python", "ingest.py"]
    assert stages(app) == {
        "app": {"type": "python", "target": "rag/finder.py:search", "build": build}
    }
    assert "watch" not in app.read("rbot.toml") and not (app.root / "index.json").exists()
    assert "is current" in app.rbot("doctor")
    git(app.root, "add", "--all")
    git(app.root, "commit", "-m", "Review retrieval")
    app.edit("ingest.py", "400", "20")
    assert "ingest.py" in app.rbot("check", code=1)


@pytest.mark.parametrize("arguments", [[], ["--no-app"], ["--retriever", "rag/finder.py:search"]])
def test_no_ingest_script_runs_unless_the_user_says_so(app, arguments, tmp_path_factory):
    mark = tmp_path_factory.mktemp("outside") / "ran"
    app.write({"ingest.py": f"open({str(mark)!r}, 'w')\n"})
    assert "uncomment" in app.rbot("init", "--no-workflows", *arguments)
    assert '# build = ["python", "ingest.py"]' in app.read("rbot.toml") and not mark.exists()


def test_an_ingest_script_that_opens_a_server_is_left_to_the_user(app):
    app.write({"ingest.py": "QdrantClient(url=URL).upsert()\n"})
    assert "RBOT_BUILD_ID" in app.rbot("init", "--app", "--no-workflows")
    assert "build" not in stages(app)["app"]


@pytest.mark.parametrize(("answer", "is_taken"), [(b"y\n", True), (b"\n", False)])
def test_a_terminal_is_asked(app, answer, is_taken):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    command = [sys.executable, "-m", "rbot", "init", "--no-workflows"]
    subprocess.run(command, stdin=terminal, stdout=terminal, stderr=terminal, check=True)
    assert b"rbot would run `python ingest.py`" in os.read(keyboard, 8192)
    assert bool(stages(app)) == is_taken
    os.close(keyboard), os.close(terminal)


def test_doctor_names_each_file_that_ci_would_lack(app):
    app.write({"synonyms.txt": "", "rag/finder.py": f"{APP['rag/finder.py']}open('synonyms.txt')"})
    subprocess.run([sys.executable, "ingest.py"], check=True)
    app.rbot("init", "--retriever", "rag/finder.py:search")
    told = complaints(app, 1)
    assert "problem: Your code reads `index.json`" in told and "python ingest.py" in told
    assert "problem: Your code reads `synonyms.txt`" in told
    app.edit(WORKFLOW, "    steps:\n", "    steps:\n      - run: make index.json synonyms.txt\n")
    assert "Your code reads" not in complaints(app, 0)


def test_doctor_names_each_variable_that_ci_would_lack(app, monkeypatch):
    app.rbot("init", "--app")
    reads = (
        "import dotenv\ndotenv.load_dotenv()\nos.environ['DESK_KEY'], os.getenv('TONE', 'dry')\n"
    )
    reads += "os.getenv('UNSET', ''), os.getenv('HOME')\n"
    app.write({"rag/finder.py": APP["rag/finder.py"] + reads, ".env": "DESK_KEY=sesame\nIDLE=1\n"})
    monkeypatch.setenv("TONE", "warm")
    told = complaints(app, 1)
    assert "problem: The pipeline reads the variable `DESK_KEY`" in told
    assert "warning: The pipeline reads the variable `TONE`" in told
    assert not any(word in told for word in ("UNSET", "HOME", "IDLE", "sesame"))
    app.rbot("init", "--force")
    faults = [line for line in complaints(app, 0).splitlines() if not line.startswith("ok: ")]
    assert "DESK_KEY" not in "".join(faults) and "DESK_KEY" not in os.environ
