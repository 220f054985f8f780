"""`rbot init`: everything is planned, and only then written."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

from rbot.config import Config
from rbot.config.action import Identity, LockMode
from rbot.config.file import CONFIG, PYPROJECT, NoConfigError, parse_config, read_config
from rbot.onboarding import needs
from rbot.onboarding.draft import Named, draft_project
from rbot.onboarding.installs import install_steps
from rbot.onboarding.source import UNNAMED, installed_action, is_pinned, parse_action
from rbot.onboarding.uses import FOLDER, Use, find_uses
from rbot.onboarding.workflows import WorkflowSetup, render_workflows
from rbot.project.snapshot import lock_path, take_snapshot
from rbot.project.versions import open_project
from rbot.vcs.git import Git
from rbot_analyzers.wording import code
from rbot_reporter.render.blocks import Block, Bullets, Code, Heading, Line, Paragraph, prose
from rbot_retrieval.system import globs
from rbot_retrieval.system.atomic import write_atomically
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.workspace import Progress, no_progress

Fate = Literal["new", "replaced", "same", "kept"]

_VERBS: dict[Fate, tuple[str, str]] = {
    "new": ("Wrote", "Would write"),
    "replaced": ("Replaced", "Would replace"),
    "same": ("Kept", "Would keep"),
    "kept": ("Kept", "Would keep"),
}


@dataclass(frozen=True, slots=True)
class Wishes:
    """What the user asks of the workflows. None leaves a choice as it is, or to the default."""

    action: str | None = None
    lock: LockMode | None = None
    site: bool | None = None
    schedule: bool | None = None
    one_job: bool | None = None
    workflows: bool = True
    force: bool = False
    dry_run: bool = False


@dataclass
class InitPlan:
    """What `init` found and did."""

    found: list[str] = field(default_factory=list)
    files: dict[Path, Fate] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    next_step: str = "Run `rbot doctor`, then commit these files."


def initialize(
    folders: Sequence[Path],
    named: Named,
    wishes: Wishes,
    agrees: Callable[[str], bool],
    progress: Progress = no_progress,
) -> InitPlan:
    """Set up the project in each folder. Only a workflow is ever replaced, and only by force."""
    folders = list(dict.fromkeys(folder.resolve() for folder in folders))
    git = Git.find(folders[0])
    top = git.root if git else Path.cwd().resolve()
    if wishes.workflows and (outside := [f for f in folders if not f.is_relative_to(top)]):
        raise RbotError(f"is not inside {top}.", path=outside[0], fix="Run `rbot init` there.")
    setup, texts, configs = InitPlan(), dict[Path, str](), dict[Path, Config]()
    for folder in folders:
        label = f"{code(_shown(folder))}: " if len(folders) > 1 else ""
        if existing := _config_in(folder):
            configs[existing], setup.files[existing] = _kept_config(existing, named), "same"
            continue
        draft = draft_project(folder, named, agrees, progress, dry_run=wishes.dry_run)
        texts |= {folder / name: text for name, text in draft.files().items()}
        configs[folder / CONFIG] = parse_config(texts[folder / CONFIG], CONFIG).config
        setup.found += [label + line for line in draft.found]
        setup.remarks += [label + line for line in draft.remarks]
    setup.files |= _fates(texts, force=False)
    if wishes.workflows:
        plan = _plan_workflows(top, git, configs, wishes)
        workflows = {top / name: text for name, text in render_workflows(plan).items()}
        setup.files |= _fates(workflows, force=wishes.force)
        _explain_workflows(setup, plan, top, [path.relative_to(top).as_posix() for path in configs])
        texts |= workflows
    if not wishes.dry_run:
        for path, text in texts.items():
            if setup.files[path] in ("new", "replaced"):
                write_atomically(path, text)
        for path in filter(texts.__contains__, configs):
            _first_lock(path, setup, progress)
    return setup


def setup_blocks(setup: InitPlan, *, dry_run: bool) -> list[Block]:
    files: list[Line] = [
        [f"{_VERBS[fate][dry_run]} ", Code(_shown(path))] for path, fate in setup.files.items()
    ]
    blocks: list[Block] = []
    if setup.found:
        blocks += [Heading("Found"), Bullets([prose(line) for line in setup.found])]
    blocks += [Heading("Files"), Bullets(files)]
    if setup.remarks:
        blocks += [Heading("Note"), Bullets([prose(line) for line in setup.remarks])]
    return blocks if dry_run else [*blocks, Paragraph(prose(setup.next_step))]


def _config_in(folder: Path) -> Path | None:
    if os.path.lexists(folder / CONFIG):
        return folder / CONFIG
    pyproject = folder / PYPROJECT
    with suppress(NoConfigError):
        if pyproject.is_file() and b"rbot" in pyproject.read_bytes():
            read_config(pyproject)
            return pyproject
    return None


def _kept_config(path: Path, named: Named) -> Config:
    if named not in (Named(), Named(app=False)):
        raise RbotError(
            "is there already, and `rbot init` never replaces a config.",
            path=_shown(path),
            fix="Edit it, or remove it and run this again.",
        )
    return read_config(path).config


def _plan_workflows(
    top: Path, git: Git | None, configs: Mapping[Path, Config], wishes: Wishes
) -> WorkflowSetup:
    """The choices that the present workflows hold stand, unless the user makes others."""
    uses = [use for use in find_uses(top) if use.path.startswith(f"{FOLDER}/rbot")]
    review = next((use for use in uses if use.mode in ("all", "check")), None)
    modes = {use.mode for use in uses}
    configs = {**dict(_listed_configs(top, review)), **configs}
    paths = {path.relative_to(top).as_posix(): path for path in sorted(configs)}
    commands = {name: needs.commands_of(configs[path]) for name, path in paths.items()}
    variables = (needs.variables_of(config, path.parent) for path, config in configs.items())
    secrets = {name for each in variables for name, is_needed in each.items() if is_needed}
    present = review.step.inputs.get("lock", "off") if review else "auto"
    locks: tuple[LockMode, ...] = get_args(LockMode)
    return WorkflowSetup(
        action=_action(wishes.action, review),
        configs=tuple(paths),
        branch=_default_branch(git),
        lock=wishes.lock or next((mode for mode in locks if mode == present), "auto"),
        extras=tuple(sorted({e for config in configs.values() for e in needs.extras_of(config)})),
        local_model=any(c.model and c.model.cross_encoder for c in configs.values()),
        steps=install_steps(top, commands),
        secrets=tuple(sorted(secrets)),
        lfs=any(
            globs.matches(name, config.corpus)
            for path, config in configs.items()
            for name in (Git(path.parent).lfs_files() if git else ())
        ),
        present=tuple(uses),
        one_job=_chosen(wishes.one_job, "all" in modes),
        site=_chosen(wishes.site, not review or "site" in modes),
        schedule=_chosen(wishes.schedule, not review or "scheduled" in modes),
    )


def _chosen(wish: bool | None, present: bool) -> bool:
    return present if wish is None else wish


def _listed_configs(top: Path, review: Use | None) -> Iterator[tuple[Path, Config]]:
    for name in (review.configs or ()) if review else ():
        path = _config_in(top) if name == CONFIG else (top / name)
        if path and path.is_file():
            yield path, read_config(path).config


def _action(given: str | None, review: Use | None) -> str:
    if given:
        return parse_action(given)
    if review and review.step.uses != UNNAMED:
        return review.step.uses
    return installed_action() or UNNAMED


def _default_branch(git: Git | None) -> str:
    if git is None:
        return "main"
    return git.default_branch() or git.attempt("symbolic-ref", "--short", "-q", "HEAD") or "main"


def _fates(texts: Mapping[Path, str], *, force: bool) -> dict[Path, Fate]:
    def fate(path: Path, text: str) -> Fate:
        if not os.path.lexists(path):
            return "new"
        if path.is_file() and path.read_bytes().replace(b"\r\n", b"\n") == text.encode():
            return "same"
        return "replaced" if force else "kept"

    return {path: fate(path, text) for path, text in texts.items()}


def _explain_workflows(setup: InitPlan, plan: WorkflowSetup, top: Path, configs: list[str]) -> None:
    fates = {path.name: fate for path, fate in setup.files.items() if path.suffix == ".yml"}
    if kept := [code(name) for name, fate in fates.items() if fate == "kept"]:
        setup.remarks.append(
            f"Left as they are, although `init` would write them otherwise: {', '.join(kept)}. "
            "`--force` replaces them."
        )
    for path in sorted((top / FOLDER).glob("rbot-*.yml")):
        if path.name in (
            "rbot-forks.yml",
            "rbot-commands.yml",
            "rbot-site.yml",
            "rbot-schedule.yml",
        ):
            setup.remarks += [f"Delete {code(_shown(path))}."] * (path.name not in fates)
    if fates["rbot.yml"] == "kept":
        return
    if plan.action == UNNAMED:
        setup.remarks.append(
            "The workflows cannot start until they name a copy of rbot on GitHub. "
            "Run `rbot init --force --action OWNER/REPOSITORY@COMMIT`."
        )
    elif not is_pinned(plan.action):
        setup.remarks.append(f"{code(plan.action)} can move. A commit's full id cannot.")
    if plan.secrets:
        setup.remarks.append(
            f"The pipeline is given {', '.join(map(code, plan.secrets))}. "
            "Add each to the repository's secrets, for Actions and for Dependabot."
        )
    if plan.lock == "commit":
        setup.remarks.append(
            "rbot will commit the refreshed lock to pull requests. The runs that follow such a "
            "commit wait for approval, unless the Action has a GitHub App's token. "
            "Two pull requests can then conflict in the lock, which `--lock auto` avoids."
        )
    checks = ", ".join(code(Identity.of(config).name) for config in configs)
    setup.next_step += f" Once they are merged, require {checks} in the branch's rules."


def _first_lock(config: Path, setup: InitPlan, progress: Progress) -> None:
    """A pipeline that does not run yet is no reason to withhold the config."""
    try:
        with open_project(config, progress=progress) as project:
            path = lock_path(project)
            if path.exists():
                setup.files[path] = "same"
            elif faults := take_snapshot(project).faults:
                reason = " ".join(filter(None, [faults[0].reason, faults[0].detail]))
                raise RbotError(reason)
            else:
                setup.files[path] = "new"
    except RbotError as error:
        setup.remarks += [f"There is no lock yet. {error}", "Mend that, then run `rbot snapshot`."]


def _shown(path: Path) -> str:
    with suppress(ValueError):
        return Path(os.path.relpath(path, Path.cwd().resolve())).as_posix()
    return str(path)
