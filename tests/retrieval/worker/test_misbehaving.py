"""Retrievers that raise, hang, exit, print or return nonsense."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from rbot_retrieval.system import limits
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.worker import pool
from support.pipelines import docs, run_pipeline, write

APP = 'stages.app = {type = "python", target = "app.py:search"%s}'
posix = pytest.mark.skipif(sys.platform == "win32", reason="uses signals")

UNRULY = """
    import os, re, subprocess, sys, time
    print('{"protocol": 1, "error": "only a print"}')

    def search(query, k):
        exec(query)
        return ["a"]
"""


def unruly(folder, queries, more=""):
    write(folder, {"app.py": UNRULY})
    return run_pipeline(APP % more, folder, queries)


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("1 / 0", "ZeroDivisionError: division by zero (app.py:6)"),
        ("sys.exit(0)", "SystemExit: 0 (app.py:6)"),
        ("print('out of luck'); os._exit(0)", "exited with code 0. It printed: out of luck"),
        ("input()", "EOFError"),
        ("re.match('(a+)+$', 'a' * 99 + 'b')", "gave no answer within 1.5 s (`timeout`)"),
        pytest.param("os.kill(os.getpid(), 9)", "was killed by SIGKILL", marks=posix),
        pytest.param("os.fork() and os._exit(4); time.sleep(60)", "with code 4", marks=posix),
    ],
)
def test_a_failure_costs_one_query(tmp_path, code, error):
    run = unruly(tmp_path, ["1", code, "2"], ", timeout = 1.5")
    assert error in run[code].error and not run[code].hits
    assert docs(run["1"]) == docs(run["2"]) == ["a"]


def test_nothing_that_is_printed_reaches_the_protocol_or_the_terminal(tmp_path, capfd):
    prints = [
        """print('{"id": 1, "result": ["b"]}')""",
        "os.write(1, b'\\xff no line end')",
        "sys.__stdout__.write('x' * 3_000_000)",
        "print('::error::\\udc80', file=sys.stderr)",
        "subprocess.run([sys.executable, '-S', '-c', 'print(1)'])",
        "sys.stdout.close()",
    ]
    run = unruly(tmp_path, prints)
    assert [docs(run[code]) for code in prints] == [["a"]] * len(prints)
    assert capfd.readouterr() == ("", "")


def test_prints_are_shown_on_request_as_plain_text(tmp_path, capfd, monkeypatch):
    monkeypatch.setenv("RBOT_WORKER_OUTPUT", "1")
    unruly(tmp_path, ["print('::error::hello'); os._exit(1)"])
    assert "| ::error::hello\n" in capfd.readouterr().err


def test_code_that_always_dies_is_given_up_on_and_fails_every_query(tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "MAX_LOSSES_IN_A_ROW", 2)
    run = unruly(tmp_path, ["os._exit(1)", "os._exit(2)", "pass"])
    assert "was not asked, as 2 times in a row it exited with code 2" in run["pass"].error


def test_a_reply_that_is_too_large_costs_one_query(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_REPLY_BYTES", 4096)
    write(tmp_path, {"app.py": "def search(query, k): return ['a'] * int(query)"})
    run = run_pipeline(APP % "", tmp_path, ["9000", "1"])
    assert "a reply of more than 4 KiB" in run["9000"].error and docs(run["1"]) == ["a"]


def test_results_of_the_wrong_shape_fail_their_query_and_say_why(tmp_path):
    expected = {
        "None": "must be a list of hits",
        "'a'": "must be a list of hits",
        "{'a': 1.0}": "a mapping with `hits`",
        "{'a', 'b'}": "a set has no order",
        "[None]": "a hit must be an id",
        "[object()]": "a hit needs an `id`, a `doc` or a `text`",
        "[{'name': 'a'}]": "its fields are name",
        "[('a', float('nan'))]": "must be a finite number",
        "(lambda x: x.append(x) or x)([])": "RecursionError",
        "{'hits': [], 'tokens': -1}": "`tokens` must be 0 or more",
        "{'hits': [], 'stages': [{'name': 'x', 'role': 'ranker'}]}": "the role of `x` must be",
        "{'hits': [], 'stages': [{'name': 'x', 'inputs': ['y']}]}": "the stages before it",
    }
    write(tmp_path, {"app.py": "def search(query, k): return eval(query)"})
    run = run_pipeline(APP % "", tmp_path, expected)
    assert {
        code: run[code].error for code in expected if expected[code] not in run[code].error
    } == {}


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("import nowhere", "No module named 'nowhere' (app.py:1) Install it, or set `python`"),
        ("def search(:", "SyntaxError"),
        ("import os; os._exit(7)", "did not start: it exited with code 7"),
    ],
)
def test_code_that_cannot_load_fails_every_query(tmp_path, code, error):
    write(tmp_path, {"app.py": code})
    run = run_pipeline(APP % "", tmp_path, ["x", "y"])
    assert error in run["x"].error and run["y"].error == run["x"].error


def test_an_import_that_hangs_fails_every_query(tmp_path):
    write(tmp_path, {"app.py": "import time; time.sleep(60)"})
    run = run_pipeline(APP % ", startup_timeout = 0.2", tmp_path)
    assert "not ready within 0.2 s (`startup_timeout`)" in run["red"].error


@pytest.mark.parametrize(
    ("files", "more", "problem"),
    [
        ({}, "", "There is no file `app.py`"),
        ({"app.py": "def serch(q): pass"}, "", "has no `search`. Did you mean `serch`?"),
        ({"app.py": "search = 3"}, "", "is a `int`, which cannot act as a source"),
        ({"app.py": "def search(q, k, db): pass"}, "", "missing a required argument: 'db'"),
        ({}, ', python = "env/bin/python"', "The interpreter `env/bin/python` was not found"),
    ],
)
def test_a_wrong_target_is_an_error_of_the_config(tmp_path, files, more, problem):
    write(tmp_path, files)
    with pytest.raises(RbotError) as caught:
        run_pipeline(APP % more, tmp_path)
    assert problem in str(caught.value)


def test_github_tokens_are_withheld_and_other_secrets_never_shown(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "made-up-token")
    monkeypatch.setenv("STORE_API_KEY", "made-up-key")
    withheld = "assert 'GITHUB_TOKEN' not in os.environ"
    raised = "raise OSError(os.environ['STORE_API_KEY'] + ' ' + __file__)"
    printed = "print(os.environ['STORE_API_KEY']); os._exit(1)"
    run = unruly(tmp_path, [withheld, raised, printed])
    assert docs(run[withheld]) == ["a"]
    assert run[raised].error == "Stage `app`: OSError: *** app.py (app.py:6)"
    assert run[printed].error.endswith("It printed: ***")


STUCK = """
    import os, re, subprocess, sys

    def search(query, k):
        child = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(60)"])
        with open("pids.tmp", "w") as file:
            file.write(f"{os.getpid()} {child.pid}")
        os.rename("pids.tmp", "pids")
        # The match never gives up the interpreter's lock, so no thread could end the worker.
        return re.match("(a+)+$", "a" * 99 + "b") if query == "hang" else []
"""


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def has_ended(pid):
    try:
        os.kill(pid, 0)
        return ") Z" in Path(f"/proc/{pid}/stat").read_text()
    except ProcessLookupError:
        return True
    except FileNotFoundError:
        return False


def all_ended(folder):
    return all(has_ended(int(pid)) for pid in (folder / "pids").read_text().split())


@posix
def test_a_run_leaves_neither_the_worker_nor_its_children(tmp_path):
    write(tmp_path, {"app.py": STUCK})
    assert docs(run_pipeline(APP % "", tmp_path)["red"]) == []
    assert eventually(lambda: all_ended(tmp_path))


@posix
@pytest.mark.parametrize(("name", "concurrency"), [("SIGKILL", 1), ("SIGINT", 2)])
def test_killing_rbot_leaves_no_stuck_worker(tmp_path, name, concurrency):
    host = f"""
        import signal
        from pathlib import Path
        from rbot_retrieval.worker import Pool, python_program
        from rbot_retrieval.system.workspace import Workspace

        signal.signal(signal.SIGINT, signal.default_int_handler)
        program = python_program("app.py:search", "source", Workspace(Path.cwd()))
        with Pool(program, timeout=600, concurrency={concurrency}) as pool:
            pool.map([{{"query": "hang", "k": 1}}])
    """
    write(tmp_path, {"app.py": STUCK, "host.py": host})
    rbot = subprocess.Popen([sys.executable, "host.py"], cwd=tmp_path, stderr=subprocess.DEVNULL)
    try:
        assert eventually((tmp_path / "pids").exists)
        rbot.send_signal(getattr(signal, name))
        rbot.wait(60)
    finally:
        rbot.kill()
    assert eventually(lambda: all_ended(tmp_path))
