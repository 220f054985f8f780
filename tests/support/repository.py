"""A temporary git repository, and the `rbot` command run inside it."""

import contextlib
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import rbot
from rbot.cli import cli

HANDBOOK = Path(rbot.__file__).parent / "handbook"


class Done(NamedTuple):
    code: int
    out: str
    err: str


class Repository:
    def __init__(self, root, *, git=True):
        self.root = Path(root).resolve()
        self.root.mkdir(parents=True, exist_ok=True)
        if git:
            self.git("init", "-q", "-b", "main")

    @classmethod
    def handbook(cls, root):
        """The bundled example, with its lock, committed on main."""
        shutil.copytree(HANDBOOK, root, dirs_exist_ok=True)
        return cls(root).baseline()

    @classmethod
    def evidence(cls, root, data, config='[chunker]\ntype = "recursive"\nsize = 800\n'):
        """The public evidence set, with its lock, committed on main."""
        shutil.copytree(data / "evidence", root, dirs_exist_ok=True, copy_function=shutil.copyfile)
        repository = cls(root)
        repository.write("rbot.toml", f'corpus = "docs"\nqueries = "queries.jsonl"\n{config}')
        return repository.baseline()

    def baseline(self, *options):
        done = self.rbot("snapshot", *options)
        assert done.code == 0, done.err
        self.commit("Baseline")
        return self

    def git(self, *arguments):
        identity = ["-c", "user.name=rbot tests", "-c", "user.email=tests@example.invalid"]
        command = ["git", *identity, "-c", "commit.gpgsign=false", *arguments]
        done = subprocess.run(command, cwd=self.root, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def commit(self, message="Change"):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def read(self, name):
        return (self.root / name).read_text(encoding="utf-8")

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode("utf-8"))

    def replace(self, name, old, new):
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new))

    def records(self, name):
        return [json.loads(line) for line in self.read(name).split("\n") if line.strip()]

    def write_records(self, name, records):
        self.write(name, "".join(json.dumps(record) + "\n" for record in records))

    def rbot(self, *arguments, cwd="."):
        """The command in this process, which spares the time of its imports."""
        out, err = io.StringIO(), io.StringIO()
        with (
            contextlib.chdir(self.root / cwd),
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
        ):
            try:
                cli([str(argument) for argument in arguments], prog_name="rbot")
            except SystemExit as exit_:
                code = exit_.code or 0
        return Done(code, out.getvalue(), err.getvalue())

    def process(self, *arguments, cwd=".", env=None):
        """The command in a process of its own."""
        done = subprocess.run(
            [sys.executable, "-m", "rbot", *map(str, arguments)],
            cwd=self.root / cwd,
            env={**os.environ, **(env or {})},
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        return Done(done.returncode, done.stdout, done.stderr)

    def check(self, *options, cwd="."):
        """The report of `rbot check`, whose exit code must agree with its verdict."""
        done = self.rbot("check", "--format", "json", *options, cwd=cwd)
        assert done.code in (0, 1), done.err
        report = json.loads(done.out)
        blocks = report["verdict"] == "fail" or (report["strict"] and report["verdict"] != "pass")
        assert done.code == blocks
        return report


def failed(report):
    """The rules of the gates that failed."""
    return {gate["rule"] for gate in report["gates"] if gate["verdict"] == "fail"}


def gate(report, rule):
    return next(each for each in report["gates"] if each["rule"] == rule)
