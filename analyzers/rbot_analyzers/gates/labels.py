"""Gates on the labels' health."""

from __future__ import annotations

from rbot_analyzers.gates.policy import Policy
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.report.labels import LabelsSection
from rbot_analyzers.wording import count, some


def label_gates(section: LabelsSection, policy: Policy) -> list[Gate]:
    orphans = [label for label in section.findings if label.new and label.status == "orphaned"]
    if not orphans:
        return [Gate(rule="labels", verdict="pass", reason="This change orphans no label.")]
    places = list(dict.fromkeys(label.removed_at for label in orphans if label.removed_at))
    return [
        Gate(
            rule="labels",
            verdict="fail",
            reason=f"The text of {count(len(orphans), 'label')} is gone from {some(places)}.",
            title=f"This change removes the answer of {count(len(orphans), 'label')}",
            fix="Put the text back, or update the labels with `rbot labels review`.",
            ids=tuple(f"{label.query}:{label.key}" for label in orphans),
            locations=tuple(places),
        )
    ]
