"""The files and variables that a pipeline uses here, and would not have in CI."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rbot.onboarding.app import read_app
from rbot.onboarding.findings import DoctorFinding, Status, finding
from rbot.onboarding.needs import dotenv, is_ordinary, named_variables, variables_of
from rbot.onboarding.survey import project_files
from rbot.onboarding.uses import Use
from rbot.project.versions import Project
from rbot.vcs.copies import is_env_file
from rbot.vcs.trees import from_folder
from rbot_analyzers.wording import code, some
from rbot_retrieval.system import globs
from rbot_retrieval.system.reads import Reads


@contextmanager
def workflow_variables(project: Project, reviews: Sequence[Use]) -> Iterator[None]:
    """Set what the workflows pass, with `.env` standing in for their secrets."""
    local = _dotenvs(project)
    given = {name: value for use in reviews for name, value in use.env.items()}
    values = {name: value for name, value in given.items() if "${{" not in value}
    # Nothing says what another CI system passes.
    values |= {name: value for name, value in local.items() if name in given or not reviews}
    added = values.keys() - os.environ.keys()
    os.environ.update({name: values[name] for name in added})
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


def missing_files(project: Project, reads: Reads, made: Sequence[str]) -> list[str]:
    """What git ignores of all that the code looked for, unless the code itself makes it."""
    missing = set()
    for ignored in (path.rstrip("/") for path in project.tree.working.ignored):
        is_made = any(_overlap(ignored, path) for path in (*made, *reads.written))
        used = any(f"{path}/".startswith(f"{ignored}/") for path in reads.files | reads.folders)
        is_environment = (project.root / ignored / "pyvenv.cfg").exists()
        if used and not (is_made or is_environment or is_env_file(ignored)):
            missing.add(ignored)
    return sorted(missing)


def file_findings(
    project: Project, paths: Sequence[str], status: Status
) -> Iterator[DoctorFinding]:
    fix = "Commit it, or fetch it in the workflow."
    if paths and not project.spec.traits.builds:
        words = read_app(project.root, project_files(project.root)).build or ["COMMAND"]
        fix = f'If a script makes it, give the stage `build = "{shlex.join(words)}"`. {fix}'
    for path in paths:
        message = f"Your code reads {code(path)}, which git ignores, so CI will lack it."
        yield finding("retriever", status, message, fix)


def variable_findings(
    project: Project, reads: Reads, reviews: Sequence[Use]
) -> Iterator[DoctorFinding]:
    """A variable is a problem if a stage names it, or the code has no default for it."""
    visible = variables_of(project.config, project.root)
    used = reads.variables.union(visible).intersection([*os.environ, *_dotenvs(project)])
    passed = {name for use in reviews for name in use.env}
    names = {n for n in used | named_variables(project.config) if not is_ordinary(n)} - passed
    for name in sorted(names):
        yield finding(
            "workflows",
            "problem" if visible.get(name) and reviews else "warning",
            f"The pipeline reads the variable {code(name)}, and no workflow passes it.",
            f"Add `{name}: ${{{{ secrets.{name} }}}}`, or its value, to `env:` on rbot's step.",
        )


def lfs_findings(project: Project, reads: Reads, reviews: Sequence[Use]) -> Iterator[DoctorFinding]:
    """A checkout holds only a pointer for each file in Git LFS, unless it is told otherwise."""
    kept = from_folder(project.git.lfs_files() if project.git else (), project.tree.folder)
    used = sorted(p for p in kept if p in reads.files or globs.matches(p, project.file.inputs))
    for use in reviews if used else ():
        if not any(s.inputs.get("lfs") == "true" or "lfs pull" in s.text for s in use.earlier):
            message = f"Git LFS keeps {some(used)}, which {code(use.path)} does not fetch."
            yield finding("workflows", "problem", message, "Give actions/checkout `lfs: true`.")


def secret_findings(project: Project, reviews: Sequence[Use]) -> Iterator[DoctorFinding]:
    """No file shows which secrets Dependabot has. It is a warning where Dependabot is set up."""
    given = " ".join(str(value) for use in reviews for value in use.env.values())
    names = sorted(set(re.findall(r"\bsecrets\.(\w+)", given)) - {"GITHUB_TOKEN"})
    if names and project.git:
        is_set_up = any(project.git.root.glob(".github/dependabot.y*ml"))
        yield finding(
            "workflows",
            "warning" if is_set_up else "ok",
            f"The pipeline is given {some(names)}. Dependabot's runs get only its own secrets.",
            "If you have not, add each in Settings → Secrets and variables → Dependabot too.",
        )


def _dotenvs(project: Project) -> dict[str, str]:
    """The values of each `.env` that git ignores."""
    files = sorted(
        path for path in project.tree.working.ignored if path.rpartition("/")[2] == ".env"
    )
    return {k: v for file in files for k, v in dotenv((project.root / file).parent).items()}


def _overlap(one: str, other: str) -> bool:
    return f"{one}/".startswith(f"{other}/") or f"{other}/".startswith(f"{one}/")
