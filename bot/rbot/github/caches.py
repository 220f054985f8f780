"""The folders that the Actions cache keeps from run to run, and their keys."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from rbot.config.action import Identity
from rbot.github.event import Event
from rbot_retrieval.system.digests import digest_of


def cache_key(prefix: str, folder: Path) -> str:
    """Names what the folder holds, so that it is uploaded only when that has changed."""
    # Merely using a cached environment writes bytecode into it, and a model its locks.
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    listing = [
        (path.as_posix(), path.stat().st_size)
        for path in sorted(files)
        if ".locks" not in path.parts
    ]
    return f"{prefix}-{digest_of(listing, 24)}" if listing else ""


def models_folder(environ: Mapping[str, str]) -> Path:
    """Where Hugging Face's client puts models, for rbot and for the user's code.

    Its token lies in the folder above, which must stay out of the cache.
    """
    caches = environ.get("XDG_CACHE_HOME") or "~/.cache"
    home = environ.get("HF_HOME") or f"{caches}/huggingface"
    return Path(environ.get("HF_HUB_CACHE") or f"{home}/hub").expanduser()


def models_to_restore(environ: Mapping[str, str]) -> str:
    """That folder, unless it has models: then the machine or the workflow keeps them itself."""
    folder = models_folder(environ)
    return "" if any(folder.glob("*--*")) else folder.as_posix()


def models_prefix(project: Identity, event: Event) -> str:
    """A scheduled run may use a language model, which no review should wait for."""
    return f"models-{'scheduled' if event.is_scheduled else 'review'}-{project.key}"
