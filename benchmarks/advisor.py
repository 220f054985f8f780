"""How often the Advisor finds a planted change, and how often it raises one that is not there.

A simulated history has 300 queries and 18 series. A flat one counts as a false alarm if any
series gives any finding, a gain included.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from measure import report

from rbot_analyzers.advisor.trends import trends_of

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.histories import NOISES, simulated

FIRST_SEED = 1000
"""The tests use those below it."""


def found(seed: int, noise: str, losses: dict[int, float]) -> list[tuple[str, int]]:
    shifts = trends_of(simulated(seed, noise, losses=losses)).shifts
    return [(each.kind, each.end) for each in shifts if each.trend == "recall@10"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--histories", type=int, default=200, help="for each kind of noise")
    seeds = range(FIRST_SEED, FIRST_SEED + parser.parse_args().histories)
    planted = seeds[: max(1, len(seeds) // 4)]
    for noise in NOISES:
        for runs in (5, 30):
            alarms = sum(bool(trends_of(simulated(s, noise, runs=runs)).shifts) for s in seeds)
            work = f"Advisor: false alarms, {runs} flat runs, {noise} noise"
            report(work, alarms / len(seeds), at_most=0.05, detail=f"{alarms} of {len(seeds)}")
        steps = sum(("step", 17) in found(seed, noise, {17: 0.08}) for seed in planted)
        losses = dict.fromkeys(range(18, 28), 0.01)
        erosions = sum("erosion" in dict(found(seed, noise, losses)) for seed in planted)
        for work, hits in (
            ("a step of 0.08 at its commit", steps),
            ("ten losses of 0.01 as an erosion", erosions),
        ):
            detail = f"{hits} of {len(planted)}"
            report(f"Advisor: {work}, {noise} noise", hits / len(planted), detail=detail)


if __name__ == "__main__":
    main()
