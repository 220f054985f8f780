"""What a report or a draft may have committed. A config on GitHub names the files, not they."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from rbot.config.action import Identity
from rbot.config.file import ConfigFile, parse_config
from rbot.github.commits import StoredFiles, misplaced, path_in
from rbot.github.drafts import FileDraft
from rbot.github.outcome import read_file
from rbot_analyzers.report import Report
from rbot_retrieval.formats.repairs import repairs_name
from rbot_retrieval.formats.suite import read_suite
from rbot_retrieval.formats.text import text_of
from rbot_retrieval.lock.text import parse_lock
from rbot_retrieval.system.digests import digest
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.workspace import Workspace

_LARGEST_LOCK = 100 * 2**20
_ABOUT_FILES = ("queries", "labels", "encoding", "fields", "lock")
"""The config's other keys may need plug-ins that this job does not have."""


def lock_file(
    stored: StoredFiles, project: Identity, report: Report, file: Path
) -> dict[str, bytes]:
    """The lock by its path, or nothing if the commit has it already."""
    assert report.lock
    folder, content = report.project.folder, read_file(file, _LARGEST_LOCK)
    path = path_in(folder, report.lock.path)
    parse_lock(content, path)
    # A workflow that checks out into a folder gives a path that the repository lacks.
    layout = _Layout.find(stored, [*project.configs, path_in(folder, report.project.config)])
    layout = layout or _Layout.of(project.configs[0], {})
    if path != path_in(layout.folder, layout.file.lock_name) or not path.endswith(".lock"):
        raise misplaced(path)
    if (old := stored.read(path)) is not None:
        parse_lock(old, path)
    return {} if old == content else {path: content}


def fitting_files(
    drafts: Sequence[FileDraft], project: Identity, branch: StoredFiles, default: StoredFiles
) -> dict[str, bytes]:
    """Those drafts that were made from the branch's files, by their paths in the repository.

    A pull request's code wrote them, so each must be a label file of the default branch's config,
    and together they must leave the questions as they are.
    """
    if not drafts:
        return {}
    paths = [path_in(project.folder, draft.path) for draft in drafts]
    if (layout := _Layout.find(default, project.configs)) is None:
        raise misplaced(paths[0])
    if strays := [path for path in paths if path not in layout.suite_files]:
        raise misplaced(strays[0])
    old = {path: content for path in layout.suite_files if (content := branch.read(path))}
    files = {
        path: draft.content
        for path, draft in zip(paths, drafts, strict=True)
        if (path in old or path == layout.repairs) and digest(old.get(path, b"")) == draft.before
    }
    # A suite that takes an extra, a plug-in or its documents to read cannot be compared here.
    if files and layout.questions(old) not in (None, layout.questions(old | files)):
        raise RbotError(
            "The drafted repairs change more than labels, so nothing was committed.",
            fix="Run rbot on your own machine, and commit what it writes.",
        )
    return files


@dataclass(frozen=True, slots=True)
class _Layout:
    """Where a config keeps its lock and its suite."""

    folder: str
    file: ConfigFile

    @classmethod
    def find(cls, stored: StoredFiles, paths: Iterable[str]) -> _Layout | None:
        for path in paths:
            with suppress(RbotError):
                if (content := stored.read(path)) is not None:
                    config = parse_config(text_of(content, path), posixpath.basename(path))
                    return cls.of(path, config.values)
        return None

    @classmethod
    def of(cls, path: str, values: Mapping[str, object]) -> _Layout:
        folder, name = posixpath.split(path)
        kept = {key: values[key] for key in _ABOUT_FILES if key in values}
        return cls(folder, ConfigFile(name, {"queries": "queries.jsonl", **kept}))

    @property
    def suite_files(self) -> list[str]:
        return [path_in(self.folder, name) for name in self.file.suite_files]

    @property
    def repairs(self) -> str:
        """The one file that a draft may add."""
        return repairs_name(path_in(self.folder, self.file.config.queries))

    def questions(self, files: Mapping[str, bytes]) -> dict[str, object] | None:
        """All but the labels of the suite in these files. None if it cannot be read."""
        config = self.file.config
        with TemporaryDirectory() as top, suppress(RbotError):
            for path, content in files.items():
                Path(top, path).parent.mkdir(parents=True, exist_ok=True)
                Path(top, path).write_bytes(content)
            workspace = Workspace(Path(top, self.folder), encoding=config.encoding)
            suite = read_suite(config.queries, config.labels, workspace, config.fields)
            return {query.id: (query.fingerprint, query.stratum) for query in suite}
        return None
