"""Which values of the environment, and of a project's `.env` files, must not be published."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from io import StringIO
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from rbot_retrieval.system.workspace import Workspace

URL_PASSWORD = re.compile(r"://[^\s/:@]*:([^\s/]+)@")

_MIN_SECRET_LENGTH = 4
_MIN_OTHER_LENGTH = 8
_SECRET_NAME = re.compile(
    r"(?i)TOKEN(?!S|IZER)|SECRET|PASSW|PASSPHRASE|CREDENTIAL|SIGNATURE|KEY$"
    r"|(^|_)(KEYS?|PASS|PWD|PAT|AUTH|DSN|SIG)(_|$)"
)
_HARMLESS_NAME = re.compile(
    r"""(?ix)
    (GITHUB|RUNNER|LC|XDG|CONDA|PYTEST|TERM|GIT_AUTHOR|GIT_COMMITTER)_\w+ | PYTHON\w+
    | USER | USERNAME | LOGNAME | HOSTNAME | COLORTERM | TERM | TZ | EDITOR | PAGER
    | (\w+_)?(
        PATH | DIR | FOLDER | FILE | HOME | MODEL | COLLECTION | INDEX | TABLE | PROVIDER | BACKEND
        | DEVICE | REGION | VERSION | LEVEL | MODE | ENV | ENVIRONMENT | BRANCH | LANG | LANGUAGE
    )(_NAME|_ID)?"""
)
_ORDINARY_VALUE = re.compile(
    r"""(?ix)true | false | none | null | production | development | disabled | noninteractive
    | (https?://)?(localhost|127\.0\.0\.1|0\.0\.0\.0)(:\d+)?/?"""
)
# `name=value` in a connection string or an address, and `"name": "value"` in JSON.
_PAIR = re.compile(r"""(\w+)["']?\s*(?:=|:(?=\s*["']))\s*("[^"]*"|'[^']*'|\{[^}]*\}|[^\s;&]+)""")
# A token as a part of an address or of a list: long, and with a digit.
_TOKEN = re.compile(r"(?<![\w-])(?=[\w-]*\d)[\w-]{16,}")
_DOTENV_NAMES = (".env", ".env.*", "*.env", "*/.env")
_TEMPLATES = (".example", ".sample", ".template", ".dist")


class PrivateValues(NamedTuple):
    secret: frozenset[str]
    """Those whose name or place says that they are secret, such as a password in an address."""
    doubtful: frozenset[str]
    """Those that are only not known to be harmless."""


def private_values(workspace: Workspace) -> PrivateValues:
    files = {file for root in {workspace.root, workspace.original_root} for file in _dotenvs(root)}
    variables = [*os.environ.items(), *(each for file in files for each in _variables_in(file))]
    return _classified(frozenset(variables), workspace.original_root)


@lru_cache(maxsize=8)
def _classified(variables: frozenset[tuple[str, str]], root: Path) -> PrivateValues:
    secret, doubtful = set[str](), set[str]()
    for name, value in variables:
        for password in URL_PASSWORD.findall(value):
            secret |= {password, unquote(password)}
        for key, quoted in _PAIR.findall(value):
            if _SECRET_NAME.search(key):
                part = quoted.strip("\"'{}")
                secret |= {part, unquote(part), *part.split("\\n")}
        if os.sep in value and os.path.exists(root / value):  # noqa: PTH110
            continue
        if _SECRET_NAME.search(name):
            secret |= {value, *value.splitlines(), *_TOKEN.findall(value)}
        elif not _HARMLESS_NAME.fullmatch(name):
            doubtful |= {value, *value.splitlines(), *_TOKEN.findall(value)}
    return PrivateValues(
        _telling(secret, _MIN_SECRET_LENGTH), _telling(doubtful, _MIN_OTHER_LENGTH)
    )


def _telling(values: set[str], length: int) -> frozenset[str]:
    """Hiding a short or an everyday value would garble messages that never quoted it."""
    stripped = (value.strip() for value in values)
    return frozenset(v for v in stripped if len(v) >= length and not _ORDINARY_VALUE.fullmatch(v))


def _dotenvs(root: Path) -> Iterator[Path]:
    """Those in and just below the project's folder, and above it up to the repository's top."""
    for pattern in _DOTENV_NAMES:
        with suppress(OSError):
            yield from (file for file in root.glob(pattern) if file.suffix not in _TEMPLATES)
    folders = [root.absolute(), *root.absolute().parents]
    top = next((at for at, folder in enumerate(folders) if os.path.lexists(folder / ".git")), 0)
    yield from (folder / ".env" for folder in folders[1 : top + 1])


def _variables_in(file: Path) -> tuple[tuple[str, str], ...]:
    with suppress(OSError):
        if file.is_file():
            return _parsed(file.read_text("utf-8-sig", "replace"))
    return ()


@lru_cache(maxsize=32)
def _parsed(text: str) -> tuple[tuple[str, str], ...]:
    from dotenv.parser import parse_stream

    return tuple((b.key, b.value) for b in parse_stream(StringIO(text)) if b.key and b.value)
