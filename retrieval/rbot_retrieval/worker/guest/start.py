"""The script that the user's interpreter is started on."""

import importlib
import runpy
import sys

if __name__ == "__main__":
    # An interpreter that ignores `PYTHONPATH` has not run it yet.
    runpy.run_path(__file__[: -len("start.py")] + "sitecustomize.py")["enter"]()
    importlib.import_module("_rbot_guest.server").serve(sys.modules["_rbot_guest"].log)
