"""Making an error's text fit to publish: no secrets, no absolute paths, no terminal codes."""

from __future__ import annotations

import os
import re

from rbot_retrieval.workspace import Workspace

_MAX_LENGTH = 600
_MIN_SECRET_LENGTH = 6
_LONGEST_END = 64
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSW|CREDENTIAL|API_?KEY|(^|_)(KEY|PASS|PAT|AUTH|DSN)$")
_URL_PASSWORD = re.compile(r"://[^\s/:@]*:([^\s/]+)@")
# For secrets that rbot's environment lacks, as when the user's code loads a .env file.
_NAMED = r"(?:api[-_]?key|access[-_]?key|token|password|secret(?:[-_]?key)?)"
_CREDENTIAL = re.compile(
    rf"""(?ix)(
        \bbearer\s+
        | \bauthorization['"]?\s*[:=]\s*b?['"]?(?:basic|api-?key|token)\s+
        | (?:\bkey|{_NAMED})=
        | {_NAMED}['"]?\s*[:=]\s*b?['"]
        | \b(?:sk-|hf_|gh[pousr]_|github_pat_)(?=[\w-]{{20}})
    )[^\s&'"]{{6,}}"""
)
_FOLDERS = re.compile(
    r"""(?:(?<![\w/:.~…>)\]}-])/|(?<=file://)/|\b[A-Za-z]:[\\/]+(?!/))(?:[^\s\\/'"`:]+[\\/]+)+"""
)
_CONTROL = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def redact(text: str, workspace: Workspace) -> str:
    """The text as one short line, with paths in the project made relative and others cut."""
    for secret in _secrets():
        text = _without_ends(text.replace(secret, "***"), secret)
    text = _CONTROL.sub(" ", text[: 8 * _MAX_LENGTH])
    text = _CREDENTIAL.sub(r"\1***", _URL_PASSWORD.sub("://***@", text))
    for root in (workspace.root.resolve(), workspace.root, workspace.original_root):
        if root.is_absolute() and root != root.parent:
            text = text.replace(f"{root}{os.sep}", "")
    text = " ".join(_FOLDERS.sub("…/", text).split())
    return text if len(text) <= _MAX_LENGTH else f"{text[:_MAX_LENGTH]}…"


def _without_ends(text: str, secret: str) -> str:
    """pydantic and reprlib cut the middle out of a long value, and leave both of its ends."""
    if "..." in text:
        for length in range(min(len(secret), _LONGEST_END), _MIN_SECRET_LENGTH - 1, -1):
            text = text.replace(f"{secret[:length]}...", "***...")
            text = text.replace(f"...{secret[-length:]}", "...***")
    return text


def _secrets() -> list[str]:
    """The secret-looking values of the environment, longest first, as one may hold another."""
    values = set()
    for name, value in os.environ.items():
        values.update(_URL_PASSWORD.findall(value))
        if _SECRET_NAME.search(name.upper()) and value.lower() not in ("true", "false"):
            values.update((value.strip(), *value.splitlines()))
    long_enough = (value for value in values if len(value) >= _MIN_SECRET_LENGTH)
    return sorted(long_enough, key=lambda value: (-len(value), value))
