"""Runs workflows under act, a runner that rbot's tests did not write, against the stand-in GitHub.

act opens a socket to a public address whatever its options, so it starts only in a network
namespace that has nothing but loopback.
"""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from support.github_scenes import ACTION
from support.github_server import FULL_NAME
from support.github_tools import REPOSITORY, program

_IMITATED = ("checkout", "setup-python", "upload-artifact", "download-artifact")
_ISOLATED = [
    *("unshare", "--user", "--map-root-user", "--net"),
    *("sh", "-c", 'ip link set lo up && exec "$@"', "sh"),
]
_INSIDE = "RBOT_TEST_NAMESPACE"


def is_isolated():
    return _INSIDE in os.environ


def run_isolated(request):
    """Run the requesting test again, in a network namespace of its own."""
    program("act")
    probe = [sys.executable, "-c", "import socket; print(*dict(socket.if_nameindex()).values())"]
    variables = {**os.environ, _INSIDE: "1", "PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}
    if not shutil.which("unshare"):
        pytest.skip("act needs a network namespace, and there is no `unshare` to make one")
    tried = subprocess.run([*_ISOLATED, *probe], env=variables, capture_output=True, text=True)
    if tried.stdout.split() != ["lo"]:
        pytest.skip(f"act needs a namespace with loopback alone: {tried.stderr or tried.stdout}")
    folder = request.getfixturevalue("tmp_path") / "isolated"
    test = [sys.executable, "-m", "pytest", "-q", f"--basetemp={folder}", request.node.nodeid]
    done = subprocess.run(
        [*_ISOLATED, *test], cwd=REPOSITORY, env=variables, capture_output=True, text=True
    )
    assert done.returncode == 0 and "1 passed" in done.stdout, done.stdout + done.stderr


class Act:
    def __init__(self, github, team, folder):
        self.github, self.team, self.folder, self.log = github, team, folder, ""
        shutil.copytree(REPOSITORY / "action", folder / "rbot/action")
        for name in ("pyproject.toml", "constraints.txt"):
            shutil.copy(REPOSITORY / name, folder / "rbot")

    def run(self, workflow, trigger):
        """The result of each job that ran. `log` then holds what they printed."""
        assert [name for _, name in socket.if_nameindex()] == ["lo"], "act would reach a network"
        (self.folder / "event.json").write_text(json.dumps(trigger.payload))
        variables = {
            "GITHUB_SERVER_URL": self.github.url,
            "GITHUB_API_URL": self.github.api_url,
            "GITHUB_GRAPHQL_URL": f"{self.github.url}/api/graphql",
            "GITHUB_REPOSITORY": FULL_NAME,
            "GITHUB_RUN_ID": self.github.next_id(),
            "GITHUB_REF": trigger.ref,
            "SHA_REF": trigger.sha,
            "ARTIFACTS": self.github.folder / "artifacts",
        }
        command = [
            *(program("act"), trigger.name, "--json", f"--workflows={workflow}"),
            *(f"--eventpath={self.folder / 'event.json'}", f"--actor={trigger.actor}"),
            *("--platform=ubuntu-latest=-self-hosted", "--no-skip-checkout", "--no-cache-server"),
            *("--artifact-server-addr=127.0.0.1", "--cache-server-addr=127.0.0.1"),
            *("--container-daemon-socket=-", f"--secret=GITHUB_TOKEN={self.github.token()}"),
            *(f"--env={name}={value}" for name, value in variables.items()),
            *(f"--local-repository={name}={path}" for name, path in self._actions(workflow)),
        ]
        own = {"PATH": os.environ["PATH"], "HOME": self.folder, "ACT_DISABLE_VERSION_CHECK": "1"}
        # Otherwise act looks for the machine's Docker, which no job here needs.
        own["DOCKER_HOST"] = f"unix://{self.folder}/no-docker"
        done = subprocess.run(command, cwd=self.team.clone, env=own, capture_output=True, text=True)
        lines = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
        self.log = "\n".join([*(line["msg"].rstrip() for line in lines), done.stderr])
        results = {line["jobID"]: line["jobResult"] for line in lines if "jobResult" in line}
        return {job: result for job, result in results.items() if result != "skipped"}

    def _actions(self, workflow):
        """Each repository that holds an action, and the folder that stands for it."""
        yield ACTION.replace("/action@", "@"), self.folder / "rbot"
        text = workflow.read_text() + (REPOSITORY / "action/action.yml").read_text()
        for name, inner, ref in set(re.findall(r"uses: actions/([\w-]+)(/\w+)?@(\w+)", text)):
            folder = self.folder / "actions" / name
            Path(f"{folder}{inner}").mkdir(parents=True, exist_ok=True)
            Path(f"{folder}{inner}/action.yml").write_text(json.dumps(_imitation(name)))
            yield f"actions/{name}@{ref}", folder


def _imitation(name):
    """A composite action that does the work of one of GitHub's, or nothing, as a cache may."""
    script = Path(__file__).with_name("act_actions.py")
    step = {
        "id": "work",
        "shell": "bash",
        "run": f'"{sys.executable}" -I "{script}" {name}' if name in _IMITATED else "true",
        "env": {"INPUTS": "${{ toJSON(inputs) }}", "JOB_TOKEN": "${{ github.token }}"},
    }
    return {
        "name": name,
        "description": name,
        "inputs": {name: {"default": ""} for name in ("ref", "name", "path", "run-id")},
        "outputs": {"python-path": {"value": "${{ steps.work.outputs.python-path }}"}},
        "runs": {"using": "composite", "steps": [step]},
    }
