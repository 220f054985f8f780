"""Inputs that the base commit does not hold: ignored, generated, linked or in a submodule."""

import os
import shutil

import pytest

from support.repository import Repository, failed, gate
from support.retrievers import TOPICS, change_search, write_project

pytestmark = pytest.mark.slow
RECALL = "recall@3:-0.02"
SKIP = "return ranked(query, k + 1)[int(open({!r}).read()):][:k]"


def ignore(repository, path):
    repository.git("rm", "-rq", "--cached", path)
    repository.write(".gitignore", f"{path}\n")
    repository.commit()


def add_submodule(repository, source, path):
    source.commit()
    repository.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", source.root, path)
    return Repository(repository.root / path, git=False)


def write_run(repository, name, *, shift=0):
    ranked = zip(TOPICS, TOPICS[shift:] + TOPICS[:shift], strict=True)
    repository.write(name, "".join(f"{query} Q0 {doc}.md 1 1.0 app\n" for query, doc in ranked))


def with_saved_run(root, name="run.txt"):
    repository = write_project(Repository(root))
    config = 'corpus = "docs"\nqueries = "queries.jsonl"\nk = 3\n[stages.app]\ntype = "run"\n'
    repository.write("rbot.toml", f"{config}path = '{name}'\n")
    write_run(repository, name)
    return repository


def test_litter_among_the_documents_does_not_excuse_a_stale_lock(handbook):
    handbook.write(".gitignore", ".DS_Store\n*.pdf\n")
    shutil.rmtree(handbook.root / "docs/api")
    handbook.commit()
    handbook.write("docs/.DS_Store", "x")
    handbook.write("docs/manual.pdf", "x")
    report = handbook.check("--base", "HEAD")
    assert (report["verdict"], report["base"]["source"]) == ("pass", "run")
    assert not any("does not track" in warning for warning in report["warnings"])


def test_a_stale_lock_still_shows_that_ignored_documents_changed(handbook):
    handbook.replace("rbot.toml", "800", "790")
    ignore(handbook, "docs")
    report = handbook.check("--base", "HEAD")
    assert (report["verdict"], report["warnings"]) == ("pass", [])
    shutil.rmtree(handbook.root / "docs/api")
    assert "git does not track" in gate(handbook.check("--base", "HEAD"), "baseline")["reason"]


def test_one_ignored_document_does_not_excuse_a_stale_lock(handbook):
    handbook.write(".gitignore", "notes.md\n")
    for page in (handbook.root / "docs/api").iterdir():
        page.write_text("Moved.\n")
    handbook.commit()
    handbook.write("docs/notes.md", "Ferns.\n")
    report = handbook.check("--base", "HEAD")
    assert (report["verdict"], report["base"]["source"]) == ("pass", "run")


def test_a_corpus_outside_the_repository_is_compared_with_the_lock(handbook, tmp_path):
    shutil.move(handbook.root / "docs", tmp_path / "docs")
    handbook.replace("rbot.toml", '"docs"', '"../docs"')
    handbook.baseline()
    shutil.rmtree(tmp_path / "docs/api")
    assert "labels" in failed(handbook.check("--base", "HEAD"))


def test_without_a_lock_an_ignored_corpus_is_warned_of(handbook):
    handbook.git("rm", "-q", "retrieval.lock")
    ignore(handbook, "docs")
    assert "does not track the corpus" in handbook.check("--base", "HEAD")["warnings"][0]


def test_the_lock_shows_that_generated_queries_were_removed(handbook):
    ignore(handbook, "queries.jsonl")
    assert handbook.check("--base", "HEAD")["verdict"] == "pass"
    handbook.write_records("queries.jsonl", handbook.records("queries.jsonl")[20:])
    assert failed(handbook.check("--base", "HEAD")) == {"suite"}


@pytest.mark.parametrize("place", ["ignored", "untracked", "outside"])
def test_a_generated_run_is_compared_with_the_lock(tmp_path, place):
    name = (tmp_path / "run.txt").as_posix() if place == "outside" else "run.txt"
    repository = with_saved_run(tmp_path / "app", name)
    repository.write(".gitignore", "run.txt\n" * (place == "ignored"))
    repository.baseline()
    if place == "untracked":
        repository.git("rm", "-q", "--cached", name)
        repository.git("commit", "-qm", "The job writes it")
    assert repository.check()["verdict"] == "pass"
    write_run(repository, name, shift=1)
    assert RECALL in failed(repository.check())


@pytest.mark.parametrize("ignored", ["", "run.txt\n"])
def test_a_saved_run_that_predates_the_documents_is_inconclusive(tmp_path, ignored):
    repository = with_saved_run(tmp_path)
    repository.write(".gitignore", ignored)
    os.utime(repository.baseline().root / "run.txt", (0, 0))
    repository.write("docs/new.md", "Ferns.\n")
    report = repository.check()
    assert report["verdict"] == "inconclusive"
    assert "`run.txt`, which predates" in gate(report, "index")["reason"]
    repository.replace("run.txt", "1.0", "1.1")
    assert repository.check()["verdict"] == "pass"


def test_a_generated_corpus_need_not_be_ignored(handbook):
    handbook.git("rm", "-rq", "--cached", "docs")
    handbook.git("commit", "-qm", "The job writes them")
    assert handbook.check("--base", "HEAD")["verdict"] == "pass"
    handbook.replace("rbot.toml", "800", "200")
    assert "recall@10:-0.02" in failed(handbook.check("--base", "HEAD"))


@pytest.mark.parametrize("lock", [True, False])
def test_a_harmful_update_of_the_documents_submodule_fails(handbook, tmp_path, lock):
    shutil.move(handbook.root / "docs", tmp_path / "source/docs")
    handbook.replace("rbot.toml", '"docs"', '"vendor/docs"')
    handbook.git("rm", "-q", "retrieval.lock")
    module = add_submodule(handbook, Repository(tmp_path / "source"), "vendor")
    handbook.git("config", "-f", ".gitmodules", "submodule.vendor.ignore", "all")
    base = (handbook.baseline() if lock else handbook).commit()
    assert handbook.check("--base", base)["verdict"] == "pass"
    shutil.rmtree(module.root / "docs/api")
    module.commit()
    assert ("labels" if lock else "baseline") in failed(handbook.check("--base", base))


@pytest.mark.parametrize("lock", [True, False])
def test_a_harmful_update_of_a_watched_submodule_fails(tmp_path, lock):
    stage = 'replay = true\nwatch = ["lib/**"]'
    repository = write_project(Repository(tmp_path / "app"), stage=stage)
    source = Repository(tmp_path / "source")
    source.write("skip", "0")
    module = add_submodule(repository, source, "lib/vendor")
    repository.write("lib/own.py", "")
    change_search(repository, SKIP.format("lib/vendor/skip"))
    repository.baseline() if lock else repository.commit()
    module.write("skip", "1")
    module.commit()
    assert (RECALL if lock else "baseline") in failed(repository.check())


@pytest.mark.parametrize("way", ["ignored", "linked", "misspelt"])
def test_a_watch_that_the_lock_cannot_vouch_for_skips_nothing(tmp_path, way):
    watched = "libs/**" if way == "misspelt" else "lib/**"
    repository = write_project(Repository(tmp_path), stage=f'watch = ["{watched}"]')
    repository.write("lib/own.py", "")
    repository.write(".gitignore", "__pycache__/\n" + "lib/data/\n" * (way == "ignored"))
    if way == "linked":
        (tmp_path / "shared").mkdir()
        (tmp_path / "lib/data").symlink_to("../shared")
    repository.write("lib/data/skip", "0")
    change_search(repository, SKIP.format("lib/data/skip"))
    repository.baseline()
    repository.write("lib/data/skip", "1")
    report = repository.check()
    assert RECALL in failed(report)
    assert any("libs/**" in warning for warning in report["warnings"]) == (way == "misspelt")


def test_a_dependency_update_is_run_although_watch_omits_it(app):
    repository = app()
    repository.write("environment.yml", "dependencies: [langchain=9.0]\n")
    report = repository.check()
    assert (report["verdict"], report["head"]["source"]) == ("pass", "run")
    repository.git("rm", "-q", "retrieval.lock")
    repository.git("commit", "-qm", "No lock")
    assert "environment.yml" in gate(repository.check(), "baseline")["reason"]


def test_a_front_end_update_does_not_stop_python_from_being_rerun(app):
    repository = app(lock=False, stage="replay = true")
    repository.write("web/package.json", "{}\n")
    assert repository.check()["verdict"] == "pass"


def test_queries_renamed_in_the_suite_and_the_saved_run_are_no_change(tmp_path):
    repository = with_saved_run(tmp_path).baseline()
    queries = repository.records("queries.jsonl")
    repository.write_records("queries.jsonl", [q | {"id": f"new-{q['id']}"} for q in queries])
    lines = repository.read("run.txt").splitlines(keepends=True)
    repository.write("run.txt", "".join(f"new-{line}" for line in lines))
    report = repository.check()
    assert (report["verdict"], report["metrics"]["recall@3"]["delta"]) == ("pass", 0)
