"""`init` in repositories whose files are named as their teams saw fit."""

import json
import tomllib

import pytest

from support.repository import Repository

ASKED = [
    {"question": "Are plans refundable?", "expectedSources": ["refunds"]},
    {"question": "Is there tax?", "expectedSources": ["tax"]},
]
TEXTS = {"refunds": "Annual plans are refundable for 30 days.", "tax": "All prices include tax."}
PAGES = {f"docs/{name}.md": text for name, text in TEXTS.items()}


def init(folder, files):
    repository = Repository(folder)
    for name, content in files.items():
        repository.write(name, content if isinstance(content, str) else json.dumps(content))
    done = repository.rbot("init", "--no-workflows")
    assert done.code == 0, done.err
    return tomllib.loads(repository.read("rbot.toml")), " ".join(done.out.split())


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("datasets/evals/baseline.json", ASKED),
        ("eval/queries.toml", "".join(f'[[query]]\nq = "{n}"\nexpect = "{n}.md"\n' for n in TEXTS)),
    ],
)
def test_a_golden_set_is_found_by_what_it_holds(tmp_path, name, content):
    assert init(tmp_path, {**PAGES, name: content})[0]["queries"] == name


def test_a_set_whose_labels_are_in_the_corpus_comes_before_a_likelier_name(tmp_path):
    other = [{"question": "Who?", "doc": "elsewhere.md"}]
    config, _ = init(tmp_path, {**PAGES, "questions.json": other, "golden.json": ASKED})
    assert config["queries"] == "golden.json"


def test_a_set_that_cannot_be_read_is_named(tmp_path):
    pages = {"docs/pay.md": "# Pay\n\n## Refund window\n\n" + " ".join(TEXTS.values())}
    pages["docs/keys.md"] = "# Keys\n\n## Rotation\n\nSet MAX_KEY_AGE to rotate keys in 90 days."
    _, said = init(tmp_path, {**pages, "golden.json": '[{"question": "Who?",'})
    assert "may be a golden set, and is not used. golden.json" in said


def test_a_corpus_in_several_files_is_taken_whole(tmp_path):
    shards = {f"data/corpus_{n}.jsonl": {"id": n, "text": text} for n, text in TEXTS.items()}
    config, _ = init(tmp_path, {**shards, "golden.json": ASKED})
    assert config["corpus"] == list(shards)


def test_a_table_under_any_name_is_the_corpus_if_the_labels_name_its_rows(tmp_path):
    files = {
        "docs/notes.md": "How we built it.",
        "hilfe.json": [{"slug": name, "body": text} for name, text in TEXTS.items()],
        "golden.json": [*ASKED, {"question": "Who?", "expectedSources": ["staff"]}],
    }
    config, said = init(tmp_path, files)
    assert config["corpus"] == "hilfe.json"
    assert "lacks what 1 of 3 labels name or quote: staff" in said
