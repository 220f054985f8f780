import json
import re
import shutil
import tomllib

import pytest
import yaml

from rbot.config.file import parse_config
from rbot.onboarding.source import UNNAMED, action_from, parse_action
from rbot_retrieval.system.errors import RbotError
from support import help_desk
from support.github_server import git
from support.github_tools import REPOSITORY

COMMIT = "1" * 40
ACTION = ("--action", f"acme/rbot@{COMMIT}")
WORKFLOW = ".github/workflows/rbot.yml"
PAGE = "The refund window is thirty days.\n"
LANGCHAIN = """
from langchain_text_splitters import RecursiveCharacterTextSplitter

raise SystemExit("this module must never be imported")
SIZE = 600
splitter = RecursiveCharacterTextSplitter(chunk_size=SIZE, chunk_overlap=50)
retriever = store.as_retriever(search_kwargs={"k": 4})
"""
LLAMAINDEX = """
from llama_index.core.node_parser import SentenceSplitter

def build():
    return SentenceSplitter(chunk_size=256, chunk_overlap=10)

async def retrieve_nodes(question):
    return []
"""


def inputs(folder=""):
    files = help_desk.project(folder)
    del files[f"{folder}rbot.toml"]
    return files


def lines(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def asking(doc):
    return lines({"id": "q1", "text": "refund window", "relevant_doc_ids": [doc]})


def config(folder, name="rbot.toml"):
    return tomllib.loads(folder.read(name))


def review_job(folder):
    return yaml.safe_load(folder.read(WORKFLOW))["jobs"]["review"]


def test_a_repository_is_set_up_in_one_command_and_a_second_changes_nothing(folder):
    folder.write(inputs())
    told = folder.rbot("init", *ACTION)
    assert "8 documents in docs" in told and "8 queries in queries.jsonl, with 8 labels" in told
    written = folder.contents()
    assert written.keys() - inputs().keys() == {"rbot.toml", "retrieval.lock"} | {
        f".github/workflows/rbot{name}.yml"
        for name in ("", "-commands", "-forks", "-schedule", "-site")
    }
    assert "branches: [trunk]" in written[WORKFLOW] and f"/action@{COMMIT}" in written[WORKFLOW]
    assert "Wrote" not in folder.rbot("init")
    folder.rbot("check", "--locked")
    assert folder.contents() == written


LAYOUTS = {
    "BEIR": (
        {
            "data/corpus.jsonl": lines({"_id": "d1", "title": "", "text": PAGE}),
            "data/queries.jsonl": lines({"_id": "q1", "text": "refund"}),
            "data/qrels/dev.tsv": "query-id\tcorpus-id\tscore\nq1\td1\t1\n",
            "data/qrels/test.tsv": "query-id\tcorpus-id\tscore\nq1\td1\t1\n",
            "docs/install.md": PAGE,
        },
        {
            "corpus": "data/corpus.jsonl",
            "queries": "data/queries.jsonl",
            "labels": "data/qrels/test.tsv",
        },
    ),
    "the labels tell the corpus from the project's own docs": (
        {
            "docs/a.md": PAGE,
            "docs/b.md": PAGE,
            "data/help/billing/refunds.md": PAGE,
            "tests/golden_set.jsonl": asking("billing/refunds.md"),
            "tests/eval_results.json": '{"recall": 1}',
        },
        {"corpus": "data/help", "queries": "tests/golden_set.jsonl"},
    ),
    "labels with paths from the top": (
        {"README.md": PAGE, "kb/refunds.md": PAGE, "queries.jsonl": asking("kb/refunds.md")},
        {"corpus": "kb", "queries": "queries.jsonl"},
    ),
    "such paths into two folders": (
        dict.fromkeys(("README.md", "kb/refunds.md", "faq/plans.md"), PAGE)
        | {
            "queries.jsonl": lines({"text": "refunds", "labels": ["kb/refunds.md", "faq/plans.md"]})
        },
        {"corpus": ["**/*.md", "!README.md"], "queries": "queries.jsonl"},
    ),
    "the ingest script tells the corpus from the project's own docs": (
        {
            "docs/a.md": PAGE,
            "help/a.md": PAGE,
            "ingest.py": "load('./help')",
            "queries.txt": "refund",
        },
        {"corpus": "help", "queries": "queries.txt"},
    ),
    "a spreadsheet": (
        {"Wissen/ü.md": PAGE, "Test Questions.csv": "Question;Relevant docs\r\nrefund;ü.md\r\n"},
        {"corpus": "Wissen", "queries": "Test Questions.csv"},
    ),
    "plain queries among the documents": (
        {
            "content/a.txt": PAGE,
            "content/queries.txt": "refund window\n",
            "content/frequent-questions.txt": PAGE,
            "app/templates/index.html": "<p>Hello</p>",
            "requirements.txt": "numpy\n",
        },
        {"corpus": ["content", "!content/queries.txt"], "queries": "content/queries.txt"},
    ),
    "ignored and installed files": (
        {
            ".gitignore": "/corpus\n",
            "corpus/a.md": PAGE,
            "web/node_modules/x/docs/a.md": PAGE,
            "notes/a.md": PAGE,
            "queries.txt": "refund\n",
        },
        {"corpus": "notes", "queries": "queries.txt"},
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_inputs_are_found(folder, name):
    files, expected = LAYOUTS[name]
    folder.write(files)
    assert "no lock" not in folder.rbot("init", "--no-workflows")
    found = {key: value for key, value in config(folder).items() if key not in ("k", "chunker")}
    assert found == expected
    assert ("chunker" in config(folder)) == (name != "BEIR")


def test_named_inputs_win_and_awkward_names_survive(folder):
    folder.write(inputs() | {'a "b"/x.md': PAGE, "ask.txt": "refund\n"})
    folder.rbot("init", "--corpus", 'a "b"', "--queries", "./ask.txt", "--no-workflows")
    assert (config(folder)["corpus"], config(folder)["queries"]) == ('a "b"', "ask.txt")


def test_every_commented_setting_is_valid(folder):
    folder.write(inputs())
    folder.rbot("init", "--no-workflows")
    text = re.sub(r"^# (?=\[|\w+ = )", "", folder.read("rbot.toml"), flags=re.MULTILINE)
    parsed = parse_config(text, "rbot.toml").config
    assert parsed.stages["app"].traits.replayable and parsed.report.text == "hide"


@pytest.mark.parametrize(
    ("source", "name", "target", "sizes"),
    [
        (LANGCHAIN, "LangChain", "app/rag.py:retriever", (600, 50)),
        (LLAMAINDEX, "LlamaIndex", "app/rag.py:retrieve_nodes", (1024, 40)),
    ],
    ids=["langchain", "llamaindex"],
)
def test_framework_code_is_read_and_not_run(folder, source, name, target, sizes):
    folder.write(inputs() | {"app/rag.py": source, "app/old.py": "def search(query: print 'x'"})
    assert f"No stage runs your {name} code" in folder.rbot("init", "--no-workflows")
    chunker = config(folder)["chunker"]
    assert (chunker["size"], chunker["overlap"]) == sizes and "stages" not in config(folder)
    assert f'# target = "{target}"' in folder.read("rbot.toml")


def test_a_named_retriever_needs_no_corpus_and_its_workflow_installs_it(folder):
    search = "def search(query, k):\n    return ['d1']\n"
    folder.write({"app.py": search, "queries.jsonl": asking("d1"), "docs/install.md": PAGE})
    folder.write({"requirements.txt": "", ".python-version": "3.12.4\n"})
    assert "Wrote retrieval.lock" in folder.rbot("init", "--retriever", "app.py:search")
    assert "corpus" not in config(folder)
    _, python, install, _ = review_job(folder)["steps"]
    assert python["with"] == {"python-version": "3.12"}
    assert install == {"run": "pip install -r requirements.txt"}


def test_a_retriever_that_does_not_run_yet_leaves_the_config_without_a_lock(folder):
    folder.write(inputs() | {"app.py": "import not_installed\n"})
    told = folder.rbot("init", "--retriever", "app.py:search", "--no-workflows")
    assert "no lock yet" in told and "not_installed" in told
    assert folder.contents().keys() - inputs().keys() == {"app.py", "rbot.toml"}


@pytest.mark.slow
def test_a_team_without_queries_gets_a_starter_suite_that_stops_broken_results(folder):
    shutil.copytree(REPOSITORY / "bot/rbot/handbook/docs", folder.root / "docs")
    assert "marked synthetic" in folder.rbot("init", *ACTION)
    queries = [json.loads(line) for line in folder.read("eval/queries.jsonl").splitlines()]
    assert len(queries) >= 20
    assert all(q["origin"]["kind"] == "forge" and q["labels"][0]["quote"] for q in queries)
    assert "The set-up works" in folder.rbot("doctor")


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [
        ({"README.md": PAGE}, [], "found no documents"),
        ({"docs/a.md": "Hello.\n"}, [], "too small"),
        ({"docs/a.md": PAGE, "queries.jsonl": '{"text": "a"}\n{oops\n'}, [], "queries.jsonl:2"),
        ({"docs/a.md": PAGE, "queries.txt": "a\n", "qrels.txt": "7 0 a.md 1\n"}, [], "query ids"),
        (inputs(), ["--corpus", "absent"], "absent: does not exist"),
        (inputs(), ["--action", "rbot"], "OWNER/REPOSITORY@COMMIT"),
        (help_desk.project(), ["--corpus", "docs"], "never replaces a config"),
        (inputs() | {WORKFLOW: "name: rbot\n  jobs: [\n"}, [], "rbot.yml:2: is not valid YAML"),
    ],
)
def test_bad_input_is_explained_and_nothing_is_written(folder, files, arguments, message):
    folder.write(files)
    assert message in folder.rbot("init", *arguments, code=2)
    assert folder.contents() == files


def test_a_dry_run_writes_nothing(folder):
    folder.write(inputs())
    assert "Would write rbot.toml" in folder.rbot("init", "--dry-run")
    assert folder.contents() == inputs()


def test_only_workflows_are_replaced_and_only_by_force(folder):
    folder.write(inputs())
    folder.rbot("init", *ACTION, "--lock", "verify", "--no-site")
    first = folder.contents()
    folder.edit(WORKFLOW, "timeout-minutes: 60", "timeout-minutes: 5")
    folder.write({"rbot.toml": help_desk.config(), "retrieval.lock": "mine"})
    edited = folder.contents()
    assert "--force replaces them" in folder.rbot("init")
    assert folder.contents() == edited
    assert f"Replaced {WORKFLOW}" in folder.rbot("init", "--force")
    assert folder.contents() == edited | {WORKFLOW: first[WORKFLOW]}
    assert "Delete .github/workflows/rbot-schedule.yml" in folder.rbot("init", "--no-schedule")


def test_a_config_in_pyproject_is_kept_and_gives_the_extras(folder):
    stages = 'stages.dense = {type = "dense", model = "acme/embedder"}\n'
    folder.write({"pyproject.toml": f'[tool.rbot]\ncorpus = "docs"\nqueries = "q.txt"\n{stages}'})
    folder.rbot("init")
    assert "rbot.toml" not in folder.contents()
    assert review_job(folder)["steps"][-1]["with"]["extras"] == "onnx"


@pytest.mark.slow
def test_a_monorepo_grows_by_one_project_at_a_time(folder, monkeypatch):
    folder.write(inputs("help/") | inputs("shop/") | inputs("apps/wiki/"))
    assert "in a monorepo, name each project" in folder.rbot("init", "--dry-run")
    assert "rbot: help, rbot: shop" in folder.rbot("init", "help", "shop", *ACTION)
    assert config(folder, "shop/rbot.toml")["corpus"] == "docs"
    monkeypatch.chdir(folder.root / "apps/wiki")
    folder.rbot("init", "--force")
    assert review_job(folder)["strategy"]["matrix"]["config"] == [
        f"{name}/rbot.toml" for name in ("apps/wiki", "help", "shop")
    ]
    assert COMMIT in folder.read(WORKFLOW) and "apps/wiki/retrieval.lock" in folder.contents()


def test_without_a_known_copy_of_the_action_the_workflows_say_so(folder, monkeypatch):
    monkeypatch.setattr("rbot.onboarding.init.installed_action", lambda: None)
    folder.write(help_desk.project())
    assert "cannot start" in folder.rbot("init") and UNNAMED in folder.read(WORKFLOW)
    assert "can move" in folder.rbot("init", "--force", "--action", "acme/rbot@v1")
    assert not any(UNNAMED in text for text in folder.contents().values())


def test_the_action_is_that_of_the_installed_commit(folder):
    def installed(url, **more):
        return action_from(json.dumps({"url": url, **more}))

    vcs = {"vcs_info": {"commit_id": COMMIT}}
    assert installed("https://github.com/acme/rbot.git", **vcs) == f"acme/rbot/action@{COMMIT}"
    assert installed("https://example.com/acme/rbot.git", **vcs) is None
    git(folder.root, "commit", "--allow-empty", "-m", "First")
    assert installed(folder.root.as_uri()) is None
    git(folder.root, "remote", "add", "origin", "git@github.com:acme/tools.git")
    head = git(folder.root, "rev-parse", "HEAD")
    assert installed(folder.root.as_uri()) == f"acme/tools/action@{head}"


def test_spellings_of_the_action():
    for text in ("a/b@v1", "a/b/action@v1", "https://github.com/a/b.git@v1"):
        assert parse_action(text) == "a/b/action@v1"
    assert parse_action("./vendor/rbot/action/") == "./vendor/rbot/action"
    with pytest.raises(RbotError):
        parse_action("a/b@v1\nrun: true")
