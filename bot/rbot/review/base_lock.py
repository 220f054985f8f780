"""The lock at the base commit, compared with the base's inputs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Literal

from rbot.project.measurement import anchors_of, side_of
from rbot.project.snapshot import UNTRACKED, hashes_of_reads
from rbot.review.base import Base
from rbot.review.changes import borrowed_files, changed_documents, changed_files
from rbot_analyzers.anchors.labels import Anchors
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.wording import count, some
from rbot_retrieval.lock import Lock, LockedQuery
from rbot_retrieval.model.suite import Query
from rbot_retrieval.system.registry import plugin_of
from rbot_retrieval.text.forms import EDITION


class BaseLock:
    """What the base's lock can be trusted for."""

    def __init__(self, base: Base) -> None:
        self._base, project = base, base.project
        self.written = lock = base.lock
        """The lock if it can be read, valid or not."""
        self.lock: Lock | None = None
        """The lock if it fits the base's config, documents and queries."""
        self.state: Literal["valid", "outdated", "unusable"] = "unusable"
        self.problem = "has no lock"
        """What follows "The base", if the lock is not valid."""
        if lock is None:
            if base.has_lock and project.file.lock_name in base.tree.known:
                self.problem = "has a damaged lock"
            return
        # The lock is the only record of inputs that git does not track.
        unknown = {*borrowed_files(base), *["corpus"] * self._differs_only_outside_git(lock)}
        # The same holds for a plug-in's earlier version.
        plugins = {name for name, part in project.spec.parts.items() if plugin_of(type(part))}
        stale = [n for n in lock.inputs.differences(project.fingerprints) if n not in unknown]
        self.whole_corpus = lock.inputs.corpus == project.fingerprints.corpus
        lacking = [q.id for q in project.suite if not self._covers(lock.queries.get(q.id), q)]
        if not plugins.issuperset(stale):
            self.problem = f"has a stale lock (it does not match {some(stale)})"
        elif lacking:
            self.problem = f"has a stale lock (it lacks {count(len(lacking), 'query')} or labels)"
        elif changed := self._changed_reads(lock.reads or {}):
            self.lock, self.state = lock, "outdated"
            self.problem = f"has a stale lock (it does not match {some(changed)})"
        else:
            self.lock, self.state = lock, "valid"

    def _changed_reads(self, then: Mapping[str, str]) -> list[str]:
        now = hashes_of_reads(self._base.project, then)
        return sorted(name for name in then if then[name] not in (now[name], UNTRACKED))

    def _differs_only_outside_git(self, lock: Lock) -> bool:
        borrowed, project = self._base.borrowed_documents, self._base.project
        then, now = lock.inputs.corpus, project.fingerprints.corpus
        if not borrowed or then is None or now is None:
            return False
        return now.bucketed or all(
            now.agrees_on(document.id, then)
            for document in project.corpus or ()
            if document.source is not None and document.source.path not in borrowed
        )

    @property
    def why_only_it_knows(self) -> str | None:
        """Why the lock describes inputs that git cannot bring back, if it does."""
        project = self._base.project
        if self.lock is not None and self.lock.inputs != project.fingerprints:
            return "git does not track its inputs, and they differ from the lock's"
        if self.written is None or project.corpus is None or self.whole_corpus:
            return None
        if self._base.borrowed_documents == project.corpus.paths:
            return "git does not track its documents, and they differ from the lock's"
        return None

    @property
    def has_earlier_terms(self) -> bool:
        """Whether a built-in stage that matches terms may now rank otherwise than the lock says."""
        traits = (part.traits for part in self._base.project.spec.parts.values())
        lexical = any(each.matching == "lexical" and not each.user_code for each in traits)
        return lexical and self.lock is not None and self.lock.edition < EDITION

    def _covers(self, entry: LockedQuery | None, query: Query) -> bool:
        if entry is None or entry.fingerprint != query.fingerprint:
            return False
        if self._base.project.corpus is not None and self.whole_corpus and entry.located:
            return True
        quoted = (label for label in query.labels if label.quote is not None and label.grade > 0)
        return all(label.key in entry.labels for label in quoted)

    @cached_property
    def side(self) -> Side | None:
        if self.lock is None:
            return None
        project = self._base.project
        if self.whole_corpus:
            return replace(side_of(project, self.lock.run()), recorded=self.lock.queries)
        return recorded_side(
            self.lock, Side(project.suite, self.lock.run(), min_grade=project.config.min_grade)
        )

    @cached_property
    def anchors(self) -> Anchors:
        """The base's anchors. Where git does not hold its documents, they consult the lock."""
        if self.side is not None and self.whole_corpus:
            return self.side.anchors
        return anchors_of(self._base.project, lock=self.lock)

    @property
    def anchors_for_a_run(self) -> Anchors | None:
        """The base's anchors, unless they consult the lock, which a run has to do without."""
        return self.anchors if self.lock is None or self.whole_corpus else None

    def covers_head(self) -> bool:
        """Whether running the head could only repeat the lock."""
        base, head, lock = self._base, self._base.head, self.lock
        if lock is None or not head.watched.is_complete or lock.inputs != head.fingerprints:
            return False
        if head.spec.traits.user_code and (
            lock.reads is None
            or UNTRACKED in lock.reads.values()
            or changed_files(base)
            or changed_documents(base)
        ):
            return False
        return (
            head.config.lock.scores == base.project.config.lock.scores
            and not any(entry.failed for entry in lock.queries.values())
            and all(self._covers(lock.queries.get(query.id), query) for query in head.suite)
        )


def recorded_side(lock: Lock, side: Side) -> Side:
    """A side whose documents are not at hand: the lock says where its labels were found."""
    return replace(side, recorded=lock.queries, corpus_print=lock.inputs.corpus)
