"""The programs and the API description that `.ci/tools` fetches."""

import os
import shutil
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
TOOLS = REPOSITORY / ".tools"
DESCRIPTION = TOOLS / "api.github.com.json"
IN_CI = os.environ.get("CI") == "true"


def require_description():
    if not DESCRIPTION.is_file():
        _missing("GitHub's OpenAPI description")


def program(name):
    folders = [str(TOOLS / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]]
    return shutil.which(name, path=os.pathsep.join(folders)) or _missing(name)


def _missing(what):
    reason = f"{what} is missing: run .ci/tools, and install the dev extra"
    if IN_CI:
        pytest.fail(reason)
    pytest.skip(reason)
