"""A FAISS index that the user built, with the ids of its rows."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from rbot_retrieval.formats.fields import as_id
from rbot_retrieval.formats.jsonlines import parse_json
from rbot_retrieval.formats.text import read_text, suffix_of
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.workspace import Workspace

_IDS_FIX = "Name a file in `index_ids` with each row's id: one a line, or as a JSON list."


def read_index(name: str, ids_name: str | None, workspace: Workspace) -> tuple[Any, dict[int, str]]:
    """The index, and the id of each label that it can return."""
    import faiss

    path = workspace.path(name)
    if not path.is_file():
        raise RbotError("does not exist.", path=name, fix="Build the index before rbot runs.")
    try:
        index = faiss.read_index(str(path))
    except (RuntimeError, MemoryError):
        raise RbotError(
            "is not a FAISS index of float vectors.",
            path=name,
            fix="Save it with faiss.write_index. If it is kept in Git LFS, run `git lfs pull`.",
        ) from None
    if index.metric_type not in (faiss.METRIC_L2, faiss.METRIC_INNER_PRODUCT):
        raise RbotError("uses a metric other than L2 or the inner product.", path=name)
    mapped = isinstance(index, faiss.IndexIDMap)
    labels = faiss.vector_to_array(index.id_map).tolist() if mapped else range(index.ntotal)
    if ids_name is None:
        if not mapped:
            raise RbotError("holds no ids, only numbered rows.", path=name, fix=_IDS_FIX)
        return index, {label: str(label) for label in labels}
    ids = _read_ids(ids_name, workspace)
    if len(ids) != index.ntotal or (mapped and ids.keys() != set(labels)):
        raise RbotError(
            f"has {len(ids)} ids, which do not match the {index.ntotal} rows of {name}.",
            path=ids_name,
            fix="Write both files in the same step.",
        )
    return index, ids


def _read_ids(name: str, workspace: Workspace) -> dict[int, str]:
    text = read_text(workspace.path(name), name)
    if suffix_of(name) != ".json" and not text.lstrip().startswith(('["', "[\n", "{")):
        return dict(enumerate(filter(None, map(str.strip, text.split("\n")))))
    ids = parse_json(text, name)
    try:
        pairs = ids.items() if isinstance(ids, Mapping) else enumerate(ids)
        return {int(label): as_id(key, "an id") for label, key in pairs}
    except (ValueError, TypeError) as error:
        raise RbotError(f"is not a list of ids: {error}", path=name, fix=_IDS_FIX) from None
