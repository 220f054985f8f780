"""How often the Advisor proposes a change to the LangChain example, from a given chunk size.

The app really runs, once for each setting. Each seed then splits its questions in another way.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections import Counter
from contextlib import nullcontext
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from measure import report
from projects import langchain_app

from rbot.advisor.advice import fresh_report
from rbot.advisor.knobs import Tuner
from rbot.project.measurement import Budget
from rbot.project.versions import open_project
from rbot_analyzers.advisor.knobs import Changes, Search, named
from rbot_analyzers.scoring.sides import Side
from rbot_retrieval.model.runs import Run
from rbot_retrieval.model.suite import Suite

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.repository import Repository

GOOD_SIZE = 800
KNOBS = """
[[advisor.knobs]]
file = "config.yaml"
key = "index.chunk_size"
values = [400, 800, 1200, 1600]

[[advisor.knobs]]
file = "config.yaml"
key = "search.k"
values = [2, 3, 5]
"""


def proposals(tuner: Tuner, seeds: int) -> Counter[str]:
    real, found = tuner.search(), Counter[str]()

    @cache
    def whole(changes: Changes, k: int | None) -> Side:
        with real.version(changes) as ask:
            return ask(Suite(real.queries), k)

    def answer(changes: Changes, suite: Suite, k: int | None) -> Side:
        side = whole(changes, k)
        results = {query.id: side.run[query.id.partition(" ")[2]] for query in suite}
        return replace(side, suite=suite, run=Run(side.run.k, results))

    for seed in range(seeds):
        search: Search = replace(
            tuner.search(),
            queries=[replace(query, id=f"{seed} {query.id}") for query in real.queries],
            version=lambda changes: nullcontext(partial(answer, changes)),
        )
        finding = search.best(list(tuner.singles()))
        if finding.status == "untested":
            raise SystemExit(finding.result)
        if finding.status == "holds" and finding.trial:
            found[named(finding.trial.knobs)] += 1
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=GOOD_SIZE, help="the chunk size to start from")
    parser.add_argument("--seeds", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        app = Repository(langchain_app(Path(folder)))
        app.replace("config.yaml", f"chunk_size: {GOOD_SIZE}", f"chunk_size: {options.size}")
        app.write("rbot.toml", app.read("rbot.toml") + KNOBS)
        app.baseline()
        with open_project(app.root / "rbot.toml") as project:
            tuner = Tuner(project, fresh_report(project), Budget(86_400), wanted=True)
            found = proposals(tuner, options.seeds)
    report(
        f"Advisor: splits with a proposal, from chunks of {options.size}",
        found.total() / options.seeds,
        at_most=0.05 if options.size == GOOD_SIZE else None,
        detail=f"{found.total()} of {options.seeds} {dict(found)}",
    )


if __name__ == "__main__":
    main()
