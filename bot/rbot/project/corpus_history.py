"""The past changes to a project's documents, read from git."""

from __future__ import annotations

import os
import re
import tempfile
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path

from rbot.project.versions import Project
from rbot.vcs.git import Git, GitError
from rbot.vcs.trees import Revision, from_folder, from_top
from rbot_analyzers.anchors.history import CorpusChange, CorpusChanges
from rbot_retrieval.formats.corpus import read_corpus
from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.system import globs
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.workspace import Workspace

MAX_COMMITS = 1000
"""How many of the commits that changed the documents a label is followed through."""
_CHANGED_FILE = re.compile(rb"(?:(\w+)\0)?:(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]+)\0")

Blobs = tuple[tuple[str, str], ...]
"""Paths from the config's folder, each with git's name for the file's content."""


def corpus_changes(project: Project) -> CorpusChanges | None:
    """Each change along first parents, uncommitted ones too. None if git lacks the documents."""
    git, corpus, tree = project.git, project.corpus, project.tree
    if git is None or corpus is None or corpus.paths.isdisjoint(tree.known or ()):
        return None
    if (commit := tree.revision.commit) is None:
        return CorpusChanges()
    files = _CorpusFiles.of(project, git, corpus)
    options = "--first-parent", f"--max-count={MAX_COMMITS}"
    try:
        commits = files.ask("rev-list", *options, commit, "--", *files.pathspecs).decode().split()
        changes = [*files.uncommitted(tree.revision, corpus), *files.committed(commits)]
    except GitError:
        # A partial clone fetches its past on demand, which takes a token.
        return CorpusChanges(is_cut=True)
    is_whole = git.text("rev-parse", "--is-shallow-repository") == "false" and not git.attempt(
        "config", "remote.origin.promisor"
    )
    return CorpusChanges(changes, not is_whole or len(commits) == MAX_COMMITS)


@dataclass(frozen=True)
class _CorpusFiles:
    """Where the documents lie in git, and how today's config reads them."""

    _git: Git
    _folder: str
    _patterns: tuple[str, ...]
    _exclude: tuple[str, ...]
    _opted_in: bool
    _encoding: str | None
    _cache: Path | None
    _collections: frozenset[str]
    """The files whose names do not tell which documents they hold."""

    @classmethod
    def of(cls, project: Project, git: Git, corpus: Corpus) -> _CorpusFiles:
        config, workspace = project.config, project.workspace
        collections = frozenset(
            document.source.path
            for document in corpus
            if document.source and not _is_named_by(document.source.path, document.id)
        )
        reading = tuple(config.exclude), config.documents, workspace.encoding, workspace.cache
        return cls(git, project.tree.folder, tuple(config.corpus), *reading, collections)

    @property
    def pathspecs(self) -> list[str]:
        tops = (from_top(globs.fixed_prefix(source), self._folder) for source in self._sources)
        return [f":(literal){top}" for top in tops if not top.startswith(("/", "../"))]

    @property
    def _sources(self) -> list[str]:
        return [pattern for pattern in self._patterns if not pattern.startswith("!")]

    def ask(self, *arguments: str, stdin: str = "") -> bytes:
        return self._git.run(*arguments, stdin=os.fsencode(stdin), env={"GIT_TERMINAL_PROMPT": "0"})

    def uncommitted(self, revision: Revision, corpus: Corpus) -> Iterator[CorpusChange]:
        if paths := set(globs.among(revision.working, self._patterns)):
            stored = paths & from_folder(self._git.listing(revision.commit).files, self._folder)
            old = tuple((p, f"{revision.commit}:{from_top(p, self._folder)}") for p in stored)
            now = Corpus(d for d in corpus if d.source and d.source.path in paths)
            yield CorpusChange(partial(self.may_hold, old), lambda: (self.read(old), now))

    def committed(self, commits: Sequence[str]) -> Iterator[CorpusChange]:
        """Each commit against the next in the list, as those between them changed no document."""
        pairs = "".join(f"{commit} {before}\n" for commit, before in pairwise(commits))
        options = "--stdin", "-r", "-z", "--no-renames"
        listing = self.ask("diff-tree", *options, "--", *self.pathspecs, stdin=pairs)
        versions: list[tuple[dict[str, str], dict[str, str]]] = []
        for commit, *modes, old, new, name in _CHANGED_FILE.findall(listing):
            if commit:
                versions.append(({}, {}))
            [path] = from_folder([os.fsdecode(name)], self._folder)
            for blobs, mode, blob in zip(versions[-1], modes, (old, new), strict=True):
                if mode.startswith(b"100") and globs.matches(path, self._patterns):
                    blobs[path] = blob.decode()
        for before, after in versions:
            yield _change(self, tuple(before.items()), tuple(after.items()))

    def may_hold(self, blobs: Blobs, doc: str | None) -> bool:
        return any(doc is None or p in self._collections or _is_named_by(p, doc) for p, _ in blobs)

    def read(self, blobs: Blobs) -> Corpus:
        """The documents in these files, as today's config reads them."""
        documents: dict[str, Document] = {}
        excluded = [pattern for pattern in self._patterns if pattern not in self._sources]
        with tempfile.TemporaryDirectory(prefix="rbot-") as top:
            root = Path(top, self._folder)
            root.mkdir(parents=True, exist_ok=True)
            for path, content in self._contents(blobs):
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                (root / path).write_bytes(content)
            workspace = Workspace(root, self._cache, encoding=self._encoding)
            for source in self._sources:
                # Few of the sources have a file here, and an old file may be unreadable.
                with suppress(RbotError):
                    read = read_corpus(
                        [source, *excluded], workspace, self._exclude, opted_in=self._opted_in
                    )
                    documents |= {document.id: document for document in read}
        return Corpus(documents.values())

    def _contents(self, blobs: Blobs) -> Iterator[tuple[str, bytes]]:
        request = "".join(f"{blob}\n" for _, blob in blobs)
        try:
            output, at = self.ask("cat-file", "--batch", stdin=request), 0
        except GitError:
            return
        for path, _ in blobs:
            end = output.index(b"\n", at)
            size, at = output[at:end].rpartition(b" ")[2], end + 1
            if size.isdigit():
                yield path, output[at : at + int(size)]
                at += int(size) + 1


@lru_cache(MAX_COMMITS)
def _change(files: _CorpusFiles, before: Blobs, after: Blobs) -> CorpusChange:
    """Versions share their past, so that a backtest follows a label through each change once."""
    return CorpusChange(
        partial(files.may_hold, before), lambda: (files.read(before), files.read(after))
    )


def _is_named_by(path: str, doc: str) -> bool:
    return unicodedata.normalize("NFC", f"/{path}").endswith(f"/{doc}")
