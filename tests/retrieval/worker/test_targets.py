"""The forms that a target may take, and what it may return."""

import ast
import asyncio
import os
import py_compile
import shutil
import sys
from collections import namedtuple
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from pydantic import ValidationError

from rbot_retrieval.model.runs import Usage
from rbot_retrieval.model.suite import Query
from rbot_retrieval.stages.in_process import InProcess
from rbot_retrieval.stages.user_code import Command, PythonCode
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.workspace import Replay, Workspace
from rbot_retrieval.worker import guest
from rbot_retrieval.worker.programs import interpreter
from support import interpreters
from support.pipelines import docs, run_pipeline, write


def stage(target, more=""):
    return f'stages.app = {{type = "python", target = "{target}"{more}}}'


def call(function, query="red"):
    return run_pipeline("k = 3", Path(), [query], app=InProcess(function=function))


@pytest.mark.parametrize(
    ("function", "given"),
    [
        (lambda q: [q], "red"),
        (lambda q, n: [f"{q} {n}"], "red 3"),
        (lambda q, size=5: [f"{q} {size}"], "red 3"),
        (lambda q, fuzzy=True: [f"{q} {fuzzy}"], "red True"),
        (lambda q, fuzzy=True, top_k=5: [f"{q} {fuzzy} {top_k}"], "red True 3"),
        (lambda query, n: [f"{query} {n}"], "red 3"),
        (lambda k, query: [f"{query} {k}"], "red 3"),
        (lambda q, *, k, query_id: [f"{q} {k} {query_id}"], "red 3 q1"),
        (lambda q, k, filters=None: [f"{filters}"], "{'team': 'x'}"),
        (lambda q, **rest: [f"{q} {rest}"], "red {'k': 3}"),
        (lambda *all_: [f"{all_}"], "('red', 3)"),
    ],
)
def test_a_target_is_given_what_it_takes(function, given):
    assert docs(call(function, Query("q1", "red", filters={"team": "x"}))["q1"]) == [given]


def test_filters_that_a_target_cannot_take_are_warned_of():
    (warning,) = call(lambda q, k: ["a"], Query("q1", "red", filters={"team": "x"})).warnings
    assert "takes no `filters` argument" in warning


@pytest.mark.parametrize(
    "hits",
    [
        ["c", "a"],
        (each for each in "ca"),
        np.array(["c", "a"]),
        [("c", np.float32(0.1)), ("a", np.float32(0.7))],
        [{"doc_id": "c"}, {"text": "apples", "metadata": {(1, 2): {3}, "at": Path()}}],
        [namedtuple("Row", "score id")(1, doc) for doc in "ca"],
        [(SimpleNamespace(page_content=text), 1) for text in ("cherries", "apples")],
        SimpleNamespace(hits=[SimpleNamespace(id="c"), SimpleNamespace(doc="a")]),
    ],
)
def test_hits_take_many_forms_and_their_order_is_the_ranking(hits):
    assert docs(call(lambda query: hits)["red"]) == ["c", "a"]


def test_a_black_box_reports_its_inner_stages_cost_and_answer():
    stages = [
        {"name": "rewrite", "role": "transform", "query": "crimson"},
        {"name": "words", "hits": ["a"], "seconds": 0.5},
        {"name": "vectors", "hits": [SimpleNamespace(text="cherries")]},
        {"name": "both", "role": "fusion", "hits": ["a", "c"]},
        {"name": "best", "role": "reranker", "hits": ["c"]},
    ]
    reply = {"hits": ["c"], "stages": stages, "tokens": 12, "cost": 0.25, "answer": "Cherries."}
    result = call(lambda query: reply)["red"]
    assert (result.usage, result.answer) == (Usage(12, 0.25), "Cherries.")
    assert [(each.name, each.inputs) for each in result.stages] == [
        ("app/rewrite", ()),
        ("app/words", ("app/rewrite",)),
        ("app/vectors", ("app/rewrite",)),
        ("app/both", ("app/words", "app/vectors")),
        ("app/best", ("app/both",)),
        ("app", ()),
    ]
    assert result.stages[1].seconds == 0.5 and result.stages[2].hits[0][:3] == ("c", 0, 8)


def test_an_async_callable_works_inside_a_running_loop():
    async def search(query):
        await asyncio.sleep(0)
        return ["a"]

    async def notebook():
        return call(search), call(lambda query: search(query))

    assert [docs(run["red"]) for run in asyncio.run(notebook())] == [["a"], ["a"]]


ASYNC = """
    import asyncio
    loops = set()

    async def search(query, k):
        loops.add(asyncio.get_running_loop())
        await asyncio.sleep(0)
        return ["a"] * len(loops)
"""


def test_an_async_target_keeps_one_event_loop(tmp_path):
    write(tmp_path, {"app.py": ASYNC})
    run = run_pipeline(stage("app.py:search"), tmp_path, "xy")
    assert docs(run["x"]) == docs(run["y"]) == ["a"]


FOUND = "def search(query): return [DOC]"


@pytest.mark.parametrize(
    ("target", "files"),
    [
        ("app/s.py:search", {"app/s.py": f"from n import DOC\n{FOUND}", "app/n.py": "DOC='b'"}),
        ("app/s.py:search", {"app/s.py": f"from .n import DOC\n{FOUND}", "app/n.py": "DOC='b'"}),
        ("app/s.py:search", {"app/s.py": f"DOC='b'\n{FOUND}", "app/app.py": "1 / 0"}),
        (
            "src/p/s.py:search",
            {"src/p/s.py": f"from p import DOC\n{FOUND}", "src/p/__init__.py": "DOC='b'"},
        ),
        ("my app/json.py:search", {"my app/json.py": f"DOC='b'\n{FOUND}"}),
        ("results:search", {"results.py": f"DOC='b'\n{FOUND}"}),
        ("s.py:Index().find", {"s.py": "class Index:\n def find(self, query): return ['b']"}),
    ],
)
def test_a_target_is_imported_as_the_project_would(tmp_path, target, files):
    write(tmp_path, files)
    assert docs(run_pipeline(stage(target), tmp_path)["red"]) == ["b"]
    assert not list(tmp_path.rglob("__pycache__"))


@pytest.mark.parametrize("target", ["app.py:search", "app.py:build()"])
def test_options_go_to_the_factory_or_else_to_each_call(tmp_path, target):
    code = "def search(q, doc='a'): return [doc]\ndef build(doc): return lambda q: [doc]"
    write(tmp_path, {"app.py": code})
    assert docs(run_pipeline(stage(target, ', options = {doc = "c"}'), tmp_path)["red"]) == ["c"]


def test_an_edit_that_stale_bytecode_would_hide_is_seen(tmp_path):
    file = tmp_path / "app.py"
    file.write_text(f"DOC='a'\n{FOUND}")
    py_compile.compile(str(file))
    before = file.stat()
    file.write_text(f"DOC='b'\n{FOUND}")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert docs(run_pipeline(stage("app.py:search"), tmp_path)["red"]) == ["b"]


def test_concurrent_queries_overlap_and_keep_their_own_answers(tmp_path):
    code = """
        import os, time
        def search(query):
            open(query + ".asked", "w").close()
            while not all(os.path.exists(each + ".asked") for each in "abc"):
                time.sleep(0.01)
            return [query]
    """
    write(tmp_path, {"app.py": code})
    run = run_pipeline(stage("app.py:search", ", concurrency = 3"), tmp_path, "abc")
    assert [docs(run[query]) for query in "abc"] == [["a"], ["b"], ["c"]]


FINDER = """
    import importlib.util, sys

    class Finder:
        def find_spec(self, name, path=None, target=None):
            if name == "shop":
                return importlib.util.spec_from_file_location(name, %r)

    sys.meta_path.append(Finder())
"""


@pytest.mark.parametrize("install", ["path", "finder"])
def test_a_replay_never_imports_the_working_tree_through_an_editable_install(
    tmp_path, monkeypatch, install
):
    top, site = tmp_path / "repo", tmp_path / "repo/env/site-packages"
    scratch = top / "copy"
    for tree, doc in ((top, "a"), (scratch, "b")):
        files = {"src/shop/__init__.py": "", "src/shop/stock.py": f"DOC = '{doc}'"}
        write(tree, {**files, "app.py": f"import library\nfrom shop.stock import DOC\n{FOUND}"})
    hooks = {
        "path": f"import sys; sys.path.append({str(top / 'src')!r})",
        "finder": FINDER % str(top / "src/shop/__init__.py"),
    }
    write(site, {"sitecustomize.py": hooks[install], "library.py": ""})
    monkeypatch.setenv("PYTHONPATH", str(site))
    config, replay = stage("app.py:search"), Workspace(scratch, replay=Replay(scratch, top))
    assert docs(run_pipeline(config, top)["red"]) == ["a"]
    assert docs(run_pipeline(config, replay)["red"]) == ["b"]
    shutil.rmtree(scratch / "src")
    assert "No module named 'shop'" in run_pipeline(config, replay)["red"].error


@pytest.mark.skipif(sys.platform == "win32", reason="makes links")
def test_the_interpreter_is_the_named_one_then_the_active_one_then_the_projects(
    tmp_path, monkeypatch
):
    def environment(name):
        (tmp_path / name / "bin").mkdir(parents=True)
        (tmp_path / name / "bin/python").symlink_to(sys.executable)
        return str(tmp_path / name / "bin/python")

    scratch = tmp_path / "copy"
    replay = Workspace(scratch, replay=Replay(scratch, tmp_path))
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "RBOT_ACTION_PYTHON"):
        monkeypatch.delenv(name, raising=False)
    assert interpreter(None, replay) == sys.executable
    monkeypatch.setenv("RBOT_ACTION_PYTHON", sys.executable)
    monkeypatch.setenv("PATH", str(tmp_path / "job/bin"))
    assert environment("job") == interpreter(None, replay)
    assert environment(".venv") == interpreter(None, replay)
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "active"))
    assert environment("active") == interpreter(None, replay)
    assert environment("named") == interpreter("named/bin/python", replay)


def test_the_worker_is_written_for_an_old_python_and_imports_nothing_of_rbots():
    for file in Path(guest.__file__).parent.glob("*.py"):
        for node in ast.parse(file.read_text("utf-8"), feature_version=(3, 8)).body:
            if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
                name = getattr(node, "module", None) or node.names[0].name
                assert name.split(".")[0] in sys.stdlib_module_names, file


def test_the_worker_runs_on_python_3_8(tmp_path):
    write(tmp_path, {"app.py": ASYNC})
    replay = Workspace(tmp_path, replay=Replay(tmp_path, tmp_path.parent))
    run = run_pipeline(
        stage("app.py:search", f", python = '{interpreters.interpreter('3.8')}'"), replay
    )
    assert docs(run["red"]) == ["a"]


def test_a_stage_declares_what_it_reads_and_how_it_runs_is_not_part_of_its_identity():
    plain = PythonCode(target="app/s.py:search")
    watched = PythonCode(target="app/s.py:search", watch=["data/**"], replay=True, timeout=5)
    assert plain.traits.reads_anything and not plain.traits.replayable
    assert watched.traits.reads == ("app/s.py", "data/**") and not watched.traits.reads_anything
    assert watched.traits.replayable and plain.identity() == watched.identity()
    assert Command(command="node --no-warnings ./s.mjs", watch=[]).traits.reads == ("s.mjs",)
    with pytest.raises(ValidationError, match=r"file\.py:name"):
        PythonCode(target="app/s.py")


PROGRAM = """
    import json, sys
    print("Loading", {"a": 1})
    print(json.dumps({"protocol": int(sys.argv[1])}), flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        print(line, end='{"level": "info"} working... ')
        query = request["query"]
        if query == "die":
            raise KeyError("the cause")
        replies = {"refuse": {"error": "no index"}, "mumble": {"hits": []}}
        reply = replies.get(query, {"result": [{"id": request["options"]["doc"]}]})
        print(json.dumps({**reply, "id": request["id"]}), flush=True)
"""


def command(folder, protocol):
    write(folder, {"program.py": PROGRAM})
    return Command(command=[sys.executable, "program.py", protocol], options={"doc": "b"})


def test_a_command_may_log_to_its_output_refuse_or_die(tmp_path):
    run = run_pipeline(
        "", tmp_path, ["x", "die", "refuse", "mumble", "y"], app=command(tmp_path, "1")
    )
    assert docs(run["x"]) == docs(run["y"]) == ["b"]
    assert run["die"].error.endswith("exited with code 1. It printed: KeyError: 'the cause'")
    assert run["refuse"].error == "Stage `app`: no index"
    assert "neither `result` nor `error`" in run["mumble"].error


def test_a_command_that_is_newer_absent_or_silent_is_told_apart(tmp_path):
    with pytest.raises(RbotError, match="Upgrade rbot"):
        run_pipeline("", tmp_path, app=command(tmp_path, "2"))
    with pytest.raises(RbotError, match=r"`\./search` was not found"):
        run_pipeline("", tmp_path, app=Command(command="./search"))
    silent = Command(command=[sys.executable, "-c", "input()"], startup_timeout=0.2)
    assert 'must print {"protocol": 1}' in run_pipeline("", tmp_path, app=silent)["red"].error


@pytest.mark.skipif(sys.platform == "win32", reason="makes links")
def test_a_replay_borrows_an_environments_program_but_not_one_built_from_the_tree(tmp_path):
    scratch = tmp_path / "copy"
    write(scratch, {"program.py": PROGRAM})
    write(tmp_path, {"env/conda-meta/history": "", "env/bin/.keep": "", "build/.keep": ""})
    replay = Workspace(scratch, replay=Replay(scratch, tmp_path))

    def run(name):
        (tmp_path / name).symlink_to(sys.executable)
        app = Command(command=[name, "program.py", "1"], options={"doc": "b"})
        return docs(run_pipeline("", replay, app=app)["red"])

    assert run("env/bin/python") == ["b"]
    with pytest.raises(RbotError, match="was not found"):
        run("build/search")
