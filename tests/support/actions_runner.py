"""Runs real workflow files and the real action.yml against the stand-in GitHub.

A `run` step gets what a runner would give it and what it declares, and nothing from the test's
own environment. Each job starts in an empty folder. GitHub's own actions, and
setup-uv, are imitated.
"""

import base64
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import yaml
from uv import find_uv_bin

from support import github_pages
from support.actions_expressions import holds, substitute
from support.github_server import FULL_NAME, READ_ALL, git
from support.github_tools import REPOSITORY

ACTION = REPOSITORY / "action"
PYTHON = str(Path(sys.executable).resolve())


@dataclass
class Trigger:
    name: str
    payload: dict
    sha: str
    ref: str
    actor: str = "developer"
    read_only: bool = False


@dataclass
class Run:
    id: int
    trigger: Trigger
    jobs: list = field(default_factory=list)
    artifacts: dict = field(default_factory=dict)

    def job(self, name):
        (job,) = [job for job in self.jobs if job.name == name]
        return job

    @property
    def results(self):
        return {job.name: "failure" if job.failed else "success" for job in self.jobs}

    @property
    def log(self):
        return "\n".join(job.log for job in self.jobs)


class Actions:
    """`reuse_environment` puts the tests' own rbot where the Action would install one."""

    def __init__(self, github, folder, reuse_environment=True):
        self.github, self.folder, self.reuse_environment = github, folder, reuse_environment
        self.runs, self.caches, self.secrets = {}, {}, {}
        self.action = ACTION if reuse_environment else _downloaded(folder / "rbot")

    def run(self, workflow_text, trigger, between_jobs=lambda run: None):
        workflow = yaml.safe_load(workflow_text)
        run = Run(self.github.next_id(), trigger)
        self.runs[run.id] = run
        # YAML 1.1 reads the key `on` as true.
        assert trigger.name in workflow[True], f"the workflow does not run on {trigger.name}"
        needs = {}
        for name, spec in workflow["jobs"].items():
            awaited = spec.get("needs", [])
            results = {
                needs[job]["result"] for job in ([awaited] if type(awaited) is str else awaited)
            }
            context = {"github": self.context(run), "needs": needs, "vars": {}}
            context["secrets"] = {} if trigger.read_only else self.secrets
            spec["env"] = workflow.get("env", {}) | spec.get("env", {})
            needs[name] = {"result": "skipped"}
            if not holds(spec.get("if", True), context, results - {"success"}):
                continue
            if run.jobs:
                between_jobs(run)
            configs = spec.get("strategy", {}).get("matrix", {}).get("config", [None])
            jobs = [Job(self, run, name, spec, context, config) for config in configs]
            for job in jobs:
                run.jobs.append(job)
                job.execute()
            result = "failure" if any(job.failed for job in jobs) else "success"
            needs[name] = {"result": result, "outputs": jobs[-1].outputs}
        return run

    def context(self, run):
        trigger = run.trigger
        return {
            "event_name": trigger.name,
            "event": trigger.payload,
            "repository": FULL_NAME,
            "sha": trigger.sha,
            "ref": trigger.ref,
            "actor": trigger.actor,
            "run_id": run.id,
            "run_attempt": 1,
            "server_url": self.github.url,
            "api_url": self.github.api_url,
        }


class Job:
    def __init__(self, actions, run, name, spec, context, config):
        self.actions, self.github, self.run, self.spec = actions, actions.github, run, spec
        self.name = f"{name} ({config})" if config else name
        granted = spec["permissions"]
        limit = {scope: READ_ALL.get(scope) for scope in granted} if run.trigger.read_only else {}
        self.token = self.github.token({**granted, **limit})
        self.context = {**context, "matrix": {"config": config}}
        self.context["github"] = {**context["github"], "token": self.token}
        self.machine = actions.folder / "runner"
        self.workspace, self.temp = self.machine / "work", self.machine / "temp"
        self.failed, self.log, self.summary = False, "", ""
        self.outputs, self.steps, self.commands = {}, {}, []
        self.path = [str(Path(PYTHON).parent), "/usr/local/bin", os.defpath]
        self.installs = not actions.reuse_environment

    def execute(self):
        shutil.rmtree(self.machine, ignore_errors=True)
        self.workspace.mkdir(parents=True)
        self.temp.mkdir()
        (self.machine / "event.json").write_text(json.dumps(self.run.trigger.payload))
        if self.actions.reuse_environment:
            self.stand_in_for_environments()
        context = {**self.context, "steps": self.steps}
        declared = {k: substitute(v, context) for k, v in self.spec["env"].items()}
        self.failed = not self.run_steps(self.spec["steps"], context, declared)
        self.outputs = {k: substitute(v, context) for k, v in self.spec.get("outputs", {}).items()}

    def stand_in_for_environments(self):
        installer = runpy.run_path(str(ACTION / "install.py"))
        for mode in ("check", "publish"):
            folder = installer["environment"](self.temp, installer["pip_calls"](mode, []))
            (folder / "bin").mkdir(parents=True)
            _script(folder / "bin/python", f'"{sys.executable}"')
            (folder / "installed").touch()

    def messages(self, level):
        return [text for name, _, text in self.commands if name == level]

    def run_steps(self, steps, context, inherited):
        failed = False
        for step in steps:
            if not holds(step.get("if", True), context, failed):
                continue
            declared = {k: substitute(v, context) for k, v in step.get("env", {}).items()}
            environment, outputs = {**inherited, **declared}, {}
            if "run" in step:
                assert "${{" not in step["run"], "an expression is pasted into a script"
                worked = self.shell(step, environment, outputs)
            else:
                given = {k: substitute(v, context) for k, v in step.get("with", {}).items()}
                worked = self.use(step["uses"].partition("@")[0], given, environment, outputs)
            outcome = "success" if worked else "failure"
            context["steps"][step.get("id")] = {"outputs": outputs, "outcome": outcome}
            failed |= not worked and step.get("continue-on-error") is not True
        return not failed

    def shell(self, step, declared, outputs):
        files = {name: self.temp / name for name in ("OUTPUT", "STEP_SUMMARY", "ENV", "PATH")}
        for path in files.values():
            path.write_text("")
        given = {k: v for k, v in self.context["github"].items() if k not in ("event", "token")}
        given |= {"actions": "true", "event_path": self.machine / "event.json", **files}
        environment = {
            **{f"GITHUB_{name.upper()}": str(value) for name, value in given.items()},
            "GITHUB_WORKSPACE": str(self.workspace),
            "RUNNER_TEMP": str(self.temp),
            "CI": "true",
            "HOME": str(self.machine),
            "PATH": os.pathsep.join(self.path),
            **(_how_installers_reach_their_index() if self.installs else {}),
            **declared,
        }
        if self.spec["permissions"].get("id-token") == "write":
            environment["ACTIONS_ID_TOKEN_REQUEST_URL"] = f"{self.github.url}/identity"
            environment["ACTIONS_ID_TOKEN_REQUEST_TOKEN"] = "to-ask-with"
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=self.workspace / step.get("working-directory", "."),
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.read_log(done.stdout)
        summary = files["STEP_SUMMARY"].read_bytes()
        assert len(summary) <= 1024 * 1024, "the runner drops a summary above 1 MiB"
        added = files["PATH"].read_text().splitlines()
        assert not files["ENV"].read_text() and not (added and "GITHUB_ACTION_PATH" in declared)
        self.path[:0] = added
        self.summary += summary.decode()
        pattern = r"^([\w-]+)(?:=([^\n]*)|<<(\w+)\n(.*?)\n\3)$"
        for name, line, _, block in re.findall(pattern, files["OUTPUT"].read_text(), re.M | re.S):
            outputs[name] = line or block
        return done.returncode == 0

    def read_log(self, text):
        assert "Traceback" not in text or "user's traceback" in text, text
        assert self.token not in text
        self.log += text
        resume = None
        for line in text.splitlines():
            command = re.match(r"\s*::([\w-]+) ?(.*?)::(.*)", line) or re.search(
                r"##\[([\w-]+) ?(.*?)\](.*)", line
            )
            if command and resume:
                resume = None if command[1] == resume else resume
            elif command and command[1] == "stop-commands":
                resume = command[3]
            elif command:
                self.commands.append((command[1], command[2], command[3].replace("%0A", "\n")))
        assert resume is None, "workflow commands were left switched off"

    def use(self, name, given, environment, outputs):
        if name.startswith(("actions/", "astral-sh/")):
            imitation = getattr(self, re.sub(r"\W", "_", name.partition("/")[2]))
            return imitation(given, outputs) is not False
        assert name.endswith("/action"), name
        action = yaml.safe_load((ACTION / "action.yml").read_text())
        assert given.keys() <= action["inputs"].keys()
        defaults = {k: substitute(v["default"], self.context) for k, v in action["inputs"].items()}
        context = {"github": self.context["github"], "inputs": defaults | given, "steps": {}}
        environment = {**environment, "GITHUB_ACTION_PATH": str(self.actions.action)}
        worked = self.run_steps(action["runs"]["steps"], context, environment)
        outputs.update({k: substitute(v["value"], context) for k, v in action["outputs"].items()})
        return worked

    def checkout(self, given, outputs):
        trigger, url = self.run.trigger, f"{self.github.url}/{FULL_NAME}"
        secret = base64.b64encode(f"x-access-token:{self.token}".encode()).decode()
        key, header = f"http.{self.github.url}/.extraheader", f"AUTHORIZATION: basic {secret}"
        git(self.workspace, "init", "--template=")
        git(self.workspace, "remote", "add", "origin", f"{url}.git")
        wanted = given.get("ref") or trigger.sha
        git(self.workspace, "-c", f"{key}={header}", "fetch", "--depth=1", "origin", wanted)
        git(self.workspace, "checkout", "--detach", "FETCH_HEAD")
        if given.get("persist-credentials") != "false":
            git(self.workspace, "config", key, header)

    def setup_python(self, given, outputs):
        outputs["python-path"] = PYTHON
        if given.get("update-environment") != "false":
            # The job may install into its Python, which must not be the machine's.
            folder, self.installs = self.machine / "python", True
            uv = [find_uv_bin(), "venv", "--quiet", "--no-project", "--python", PYTHON, folder]
            subprocess.run(uv, check=True)
            _script(folder / "bin/pip", f'"{sys.executable}" -m pip --python "{folder}"')
            # A runner's image has pipx, whose `run` is uv's `tool run`.
            _script(folder / "bin/pipx", f'"{find_uv_bin()}" tool')
            self.path.insert(0, str(folder / "bin"))

    def setup_uv(self, given, outputs):
        folder, self.installs = self.machine / "uv", True
        folder.mkdir()
        (folder / "uv").symlink_to(find_uv_bin())
        self.path.insert(0, str(folder))

    def cache_restore(self, given, outputs):
        prefix = given.get("restore-keys") or given["key"]
        for key in reversed(self.actions.caches):
            if key.startswith(prefix):
                outputs.update({"cache-hit": key == given["key"], "cache-matched-key": key})
                target = self.workspace / given["path"]
                if not target.exists():
                    shutil.copytree(self.actions.caches[key], target, symlinks=True)
                return

    def cache_save(self, given, outputs):
        self.actions.caches[given["key"]] = self.keep(given["path"])

    def upload_artifact(self, given, outputs):
        if any(Path(given["path"]).iterdir()):
            folder = self.github.artifact(self.run.id, given["name"])
            self.run.artifacts[given["name"]] = shutil.copytree(given["path"], folder)

    def download_artifact(self, given, outputs):
        run = self.actions.runs[int(given.get("run-id") or self.run.id)]
        token = self.github.tokens.get(given.get("github-token"))
        if run is not self.run and not (token and token.allows("actions", "read")):
            return False
        if given["name"] not in run.artifacts:
            return False
        shutil.copytree(run.artifacts[given["name"]], given["path"], dirs_exist_ok=True)
        return True

    def upload_pages_artifact(self, given, outputs):
        self.run.artifacts["github-pages"] = self.keep(given["path"])
        outputs["artifact_id"] = self.github.next_id()
        self.github.sites[outputs["artifact_id"]] = self.run.artifacts["github-pages"]

    def deploy_pages(self, given, outputs):
        assert self.spec["permissions"] == {"pages": "write", "id-token": "write"}
        assert self.spec["environment"]["name"] == "github-pages"
        github_pages.deploy(self.github, self.run.trigger.sha, self.run.artifacts["github-pages"])

    def keep(self, path):
        copy = self.actions.folder / "stored" / str(self.github.next_id())
        return Path(shutil.copytree(self.workspace / path, copy, symlinks=True))


def _script(path, command):
    path.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    path.chmod(0o755)


def _how_installers_reach_their_index():
    """A runner's image is set up for that too."""
    prefixes = ("PIP_", "UV_", "NPM_CONFIG_", "SSL_CERT_", "REQUESTS_CA_", "NODE_EXTRA_CA_")
    prefixes += ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
    settings = {name: v for name, v in os.environ.items() if name.upper().startswith(prefixes)}
    homes = {"XDG_CONFIG_HOME": ".config", "XDG_CACHE_HOME": ".cache"}
    return settings | {k: os.environ.get(k, str(Path.home() / v)) for k, v in homes.items()}


def _downloaded(folder):
    """A runner has its own copy of the Action's repository, with only what git holds."""
    listed = git(REPOSITORY, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in listed.split("\0"):
        if (REPOSITORY / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, folder / name)
    return folder / "action"
