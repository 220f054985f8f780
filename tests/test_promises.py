"""Programs keep working, and stored data keeps opening."""

import inspect
import json
import runpy
import shutil
from pathlib import Path

import click
import jsonschema
import pytest
import yaml

import rbot
import rbot.plugins
import rbot.recorder
from rbot.config.validation import models_in
from rbot.review.acceptances import parse_acceptance
from rbot_analyzers.report import Report
from rbot_analyzers.report.stored import parse_report
from rbot_reporter.comment import render_comment
from rbot_retrieval.lock.text import lock_text, read_lock
from rbot_retrieval.system.errors import RbotError
from rbot_site.pages.report import single_page
from support.repository import Repository, gate

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests/fixtures"
PROJECT = FIXTURES / "formats/project-1"
"""A config, labels, a lock, an acceptance and a report, as the first release wrote them."""
MADE_BY_USERS = ("Dataset", "Estimate", "Recorder")
GENERATE = runpy.run_path(str(ROOT / "docs/generate.py"))


def interface():
    for name, command in GENERATE["commands"]():
        yield name
        for option in (each for each in command.params if isinstance(each, click.Option)):
            yield from (f"{name} {flag}" for flag in option.opts + option.secondary_opts)
            yield from (f"{name} {option.opts[0]}={c}" for c in getattr(option.type, "choices", ()))
    for table, model in GENERATE["tables"]():
        keys = (field.alias or key for key, field in model.model_fields.items())
        yield from (f"config [{table}] {key}" for key in keys)
    action = yaml.safe_load((ROOT / "action/action.yml").read_text("utf-8"))
    yield from (f"action {kind} {name}" for kind in ("inputs", "outputs") for name in action[kind])
    yield from json_keys(Report, "report")
    yield from (f"rbot.plugins.{getattr(rbot.plugins, n).__name__}" for n in rbot.plugins.__all__)
    for module in (rbot, rbot.recorder):
        for name in module.__all__:
            yield from python_names(f"{module.__name__}.{name}", getattr(module, name))


def json_keys(model, path):
    for key, field in model.model_fields.items():
        yield f"{path}.{field.alias or key}"
        for inner in models_in(field.annotation):
            yield from json_keys(inner, f"{path}.{key}")


def python_names(name, value):
    yield name
    if inspect.isfunction(value):
        parameters = inspect.signature(value).parameters
        yield from (f"{name}({each})" for each in parameters if each != "self")
    elif inspect.isclass(value):
        for key in {*vars(value), *getattr(value, "__annotations__", ())}:
            if not key.startswith("_") or (key == "__init__" and value.__name__ in MADE_BY_USERS):
                yield from python_names(f"{name}.{key}", getattr(value, key, None))


def test_the_interface_loses_nothing_and_what_it_gains_is_pinned():
    pinned = set((FIXTURES / "interface.txt").read_text("utf-8").splitlines())
    current = set(interface())
    assert sorted(pinned - current) == [], "released names must keep working"
    assert sorted(current - pinned) == [], "add these lines to tests/fixtures/interface.txt"


def holds(new, old):
    """Whether every value of `old` is in `new`, which may have gained keys."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_a_report_of_version_1_opens_whole_and_fits_the_published_schema():
    content = (PROJECT / "report.json").read_text("utf-8")
    report = parse_report(content, "report.json")
    assert holds(json.loads(report.model_dump_json()), json.loads(content))
    assert "chunker.size" in render_comment(report)
    assert "chunker.size" in single_page(report)
    schema = json.loads((ROOT / "docs/report.schema.json").read_text("utf-8"))
    jsonschema.validate(json.loads(content), schema)


def test_a_project_of_version_1_still_has_a_current_lock_and_its_acceptance_holds(tmp_path):
    ignored = shutil.ignore_patterns("retrieval.accepted")
    shutil.copytree(PROJECT, tmp_path, dirs_exist_ok=True, ignore=ignored)
    repository = Repository(tmp_path)
    repository.commit()
    assert lock_text(read_lock(tmp_path / "retrieval.lock")) == repository.read("retrieval.lock")
    assert repository.check("--locked", "--no-cache")["verdict"] == "pass"
    repository.replace("rbot.toml", "size = 400", "size = 20")
    shutil.copytree(PROJECT / "retrieval.accepted", tmp_path / "retrieval.accepted")
    report = repository.check()
    assert report["verdict"] == "pass"
    assert gate(report, "recall@1:-0.02")["accepted_by"]


def test_a_lock_of_version_2_opens_whole():
    path = FIXTURES / "formats/retrieval-2.lock"
    lock = read_lock(path)
    assert lock_text(lock) == path.read_text("utf-8")
    assert {"ingest.py", "settings.yaml", "docs/"} <= lock.reads.keys()


@pytest.mark.parametrize("parse", [parse_report, parse_acceptance])
def test_a_later_version_says_to_upgrade(parse):
    with pytest.raises(RbotError, match="Upgrade rbot"):
        parse('{"schema": 2}', "file.json")
