"""All of a review after retrieval, for 10,000 queries over a million chunks, and for a tenth.

The change edits one document in a hundred and moves the hits of every query. The time covers
diff, metrics, tests, label drift, exposure, the report, its JSON and the comment. The memory is
the whole process's, both corpora included.
"""

from __future__ import annotations

import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import peak_megabytes, report

from rbot.check.report import build_report
from rbot.config.file import ConfigFile
from rbot.project.measurement import anchors_of, side_of
from rbot.project.versions import Given, Project, project_of
from rbot.review.baseline import Baseline
from rbot.review.reviews import Review, ReviewOptions
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.suite_edits import suite_edits
from rbot_reporter.comment import render_comment
from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.model.runs import Result, Run
from rbot_retrieval.model.suite import Label, Query, Suite

QUERIES, CHUNKS_A_QUERY, CHUNKS_A_DOCUMENT, SIZE, K = 10_000, 100, 10, 200, 10
SETTINGS = {
    "corpus": "docs",
    "queries": "queries.jsonl",
    "chunker": {"type": "fixed", "size": SIZE},
    "exposure": {"max_self_queries": 0},
    "report": {"text": "show"},
}


def project(root: Path, texts: list[str], suite: Suite) -> Project:
    corpus = Corpus(Document(f"{number:07}.md", text) for number, text in enumerate(texts))
    made = project_of(ConfigFile("rbot.toml", SETTINGS), root, Given(lambda: corpus, lambda: suite))
    made.chunks()
    return made


def run(of: Project, rng: random.Random, skill: float) -> Run:
    """Hits that include the answer's chunk with the given chance."""
    chunks, results = of.chunks(), {}
    for query in of.suite:
        indices = rng.sample(range(len(chunks)), K)
        if rng.random() < skill:
            indices[rng.randrange(K)] = chunks.of_document(query.labels[0].doc)[0]
        results[query.id] = Result(tuple(chunks.hit(index, rng.random()) for index in indices))
    return Run(K, results)


def measure(queries: int, root: Path) -> dict[str, float]:
    rng = random.Random(1)
    words = [f"{rng.getrandbits(28):07x}" for _ in range(50_000)]
    count, length = queries * CHUNKS_A_QUERY // CHUNKS_A_DOCUMENT, CHUNKS_A_DOCUMENT * SIZE // 8
    texts = [" ".join(rng.choices(words, k=length)) for _ in range(count)]
    suite = Suite(
        Query(f"q{n}", texts[doc][:31], (Label(f"{doc:07}.md", texts[doc][16:111]),), f"s{n % 8}")
        for n, doc in enumerate(rng.sample(range(count), queries))
    )
    edited = [f"{t[:40]}changed{t[47:]}" if n % 100 == 0 else t for n, t in enumerate(texts)]
    # Two versions that are read from disk share no strings.
    base, head = project(root, texts, suite), project(root, [f"{t} "[:-1] for t in edited], suite)
    old_run, new_run = run(base, rng, 0.9), run(head, rng, 0.8)

    started = time.perf_counter()
    old = side_of(base, old_run)
    new = side_of(head, new_run, anchors_of(head, old.anchors))
    edits = suite_edits(base.suite, head.suite, new.anchors)
    review = Review(
        head,
        Comparison(old, new, edits),
        base.file.policy,
        ReviewOptions(explain=False),
        baseline=Baseline(old, "run"),
    )
    found = build_report(review)
    size = len(found.model_dump_json()) + len(render_comment(found))
    seconds = time.perf_counter() - started
    assert found.verdict == "fail" and found.exposure and found.labels.counts.followed
    return {"seconds": seconds, "megabytes": peak_megabytes(), "size": size}


def main() -> None:
    small, large = (
        json.loads(subprocess.check_output([sys.executable, __file__, str(queries)]))
        for queries in (QUERIES // 10, QUERIES)
    )
    work = "A review of 10,000 queries over a million chunks"
    detail = f"{large['seconds']:.1f} s, {small['seconds']:.1f} s"
    report(
        f"{work}, over a tenth of that",
        large["seconds"] / small["seconds"],
        at_most=12,
        detail=detail,
    )
    report("Its peak memory, MB", large["megabytes"], at_most=2000)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        with tempfile.TemporaryDirectory() as folder:
            print(json.dumps(measure(int(sys.argv[1]), Path(folder))))
    else:
        main()
