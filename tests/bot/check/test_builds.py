"""An app whose index a script makes."""

import subprocess
import sys

import pytest

from support.indexed_app import BUILD, WATCH, indexed_app
from support.repository import failed, gate
from support.word_shop import cause_of

slow = pytest.mark.slow
RECALL = "recall@3:-0.02"


@pytest.fixture
def builds(tmp_path, monkeypatch):
    """The folders in which the ingest script has run since this was last called."""
    log = tmp_path / "builds.txt"
    monkeypatch.setenv("BUILDS", str(log))

    def since():
        folders = log.read_text().splitlines() if log.exists() else []
        log.write_text("")
        return folders

    return since


@pytest.fixture
def make(tmp_path, builds):
    return lambda stage: indexed_app(tmp_path / "app", stage)


def ingest(repository):
    subprocess.run([sys.executable, "ingest.py"], cwd=repository.root, check=True)


def test_a_harmful_chunk_size_fails_and_the_users_index_is_neither_read_nor_written(make, builds):
    app = make(BUILD)
    app.write("store/index.json", "not even JSON")
    app.baseline()
    app.replace("ingest.py", "SIZE = 400", "SIZE = 12")
    report = app.check()
    assert RECALL in failed(report)
    assert cause_of(report).startswith("<b>Cause:</b> `SIZE` 400 → 12 in `ingest.py:3`")
    assert app.read("store/index.json") == "not even JSON"
    # One build for the base and one for the head serve every replay too, and both had one path.
    base, head = builds()
    assert base == head
    assert not head.startswith(str(app.root))
    assert "/." not in head


@slow
def test_without_watch_only_an_identical_tree_reuses_a_build(make, builds):
    app = make(BUILD).baseline()
    assert len(builds()) == 1
    assert (app.check()["verdict"], builds()) == ("pass", [])
    app.write("NOTES.md", "Hello\n")
    assert (app.check()["verdict"], len(builds())) == ("pass", 1)
    assert (app.check("--no-cache")["verdict"], len(builds())) == ("pass", 1)


@slow
@pytest.mark.parametrize(
    ("name", "text", "rebuilds"),
    [
        ("rag/prompts.py", 'PROMPT = "Be brief."\n', False),
        ("settings.yaml", "skip:  0\n", False),
        ("rag/words.bin", "what native code may read", True),
        ("docs/new.md", "Ferns.\n", True),
        (".env", "MODEL=other\n", True),
    ],
)
def test_with_watch_a_build_is_made_again_only_for_what_it_may_read(
    make, builds, name, text, rebuilds
):
    app = make(BUILD + WATCH).baseline()
    builds()
    app.write(name, text)
    assert app.rbot("snapshot").code == 0
    assert len(builds()) == rebuilds


@slow
def test_what_a_build_reads_counts_although_watch_omits_it(make):
    app = make(BUILD + WATCH)
    app.write("sizes.txt", "400\n")
    app.replace("ingest.py", "SIZE = 400", 'SIZE = int(open("sizes.txt").read())')
    app.baseline()
    app.write("sizes.txt", "12\n")
    assert "`sizes.txt:1`" in cause_of(app.check())


@slow
def test_a_variable_that_a_build_looks_up_is_one_of_its_inputs(make, builds, monkeypatch):
    app = make(BUILD + WATCH)
    app.replace("ingest.py", "SIZE = 400", 'SIZE = int(os.environ.get("SIZE", 400))')
    app.baseline()
    monkeypatch.setenv("UNRELATED", "1")
    assert (app.rbot("snapshot").code, len(builds())) == (0, 1)
    monkeypatch.setenv("SIZE", "500")
    assert (app.rbot("snapshot").code, len(builds())) == (0, 1)


@slow
def test_a_damaged_build_in_the_cache_is_a_miss(make, builds):
    app = make(BUILD).baseline()
    (index,) = app.root.glob(".rbot/cache/builds/*/files/store/index.json")
    index.write_text("[]")
    assert (app.check()["verdict"], len(builds())) == ("pass", 2)


@slow
def test_the_default_of_the_apps_own_k_is_reviewed(make):
    app = make(BUILD)
    app.replace("rag/retriever.py", "search(query, k)", "search(query, k=3)")
    app.baseline().replace("rag/retriever.py", "k=3", "k=9")
    assert "context:max:+50%" in failed(app.check())


def test_a_failed_build_fails_with_its_last_output_and_cannot_be_accepted(make, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "made-up-secret-123")
    app = make(BUILD + "[attribution]\nbudget = 0\n").baseline()
    lines = 'import os\nprint("step one")\nraise ValueError(os.environ["SHOP_KEY"])\n'
    app.write("ingest.py", lines)
    errors = gate(app.check(), "errors")
    assert (errors["verdict"], errors["acceptable"]) == ("fail", False)
    assert errors["reason"] == "The build of stage `app` exited with code 1."
    assert "step one\n" in errors["detail"]
    assert errors["detail"].endswith("ValueError: ***")
    assert app.rbot("snapshot").code == 1


@slow
def test_shards_bring_their_own_build(make):
    app = make(BUILD + "[attribution]\nbudget = 0\n").baseline()
    app.write("store/index.json", "[]")
    app.replace("ingest.py", "SIZE = 400", "SIZE = 500")
    assert app.rbot("snapshot", "--shard", "1/1").code == 0
    assert app.check("--shards", ".rbot/shards")["verdict"] == "pass"


@slow
def test_a_build_has_a_time_limit(make):
    app = make(BUILD + "build_timeout = 0.5\n")
    app.write("ingest.py", "import time\nprint('loading')\ntime.sleep(60)\n")
    done = app.rbot("snapshot")
    assert (done.code, "took over 0.5 s (`build_timeout`)" in done.err) == (1, True)


@slow
def test_a_build_that_fills_the_disk_is_exit_2(make):
    app = make(BUILD).baseline()
    app.write("ingest.py", "raise OSError(28, 'No space left on device')\n")
    assert app.rbot("check").code == 2


@slow
@pytest.mark.parametrize("name", ["os.environ['RBOT_BUILD_ID']", "'shared'"])
def test_versions_that_build_into_a_shared_store_do_not_see_each_other(make, tmp_path, name):
    app = make(BUILD)
    place = f"pathlib.Path({str(tmp_path)!r}, {name})"
    app.replace("ingest.py", 'pathlib.Path("store").mkdir(exist_ok=True)', 'open("done.txt", "w")')
    app.replace("ingest.py", 'pathlib.Path("store/index.json")', place)
    app.replace("rag/retriever.py", '"store/index.json"', place)
    app.replace("rag/retriever.py", "import json", "import json, os, pathlib")
    app.baseline()
    app.replace("ingest.py", "SIZE = 400", "SIZE = 12")
    for _ in range(2):
        assert cause_of(app.check()).startswith("<b>Cause:</b> `SIZE` 400 → 12 in `ingest.py:3`")


@slow
def test_a_built_in_stage_opens_what_its_build_names(make):
    app = make("")
    stage = 'type = "run"\npath = "store/${RBOT_BUILD_ID}.txt"\nbuild = "sh make-run.sh"\n'
    app.write("rbot.toml", app.read("rbot.toml").partition('type = "python"')[0] + stage)
    line = 'echo "$(basename $page .md) Q0 $(basename $page) 1 1 app"'
    script = f"mkdir store; for page in docs/*; do {line}; done > store/$RBOT_BUILD_ID.txt\n"
    app.write("make-run.sh", script)
    assert app.baseline().check()["metrics"]["recall@3"]["head"] == 1
    app.replace("make-run.sh", "docs/*", "docs/a*")
    assert RECALL in failed(app.check())


@slow
def test_the_copy_is_a_repository_with_the_env_file_and_packages(make):
    app = make(BUILD)
    app.write(".env", "SIZE=400\n")
    app.write("node_modules/tool/size.txt", "0")
    reading = (
        "import subprocess\n"
        "top = subprocess.check_output('git rev-parse --show-toplevel', shell=True, text=True)\n"
        "assert top.strip() == os.getcwd()\n"
        "SIZE = int(open('.env').read()[5:]) + int(open('node_modules/tool/size.txt').read())"
    )
    app.replace("ingest.py", "SIZE = 400", reading)
    assert app.baseline().check()["metrics"]["recall@3"]["head"] == 1


def test_without_build_a_change_that_may_have_made_the_index_is_inconclusive(make):
    app = make("replay = true\n" + WATCH.replace('"ingest.py", ', ""))
    ingest(app)
    app.baseline()
    app.write("README.md", "Hello\n")
    assert app.check()["verdict"] == "pass"
    app.replace("ingest.py", "SIZE = 400", "SIZE = 12")
    report = app.check()
    assert report["verdict"] == "inconclusive"
    assert "reads `store`, which is not in git" in gate(report, "index")["reason"]
    assert "Add `build`" in gate(report, "index")["fix"]


@slow
def test_an_index_that_is_opened_unseen_is_found_by_its_name(make):
    app = make("")
    reading = 'json.loads(__import__("subprocess").check_output(["cat", "store/index.json"]))'
    app.replace("rag/retriever.py", 'json.load(open("store/index.json"))', reading)
    ingest(app)
    app.baseline()
    app.write("docs/new.md", "Ferns.\n")
    assert gate(app.check(), "index")["verdict"] == "inconclusive"


@slow
def test_a_committed_index_has_to_change_with_the_documents(make):
    app = make("")
    app.write(".gitignore", "__pycache__/\n")
    ingest(app)
    app.baseline()
    app.write("docs/new.md", "Ferns.\n")
    assert "predates" in gate(app.check(), "index")["reason"]
    ingest(app)
    assert app.check()["verdict"] == "pass"


@slow
def test_a_base_that_does_not_build_is_quoted(make):
    app = make(BUILD)
    app.replace("ingest.py", "SIZE = 400", "SIZE = 400; import gone")
    app.commit()
    app.replace("ingest.py", "; import gone", "")
    assert "No module named 'gone'" in app.rbot("check", "--format", "md").out


@slow
def test_latency_is_compared_between_two_built_versions(make):
    app = make(BUILD + '[gates]\nrules = ["latency-p50:max:+100000%"]\n').baseline()
    app.replace("ingest.py", "SIZE = 400", "SIZE = 500")
    report = app.check()
    assert (report["verdict"], report["latency"]["base"] is not None) == ("pass", True)


@slow
def test_the_copy_that_a_large_repository_keeps_holds_only_committed_files(
    make, temporary, monkeypatch
):
    monkeypatch.setattr("rbot.vcs.copies._KEPT_FROM_FILES", 1)
    app = make(BUILD).baseline()
    app.write(".env", "KEY=sesame\n")
    app.write("notes.txt", "sesame\n")
    app.replace("settings.yaml", "0", "3")
    assert RECALL in failed(app.check("--no-cache"))
    kept = {path.name: path.read_bytes() for path in temporary.rglob("*") if path.is_file()}
    assert "ingest.py" in kept and not {".env", "notes.txt", "index.json"} & kept.keys()

    next(temporary.rglob("ingest.py")).write_text("raise SystemExit('damaged')")
    app.replace("settings.yaml", "3", "0")
    assert app.check("--no-cache")["verdict"] == "pass"
