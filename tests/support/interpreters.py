import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


def interpreter(version):
    """This Python, one that pyenv holds, or one on the PATH. Without any, the test is skipped."""
    if version == "{}.{}".format(*sys.version_info):
        return sys.executable
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    found = [*pyenv.glob(f"versions/{version}.*/bin/python"), shutil.which(f"python{version}")]
    for path in filter(None, found):
        if subprocess.run([path, "-V"], capture_output=True, check=False).returncode == 0:
            return str(path)
    pytest.skip(f"Python {version} is not installed")
