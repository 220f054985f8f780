import gzip
import os
from itertools import product

import pytest

from rbot_retrieval.formats.corpus import read_corpus
from rbot_retrieval.model.filters import Condition
from rbot_retrieval.system import globs, limits
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.workspace import Workspace


def read(root, files, *sources, exclude=()):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_corpus(sources or ["docs"], Workspace(root), exclude)


def test_a_folder_gives_its_text_files_under_their_paths(tmp_path):
    files = {
        "docs/a.md": "\ufeff---\r\ntitle: Café\r\ntags: [x, 2]\r\n---\r\nText\r\n",
        "docs/sub/b.rst": "Été".encode("utf-16"),
        "docs/c.txt": "Été".encode("cp1252"),
        "docs/.hidden/d.md": "no",
        "docs/drafts/e.md": "no",
    }
    corpus = read(tmp_path, files, exclude=["docs/drafts"])
    assert {document.id: document.text for document in corpus} == {
        "a.md": "---\ntitle: Café\ntags: [x, 2]\n---\nText\n",
        "c.txt": "Été",
        "sub/b.rst": "Été",
    }
    assert (corpus["a.md"].title, corpus["a.md"].metadata) == ("Café", {"tags": ["x", 2]})


def test_html_gives_what_a_reader_sees_with_the_lines_that_it_came_from(tmp_path):
    page = (
        "<title>Help</title><script>x()</script>\n<h1>Refunds</h1>\n"
        "<div hidden>no</div><p>30 &amp; <b>more</b>\n days</p>"
    )
    document = read(tmp_path, {"docs/a.html": page})["a.html"]
    assert (document.title, document.text) == ("Help", "Refunds\n\n30 & more days")
    assert str(document.place_of(document.text.index("days"))) == "docs/a.html:4"


@pytest.mark.skipif(os.name != "posix", reason="makes symbolic links")
def test_pointers_binaries_and_links_out_of_the_tree_are_named_and_never_indexed(tmp_path):
    root = tmp_path / "project"
    (root / "docs").mkdir(parents=True)
    (tmp_path / "outside.md").write_text("private")
    (root / "docs" / "link.md").symlink_to(tmp_path / "outside.md")
    files = {
        "docs/a.md": "Text",
        "docs/lfs.md": "version https://git-lfs.github.com/spec/v1\noid sha256:0\n",
        "docs/image.md": bytes(range(256)),
        "docs/manual.pdf": "%PDF-1.7",
    }
    corpus = read(root, files)
    assert [document.id for document in corpus] == ["a.md"]
    told = " ".join(corpus.warnings)
    assert all(name in told for name in ("link.md", "lfs.md", "image.md", "manual.pdf"))


def test_jsonl_may_be_gzipped_and_spelled_as_beir_spells_it(tmp_path):
    lines = b'{"_id": 7, "title": "T", "text": "a\\r\\nb \\ud83d", "lang": "en"}\n'
    document = read(tmp_path, {"c.jsonl.gz": gzip.compress(lines)}, "c.jsonl.gz")["7"]
    assert (document.title, document.text) == ("T", "a\nb \ufffd")
    assert document.metadata == {"lang": "en"}


@pytest.mark.parametrize(
    ("files", "sources", "message"),
    [
        ({}, ["docs"], "docs: does not exist"),
        ({"docs/a.py": "x"}, ["docs"], "holds no documents.*a.py"),
        ({"a/x.md": "1", "b/x.md": "2"}, ["a", "b"], "'x.md' is already used at a/x.md"),
        ({"c.jsonl": '{"id": 1, "txt": "a"}'}, ["c.jsonl"], "c.jsonl:1: .*found id, txt"),
        ({"c.json": '{"chunks": [{"chunk_id": "c"}]}'}, ["c.json"], "needs its `doc_uri`"),
    ],
)
def test_a_corpus_that_cannot_be_read_says_why(tmp_path, files, sources, message):
    with pytest.raises(RbotError, match=message):
        read(tmp_path, files, *sources)


@pytest.mark.parametrize(
    ("limit", "name", "content", "message"),
    [
        ("MAX_FILE_BYTES", "c.jsonl", " " * 2000, "larger than the limit of 1 KiB"),
        ("MAX_DOCUMENT_BYTES", "a.md", "x" * 2000, "larger than the limit of 1 KiB"),
        ("MAX_WHOLE_FILE_BYTES", "c.json", "[\n" * 1000, "larger than the limit of 1 KiB"),
        ("MAX_LINE_CHARS", "c.jsonl", "x" * 2000, "c.jsonl:1: the line is longer"),
        ("MAX_DECOMPRESSED_BYTES", "c.jsonl.gz", gzip.compress(b"\n" * 9000), "unpacks to more"),
        ("MAX_LINE_CHARS", "c.jsonl.gz", gzip.compress(b"\n" * 9_000_000), "unpacks to more"),
        ("MAX_REPLY_BYTES", "c.json", "[" * 100_000, "nested deeper than the limit of 100"),
    ],
    ids=range(7),
)
def test_past_a_limit_a_file_is_refused(tmp_path, monkeypatch, limit, name, content, message):
    monkeypatch.setattr(limits, limit, 1024)
    with pytest.raises(RbotError, match=message):
        read(tmp_path, {name: content}, name)


@pytest.mark.parametrize(
    ("patterns", "matched"),
    [
        (["docs"], "docs/a.md docs/x/b.md docs/x/c.txt docs/[id].md"),
        (["docs/*.md"], "docs/a.md docs/[id].md"),
        (["./docs/**/*.{md,py}", "!docs/x"], "docs/a.md docs/[id].md"),
        (["**/[a-b].??"], "docs/a.md docs/x/b.md a.py"),
        (["docs/[id].md"], "docs/[id].md"),
        (["docs\\x\\"], "docs/x/b.md docs/x/c.txt"),
    ],
)
def test_globs(patterns, matched):
    paths = ["docs/a.md", "docs/x/b.md", "docs/x/c.txt", "docs/[id].md", "a.py", "../a.py"]
    assert [path for path in paths if globs.matches(path, patterns)] == matched.split()


def test_a_walk_that_skips_folders_finds_all_that_matches(tmp_path):
    names = ["a", "b", "[id]"]
    paths = sorted("/".join((*p, "f.py")) for n in range(4) for p in product(names, repeat=n))
    for path in paths:
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).touch()
    parts = ["a", "[id]", "*", "**", "?", "*.py", "{a/b,b}", "a**"]
    for pattern in ("/".join(p) for n in (1, 2, 3) for p in product(parts, repeat=n)):
        expected = [path for path in paths if globs.matches(path, [pattern])]
        assert globs.expand(tmp_path, [pattern]) == expected, pattern
        above = f"../{tmp_path.name}/"
        assert globs.expand(tmp_path, [above + pattern]) == [above + path for path in expected]


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("---\nx: [a, b] # note\n---", ["a", "b"]),
        ("---\nx: [\n  a,\n  'b, c',\n]\n---", ["a", "b, c"]),
        ("---\nx:\n  # ours\n  - a\n\n  - 2\n---", ["a", 2]),
        ('+++\nx = [\n  "a", # note\n  2,\n]\n+++', ["a", 2]),
        (
            "---\nx: [no, 007, '7', 1.5, True, 2025-01-31]\n---",
            ["no", "007", "7", 1.5, True, "2025-01-31"],
        ),
        ("+++\nx = 2025-01-31T12:00:00Z\n+++", "2025-01-31T12:00:00Z"),
        ("---\nx: Setup: part 1\n---", "Setup: part 1"),
        ("---\nx:\n  y: 1\n---", None),
        pytest.param("---\nx: " + "[" * 100_000 + "\n---", None, id="deep"),
    ],
)
def test_front_matter_gives_metadata(tmp_path, written, value):
    assert read(tmp_path, {"docs/a.md": written})["a.md"].metadata.get("x") == value


@pytest.mark.parametrize(
    "written",
    [
        "31 Jan 2025",
        "January 31st, 2025",
        "1/31/2025",
        "31.01.2025",
        "2025/01/31",
        "Fri, 31 Jan 2025 02:00:00 +0200",
        "1738281600",
    ],
)
def test_a_date_as_people_write_it_meets_a_filter(tmp_path, written):
    corpus = read(tmp_path, {"docs/a.md": f"---\ndate: {written}\n---"})
    assert Condition("timestamp", "eq", "2025-01-31").holds(corpus["a.md"].timestamp)
    assert not corpus.warnings


@pytest.mark.parametrize(
    ("written", "why"),
    [
        ("01/02/2025", "could have the day or the month first"),
        ("May 2025", "is no whole date"),
        ("31 Jan 25", "is not a date with a four-digit year"),
        ("31 Jan 2025 10:00 CST", "is not a date, or names a time zone"),
    ],
)
def test_an_uncertain_date_is_named_and_meets_no_filter(tmp_path, written, why):
    corpus = read(tmp_path, {"docs/a.md": f"---\ndate: {written}\n---"})
    assert f"docs/a.md: '{written}' {why}" in corpus.warnings[0]
    assert not Condition("timestamp", "gt", "1990-01-01").holds(written)
