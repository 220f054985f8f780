"""Making text fit to publish: no values from the environment, absolute paths or colour codes."""

from __future__ import annotations

import os
import re
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, lru_cache, partial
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
_MAX_LENGTH = 600
_MAX_OUTPUT = 2000
_SHORTEST_END, _LONGEST_END = 6, 64
_MIN_LENGTH_IN_NAME = 12
_SPELLED = {
    "\n": "n",
    "\r": "r",
    "\t": "t",
    " ": "+",
    "&": "&amp;",
    "<": "&lt;",
    ">": "&gt;",
    '"': "&quot;",
}
# For secrets that rbot's environment lacks, as when the user's code asks a vault.
_NAMED = r"(?:api[-_]?key|access[-_]?key|token|password|secret(?:[-_]?key)?)"
_CREDENTIAL = re.compile(
    rf"""(?ix)(
        \bbearer\s+
        | \bauthorization['"]?\s*[:=]\s*b?['"]?(?:basic|api-?key|token)\s+
        | (?:\bkey|\bpwd|\bsig|account_?key|{_NAMED})=
        | \b(?:x-[\w-]*(?:key|token)|api-key)\s*:\s*
        | {_NAMED}['"]?\s*[:=]\s*b?['"]
        | \b(?:sk-|hf_|gh[pousr]_|github_pat_)(?=[\w-]{{20}})
    )[^\s&'"]{{6,}}"""
)
_FOLDERS = re.compile(
    r"""(?:(?<![\w/:.~…>)\]}-])/|(?<=file://)/|\b[A-Za-z]:[\\/]+(?!/))(?:[^\s\\/'"`:]+[\\/]+)+"""
)
_COLOR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_CONTROL = re.compile(rf"{_COLOR.pattern}|[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


class PrivateValues(NamedTuple):
    secret: frozenset[str]
    """Values whose name or place marks them as secret, such as a password in an address."""
    doubtful: frozenset[str]
    """The other values that are not known to be harmless."""


def is_secret_name(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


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
            if is_secret_name(key):
                part = quoted.strip("\"'{}")
                secret |= {part, unquote(part), *part.split("\\n")}
        if os.sep in value and os.path.exists(root / value):  # noqa: PTH110
            continue
        if is_secret_name(name):
            secret |= {value, *value.splitlines(), *_TOKEN.findall(value)}
        elif not _HARMLESS_NAME.fullmatch(name):
            doubtful |= {value, *value.splitlines(), *_TOKEN.findall(value)}
    return PrivateValues(
        _worth_hiding(secret, _MIN_SECRET_LENGTH), _worth_hiding(doubtful, _MIN_OTHER_LENGTH)
    )


def _worth_hiding(values: set[str], length: int) -> frozenset[str]:
    """The values worth hiding. Hiding a short or everyday one would garble other messages."""
    stripped = (value.strip() for value in values)
    return frozenset(v for v in stripped if len(v) >= length and not _ORDINARY_VALUE.fullmatch(v))


def _dotenvs(root: Path) -> Iterator[Path]:
    """The `.env` files in and just below the project, and above it within the repository."""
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


def redact(text: str, workspace: Workspace) -> str:
    """The text as one short line, with paths in the project made relative and others cut."""
    values = private_values(workspace)
    return _short_line(_without(text, values.secret | values.doubtful), workspace)


def redact_setting(text: str, workspace: Workspace) -> str:
    """`redact` for a value from the config, which may well equal an ordinary variable's."""
    return _short_line(_without(text, private_values(workspace).secret), workspace)


def redact_output(text: str, workspace: Workspace) -> str:
    """The end of what a program printed, with its line breaks and indentation."""
    values = private_values(workspace)
    lines = _without(_COLOR.sub("", text), values.secret | values.doubtful).splitlines()
    cleaned = (_cleaned(line, workspace).rstrip() for line in lines[-_MAX_OUTPUT:])
    text = "\n".join(cleaned).strip("\n")
    return text if len(text) <= _MAX_OUTPUT else f"…{text[-_MAX_OUTPUT:]}"


def name_redactor(workspace: Workspace) -> Callable[[str], str] | None:
    """What takes secrets out of a hit's id, if there are any.

    Labels and locks depend on ids, so only a long value that is certainly secret is taken out.
    """
    secrets = private_values(workspace).secret
    long = frozenset(secret for secret in secrets if len(secret) >= _MIN_LENGTH_IN_NAME)
    return cache(partial(_pattern(long).sub, "***")) if long else None


def _short_line(text: str, workspace: Workspace) -> str:
    text = " ".join(_cleaned(text[: 8 * _MAX_LENGTH], workspace).split())
    return text if len(text) <= _MAX_LENGTH else f"{text[:_MAX_LENGTH]}…"


def _cleaned(line: str, workspace: Workspace) -> str:
    line = _CREDENTIAL.sub(r"\1***", URL_PASSWORD.sub("://***@", _CONTROL.sub(" ", line)))
    for root in (workspace.root.resolve(), workspace.root, workspace.original_root):
        if root.is_absolute() and root != root.parent:
            line = line.replace(f"{root}{os.sep}", "")
    return _FOLDERS.sub("…/", line)


def _without(text: str, values: frozenset[str]) -> str:
    text = _pattern(values).sub("***", text) if values else text
    # pydantic and reprlib cut the middle out of a long value, and leave both of its ends.
    for value in sorted(values) if "..." in text else ():
        for length in range(min(len(value), _LONGEST_END), _SHORTEST_END - 1, -1):
            text = text.replace(f"{value[:length]}...", "***...")
            text = text.replace(f"...{value[-length:]}", "...***")
    return text


@lru_cache(maxsize=8)
def _pattern(values: frozenset[str]) -> re.Pattern[str]:
    """Matches any of the values, however escaped. The longest is first, as it may hold another."""
    forms = []
    for value in sorted(values, key=lambda value: (-len(value), value)):
        form = "".join(map(_escapes, re.sub(r"\\+", r"\\", value)))
        if len(value) < _SHORTEST_END:
            forms.append(rf"(?<!\w){form}(?!\w)")
        else:
            forms += [form, re.escape(b64encode(_bytes(value)).decode().rstrip("="))]
    return re.compile("|".join(forms))


@cache
def _escapes(character: str) -> str:
    """A pattern for the character in a URL, JSON, HTML or a `repr`, also in one inside another."""
    if character.isascii() and character.isalnum():
        return character
    percent = "".join(f"%(?:25)*{byte:02x}" for byte in _bytes(character))
    if character == "\\":
        return rf"(?:\\|(?i:{percent}))++"
    number, units = ord(character), character.encode("utf-16-be", "replace").hex(" ", 2).split()
    coded = {
        percent,
        f"&#0*{number};|&#x0*{number:x};",
        "".join(rf"\\{{0,4}}x{byte:02x}" for byte in _bytes(character)),
        "".join(rf"\\{{0,4}}u{unit}" for unit in units),
        rf"\\{{0,4}}x{number:02x}",
        rf"\\{{0,4}}u{number:08x}",
    }
    # No text may match in two ways, or a long value that nearly matches would take for ever.
    plain = "|".join(map(re.escape, filter(None, (_SPELLED.get(character), character))))
    return rf"(?:(?i:{'|'.join(sorted(coded))})|\\{{0,7}}(?:{plain}))"


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "replace")
