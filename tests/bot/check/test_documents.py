"""A project whose documents are PDFs, from `init` to a failed check."""

import json
from importlib.metadata import PackageNotFoundError

from rbot_retrieval.formats.documents import extraction
from rbot_retrieval.formats.documents import pdf as pdf_reader
from support.documents import pdf
from support.repository import Repository, failed

QUOTE = "Lockers are emptied every Friday evening."


def test_init_opts_in_an_upgrade_passes_and_removing_the_file_fails(tmp_path, monkeypatch):
    repository = Repository(tmp_path)
    repository.write("docs/dogs.md", "Dogs must stay on a lead.")
    (tmp_path / "docs/m.pdf").write_bytes(pdf(["Kayaks may be hired."], [QUOTE]))
    label = {"doc": "m.pdf", "quote": QUOTE}
    repository.write_records("queries.jsonl", [{"text": "lockers emptied", "labels": [label]}])
    assert repository.rbot("init").code == 0
    assert "\ndocuments = true" in repository.read("rbot.toml")
    assert "extras: documents" in repository.read(".github/workflows/rbot.yml")
    repository.baseline()

    with monkeypatch.context() as upgraded:
        upgraded.setattr(extraction, "version", lambda package: "99")
        upgraded.setattr(pdf_reader, "unix_lines", lambda text: f"{text} +")
        report = repository.check("--locked")
    assert (report["verdict"], report["lock"]["state"]) == ("pass", "stale")

    (tmp_path / "docs/m.pdf").unlink()
    report = repository.check()
    assert failed(report) and '"page": 2' in json.dumps(report)


def test_init_asks_for_the_extra_and_a_table_of_questions_is_no_document(tmp_path, monkeypatch):
    def absent(package):
        raise PackageNotFoundError(package)

    repository = Repository(tmp_path)
    repository.write("docs/dogs.md", "Dogs must stay on a lead.")
    repository.write("docs/questions.csv", "question,doc\ndogs lead,dogs.md\n")
    (tmp_path / "docs/m.pdf").write_bytes(pdf([QUOTE]))
    with monkeypatch.context() as lacking:
        lacking.setattr(extraction, "version", absent)
        done = repository.rbot("init")
    assert done.code == 0 and '".[documents]"' in done.out
    config = 'corpus = "docs"\ndocuments = true\nqueries = "docs/questions.csv"\n'
    repository.write("rbot.toml", config)
    repository.baseline()
    docs = [line["doc"] for line in repository.records("retrieval.lock") if "doc" in line]
    assert docs == ["dogs.md", "m.pdf"]
