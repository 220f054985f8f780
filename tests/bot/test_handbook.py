import json
import re
from pathlib import Path

import rbot

HANDBOOK = Path(rbot.__file__).parent / "handbook"
DOCS = HANDBOOK / "docs"


def test_every_quote_stands_once_in_its_document_and_names_its_model():
    lines = (HANDBOOK / "queries.jsonl").read_text("utf-8").splitlines()
    queries = [json.loads(line) for line in lines]
    assert len({query["id"] for query in queries}) == len(queries) >= 90
    for query in queries:
        assert query["labels"]
        for label in query["labels"]:
            assert (DOCS / label["doc"]).read_text("utf-8").count(label["quote"]) == 1, label
            assert label["labeled_by"] == "model:claude"


def test_every_link_leads_to_a_page():
    links = [
        page.parent / target
        for page in DOCS.rglob("*.md")
        for target in re.findall(r"\]\((.+?)\)", page.read_text("utf-8"))
    ]
    assert links
    assert [link for link in links if not link.is_file()] == []
