"""Runs first in every Python process that rbot starts for a user, and in those that they start.

rbot puts this folder on `PYTHONPATH`, so that it also reaches a script behind `make` or a shell.
"""

import importlib
import importlib.util
import json
import os
import sys
from pathlib import Path


def enter() -> None:
    """Load this folder as the package `_rbot_guest`, and set up the tree that rbot describes."""
    # This folder's modules must not shadow the user's.
    folder = Path(__file__).parent
    sys.path[:] = [entry for entry in sys.path if entry != str(folder)]
    spec = importlib.util.spec_from_file_location("_rbot_guest", folder / "__init__.py")
    if spec is None or spec.name in sys.modules:
        return
    package = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    tree = json.loads(os.environ["RBOT_TREE"])
    for own, stand_in in tree["interpreters"].items():
        # A script's first line, or a command, may name the interpreter that was to be replaced.
        if Path(own).parent.resolve() == Path(sys.executable).parent.resolve():
            sys.path.insert(0, str(next(Path(stand_in).parents[1].rglob("site-packages"))))
            importlib.import_module("_rbot_startup").start()
            break
    top, original = Path(tree["top"]), tree["original"] and Path(tree["original"])
    importlib.import_module("_rbot_guest.imports").Tree(top, original).guard_imports()
    log = importlib.import_module("_rbot_guest.reads").ReadLogger(tree["log"], top, original)
    vars(package)["log"] = log
    if original and "RBOT_BUILDING" in os.environ:
        importlib.import_module("_rbot_guest.writes").keep_in_copy(top, original)
    log.start()


if __name__ == "sitecustomize":
    enter()
    # The interpreter may have a module of this name too, which this one was found before.
    _own = sys.modules.pop(__name__)
    if importlib.util.find_spec(__name__):
        importlib.import_module(__name__)
    sys.modules.setdefault(__name__, _own)
