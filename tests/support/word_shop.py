"""A repository with a black-box retriever in three source files, and a query for each page."""

from support.repository import Repository

PAGES = 24
QUERIES = 20

SEARCH = """\
from pathlib import Path

from app.ranking import rank
from app.words import words

PAGES = {path.name: words(path.read_text()) for path in sorted(Path("docs").glob("*.md"))}


def search(query, k):
    return rank(words(query), PAGES)[:k]
"""
WORDS = """\
SHORTEST = 2
LONGEST = 40


def words(text):
    found = text.lower().split()
    return {word for word in found if SHORTEST <= len(word) <= LONGEST}
"""
RANKING = """\
FEWEST_SHARED = 1


def rank(asked, pages):
    shared = {name: len(asked & words) for name, words in pages.items()}
    found = [name for name in pages if shared[name] >= FEWEST_SHARED]
    return sorted(found, key=lambda name: -shared[name])
"""
APP = """
[stages.app]
type = "python"
target = "app/search.py:search"
replay = true
watch = ["app/**", "requirements.txt"]
"""
LEXICAL = '\n[stages.lexical]\ntype = "bm25"\nk1 = 1.5\nb = 0.75\n'


def word_shop(root, stages=APP, *, labelled=True, files=None):
    """Each query shares a short word and a long one with its page. Odd pages share no more."""
    repository = Repository(root)
    for number in range(PAGES):
        page = (
            f"item{number:02} describes catalogue{number:02}\n{'shelf' if number % 2 else 'bin'}\n"
        )
        repository.write(f"docs/page{number:02}.md", page)
    queries = [
        {"id": f"q{number:02}", "text": f"item{number:02} catalogue{number:02}"}
        | ({"labels": [{"doc": f"page{number:02}.md"}]} if labelled else {})
        for number in range(QUERIES)
    ]
    repository.write_records("queries.jsonl", queries)
    sources = {"app/search.py": SEARCH, "app/words.py": WORDS, "app/ranking.py": RANKING}
    for name, text in {**sources, "requirements.txt": "tiny==1\n", **(files or {})}.items():
        repository.write(name, text)
    repository.write(".gitignore", "__pycache__\n")
    repository.write("rbot.toml", f'corpus = "docs"\nqueries = "queries.jsonl"\nk = 3\n{stages}')
    return repository.baseline()


def halve_recall(repository, name="app/ranking.py"):
    """Odd pages are no longer returned."""
    repository.replace(
        name, ">= FEWEST_SHARED]", '>= FEWEST_SHARED and "shelf" not in pages[name]]'
    )


def comment_on(repository, name):
    repository.write(name, f"{repository.read(name)}\n# Reviewed.\n")


def axes(report):
    return {axis["axis"]: axis for axis in report["attribution"]["axes"]}


def cause_of(report):
    """The comment's line on the cause."""
    from rbot_analyzers.report import Report
    from rbot_reporter.comment import render_comment

    return render_comment(Report.model_validate(report)).split("\n")[2]
