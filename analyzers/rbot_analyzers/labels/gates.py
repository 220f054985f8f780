"""Gates on the labels' health."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from rbot_analyzers.anchors.live import kind_of_id
from rbot_analyzers.gates.ceilings import ceiling_gate
from rbot_analyzers.gates.policy import Policy
from rbot_analyzers.labels.retirement import LARGE_SHARE
from rbot_analyzers.report.base import Location
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.report.labels import LabelFinding, LabelsSection
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.wording import count, some
from rbot_retrieval.model.suite import Label, Query
from rbot_retrieval.system.digests import digest


def stale_ids(base: Side, head: Side) -> list[tuple[Query, Label]]:
    """The base's labels, kept by the head, whose id came with different text on the two sides."""
    labelled = [
        (query, label, name)
        for query in base.suite
        if query.id in head.suite
        for label in query.labels
        if (name := _bare_id(label)) is not None and label in head.suite[query.id].labels
    ]
    if not labelled:
        return []
    before, after = _digests(base), _digests(head)
    return [
        (query, label)
        for query, label, name in labelled
        if name in before and name in after and before[name].isdisjoint(after[name])
    ]


def _bare_id(label: Label) -> str | None:
    """A document may be edited and stay relevant, so its id counts only if it is a position."""
    if label.quote is not None:
        return None
    if label.kind == "chunk":
        return label.chunk_id
    return label.doc if kind_of_id(label.doc or "") == "positional" else None


def _digests(side: Side) -> dict[str, set[str]]:
    found = defaultdict(set)
    for result in side.run.results.values():
        for hit in result.hits:
            if hit.id is not None and (digest := side.digest(hit)) is not None:
                found[hit.id].add(digest)
    return found


_STORE = "Run `rbot labels fix`, which stores that text in the labels, and commit them."
_STORE_FIRST = (
    "No commit holds the old chunks. Undo the change, store their text with `rbot labels fix` "
    "(for qrels, `rbot labels convert --to rbot`), and make it again."
)


def label_gates(section: LabelsSection, policy: Policy) -> list[Gate]:
    blocking = [label for label in section.findings if label.blocks]
    unknown = [label for label in blocking if label.reason == "unknown_chunk"]
    orphans = [o for o in blocking if o.status == "orphaned" and o.reason != "unknown_chunk"]
    live = [label for label in blocking if label.status != "orphaned"]
    bare = [label for label in live if label.fleeting and not label.suggestion]
    return [
        _orphan_gate(orphans),
        *_edit_gates([label for label in live if label.suggestion] * policy.settings.block_edits),
        *_text_gates(unknown, _STORE_FIRST),
        *_text_gates(bare if policy.settings.block_edits else live, _STORE),
        *_decay_gates(section, policy),
    ]


def _ids(labels: Sequence[LabelFinding]) -> tuple[str, ...]:
    return tuple(f"{label.query}:{label.key}" for label in labels)


def _orphan_gate(orphans: Sequence[LabelFinding]) -> Gate:
    if not orphans:
        return Gate(
            rule="labels", verdict="pass", reason="This change removes no answer that blocks."
        )
    places = list(dict.fromkeys(label.removed_at for label in orphans if label.removed_at))
    names = dict.fromkeys(label.doc or label.chunk_id for label in orphans)
    where: list[object] = [*(places or names)]
    questions = count(len({label.query for label in orphans}), "question")
    reason = f"The text that answered {questions} is gone from {some(where)}."
    if any(label.synthetic for label in orphans):
        reason += f" That is more than {LARGE_SHARE:.0%} of the synthetic labels at once."
    fix = "If it is meant to go, `rbot accept` settles that. If not, put it back."
    if any(label.quote is None and label.chunk_id is None for label in orphans):
        fix += " If a page was split, point its labels at the pages that now answer."
    if any(label.suggestion for label in orphans):
        fix += " If the new wording still answers, confirm that with `rbot labels review`."
    return Gate(
        rule="labels",
        verdict="fail",
        reason=reason,
        title=f"This change removes the answer to {questions}",
        fix=fix,
        ids=_ids(orphans),
        locations=tuple(places),
    )


def _edit_gates(labels: Sequence[LabelFinding]) -> list[Gate]:
    if not labels:
        return []
    edits = [(label, label.suggestion) for label in labels if label.suggestion]
    places = list(dict.fromkeys(edit.location for _, edit in edits if edit.location))
    questions = count(len({label.query for label in labels}), "question")
    return [
        Gate(
            rule="label-edits",
            verdict="fail",
            reason=f"The answer to {questions} was edited at {some(places)}, and "
            "`gates.block_edits` is set.",
            title=f"This change edits the answer to {questions}",
            fix="If it still answers, confirm that with `rbot labels review`, or accept it.",
            # An acceptance covers this wording, and no further edit.
            ids=tuple(f"{o.query}:{o.key}:{digest(edit.quote or '', 8)}" for o, edit in edits),
            locations=tuple(places),
        )
    ]


def _text_gates(labels: Sequence[LabelFinding], fix: str) -> list[Gate]:
    if not labels:
        return []
    return [
        Gate(
            rule="label-text",
            verdict="fail",
            reason=f"After this change, the chunk id or hash in {count(len(labels), 'label')} "
            "no longer leads to the text that was judged.",
            title=f"This change would lose the text of {count(len(labels), 'label')}",
            fix=fix,
            ids=_ids(labels),
            locations=tuple(dict.fromkeys(label.location for label in labels if label.location)),
        )
    ]


def stale_id_gates(comparison: Comparison) -> list[Gate]:
    """What can be told of the labels when there is no corpus."""
    stale = [] if comparison.base is None else stale_ids(comparison.base, comparison.head)
    if not stale:
        return []
    names = list(dict.fromkeys(label.chunk_id or label.doc for _, label in stale))
    return [
        Gate(
            rule="label-ids",
            verdict="fail",
            reason=f"The text behind {some(names)} is no longer the text that was judged, "
            "so the scores of those labels mean nothing.",
            title=f"The chunk ids of {count(len(stale), 'label')} now name other text",
            fix="Give those labels a `quote`, which holds under any chunking.",
            ids=tuple(f"{query.id}:{label.key}" for query, label in stale),
            locations=tuple(filter(None, (Location.of(o.source, "base") for _, o in stale))),
        )
    ]


def _decay_gates(section: LabelsSection, policy: Policy) -> list[Gate]:
    share, base = section.counts.decayed, section.base_counts
    gates = (
        ceiling_gate(
            rule,
            "The share of labels that are not valid",
            None if base is None else base.decayed,
            share,
            title=f"{share:.0%} of the labels have decayed",
            fix="Run `rbot labels fix`, then `rbot labels review`.",
        )
        for rule in policy.rules_for("decayed")
    )
    return [gate for gate in gates if gate is not None]
