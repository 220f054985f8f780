"""Telling which document a retriever means by a name."""

from __future__ import annotations

import posixpath
from functools import cached_property
from pathlib import Path

from rbot_retrieval.model.documents import Corpus


class Names:
    """Resolves a document's id, or the path of its file as a loader would write it."""

    def __init__(self, corpus: Corpus | None, root: Path | None = None) -> None:
        self._corpus = corpus or Corpus(())
        roots = () if root is None else (root.absolute(), root.resolve())
        self._prefixes = [f"{each.as_posix()}/" for each in roots]

    def document(self, name: str | None) -> str | None:
        if name is None or name in self._corpus:
            return name
        path = posixpath.normpath(self.portable(name).removeprefix("file://").replace("\\", "/"))
        if path in self._by_path:
            return self._by_path[path]
        if path in self._corpus:
            return path
        # An index built on another machine holds that machine's absolute paths.
        if path.startswith(("/", "../")) or path[1:3] == ":/":
            parts = path.split("/")
            endings = ("/".join(parts[at:]) for at in range(1, len(parts)))
            return next((self._by_path[each] for each in endings if each in self._by_path), None)
        return None

    def portable(self, name: str) -> str:
        """The name, made relative if it is a path in the project: a lock must not hold those."""
        path = name.replace("\\", "/")
        inside = (path.removeprefix(each) for each in self._prefixes if path.startswith(each))
        return next(inside, name)

    @cached_property
    def _by_path(self) -> dict[str, str]:
        paths = {
            document.source.path: document.id
            for document in self._corpus
            if document.source is not None and document.source.line is None
        }
        # A corpus beside the config's folder is known by the end of an absolute path too.
        return {path.lstrip("./"): doc for path, doc in paths.items() if path[:3] == "../"} | paths
