"""The past changes to a project's documents, read from git."""

from __future__ import annotations

import os
import re
import tempfile
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

from rbot.project.versions import Project
from rbot.vcs.git import Git, GitError
from rbot.vcs.trees import from_folder, from_top
from rbot_analyzers.anchors.history import CorpusChange, CorpusChanges
from rbot_retrieval.formats.corpus import read_corpus
from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.system import globs
from rbot_retrieval.system.errors import RbotError

MAX_COMMITS = 1000
"""How many of the commits that changed the documents a label is followed through."""
_CHANGED_FILE = re.compile(rb"(?:(\w+)\0)?:(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]+)\0")

Blobs = Mapping[str, str]
"""Git's id for the content of each file, by its path from the config's folder."""


def corpus_changes(project: Project) -> CorpusChanges | None:
    """Each change along first parents, uncommitted ones too. None if git lacks the documents."""
    git, corpus, tree = project.git, project.corpus, project.tree
    if git is None or corpus is None or corpus.paths.isdisjoint(tree.known or ()):
        return None
    if (commit := tree.revision.commit) is None:
        return CorpusChanges()
    files = _CorpusFiles(project, git, corpus)
    options = "--first-parent", f"--max-count={MAX_COMMITS}"
    try:
        commits = files.ask("rev-list", *options, commit, "--", *files.pathspecs).decode().split()
        changes = [*files.uncommitted(commit), *files.committed(commits)]
    except GitError:
        # A partial clone fetches its past on demand, which takes a token.
        return CorpusChanges(is_cut=True)
    is_whole = git.text("rev-parse", "--is-shallow-repository") == "false" and not git.attempt(
        "config", "remote.origin.promisor"
    )
    return CorpusChanges(changes, not is_whole or len(commits) == MAX_COMMITS)


class _CorpusFiles:
    def __init__(self, project: Project, git: Git, corpus: Corpus) -> None:
        self._project, self._git, self._corpus = project, git, corpus
        self._patterns, self._folder = project.config.corpus, project.tree.folder
        self._sources = [pattern for pattern in self._patterns if not pattern.startswith("!")]
        tops = (from_top(globs.fixed_prefix(source), self._folder) for source in self._sources)
        self.pathspecs = [f":(literal){top}" for top in tops if not top.startswith(("/", "../"))]
        self._collections = {
            document.source.path
            for document in corpus
            if document.source and not _is_named_by(document.source.path, document.id)
        }
        """The files whose names do not tell which documents they hold."""

    def ask(self, *arguments: str, stdin: str = "") -> bytes:
        return self._git.run(*arguments, stdin=os.fsencode(stdin), env={"GIT_TERMINAL_PROMPT": "0"})

    def uncommitted(self, commit: str) -> Iterator[CorpusChange]:
        paths = {p for p in self._project.tree.revision.working if globs.matches(p, self._patterns)}
        if paths:
            stored = paths & from_folder(self._git.listing(commit).files, self._folder)
            old = {path: f"{commit}:{from_top(path, self._folder)}" for path in stored}
            now = Corpus(d for d in self._corpus if d.source and d.source.path in paths)
            yield CorpusChange(partial(self._may_hold, old), lambda: (self._read(old), now))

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
            yield CorpusChange(partial(self._may_hold, before), partial(self._both, before, after))

    def _may_hold(self, blobs: Blobs, doc: str | None) -> bool:
        return any(doc is None or p in self._collections or _is_named_by(p, doc) for p in blobs)

    def _both(self, before: Blobs, after: Blobs) -> tuple[Corpus, Corpus]:
        return self._read(before), self._read(after)

    def _read(self, blobs: Blobs) -> Corpus:
        """The documents in these files, as today's config reads them."""
        documents: dict[str, Document] = {}
        excluded = [pattern for pattern in self._patterns if pattern not in self._sources]
        with tempfile.TemporaryDirectory(prefix="rbot-") as top:
            root = Path(top, self._folder)
            root.mkdir(parents=True, exist_ok=True)
            for path, content in self._contents(blobs):
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                (root / path).write_bytes(content)
            workspace = replace(self._project.workspace, root=root, replay=None)
            for source in self._sources:
                # Few of the sources have a file here, and an old file may be unreadable.
                with suppress(RbotError):
                    config = self._project.config
                    read = read_corpus(
                        [source, *excluded], workspace, config.exclude, opted_in=config.documents
                    )
                    documents |= {document.id: document for document in read}
        return Corpus(documents.values())

    def _contents(self, blobs: Blobs) -> Iterator[tuple[str, bytes]]:
        request = "".join(f"{blob}\n" for blob in blobs.values())
        try:
            output, at = self.ask("cat-file", "--batch", stdin=request), 0
        except GitError:
            return
        for path in blobs:
            end = output.index(b"\n", at)
            size, at = output[at:end].rpartition(b" ")[2], end + 1
            if size.isdigit():
                yield path, output[at : at + int(size)]
                at += int(size) + 1


def _is_named_by(path: str, doc: str) -> bool:
    return unicodedata.normalize("NFC", f"/{path}").endswith(f"/{doc}")
