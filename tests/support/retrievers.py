"""A small project whose retriever is the user's own code."""

TOPICS = [f"{a}{b}" for a in ("amber", "birch", "cedar", "delta") for b in "abcdef"]

SEARCH = """\
import pathlib

TEXTS = {path.name: path.read_text() for path in sorted(pathlib.Path("docs").iterdir())}


def ranked(query, k):
    word = query.split()[0]
    names = sorted(TEXTS, key=lambda name: word not in TEXTS[name])
    return [{"doc": name, "text": answer(name)} for name in names[:k]]


def answer(name):
    return TEXTS[name].split("\\n")[0]


def search(query, k):
    return ranked(query, k)
"""


def answer(topic):
    return f"The {topic} office opens at nine and closes at five."


def write_project(repository, *, stage='replay = true\nwatch = ["app.py"]', corpus=True):
    for topic in TOPICS:
        filler = f"Visitors sign the book of room {len(topic)} before they go upstairs. " * 4
        repository.write(f"docs/{topic}.md", f"{answer(topic)}\n\n{filler}\n")
    repository.write_records(
        "queries.jsonl",
        [
            {"id": t, "text": f"{t} hours", "labels": [{"doc": f"{t}.md", "quote": answer(t)}]}
            for t in TOPICS
        ],
    )
    repository.write("app.py", SEARCH)
    repository.write(".gitignore", "__pycache__/\n")
    repository.write(
        "rbot.toml",
        ('corpus = "docs"\n' if corpus else "")
        + 'queries = "queries.jsonl"\nk = 3\n\n'
        + f'[stages.app]\ntype = "python"\ntarget = "app.py:search"\n{stage}\n',
    )
    return repository


def change_search(repository, body):
    repository.replace("app.py", "    return ranked(query, k)\n", f"    {body}\n")


def harm(repository):
    change_search(repository, "return ranked(query, k + 1)[1:]")
