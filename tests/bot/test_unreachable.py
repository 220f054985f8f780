import pytest

from support.repository import Repository, failed, gate

WORDS = ("audit", "backup", "coupon", "export", "invoice", "quota", "refund", "region", "seat")
APP = """\
import pathlib
PAGES = {page.name: page.read_text() for page in sorted(pathlib.Path("docs").glob("*.md"))}
def search(query, k):
    words = query.split()
    return sorted(PAGES, key=lambda name: -sum(word in PAGES[name] for word in words))[:1]
"""
CONFIG = """\
corpus = "docs"
queries = "queries.jsonl"
[stages.app]
type = "python"
target = "app.py:search"
"""


def project(root):
    repository = Repository(root)
    for word in WORDS:
        repository.write(f"docs/{word}.md", f"The {word} limit is {len(word)} days.\n")
    queries = [{"id": w, "text": f"{w} limit", "labels": [{"doc": f"{w}.md"}]} for w in WORDS]
    repository.write_records("queries.jsonl", queries)
    repository.write("app.py", APP)
    repository.write("rbot.toml", CONFIG)
    return repository.baseline()


def test_one_page_dropped_from_the_index_fails_until_it_is_accepted(tmp_path):
    repository = project(tmp_path)
    repository.replace("app.py", '"*.md"', '"[a-r]*.md"')
    report = repository.check()
    assert failed(report) == {"unreachable"}
    assert gate(report, "unreachable")["ids"] == ["seat.md"]
    assert repository.rbot("accept", "--reason", "Seats are internal").code == 0
    assert repository.check()["verdict"] == "pass"


@pytest.mark.parametrize(
    "line",
    [
        'words = words[1:] if query == "seat limit" else words',
        'words = words if len(words) == 2 and "limit" in words and "seat" not in words else []',
    ],
    ids=["its own words still find it", "own words find no other page either"],
)
def test_a_loss_that_proves_no_more_is_left_to_the_test_of_significance(tmp_path, line):
    repository = project(tmp_path)
    repository.replace("app.py", "    return", f"    {line}\n    return")
    assert repository.check()["verdict"] == "inconclusive"
