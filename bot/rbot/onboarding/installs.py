"""The workflow steps that install a project's packages, with its own manager and lock."""

from __future__ import annotations

import posixpath
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from rbot.onboarding.jinja import yaml_scalar
from rbot.onboarding.survey import project_files
from rbot.onboarding.uses import Step

_PYTHON = """\
- uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
  with:
    python-version: "{}\""""
_UV = "- uses: astral-sh/setup-uv@20cfd1bf945f4377ade1205e4dbc17946fc9a30d # v10.0.1"
_ACTIVATE = '\necho "$PWD/.venv/bin" >> "$GITHUB_PATH"'
_POETRY = "POETRY_VIRTUALENVS_IN_PROJECT=true pipx run poetry install"
# For each file, the script that installs from it, and the one for a project that must itself be
# installed. That is editable, or else a rerun of the base would import the pull request's code.
_PYTHON_SCRIPTS = {
    "uv.lock": (f"uv sync --locked{_ACTIVATE}", f"uv sync --locked --all-packages{_ACTIVATE}"),
    "poetry.lock": (f"{_POETRY} --no-root{_ACTIVATE}", f"{_POETRY}{_ACTIVATE}"),
    "requirements.txt": ("pip install -r requirements.txt", "pip install -r requirements.txt -e ."),
    "pyproject.toml": (
        f"uv venv\nuv pip install -r pyproject.toml{_ACTIVATE}",
        f"uv venv\nuv pip install -e .{_ACTIVATE}",
    ),
}
_NODE_SCRIPTS = {
    "package-lock.json": "npm ci",
    "pnpm-lock.yaml": "corepack pnpm install --frozen-lockfile",
    "yarn.lock": "corepack yarn install --frozen-lockfile",
    "package.json": "npm install --no-package-lock",
}
_RUNS_PYTHON = re.compile(r"python[\d.]*|uv|poetry|.*\.py")
_RUNS_NODE = re.compile(r"node|np[mx]|pnpm|yarn|tsx|.*\.[cm]?[jt]s")
_MANAGER = re.compile(r"uv sync|poetry install|pip install -[re]|npm ci|(npm|yarn) install")


def install_steps(top: Path, commands: Mapping[str, Sequence[Sequence[str]]]) -> tuple[Step, ...]:
    """The steps for the commands of each config, which is named by its path from the top."""
    files, versions, installs = set(project_files(top)), [], dict[str, str]()
    for config, lines in commands.items():
        quoted = config.replace("'", "''")
        condition = f"matrix.config == '{quoted}'" if len(commands) > 1 else ""
        for line in lines:
            folders, found = _folders(config, line), list[tuple[str, str]]()
            if any(_RUNS_PYTHON.fullmatch(posixpath.basename(word)) for word in line):
                versions.append(_python_version([top / folder for folder in folders]))
                found += list(_python_installs(top, folders, files))[:1]
            if any(_RUNS_NODE.fullmatch(posixpath.basename(word)) for word in line):
                nearest = _nearest(list(_NODE_SCRIPTS), folders, files)
                found += [(folder, _NODE_SCRIPTS[name]) for folder, name in nearest][:1]
            installs |= {_script_step(*install, condition): install[1] for install in found}
    tools = [_PYTHON.format(version) for version in versions[:1]]
    tools += [_UV] * any(script.startswith("uv ") for script in installs.values())
    return tuple(map(Step.of, [*tools, *installs]))


def is_written_install(step: Step) -> bool:
    """Whether a step installs packages just as `rbot init` writes it, or once wrote it."""
    script = str(step.keys.get("run", "")).strip()
    known = [*_NODE_SCRIPTS.values(), *(s for pair in _PYTHON_SCRIPTS.values() for s in pair)]
    is_known = script in known or re.fullmatch(r"pip install -e \.\S*", script)
    return bool(is_known) and step.keys.keys() <= {"run", "if", "working-directory"}


def purpose(step: Step) -> tuple[str, str]:
    """Equal for two steps of which a job needs only one: the same action, or the same manager."""
    manager = _MANAGER.search(str(step.keys.get("run", "")))
    return (manager[0], str(step.keys.get("if"))) if manager else (step.uses.partition("@")[0], "")


def _folders(config: str, command: Sequence[str]) -> list[str]:
    """The folders from that of a command's script up to the top."""
    script = next((word for word in command[1:] if re.search(r"/.*\.\w+$", word)), "script")
    path = posixpath.normpath(posixpath.join(posixpath.dirname(config), script))
    return [str(each) for each in PurePosixPath(config if path[:1] in "./" else path).parents]


def _nearest(names: list[str], folders: list[str], files: set[str]) -> Iterator[tuple[str, str]]:
    """Where these files are. The last, a bare manifest, comes after a workspace's lock above it."""
    for group in (names[:-1], names[-1:]):
        places = ((folder, name) for folder in folders for name in group)
        yield from (place for place in places if str(PurePosixPath(*place)) in files)


def _python_installs(top: Path, folders: list[str], files: set[str]) -> Iterator[tuple[str, str]]:
    for folder, name in _nearest(list(_PYTHON_SCRIPTS), folders, files):
        manifest, source = _text(top / folder / "pyproject.toml"), top / folder / "src"
        is_project = bool(re.search(r"^\[(project|tool\.poetry)\b", manifest, re.MULTILINE))
        has_package = "[build-system]" in manifest and any(source.glob("*/__init__.py"))
        is_package = is_project and has_package and not (source / "__init__.py").exists()
        whole = "[tool.uv.workspace]" in manifest if name == "uv.lock" else is_package
        if is_project or name != "pyproject.toml":
            yield folder, _PYTHON_SCRIPTS[name][whole]


def _python_version(folders: Sequence[Path]) -> str:
    """The pinned version, or else this one if the project allows it."""
    for folder in folders:
        if pinned := re.match(r"\s*(3\.\d+)", _text(folder / ".python-version")):
            return pinned[1]
    manifests = "".join(_text(folder / "pyproject.toml") for folder in folders)
    least = re.search(r"^(?:requires-)?python *= *.[>=^~]+ *3\.(\d+)", manifests, re.MULTILINE)
    return f"3.{max(sys.version_info.minor, int(least[1]) if least else 0)}"


def _script_step(folder: str, script: str, condition: str) -> str:
    text = "- run: " + ("|\n" * ("\n" in script) + script).replace("\n", "\n    ")
    text += f"\n  working-directory: {yaml_scalar(folder)}" if folder != "." else ""
    return text + (f"\n  if: {yaml_scalar(condition)}" if condition else "")


def _text(path: Path) -> str:
    return path.read_text("utf-8", "replace") if path.is_file() else ""
