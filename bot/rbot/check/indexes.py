"""The gate on an index that rbot did not build, and that so may not hold the change."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from rbot.project.versions import Project
from rbot.review.base import Base
from rbot.review.changes import changed_documents, changed_files, is_prose
from rbot.review.reviews import Finding, Review
from rbot.vcs.copies import is_env_file
from rbot.vcs.trees import from_folder
from rbot_analyzers.report.base import Location
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.wording import some
from rbot_retrieval.system import globs

_DATABASES = (".sqlite", ".sqlite3", ".db", ".duckdb")
_INDEX_SUFFIXES = (
    *(".json", ".jsonl", ".pkl", ".pickle", ".joblib", ".npy", ".npz", ".parquet", ".lance"),
    *(".faiss", ".index", ".ann", ".hnsw", ".bin", *_DATABASES),
)
_NO_INDEX = re.compile(r"\.(py|log)$|\.(egg|dist)-info/")
_MAX_SOURCE_BYTES = 2**20


def index_finding(review: Review) -> Finding[None]:
    base, head = review.base, review.head
    # Shards built their own indexes, and a build that failed has a gate of its own.
    if base is None or review.skipped or (head.spec.traits.builds and not head.runner.build):
        return Finding()
    inherited = inherited_indexes(head)
    if not inherited and (build := head.runner.build) and build.left_an_index:
        return Finding()
    documents = changed_documents(base)
    if not inherited and (stale := _predating(base, documents)):
        lacks, makers = "predates the changed documents", documents
    elif stale := inherited or untracked_indexes(head):
        files = (path for path in changed_files(base, anything=True) if not is_prose(head, path))
        lacks = "`build` found already there" if inherited else "is not in git"
        makers = [path for path in (*files, *documents) if path not in stale]
    if not stale or not makers:
        return Finding()
    stages = (
        name for name, stage in head.spec.stages.items() if "build" in type(stage).model_fields
    )
    place = head.file.place(("stages", next(stages, "")))
    fix = (
        "List the index in .gitignore, and remove it from git with `git rm -r --cached`."
        if inherited
        else "Have `build` write the index inside the repository, and take it out of `watch`."
        if head.spec.traits.builds
        else 'Add `build` to the stage, such as `build = ["python", "ingest.py"]`. rbot then '
        "makes the index for each version."
    )
    gate = Gate(
        rule="index",
        verdict="inconclusive",
        reason=f"The retriever reads {some(stale)}, which {lacks}. It may not hold what this "
        f"change does to {some(makers)}.",
        title="This change was not run through the index",
        fix=fix,
        locations=(Location(path=place.path, line=place.line),),
    )
    return Finding(gates=(gate,))


def inherited_indexes(project: Project) -> list[str]:
    """The index files that git does not ignore, and that the build went on from or left alone."""
    if (build := project.runner.build) is None:
        return []
    seen, known = build.reads, project.tree.working.known or frozenset()
    changed = from_folder(build.changes, project.tree.folder)
    found = seen.appended | (seen.opened & (seen.written | changed))
    if not seen.observed:
        found |= changed
    served = project.runner.reads.opened
    if not build.left_an_index:
        found |= {path for path in seen.opened if path.endswith(_DATABASES)}
        # The script saw that the index or its folder exists, and returned.
        unread = (p for p in served - seen.opened - seen.written if p.endswith(_INDEX_SUFFIXES))
        found |= {path for path in unread if {path, posixpath.dirname(path)} & seen.probed}
    documents = project.corpus.paths if project.corpus else ()
    return sorted(p for p in found & known if p.endswith(_INDEX_SUFFIXES) and p not in documents)


def untracked_indexes(project: Project) -> list[str]:
    """The files and folders that the pipeline reads and git ignores, other than its documents."""
    if (known := project.tree.known) is None:
        return []
    saved = set(_saved_runs(project))
    named = globs.expand(project.root, project.spec.traits.index)
    found = {
        path
        for path in (*project.runner.reads.opened, *named)
        if path not in known
        and path not in saved
        and (project.root / path).is_file()
        and not (is_env_file(path) or _NO_INDEX.search(path))
    }
    if project.spec.traits.user_code and not project.spec.traits.builds:
        found.update(_named_in_code(project))
    documents = project.corpus.paths if project.corpus else ()
    folders = sorted(project.tree.working.ignored)
    return sorted(
        {
            next((folder for folder in folders if path.startswith(f"{folder}/")), path)
            for path in found.difference(documents, project.file.suite_files)
        }
    )


def _named_in_code(project: Project) -> Iterator[str]:
    """Native code and other languages open files unseen, but their names stand in the source."""
    reads, known = project.runner.reads, project.tree.known or frozenset()
    sources = (project.root / path for path in known & {*reads.opened, *project.watched.files})
    text = "\n".join(
        path.read_text("utf-8", "replace")
        for path in sources
        if path.is_file() and path.stat().st_size < _MAX_SOURCE_BYTES and path.suffix != ".md"
    )
    for path in project.tree.working.ignored:
        name = re.escape(posixpath.basename(path))
        if re.search(rf"""(?m)(["'`/=]|: ){name}(["'`/]|\s*$)""", text) and "node_mod" not in name:
            files = (file for file, _ in globs.walk(project.root / path, path))
            yield from (f for f in files if f.endswith(_INDEX_SUFFIXES) and f not in reads.written)


def _saved_runs(project: Project) -> list[str]:
    stages = (stage for stage in project.spec.stages.values() if stage.traits.saved)
    return [globs.tidy(path) for stage in stages for path in stage.traits.index]


def _predating(base: Base, documents: list[str]) -> list[str]:
    """The saved runs and committed indexes that stayed as they were while the documents changed."""
    head, reads = base.head, base.head.runner.reads
    if not documents:
        return []
    indexes = globs.expand(head.root, head.spec.traits.index)
    if not any(globs.matches(path, head.config.corpus) for path in reads.files | reads.folders):
        indexes += [path for path in reads.opened if path.endswith(_INDEX_SUFFIXES)]
    committed = sorted(base.tree.known.intersection(indexes) - set(head.file.suite_files))
    # Git says nothing about a run that a job writes, so its time has to.
    edited = [
        (head.root / path).stat().st_mtime for path in documents if (head.root / path).exists()
    ]
    older = [
        path
        for path in indexes
        if path in _saved_runs(head)
        and path not in committed
        and (head.root / path).stat().st_mtime < max(edited, default=0)
    ]
    return older + (committed if base.changed.isdisjoint(committed) else [])
