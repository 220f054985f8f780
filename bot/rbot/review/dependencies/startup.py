"""Copied into an environment, and imported when its interpreter starts.

It brings in the packages of the user's environment, less those that this one replaces or lacks.
It runs in the user's Python, and so needs only the standard library of 3.8.
"""

from __future__ import annotations

import json
import os
import re
import site
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any


def start() -> None:
    here = Path(__file__).parent
    plan = json.loads(Path(__file__).with_suffix(".json").read_text("utf-8"))
    modules, packages = set(plan["modules"]), set(plan["packages"])
    find_spec, find_distributions = PathFinder.find_spec, PathFinder.find_distributions

    def visible_spec(*arguments: Any, **options: Any) -> Any:
        spec = find_spec(*arguments, **options)
        return None if spec and spec.origin and os.path.normpath(spec.origin) in modules else spec

    def is_visible(distribution: Any) -> bool:
        name = re.sub(r"[-_.]+", "-", distribution.metadata["Name"] or "").lower()
        return name not in packages or Path(distribution.locate_file("")) == here

    def visible_distributions(*arguments: Any, **options: Any) -> Any:
        return filter(is_visible, find_distributions(*arguments, **options))

    # The finder itself stays in `sys.meta_path`, where libraries look for it.
    PathFinder.find_spec = staticmethod(visible_spec)  # type: ignore[method-assign]
    PathFinder.find_distributions = staticmethod(visible_distributions)  # type: ignore[method-assign]
    for folder in plan["sites"]:
        site.addsitedir(folder)
