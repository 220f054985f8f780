"""What a change did to the pipeline's inputs, and whether the base can still be run."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping, Sequence
from typing import Any

from rbot.config.file import ConfigFile
from rbot.config.keys import Key, dotted, flatten, toml_value
from rbot.config.validation import DEFAULT_STAGES
from rbot.project.inputs import is_runner_variable, is_workflow
from rbot.project.versions import Project
from rbot.review.base import Base
from rbot_analyzers.report.base import Location
from rbot_analyzers.report.change import InputChanges, SettingChange
from rbot_analyzers.wording import code, some
from rbot_retrieval.pipeline.parts import OPERATIONAL_KEYS
from rbot_retrieval.system import globs
from rbot_retrieval.system.redaction import redact_setting

MAX_LISTED = 200
_PROSE = re.compile(r"\.(md|rst|png|jpe?g|gif|svg)$|(^|/)(LICEN[SC]E[^/]*|CODEOWNERS|\.gitignore)$")
_PIPELINE_TABLES = (
    "k",
    "drop_self_hits",
    "corpus",
    "exclude",
    "documents",
    "encoding",
    "chunker",
    "stages",
)


def pipeline_settings(file: ConfigFile) -> dict[Key, Any]:
    """The keys of a config that can move results, with their values."""
    values = {**file.values, "stages": file.values.get("stages") or DEFAULT_STAGES}
    return {
        key: value
        for key, value in flatten(values).items()
        if key[0] in _PIPELINE_TABLES
        and not (len(key) == 2 + (key[0] == "stages") and key[-1] in OPERATIONAL_KEYS)
    }


def input_changes(base: Base) -> InputChanges:
    old, new = _documents(base.project), _documents(base.head)
    differing = [] if old is new else sorted({doc for doc, _ in old.items() ^ new.items()})
    return InputChanges(
        settings=_setting_changes(base),
        files=tuple(changed_files(base)[:MAX_LISTED]),
        documents_added=sum(doc not in old for doc in differing),
        documents_removed=sum(doc not in new for doc in differing),
        documents_edited=sum(doc in old and doc in new for doc in differing),
        documents=tuple(differing[:MAX_LISTED]),
    )


def _documents(project: Project) -> Mapping[str, str]:
    return {} if project.corpus is None else project.corpus.fingerprints


def _setting_changes(base: Base) -> tuple[SettingChange, ...]:
    old, new = pipeline_settings(base.project.file), pipeline_settings(base.head.file)
    return tuple(
        setting_change(base, key, old.get(key), new.get(key))
        for key in {**new, **old}
        if old.get(key) != new.get(key)
    )


def setting_change(base: Base, key: Key, old: Any, new: Any) -> SettingChange:
    """A change to a key, placed in the head's config or, if the key is removed, in the base's."""
    file = (base.project if new is None else base.head).file
    place = Location.of(file.place(key), "base" if new is None else "head")
    return redacted_change(base.head, key, old, new, place)


def redacted_change(
    project: Project, key: Key, old: Any, new: Any, at: Location | None
) -> SettingChange:
    """A key's two values, None where it is absent, with secrets left out."""
    before, after = (
        None if value is None else redact_setting(toml_value(value), project.workspace)
        for value in (old, new)
    )
    return SettingChange(key=dotted(key), base=before, head=after, location=at)


def changed_files(base: Base, *, anything: bool = False) -> list[str]:
    """The changed files that the pipeline may read, other than the config, corpus and suite."""
    sides = base.project, base.head
    anything = anything or any(side.watched.anything for side in sides)
    others = {
        *base.dependencies.files,
        *changed_submodules(base, base.project.spec.traits.reads),
    }

    seen = {*((base.lock and base.lock.reads) or ())}
    for side in (side for side in sides if side.spec.traits.user_code):
        reads = side.runner.reads
        seen.update(reads.files, (f"{folder}/" for folder in reads.folders))
    listed = tuple(name for name in seen if name.endswith("/"))
    variables = any(side.spec.traits.user_code or side.spec.traits.external for side in sides)

    def is_input(path: str) -> bool:
        if path in others or (variables and is_workflow(path)):
            return True
        if any(side.file.is_own_file(path) or path == side.file.name for side in sides):
            return False
        if any(
            globs.matches(path, side.file.suite_files) or is_document(side, path) for side in sides
        ):
            return False
        comes_or_goes = (path in base.tree.known) != (base.head.root / path).exists()
        if path in seen or (comes_or_goes and f"{posixpath.dirname(path) or '.'}/" in listed):
            return True
        if comes_or_goes and any(_is_new_below(base, path, folder) for folder in listed):
            return True
        return anything or any(globs.matches(path, side.spec.traits.reads) for side in sides)

    return sorted(filter(is_input, base.changed))


def _is_new_below(base: Base, path: str, listed: str) -> bool:
    """Whether the file lies in a folder that the change adds to a listed one."""
    prefix = listed.removeprefix("./")
    folder = prefix + path.removeprefix(prefix).partition("/")[0]
    return path.startswith(prefix) and not any(p.startswith(f"{folder}/") for p in base.tree.known)


def changed_documents(base: Base) -> list[str]:
    """The changed files that hold documents, in either version."""
    sides = base.project, base.head
    return [path for path in sorted(base.changed) if any(is_document(s, path) for s in sides)]


def is_prose(project: Project, path: str) -> bool:
    """Whether the file is text for people that is known to be no part of the corpus."""
    if (
        not project.config.corpus
        or path in project.runner.reads.files
        or path in project.watched.files
    ):
        return False
    return _PROSE.search(path) is not None


def is_touched(base: Base) -> bool:
    """Whether the change touches anything that the pipeline may read."""
    old, new = base.project, base.head
    return (
        old.fingerprints != new.fingerprints
        or bool(changed_documents(base))
        or not all(is_prose(new, path) for path in changed_files(base, anything=_is_unseen(new)))
    )


def _is_unseen(project: Project) -> bool:
    """A store that cannot be replayed is built from the tree, by files that no config names."""
    return project.file.asks_a_store and not project.spec.traits.replayable


def reads_unseen(project: Project) -> bool:
    """Whether the pipeline, which has run, may read any file through a program not in Python."""
    stages = project.spec.stages.values()
    commands = (getattr(stage, key, None) for stage in stages for key in ("command", "build"))
    other = any(not posixpath.basename(each[0]).startswith("python") for each in commands if each)
    return project.watched.anything and (other or project.runner.reads.spawned)


def keeps_pipeline(base: Base) -> bool:
    """Whether the change leaves the settings, and the files that stages may read, alone."""
    same = base.project.fingerprints.is_same_pipeline(base.head.fingerprints)
    return same and not changed_files(base, anything=_is_unseen(base.project))


def is_document(project: Project, path: str) -> bool:
    """Whether the file holds documents of the project's corpus."""
    if project.corpus is None or not globs.matches(path, project.config.corpus):
        return False
    return path in project.corpus.paths


def why_not_rerun(base: Base) -> str | None:
    """Why running the base's tree now would not give the base's results, if it would not."""
    old, new = base.project, base.head
    traits = old.spec.traits
    if not traits.replayable:
        doing = "its store may be asked again" if traits.store else "its own code may be rerun"
        return f"{doing} only with `replay = true`"
    if obstacle := base.dependencies.obstacle:
        return obstacle
    for name, stage in old.spec.stages.items():
        opaque = stage.traits.external or stage.traits.user_code
        if opaque and name in new.spec.stages and stage.revision != new.spec.stages[name].revision:
            return f"the `revision` of {code(name)} changed"
    if traits.store and old.fingerprints.corpus != new.fingerprints.corpus:
        return "the store holds only one version of the documents"
    if variables := _changed_variables(base):
        return f"this change sets {some(variables)} in a workflow"
    if outside := borrowed_files(base):
        return f"git does not track {some(outside)}"
    if moved := changed_submodules(base, None if old.watched.anything else old.file.inputs):
        return f"this change updates the submodule {some(moved)}"
    return None


def _changed_variables(base: Base) -> list[str]:
    """The variables that the code looks up and that the change's workflows set differently."""
    lines: set[str] = set()
    for path in filter(is_workflow, base.changed):
        base.tree.provide([path])
        old, new = (
            set(file.read_text("utf-8", "replace").split("\n")) if file.is_file() else set()
            for file in (base.tree.root / path, base.head.root / path)
        )
        lines |= {line.strip() for line in old} ^ {line.strip() for line in new}
    words = {word for line in lines for word in re.findall(r"(\w+)['\"]?\s*[:=]", line)}
    return sorted(n for n in words & base.head.runner.reads.variables if not is_runner_variable(n))


def changed_submodules(base: Base, patterns: Sequence[str] | None) -> list[str]:
    """The updated submodules that hold such files. Only their new version is at hand."""
    return [
        folder
        for folder in sorted(base.tree.submodules & base.changed)
        if patterns is None
        or any(path.startswith(f"{folder}/") for path in base.tree.borrowed(patterns))
    ]


def borrowed_files(base: Base) -> list[str]:
    """The files that the base's stages read and that only the working tree has."""
    return [path for path in base.project.watched.files if path not in base.tree.known]
