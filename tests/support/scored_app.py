"""A project whose retriever gives the scores that a test asks for, as another machine might."""

from textwrap import dedent

DOCS = [f"d{number:02}" for number in range(30)]
QUERIES = 12

# Query N is answered by document N, at rank `AT`, and the next one is its rival.
APP = """\
import os, random, time

AT = {at}


def ranked(query):
    first = int(query.split()[-1]) - AT + 1
    names = [f"d{{(first + rank) % 30:02}}.md" for rank in range(20)]
    return [[name, 0.91372345 - 0.0313 * rank - 7e-4 * first] for rank, name in enumerate(names)]


def near_tie(hits, flipped):
    hits[AT][1] = hits[AT - 1][1] * (1 + (2e-7 if flipped else -2e-7))
    return sorted(hits, key=lambda hit: -hit[1])


def search(query, k):
    hits, elsewhere = ranked(query), "ELSEWHERE" in os.environ
    {body}
    return [tuple(hit) for hit in hits[:k]]
"""


def write_app(repository, body, *, at=1):
    repository.write("app.py", APP.format(at=at, body=dedent(body).strip().replace("\n", "\n    ")))


def write_scored(repository, body, *, at=1, config="", stage='replay = true\nwatch = ["app.py"]'):
    """The project, with its lock committed."""
    for name in DOCS:
        repository.write(f"docs/{name}.md", f"The text of {name}.\n")
    repository.write_records(
        "queries.jsonl",
        [
            {
                "id": f"q{n:02}",
                "text": f"about {n}",
                "labels": [{"doc": f"d{n:02}.md", "pin": True}],
            }
            for n in range(QUERIES)
        ],
    )
    write_app(repository, body, at=at)
    repository.write(".gitignore", "__pycache__/\n")
    repository.write(
        "rbot.toml",
        f'corpus = "docs"\nqueries = "queries.jsonl"\nk = 6\n{config}\n'
        f'[stages.app]\ntype = "python"\ntarget = "app.py:search"\n{stage}\n',
    )
    return repository.baseline()
