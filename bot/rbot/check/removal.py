"""The review of a change that removes the config, and with it every gate."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from rbot.config.file import CONFIG, DEFAULT_LOCK, PYPROJECT, folders_to_search
from rbot.review.acceptances import new_acceptances
from rbot.review.base import base_commit, stored_config
from rbot.vcs.git import Git
from rbot.version import __version__
from rbot_analyzers.gates.grading import apply_acceptances
from rbot_analyzers.report import Report
from rbot_analyzers.report.base import Location
from rbot_analyzers.report.change import ProjectInfo, Version
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.wording import code
from rbot_retrieval.system.errors import RbotError


class Removal(NamedTuple):
    report: Report
    root: Path
    suite: str
    commit: str


def review_removal(config: Path | None, ref: str | None) -> Removal | None:
    """For a working tree without a config: None if the base has none either."""
    if config is None:
        paths = [folder / name for folder in folders_to_search() for name in (CONFIG, PYPROJECT)]
    else:
        paths = [config.resolve()]
    git = Git.find(next(folder for folder in paths[0].parents if folder.is_dir()))
    commit = None if git is None else base_commit(git, ref)
    if git is None or commit is None:
        return None
    inside = [path.relative_to(git.root) for path in paths if path.is_relative_to(git.root)]
    stored = stored_config(git, commit, [path.as_posix() for path in inside])
    if stored is None:
        return None
    name = stored.path.rpartition("/")[2]
    try:
        file = stored.parsed()
        info, suite, k = file.info(stored.folder), file.lock_name, file.config.k
    except RbotError:
        info = ProjectInfo(name=stored.path, folder=stored.folder, config=name)
        suite, k = DEFAULT_LOCK, 10
    root = git.root / stored.folder
    acceptances = new_acceptances(root, suite, git, commit)
    gate = Gate(
        rule="config",
        verdict="fail",
        reason=f"This change removes rbot's config from {code(stored.path)}, and so every gate.",
        title="This change turns the review off",
        fix="Restore the config, or accept its removal.",
        locations=(Location(path=name, side="base"),),
    )
    gates = apply_acceptances([gate], acceptances)
    report = Report(
        verdict=gates[0].verdict,
        rbot=__version__,
        project=info,
        base=Version(commit=commit, source="lock", k=k),
        changed=True,
        gates=tuple(gates),
        acceptances=tuple(acceptances),
    )
    return Removal(report, root, suite, commit)
