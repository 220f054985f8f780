import json
import tomllib

import pytest

from rbot.onboarding.app import read_app
from rbot.onboarding.modules import Modules
from support import help_desk

FACTORY = """
from . import settings

def get_retriever(verbose=False):
    return lambda query, k: [query.split()[0] + settings.SUFFIX]
"""
PACKAGE = {
    "src/desk/__init__.py": "",
    "src/desk/rag.py": FACTORY,
    "src/desk/settings.py": 'SUFFIX = ".md"\n',
    "pyproject.toml": "",
}


def stage(target, watch):
    table = f'[stages.app]\ntype = "python"\ntarget = "src/desk/rag.py:{target}"\nwatch = {watch}\n'
    return {"rbot.toml": help_desk.config(more=table)}


def test_a_function_that_needs_arguments_is_no_factory(tmp_path):
    (tmp_path / "a.py").write_text(
        "import langchain\n"
        "def build(): return store.as_retriever()\n"
        "def get_retriever(store): return store.as_retriever()\n"
        "def load(): return store\n"
    )
    assert read_app(tmp_path, ["a.py"]).retrievers == ("a.py:build()",)


def test_imports_lead_to_the_projects_own_files(tmp_path):
    (tmp_path / "src/a").mkdir(parents=True)
    (tmp_path / "src/a/m.py").write_text("import os, b.c\nfrom .d import e\nfrom .. import f\n")
    used = {"src/b/c.py", "src/a/d/__init__.py", "src/f.py"}
    assert (
        Modules(tmp_path, [*used, "src/a/m.py", "tools/os.py", "src/e.py"]).imported("src/a/m.py")
        == used
    )


@pytest.mark.slow
def test_a_factory_without_its_brackets_says_so(folder):
    bare = {"src/desk/rag.py": FACTORY.replace("verbose=False", "")}
    folder.write(help_desk.project() | PACKAGE | bare | stage("get_retriever", []))
    assert "is a factory" in " ".join(folder.rbot("doctor", code=1).split())


@pytest.mark.slow
@pytest.mark.parametrize("hit", ["a.md", "help/a.md"])
def test_paths_from_the_top_lead_to_the_one_folder_that_holds_them(folder, hit):
    page = "The refund window is\nthirty days.\n"
    rows = "question,source,quote\nrefund,help/a.md,window is thirty days\n"
    search = f"def search(query, k):\n    return [{hit!r}]\n"
    folder.write(
        {"help/a.md": page, "docs/b.md": "Other.", "questions.csv": rows, "app.py": search}
    )
    folder.rbot("init", "--no-workflows", "--retriever", "app.py:search")
    assert tomllib.loads(folder.read("rbot.toml"))["corpus"] == "help"
    assert json.loads(folder.rbot("show", "--format", "json"))["metrics"]["recall@10"]["head"] == 1
