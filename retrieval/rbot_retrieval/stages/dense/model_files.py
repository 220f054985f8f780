"""A Hugging Face model's files, from the hub or from a folder, at one resolved revision."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from rbot_retrieval.system.digests import digest_of, file_digest
from rbot_retrieval.system.errors import RbotError, missing_extra
from rbot_retrieval.system.workspace import Workspace

_HUB_SECONDS = 10
_WEIGHTS = (".safetensors", ".bin", ".onnx")


@dataclass(frozen=True)
class ModelFiles:
    name: str
    revision: str
    """A commit on the hub, or a hash of the folder's content."""
    folder: Path
    files: frozenset[str]
    on_hub: bool

    def path(self, file: str) -> Path:
        """Where the file is, after downloading it if need be."""
        if file not in self.files:
            raise RbotError(f"The model `{self.name}` has no `{file}`.")
        path = self.folder / file
        return path if path.exists() else _download(self.name, file, self.revision)

    def json(self, file: str) -> Any:
        """One of the model's config files, which is empty if the model lacks it."""
        if file not in self.files:
            return {}
        try:
            return json.loads(self.path(file).read_bytes())
        except ValueError as error:
            raise RbotError(f"`{file}` of the model `{self.name}` is not JSON: {error}") from None


def is_path(name: str) -> bool:
    """Whether a name is a path. The spelling decides, so that it means the same in any tree."""
    return name.startswith(("./", "../")) or Path(name).is_absolute()


def find_model(name: str, revision: str | None, workspace: Workspace) -> ModelFiles:
    """The model that a config names: `owner/name` on the hub, or `./folder`."""
    if not is_path(name):
        if (workspace.root / name / "config.json").is_file():
            raise RbotError(f"The model `{name}` is also a folder.", fix=f"Write it as `./{name}`.")
        # sentence-transformers reads a name with no owner as one of its own.
        return _from_hub(name if "/" in name else f"sentence-transformers/{name}", revision)
    folder = workspace.path(name)
    if not (folder / "config.json").is_file():
        raise RbotError("is not a model's folder: it has no config.json.", path=name)
    files = _listing(folder)
    content = digest_of({file: file_digest(folder / file) for file in files}, 32)
    return ModelFiles(name, content, folder, files, on_hub=False)


@cache
def _from_hub(name: str, revision: str | None) -> ModelFiles:
    """A model on the hub, resolved once in a process so that base and head share weights."""
    # Offline, the hub's client answers with the revision that it downloaded last.
    folder = _download(name, "config.json", revision).parent
    return ModelFiles(name, folder.name, folder, _hub_listing(name, folder), on_hub=True)


def _hub_listing(name: str, folder: Path) -> frozenset[str]:
    """All files of that commit. With only some, the model would run with the wrong pooling."""
    hub, commit = _hub(), folder.name
    saved = folder.parent.parent / f"rbot-files-1-{commit}.json"
    with suppress(OSError, ValueError, TypeError):
        return frozenset(json.loads(saved.read_bytes()))
    try:
        info = hub.model_info(name, revision=commit, timeout=_HUB_SECONDS)
    except Exception as error:  # Its errors differ with the HTTP library of each release.
        # Other tools fetch the small files before the weights.
        if any(file.endswith(_WEIGHTS) for file in _listing(folder)):
            return _listing(folder)
        raise _not_downloaded(f"The file list of the model `{name}`", error) from None
    files = sorted(sibling.rfilename for sibling in info.siblings)
    with suppress(OSError):
        saved.write_text(json.dumps(files), encoding="utf-8")
    return frozenset(files)


def _download(name: str, file: str, revision: str | None) -> Path:
    hub = _hub()
    try:
        return Path(hub.hf_hub_download(name, file, revision=revision))
    except Exception as error:
        raise _not_downloaded(f"`{file}` of the model `{name}`", error) from None


def _not_downloaded(what: str, error: Exception) -> RbotError:
    return RbotError(
        f"{what} could not be downloaded from Hugging Face: {' '.join(str(error).split())[:300]}",
        fix="Check the model's name and `model_revision`. A private model needs HF_TOKEN, "
        "and a folder is written as `./folder`.",
    )


def _listing(folder: Path) -> frozenset[str]:
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return frozenset(name for name in names if not name.startswith("."))


def _hub() -> Any:
    try:
        import huggingface_hub
    except ImportError:
        raise missing_extra("onnx", "A model from Hugging Face") from None
    return huggingface_hub
