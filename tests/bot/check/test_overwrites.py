"""No output takes the place of an input."""

import click
import pytest

from rbot.cli import cli
from rbot.cli.options import LOCK_OUTPUT, OUTPUT


@pytest.mark.parametrize(
    "line",
    [
        "snapshot --output queries.jsonl",
        "snapshot --shard 1/2 --output rbot.toml",
        "check --save-lock docs/welcome.md",
        "check --html docs/../rbot.toml",
        "check --format md --output retrieval.lock",
        "labels convert --to rbot --output queries.jsonl",
        "traces gaps --output queries.jsonl",
        "diff README.md --output README.md",
        "check --output out.html --html out.html",
    ],
)
def test_an_output_that_is_an_input_is_refused(handbook, line):
    done = handbook.rbot(*line.split())
    assert (done.code, "would be overwritten" in done.err) == (2, True)
    assert handbook.git("status", "--porcelain") == ""


@pytest.mark.parametrize("name", ["queries.jsonl", "./rbot.toml", "docs/welcome.md"])
def test_the_lock_cannot_be_put_in_the_place_of_an_input(handbook, name):
    handbook.write("rbot.toml", handbook.read("rbot.toml") + f'[lock]\npath = "{name}"\n')
    done = handbook.rbot("snapshot")
    assert (done.code, "rbot.toml:8" in done.err, "`lock.path`" in done.err) == (2, True, True)
    assert handbook.git("diff", "--name-only") == "rbot.toml"


@pytest.mark.slow
def test_a_wide_watch_protects_sources_and_not_earlier_outputs(app):
    repository = app(stage='watch = ["**"]\n[lock]\npath = "app.lock"')
    repository.write("prompt", "Be brief.\n")
    repository.commit()
    for name in ("app.py", "prompt"):
        assert "read by the pipeline" in repository.rbot("show", "--output", name).err
    for line in ["show --output out.txt", "snapshot --output app.lock"] * 2:
        assert repository.rbot(*line.split()).code == 0


@pytest.mark.slow
def test_every_option_that_names_an_output_file_is_guarded():
    commands = [cli.get_command(None, name) for name in cli.list_commands(None)]
    commands += [
        each for c in commands if isinstance(c, click.Group) for each in c.commands.values()
    ]
    types = [
        p.type for c in commands for p in c.params if p.name in ("output", "html", "save_lock")
    ]
    assert len(types) > 15
    assert all(each in (OUTPUT, LOCK_OUTPUT) or not each.file_okay for each in types)


@pytest.mark.slow
@pytest.mark.parametrize("command", ["labels check", "exposure"])
def test_a_log_on_a_runner_shows_no_passage_that_git_ignores(handbook, monkeypatch, command):
    handbook.git("rm", "-rq", "--cached", "docs")
    handbook.write(".gitignore", "docs/\n")
    handbook.commit()
    handbook.replace("docs/billing/plans.md", "runs for 21 days", "lasts for 22 days")
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    private = handbook.rbot(*command.split(), "--full").out
    monkeypatch.setenv("CI", "true")
    assert len(handbook.rbot(*command.split(), "--full").out.split()) < len(private.split())
