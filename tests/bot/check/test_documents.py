"""A project whose documents are PDFs, from `init` to a failed check."""

import json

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
