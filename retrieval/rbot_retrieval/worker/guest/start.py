"""The script that the user's interpreter is started on."""

import importlib
import importlib.util
import sys


def main() -> None:
    # This folder's modules must not shadow the user's, so they load under a name of their own.
    folder = __file__[: -len("/start.py")]
    if not getattr(sys.flags, "safe_path", False):
        del sys.path[0]
    spec = importlib.util.spec_from_file_location("_rbot_guest", folder + "/__init__.py")
    if spec is not None:
        sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    importlib.import_module("_rbot_guest.serving").serve()


if __name__ == "__main__":
    main()
