"""A history read from a folder or straight from a branch."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from rbot.config.action import DATA_BRANCH
from rbot.history.folder import ENTRY, MARKER, QUERIES, StoredQueries, Versioned, parse
from rbot.vcs.git import Git
from rbot_analyzers.history.runs import Entry, History, ProjectHistory
from rbot_retrieval.system.errors import RbotError

Files = Mapping[str, Callable[[], bytes]]


def read_history(source: str | Path = DATA_BRANCH, repository: Path | None = None) -> History:
    """The history in a folder, or on a branch of `repository`, by default the current one.

    A branch is read as it was last fetched. An empty folder is an empty history.
    """
    folder = Path(source)
    files = _in_folder(folder) if folder.is_dir() else _on_branch(str(source), repository)
    if files and MARKER not in files:
        raise RbotError(
            f"is not a history: it has no {MARKER}.",
            path=source,
            fix=f"Name the data branch ({DATA_BRANCH} by default), or a checkout of it.",
        )
    if files:
        parse(Versioned, files[MARKER](), MARKER)
    folders: dict[str, dict[str, Callable[[], bytes]]] = defaultdict(dict)
    for path, load in files.items():
        parent, _, name = path.rpartition("/")
        folders[parent][name] = load
    projects: dict[str, dict[str, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    for parent, contents in sorted(folders.items()):
        if ENTRY in contents and parent.count("/") == 2:
            entry = _entry(parent, contents)
            projects[entry.project][parent.split("/")[1]].append(entry)
    return History(tuple(_project(name, kinds) for name, kinds in sorted(projects.items())))


def _project(name: str, kinds: Mapping[str, list[Entry]]) -> ProjectHistory:
    def ordered(kind: str) -> tuple[Entry, ...]:
        return tuple(sorted(kinds.get(kind, ()), key=lambda entry: (entry.run, entry.time)))

    return ProjectHistory(name, ordered("runs"), ordered("pulls"), ordered("scheduled"))


def _entry(parent: str, files: Files) -> Entry:
    entry = parse(Entry, files[ENTRY](), f"{parent}/{ENTRY}")
    if QUERIES in files:
        queries = parse(StoredQueries, files[QUERIES](), f"{parent}/{QUERIES}").queries
        summary = entry.summary.model_copy(update={"queries": queries})
        entry = entry.model_copy(update={"summary": summary})
    return entry.with_files({name: files[name] for name in files.keys() - {ENTRY, QUERIES}})


def _in_folder(folder: Path) -> Files:
    top = folder.resolve()
    return {
        path.relative_to(top).as_posix(): path.read_bytes
        for path in (*top.glob("*"), *top.glob("*/*/*/*.json"))
        if path.is_file() and path.resolve() == path
    }


def _on_branch(name: str, repository: Path | None) -> Files:
    git = Git.find((repository or Path.cwd()).resolve())
    # The branch is rewritten at each update, so a local one of that name is soon out of date.
    commit = (git.commit(f"refs/remotes/origin/{name}") or git.commit(name)) if git else None
    if git is None or commit is None:
        raise RbotError(
            "is neither a folder nor a branch here.",
            path=name,
            fix=f"Run `git fetch origin {name}`. The Action makes that branch on its first run.",
        )
    paths = sorted(git.listing(commit).files)
    files: dict[str, Callable[[], bytes]] = {p: partial(git.read, commit, p) for p in paths}
    small = [path for path in paths if path.endswith((f"/{ENTRY}", f"/{QUERIES}"))]
    # One process for all of them: a long history has thousands.
    names = "".join(f"{commit}:{path}\n" for path in small)
    batch, at = git.run("cat-file", "--batch=%(objectsize)", stdin=names.encode()), 0
    for path in small:
        start = batch.index(b"\n", at) + 1
        end = start + int(batch[at:start])
        files[path], at = partial(bytes, batch[start:end]), end + 1
    return files
