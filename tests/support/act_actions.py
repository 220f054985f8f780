"""What stands for GitHub's own actions under act: `act_actions.py NAME`, with `INPUTS` as JSON."""

import base64
import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path


def checkout(inputs):
    url = f"{os.environ['GITHUB_SERVER_URL']}/{os.environ['GITHUB_REPOSITORY']}.git"
    secret = base64.b64encode(f"x-access-token:{os.environ['JOB_TOKEN']}".encode()).decode()
    header = f"http.extraheader=AUTHORIZATION: basic {secret}"
    wanted = inputs.get("ref") or os.environ["GITHUB_SHA"]
    for arguments in (
        ["init"],
        ["remote", "add", "origin", url],
        ["-c", header, "fetch", "--depth=1", "origin", wanted],
        ["checkout", "--detach", "FETCH_HEAD"],
    ):
        subprocess.run(["git", *arguments], check=True, capture_output=True)


def setup_python(inputs):
    """No index can be reached, so the tests' own rbot lies where the Action would install one."""
    # The folder is named after the copy of the Action, which act keeps beside this one.
    (script,) = Path(os.environ["GITHUB_ACTION_PATH"]).parent.glob("*/action/install.py")
    installer = runpy.run_path(str(script))
    for mode in ("check", "publish"):
        calls = installer["pip_calls"](mode, [])
        folder = installer["environment"](os.environ["RUNNER_TEMP"], calls)
        (folder / "bin").mkdir(parents=True, exist_ok=True)
        (folder / "bin/python").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
        (folder / "bin/python").chmod(0o755)
        (folder / "installed").touch()
    with Path(os.environ["GITHUB_OUTPUT"]).open("a") as outputs:
        outputs.write(f"python-path={Path(sys.executable).resolve()}\n")


def upload_artifact(inputs):
    if any(Path(inputs["path"]).iterdir()):
        shutil.copytree(inputs["path"], _artifact(inputs), dirs_exist_ok=True)


def download_artifact(inputs):
    shutil.copytree(_artifact(inputs), inputs["path"], dirs_exist_ok=True)


def _artifact(inputs):
    run = inputs.get("run-id") or os.environ["GITHUB_RUN_ID"]
    return Path(os.environ["ARTIFACTS"], run, inputs["name"])


if __name__ == "__main__":
    globals()[sys.argv[1].replace("-", "_")](json.loads(os.environ["INPUTS"]))
