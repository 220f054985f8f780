"""The user's own embedder, in a worker."""

from __future__ import annotations

from collections.abc import Sequence

from rbot_retrieval.stages.dense.vectors import Vectors, as_vectors
from rbot_retrieval.system import globs
from rbot_retrieval.system.digests import file_digest
from rbot_retrieval.system.web import ServiceError
from rbot_retrieval.system.workspace import Workspace
from rbot_retrieval.worker import Pool, python_program


class UserEmbedder:
    """Its process starts with the first text, so a warm cache never loads the model."""

    def __init__(
        self, target: str, python: str | None, timeout: float, workspace: Workspace
    ) -> None:
        self._program = python_program(target, "embedder", workspace, python)
        self._timeout = timeout
        self._pool: Pool | None = None

    def identity(self, reads: Sequence[str]) -> object:
        """All that its vectors depend on, if it reads nothing but these files.

        None if a pattern matches nothing: it is then most likely a slip for a file that matters.
        """
        program = self._program
        patterns = (pattern for pattern in reads if not pattern.startswith("!"))
        if not all(globs.expand(program.workspace.root, [pattern]) for pattern in patterns):
            return None
        names = globs.expand(program.workspace.root, reads)
        files = {name: file_digest(program.workspace.path(name)) for name in names}
        return program.name, program.arguments[0], files

    def embed(self, texts: Sequence[str], kind: str) -> Vectors:
        if self._pool is None:
            self._pool = Pool(self._program, timeout=self._timeout)
        outcome = self._pool.call({"texts": list(texts), "kind": kind})
        if outcome.error is not None:
            raise ServiceError(f"the embedder `{self._program.name}` failed: {outcome.error}")
        try:
            return as_vectors(outcome.result, len(texts))
        except ValueError as error:
            raise ServiceError(f"the embedder `{self._program.name}` returned {error}") from None

    def close(self) -> None:
        if self._pool is not None:
            self._pool.close()
