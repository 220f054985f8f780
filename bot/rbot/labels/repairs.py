"""`rbot labels fix`: the repairs that are certain, written in place."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from difflib import unified_diff

from rbot.labels.files import EditedSuite, SuiteFiles
from rbot.labels.survey import files_of, with_base
from rbot.project.snapshot import lock_path
from rbot.project.versions import Project
from rbot_analyzers.anchors.labels import Anchors
from rbot_analyzers.labels.repairs import LabelEdit, anchors_for, repairs
from rbot_analyzers.report.base import Location
from rbot_analyzers.report.labels import LabelsFix, Repair, RepairKind
from rbot_retrieval.model.suite import Label


def fix_labels(project: Project, ref: str | None, *, dry_run: bool = False) -> LabelsFix:
    files = files_of(project)
    with with_base(project, ref) as (anchors, _):
        # Each reading looks up the text of a page or a section anew.
        lasting = [e for e in repairs(project.suite, anchors) if not (e.old and e.old.part)]
        edits = list(_worth_making(lasting, files, anchors))
        labels = ((q, o) for q in project.suite for o in q.labels if not anchors.is_retired(o))
        found = (anchors_for(q, o, anchors).of(o) for q, o in labels)
        left = sum(a.status in ("orphaned", "split") or not a.certain for a in found)
    drafts = files.drafts(edits)
    for draft in drafts:
        if files.is_qrels(draft.name) and not _same_columns(draft):
            project.warnings.add(
                f"{draft.name}: qrels have no room for text, so the file gets a header and more "
                "columns. `rbot labels convert --to trec` gives plain qrels again."
            )
    if not dry_run:
        files.write(drafts)
    return LabelsFix(
        written=bool(drafts) and not dry_run,
        files=tuple(draft.name for draft in drafts),
        repairs=tuple(map(_described, edits)),
        to_review=left,
        lock=project.file.lock_name if lock_path(project).is_file() else None,
        diff="".join(line for draft in drafts for line in _diff(draft)),
    )


def _worth_making(
    edits: Sequence[LabelEdit], files: SuiteFiles, anchors: Anchors
) -> Iterator[LabelEdit]:
    """Other tools read qrels, so those keep their form until that would lose a label's text."""
    qrels = {name for name in files.labels if files.is_qrels(name)}

    def home(edit: LabelEdit) -> str | None:
        return edit.old.source.path if edit.old and edit.old.source else None

    def stores_text(edit: LabelEdit) -> bool:
        return edit.new is not None and edit.new.quote is not None

    at_risk = {
        home(edit)
        for edit in edits
        if edit.old and stores_text(edit) and anchors.of(edit.old).status != "valid"
    }
    for edit in edits:
        if not stores_text(edit) or home(edit) not in qrels - at_risk:
            yield edit


def _same_columns(draft: EditedSuite) -> bool:
    return "chunk_id" not in draft.new or "chunk_id" in draft.old


def _described(edit: LabelEdit) -> Repair:
    old = edit.old or Label()
    new = edit.new or old
    renamed = old.doc not in (None, new.doc) and (old.kind != "document" or new.quote is None)
    kinds: dict[RepairKind, bool] = {
        "removed_duplicate": edit.new is None,
        "followed": new.followed_from != old.followed_from or old.quote not in (None, new.quote),
        "stored_text": old.quote is None and new.quote is not None,
        "moved": renamed,
        "merged": new.merged_into not in (None, old.merged_into),
        "re_anchored": True,
    }
    return Repair(
        query=edit.query.id,
        kind=next(kind for kind, applies in kinds.items() if applies),
        doc=new.doc,
        location=Location.of(old.source),
    )


def _diff(draft: EditedSuite) -> Iterator[str]:
    old, new = ([f"{line}\n" for line in text.split("\n")] for text in (draft.old, draft.new))
    return unified_diff(old, new, f"a/{draft.name}", f"b/{draft.name}", n=0)
