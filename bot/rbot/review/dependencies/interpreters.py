"""The user's interpreter: what it has installed, and uv run on its behalf."""

from __future__ import annotations

import json
import os
import re
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import Distribution, distributions
from typing import Any

from packaging.markers import Marker
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from rbot.review.dependencies.pins import Pin
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.redaction import redact, redact_output
from rbot_retrieval.system.workspace import Workspace
from rbot_retrieval.worker.programs import shared_variables

# NLTK refuses to read a file that has another hard link.
_UV_SETTINGS = {"UV_NO_WRAP": "1", "UV_LINK_MODE": "copy"}
_SECONDS = 1800
_LAST_WORDS = 450
_PROBE = """\
import sys; sys.path[:] = filter(None, sys.path)
import json, platform, site
sites = [site.getusersitepackages(), *site.getsitepackages()]
print(json.dumps({"path": sys.path, "sites": [each for each in sys.path if each in sites],
                  "version": platform.python_version(), "prefix": sys.base_prefix}))"""
# uv reads none of pip's settings. Each has a variable, and a separator for several values.
_FROM_PIP = {
    "index-url": ("UV_INDEX_URL", " "),
    "extra-index-url": ("UV_EXTRA_INDEX_URL", " "),
    "find-links": ("UV_FIND_LINKS", ","),
    "trusted-host": ("UV_INSECURE_HOST", " "),
    "cert": ("SSL_CERT_FILE", " "),
}


class PackagesError(RbotError):
    """The packages of a version could not be told, or not be installed."""


@dataclass(frozen=True)
class Interpreter:
    path: str
    workspace: Workspace

    @cached_property
    def facts(self) -> Mapping[str, Any]:
        """The interpreter's import `path`, `sites` of packages, `version` and `prefix`."""
        return dict(json.loads(self._run([self.path, "-c", _PROBE]).splitlines()[-1]))

    @cached_property
    def installed(self) -> Mapping[str, Distribution]:
        return distributions_in(self.facts["path"])

    def has(self, pin: Pin) -> bool:
        found = self.installed.get(pin.name)
        if found is None or pin.url:
            return False
        # A build such as 2.5.0+cpu is 2.5.0.
        return allows(Requirement(pin.requirement), found.version)

    def applies(self, marker: str | Marker | None) -> bool:
        """Whether an environment marker holds here, without an extra or with any that it names."""
        if not marker:
            return True
        full = self.facts["version"]
        values = {"python_full_version": full, "python_version": full.rpartition(".")[0]}
        quoted = re.findall(r"""['"]([^'"]*)['"]""", str(marker))
        chosen: dict[str, Any] = {"extras": set(quoted), "dependency_groups": set(quoted)}
        parsed = Marker(str(marker))
        return any(parsed.evaluate({**values, **chosen, "extra": e}) for e in ["", *quoted])

    def needs(self, distribution: Distribution) -> Iterable[Requirement]:
        """What a package requires here, without its extras."""
        for each in filter(None, map(requirement, distribution.requires or ())):
            if "extra" not in str(each.marker) and self.applies(each.marker):
                yield each

    def uv(self, *arguments: str, folder: str = ".", stdin: str = "") -> str:
        """Run uv in a folder, whose uv settings then apply. By default it is the working tree's."""
        from uv import find_uv_bin

        command = [find_uv_bin(), *arguments, "--quiet", "--color=never", "--no-python-downloads"]
        return self._run(command, folder, stdin, {**_UV_SETTINGS, **self._index_settings})

    @cached_property
    def _index_settings(self) -> dict[str, str]:
        """pip's settings as uv spells them. Without pip, none were used to install."""
        try:
            listed = self._run([self.path, "-I", "-m", "pip", "config", "list"])
        except PackagesError:
            return {}
        found = {
            (section, key): value.replace("\\n", " ").split()
            for section, key, value in re.findall(r"(?m)^(.+)\.([\w-]+)='(.*)'$", listed)
        }
        settings = {
            variable: separator.join(found[section, key])
            for section in ("global", "install", ":env:")
            for key, (variable, separator) in _FROM_PIP.items()
            if found.get((section, key))
        }
        if "UV_EXTRA_INDEX_URL" in settings and "UV_EXTRA_INDEX_URL" not in os.environ:
            settings["UV_INDEX_STRATEGY"] = "unsafe-best-match"  # As pip reads several indexes.
        return settings

    def _run(
        self,
        command: Sequence[str],
        folder: str = ".",
        stdin: str = "",
        defaults: Mapping[str, str] | None = None,
    ) -> str:
        root = self.workspace.original_root
        try:
            done = subprocess.run(
                command,
                cwd=root / folder if (root / folder).is_dir() else root,
                env={**(defaults or {}), **shared_variables()},
                input=stdin,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_SECONDS,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise PackagesError(redact(str(error), self.workspace)) from None
        if done.returncode:
            errors = redact_output(done.stderr, self.workspace)
            words = " ".join(re.sub("^error:|[×╰─▶├│]", "", errors).split())
            raise PackagesError("…" * (len(words) > _LAST_WORDS) + words[-_LAST_WORDS:])
        return done.stdout


def distributions_in(folders: Sequence[str]) -> dict[str, Distribution]:
    """By canonical name. The first folder that has a package wins, as it does on import."""
    found = reversed(list(distributions(path=list(folders))))
    return {canonicalize_name(name): each for each in found if (name := each.metadata["Name"])}


def requirement(text: str) -> Requirement | None:
    """The requirement with its name made canonical, or None if the text is something else."""
    try:
        found = Requirement(text)
    except InvalidRequirement:
        return None
    found.name = canonicalize_name(found.name)
    return found


def allows(needed: Requirement, version: str) -> bool:
    """A package from a URL may have no version to go by, and then it will do."""
    return not version or needed.specifier.contains(version, prereleases=True)
