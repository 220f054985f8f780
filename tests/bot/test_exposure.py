import csv
import io
import json
import shutil

import pytest

from support.repository import Repository, failed, gate

SEARCH = """
from pathlib import Path

def search(query, k):
    words = set(query.lower().split())
    files = [path for path in sorted(Path("docs").glob("*.md")) if "draft" not in path.name]
    scores = {path.name: len(words & set(path.read_text().lower().split())) for path in files}
    return sorted((name for name in scores if scores[name]), key=lambda name: -scores[name])[:k]
"""
OWN_CODE = '[stages.app]\ntype = "python"\ntarget = "search.py:search"\nwatch = ["search.py"]\n'


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    return Repository.handbook(tmp_path_factory.mktemp("handbook"))


@pytest.fixture
def handbook(template, tmp_path):
    shutil.copytree(template.root, tmp_path, dirs_exist_ok=True)
    return Repository(tmp_path, git=False)


def small(root, config=""):
    repository = Repository(root)
    for n in range(40):
        repository.write(f"docs/{n:02}.md", f"topic{n} common words\n")
    repository.write_records(
        "queries.jsonl", [{"id": "q", "text": "topic0", "labels": [{"doc": "00.md"}]}]
    )
    repository.write(
        "log.txt", "".join(f"topic{n} secret\n" for n in range(30)) + "Topic1 secret?\n"
    )
    repository.write("search.py", SEARCH)
    repository.write("rbot.toml", f'corpus = "docs"\nqueries = "queries.jsonl"\n{config}')
    return repository.baseline()


def audit(repository, *options):
    done = repository.rbot("exposure", "--format", "json", *options)
    assert done.code == 0, done.err
    return json.loads(done.out)


def test_a_change_that_plants_hubs_fails_and_the_comment_names_them(handbook):
    texts = [query["text"] for query in handbook.records("queries.jsonl")]
    for n in range(9):
        handbook.write(f"docs/keywords-{n}.md", " ".join(texts[n::9])[:790])
    report = handbook.check()
    assert "hubs:max:+0.05" in failed(report)
    assert all(name.startswith("keywords-") for name in gate(report, "hubs:max:+0.05")["ids"])
    assert report["exposure"]["hubs"][0]["new"]
    assert report["exposure"]["map"]
    assert "docs/keywords-" in handbook.rbot("check", "--format", "md").out
    assert handbook.rbot("accept", "--reason", "Wanted").code == 0
    assert handbook.check()["verdict"] == "pass"


def test_a_check_with_no_change_has_figures_and_nothing_to_say(handbook):
    report = handbook.check()
    exposure = report["exposure"]
    assert not report["changed"]
    assert exposure["base"]["gini"] == exposure["head"]["gini"] == audit(handbook)["head"]["gini"]
    assert (exposure["map"], exposure["self_query"], exposure["overlap"]) == ([], None, 1)


def test_a_docs_only_change_is_told_which_sections_no_query_tests(handbook):
    added = "\n## Zeppelin <b>@parking</b>\n\nZeppelins moor at the northern mast.\n"
    before = handbook.read("docs/welcome.md")
    handbook.write("docs/welcome.md", before + added)
    handbook.write("docs/billing/tax.md", handbook.read("docs/billing/tax.md").replace(". ", ".  "))
    report = handbook.check()
    text, asked = report["exposure"]["changed_text"], report["exposure"]["self_query"]
    assert (report["verdict"], report["changed"], text["sections"]) == ("pass", True, 1)
    [section] = text["uncovered_list"]
    assert section["heading"] == "Zeppelin <b>@parking</b>"
    assert section["location"]["line"] == before.count("\n") + 2
    assert asked["surfaced"] == asked["asked"] >= 1
    brief = handbook.rbot("check", "--format", "md").out
    assert f"covers the changed text at `docs/welcome.md:{section['location']['line']}`" in brief
    comment = handbook.rbot("check", "--format", "md", "--verbose").out
    assert "1 changed section untested" in comment
    assert "<b>@parking" not in comment


def test_the_blast_radius_is_given_in_full_as_csv_and_markdown(tmp_path):
    repository = small(tmp_path, 'workload = "log.txt"\n')
    for n in range(5, 25):
        repository.write(f"docs/{n:02}.md", f"=cmd|{n}\n")
    out = repository.rbot("exposure", "--base", "HEAD", "--format", "csv").out
    rows = list(csv.DictReader(io.StringIO(out)))
    expected = [("went_dark", f"{n:02}.md", "1", "0") for n in range(5, 25)]
    assert [(row["change"], row["id"], row["base"], row["head"]) for row in rows] == expected
    assert not any(row["text"].startswith("=") for row in rows)
    options = "exposure", "--base", "HEAD", "--format", "md"
    assert "And 10 more" in repository.rbot(*options).out
    assert "docs/24.md" in repository.rbot(*options, "--full").out


def test_a_workload_gates_what_the_suite_cannot_see_and_a_change_cannot_swap_it(tmp_path):
    repository = small(tmp_path, 'workload = "log.txt"\n')
    for n in range(5, 25):
        repository.write(f"docs/{n:02}.md", "blank\n")
    repository.write("log.txt", "topic1\n")
    report = repository.check()
    assert report["exposure"]["workload_queries"] == 30
    assert "coverage:-0.05" in failed(report)
    assert "secret" not in json.dumps(report)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("log.csv", "time,query,count\n2026-01-01,topic1,5\n2026-01-02,topic2,1\n"),
        ("more.jsonl", '{"id": 1, "text": "topic1"}\n{"id": 2, "text": "topic2"}\n'),
        ("more.json", '{"queries": [{"id": 1, "text": "topic1"}, {"id": 2, "text": "topic2"}]}'),
        ("more.tsv", "1\ttopic1\n2\ttopic2\n"),
        ("logs/day.txt", "\ufefftopic1\r\ntopic2\r\nTOPIC0\r\n"),
    ],
)
def test_a_workload_may_be_a_log_a_queries_file_or_a_folder(tmp_path, name, content):
    repository = small(tmp_path)
    repository.write(name, content)
    found = audit(repository, "--workload", name.partition("/")[0])
    assert (found["workload_queries"], found["head"]["reached"]) == (2, 3)


def test_traces_serve_as_the_workload_the_most_frequent_first(tmp_path):
    repository = small(tmp_path, "[exposure]\nmax_workload = 1\n")
    assert repository.rbot("traces", "import", "log.txt").code == 0
    assert [hub["id"] for hub in audit(repository, "--traces")["hubs"]] == ["00.md", "01.md"]


def test_self_query_goes_through_the_users_own_retriever(tmp_path):
    repository = small(tmp_path, f'workload = "log.txt"\n{OWN_CODE}')
    repository.write("docs/draft.md", "Zeppelins moor at the mast.\n")
    repository.write("docs/rule.md", "---\n")
    asked = audit(repository, "--self-query")["self_query"]
    assert (asked["asked"], asked["surfaced"]) == (42, 40)
    obstacles = {each["doc"]: each["obstacle"] for each in asked["unsurfaced"]}
    assert obstacles == {"draft.md": "no_results", "rule.md": "no_terms"}
    exposure = repository.check()["exposure"]
    assert [each["doc"] for each in exposure["self_query"]["unsurfaced"]] == ["draft.md", "rule.md"]
    assert "`replay = true`" in exposure["notes"][-1]


def test_copies_beyond_k_are_hidden_by_their_twins(tmp_path):
    repository = small(tmp_path, "k = 1\n")
    repository.write("docs/copy.md", repository.read("docs/07.md"))
    found = audit(repository, "--self-query")
    [hidden] = found["self_query"]["unsurfaced"]
    assert (hidden["doc"], hidden["obstacle"], hidden["instead"]) == (
        "copy.md",
        "duplicate",
        "07.md",
    )
    assert found["duplicates"]["redundant"] == 1
    assert audit(repository, "--self-query", "--sample", "5")["self_query"]["asked"] == 5


def test_every_chunk_has_a_row_and_hidden_text_stays_hidden(tmp_path):
    repository = small(tmp_path, '[report]\ntext = "hide"\n')
    rows = list(csv.DictReader(io.StringIO(repository.rbot("exposure", "--format", "csv").out)))
    assert [row["count"] for row in rows] == ["1"] + ["0"] * 39
    assert "common" not in json.dumps(audit(repository, "--self-query"))


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (f'queries = "queries.jsonl"\n{OWN_CODE}', "Set `corpus`"),
        ('corpus = "docs"\nqueries = "queries.jsonl"\nworkload = "no.txt"\n', "no.txt: does not"),
        ('corpus = "docs"\nqueries = "queries.jsonl"\nworkload = "empty.txt"\n', "no queries"),
        (f'corpus = "docs"\nqueries = "queries.jsonl"\n{OWN_CODE}', "index is down"),
    ],
)
def test_an_audit_that_cannot_be_made_says_why(tmp_path, config, message):
    repository = small(tmp_path)
    repository.write("rbot.toml", config)
    repository.write("empty.txt", "")
    repository.write("search.py", "def search(query, k):\n    raise OSError('index is down')\n")
    done = repository.rbot("exposure")
    assert (done.code, done.out) == (2, "")
    assert message in done.err


def test_removing_the_workload_has_to_be_accepted(tmp_path):
    repository = small(tmp_path, 'workload = "log.txt"\n')
    repository.replace("rbot.toml", 'workload = "log.txt"\n', "")
    assert failed(repository.check()) == {"workload"}


@pytest.mark.parametrize(("replay", "unit"), [("true", "chunk"), ("false", "document")])
def test_the_bases_own_chunker_runs_again_only_if_it_may(tmp_path, replay, unit):
    (tmp_path / "cut.py").write_text("def cut(text):\n    return text.split()\n")
    chunker = f'[chunker]\ntype = "python"\ntarget = "cut.py:cut"\nreplay = {replay}\n'
    repository = small(tmp_path, f'{chunker}watch = ["cut.py"]\n')
    assert repository.check()["exposure"]["unit"] == "chunk"
    repository.write("docs/new.md", "something else\n")
    report = repository.check()
    assert (report["verdict"], report["exposure"]["unit"]) == ("pass", unit)


def test_outside_git_hubs_are_found_from_the_lock_alone(handbook):
    (handbook.root / ".git").rename(handbook.root / "old-history")
    texts = [query["text"] for query in handbook.records("queries.jsonl")]
    handbook.write("docs/new.md", "# Parking\n\nZeppelins moor at the northern mast.\n")
    report = handbook.check()
    assert (report["verdict"], report["exposure"]["changed_text"]["sections"]) == ("pass", 1)
    for n in range(9):
        handbook.write(f"docs/keywords-{n}.md", " ".join(texts[n::9])[:790])
    assert "hubs:max:+0.05" in failed(handbook.check())
