"""The manual holds: its configs load, its commands run and its links lead somewhere."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

from rbot.cli import cli
from rbot.config.file import parse_config
from support.repository import Repository

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = sorted((ROOT / "examples").glob("*/README.md"))
GENERATE = runpy.run_path(str(ROOT / "docs/generate.py"))


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(page, language):
    lines = "".join(blocks(page, language)).replace("\\\n", " ").splitlines()
    found = (re.match(r"(?:\$ )?rbot (.*?)(?: +[|>&].*)?$", line) for line in lines)
    return [shlex.split(line[1], comments=True) for line in found if line]


@each([page for page in PAGES if blocks(page, "toml")])
def test_configs_load(page):
    for text in blocks(page, "toml"):
        if "[tool.rbot" in text:
            assert parse_config(text, "pyproject.toml").pipeline
        else:
            top = "" if re.search(r"^queries *=", text, re.M) else 'queries = "queries.jsonl"\n'
            assert parse_config(top + text, page.name).pipeline


@each([page for page in PAGES + EXAMPLES if commands(page, "(?:sh|console)")])
def test_commands_and_their_options_exist(page):
    for words in commands(page, "(?:sh|console)"):
        command = cli
        while isinstance(command, click.Group) and not words[0].startswith("-"):
            command = command.get_command(click.Context(command), words.pop(0))
            assert command is not None
        command.make_parser(click.Context(command)).parse_args(words)


@pytest.mark.slow
@each([page for page in PAGES if commands(page, "sh")])
def test_commands_run_on_the_bundled_example(page, tmp_path):
    """A `sh` block must run as it stands. One that needs files of the reader's is `console`."""
    repository = Repository.handbook(tmp_path)
    repository.git("checkout", "-q", "-b", "change")
    repository.replace("rbot.toml", "800", "600")
    shutil.copy(ROOT / "tests/fixtures/formats/traces-1.jsonl", tmp_path / "traces.jsonl")
    repository.write("searches.csv", "query\nrefund window\n")
    for words in commands(page, "sh"):
        done = repository.rbot(*words)
        assert done.code in (0, 1), (words, done.err)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each(PAGES + EXAMPLES)
def test_links_lead_somewhere(page):
    text = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.S)
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", text):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in PAGES[2:] if f"docs/{page.name}" not in readme] == []


@pytest.mark.parametrize("name", GENERATE["GENERATED"])
def test_generated_pages_are_current(name):
    written = (ROOT / "docs" / name).read_text("utf-8")
    is_current = written == GENERATE["GENERATED"][name]()
    assert is_current, "run `make docs`"


def test_every_option_and_key_is_described():
    assert re.findall(r"^\| (`.*?`) .*\|  \|$", GENERATE["reference"](), re.M) == []


@pytest.mark.slow
def test_the_benchmarks_and_the_script_for_the_images_still_import():
    names = ", ".join(path.stem for path in (ROOT / "benchmarks").glob("*.py"))
    code = f"import runpy, {names}; runpy.run_path('../docs/images/make.py')"
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT / "benchmarks", check=False)
    assert done.returncode == 0
