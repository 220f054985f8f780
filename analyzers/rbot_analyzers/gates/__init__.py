"""Gates: from a comparison and the base's policy to verdicts."""

from __future__ import annotations

from rbot_analyzers.gates.ceilings import churn_gates, context_gates, replacement_gates
from rbot_analyzers.gates.evidence import evidence_gates
from rbot_analyzers.gates.pins import pin_gates
from rbot_analyzers.gates.policy import Policy
from rbot_analyzers.gates.quality import quality_gates
from rbot_analyzers.gates.strata import stratum_gates
from rbot_analyzers.gates.synthetic import allowing_for_bias
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.scoring.comparison import Comparison


def retrieval_gates(comparison: Comparison, policy: Policy) -> list[Gate]:
    """The gates that need nothing but the two runs and their labels."""
    quality = quality_gates(comparison, policy)
    quality += stratum_gates(comparison, policy, quality)
    return [
        *evidence_gates(comparison, policy),
        *allowing_for_bias(quality, comparison, policy),
        *pin_gates(comparison, policy),
        *context_gates(comparison, policy),
        *churn_gates(comparison, policy),
        *replacement_gates(comparison),
    ]
