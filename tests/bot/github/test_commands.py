"""`/rbot accept` and `/rbot fix`, and all that must stop them."""

import base64
import json

import pytest

from rbot_retrieval.system.digests import digest
from support import help_desk
from support.github_reports import FAILING, GATE, PASSING, head, in_folder
from support.github_scenes import assert_lock_is_current, establish, tip, workflow
from support.github_team import FORK

pytestmark = pytest.mark.slow

ACCEPT = "/rbot accept Small chunks suit the new model."
RENAMED = {"docs/travel.md": None, "docs/trips.md": help_desk.project()["docs/travel.md"]}


def changed(github, commit="change"):
    return github.git("diff", "--name-only", f"{commit}^", commit).split()


def test_the_written_workflows_take_a_failure_through_its_acceptance(github, team, actions):
    establish(team)
    review = actions.run(workflow(), team.propose(help_desk.harmful()))
    assert review.results == {"start": "success", "review": "failure", "publish": "success"}
    assert [run["conclusion"] for run in github.check_runs] == ["failure"]
    assert actions.run(workflow(), team.edit(1)).results == {}
    assert actions.run(workflow("rbot-commands"), team.comment(1, "Thanks")).results == {}
    run = actions.run(workflow("rbot-commands"), team.comment(1, ACCEPT))
    assert run.results == {"command": "success"}, run.log
    assert github.conclusions(tip(github)) == {"rbot": "success"}
    assert list(github.statuses.values()) == [{"rbot": "failure"}, {"rbot": "success"}]
    assert list(run.job("command").workspace.iterdir()) == []


def test_an_acceptance_holds_in_a_real_review_and_covers_no_more(github, team, steps):
    establish(team)
    github.requires_signatures = True
    steps.run(team.propose(help_desk.harmful()))
    assert "/rbot accept REASON" in github.comments_on(1)[0] and github.review_comments
    reply = steps.command(1, ACCEPT)
    assert tip(github) in reply
    (path,) = changed(github)
    stored = json.loads(github.git("show", f"change:{path}"))
    assert path.startswith("retrieval.accepted/small-chunks-suit")
    assert (stored["author"], stored["reason"]) == ("developer", ACCEPT[13:])
    assert github.conclusions(tip(github)) == {"rbot": "success"}
    assert "by developer" in github.comments_on(1)[0] and github.review_comments == []
    assert "nothing to accept" in steps.command(1, ACCEPT)

    steps.run(team.synchronize(1))
    assert github.conclusions(tip(github)) == {"rbot": "success"}
    assert changed(github) == ["retrieval.lock"]
    steps.run(team.propose({"docs/travel.md": "Gone.\n"}))
    assert github.conclusions(tip(github)) == {"rbot": "failure"}


def test_fix_commits_the_repairs_and_keeps_the_verdict(github, team, steps):
    establish(team)
    steps.run(team.propose(RENAMED))
    assert "/rbot fix" in github.comments_on(1)[0]
    assert "Repaired" in steps.command(1, "/rbot fix")
    assert changed(github) == ["queries.jsonl"]
    assert '"trips.md"' in github.git("show", "change:queries.jsonl")
    assert github.conclusions(tip(github)) == {"rbot": "success"}


@pytest.mark.parametrize("first", ["Hello", "/rbot fix"])
def test_one_acceptance_retires_the_label_of_a_removed_answer(github, team, steps, first):
    establish(team)
    steps.run(team.propose(RENAMED | {"docs/parking.md": "# parking\n\nAsk around.\n"}))
    steps.command(1, first)
    assert github.conclusions(tip(github)) == {"rbot": "failure"}
    steps.command(1, "/rbot accept There is no parking any more.")
    assert github.conclusions(tip(github)) == {"rbot": "success"}
    assert changed(github)[0] == "queries.jsonl"
    steps.run(team.synchronize(1))
    assert github.conclusions(tip(github)) == {"rbot": "success"}


def test_fix_clears_a_failure_that_asks_for_it(github, team, steps):
    gated = help_desk.config(more='[gates]\nrules = ["decayed:max:+0.01"]\n')
    establish(team, files={"rbot.toml": gated})
    steps.run(team.propose(RENAMED))
    assert github.conclusions(tip(github)) == {"rbot": "failure"}
    steps.command(1, "/rbot fix")
    assert github.conclusions(tip(github)) == {"rbot": "success"}


@pytest.mark.parametrize(
    ("body", "login", "says"),
    [
        (ACCEPT, "reader", "write access"),
        ("/rbot fix", "reader", "write access"),
        ("/rbot accept", "developer", "Say why"),
        ("/rbot accept REASON", "developer", "Say why"),
        ("/rbot merge", "developer", "two commands"),
        ("/rbot fix", "developer", "no repair"),
    ],
)
def test_a_command_that_is_declined_says_what_to_do(github, pull, steps, body, login, says):
    steps.send(FAILING, pull)
    assert says in steps.command(1, body, login)
    assert tip(github) == head(pull) and github.conclusions(head(pull)) == {"rbot": "failure"}


def test_an_edited_or_quoted_comment_is_no_command(github, team, pull, steps):
    steps.send(FAILING, pull)
    assert steps.command(1, f"> {ACCEPT}") is None
    trigger = team.comment(1, ACCEPT)
    trigger.payload["action"] = "edited"
    assert steps.answer(trigger) is None
    trigger = team.comment(1, ACCEPT)
    github.comments[-1]["body"] = "Never mind."
    assert "was edited" in steps.answer(trigger)
    assert tip(github) == head(pull)


@pytest.mark.parametrize(
    ("progress", "says"),
    [(0, "not been reviewed"), (1, "still under review"), (2, "arrived after")],
)
def test_a_newer_push_is_not_accepted_unseen(github, team, pull, steps, progress, says):
    steps.send(FAILING, pull, run_id=1)
    comment, newer = team.comment(1, ACCEPT), team.propose({"guide.md": "worse\n"})
    if progress:
        steps.start(newer, 2)
    if progress == 2:
        steps.send(FAILING, newer, run_id=2)
    assert says in steps.answer(comment) and tip(github) == head(newer)


def test_a_push_during_the_command_stands(github, team, pull, steps):
    steps.send(FAILING, pull)
    pushes = []

    def push(method, path):
        if "/git/refs/" in path:
            pushes.append(team.push({"guide.md": "worse\n"}, "change").sha)

    github.before_request = push
    assert "pushed meanwhile" in steps.command(1, ACCEPT)
    assert [tip(github)] == pushes and github.conclusions(tip(github)) == {}


def test_a_fork_and_a_new_base_are_declined(github, team, pull, steps):
    team.propose({"guide.md": "theirs\n"}, repository=FORK)
    assert "rbot accept --reason" in steps.command(2, ACCEPT)
    steps.send(FAILING, pull)
    team.push({}, "release")
    team.edit(1, base="release")
    assert "another base" in steps.command(1, ACCEPT)
    assert github.pushed_bytes == []


def test_one_command_settles_each_project_and_carries_the_rest(github, pull, steps):
    for name, report in {"help": FAILING, "shop": FAILING, "quiet": PASSING}.items():
        steps.send(in_folder(report, "elsewhere"), pull, run_id=5, config=f"{name}/rbot.toml")
    steps.command(1, ACCEPT)
    folders = [path.rpartition("/")[0] for path in changed(github)]
    assert folders == ["help/retrieval.accepted", "shop/retrieval.accepted"]
    assert list(github.conclusions(tip(github)).values()) == ["success"] * 3


def test_a_broken_run_cannot_be_accepted(github, pull, steps):
    gate = {**GATE, "acceptable": False, "reason": "@everyone <img> crashed."}
    steps.send({**FAILING, "gates": [GATE, gate]}, pull)
    reply = steps.command(1, ACCEPT)
    assert "cannot be accepted" in reply and "@everyone" not in reply and "<img" not in reply
    assert github.pushed_bytes == []


def test_a_report_that_the_check_did_not_show_is_not_accepted(github, pull, steps):
    artifact = steps.send(FAILING, pull)
    (artifact / "report.json").write_text(json.dumps({**FAILING, "gates": [{**GATE, "size": 1}]}))
    assert "was replaced" in steps.command(1, ACCEPT)
    (artifact / "report.json").unlink()
    assert "expired" in steps.command(1, ACCEPT)
    assert github.pushed_bytes == []


@pytest.mark.parametrize("path", ["app.py", "rbot.toml", "../app.py", ".github/workflows/ci.yml"])
def test_a_forged_draft_reaches_no_file_but_the_labels(github, team, steps, path):
    team.push(help_desk.project() | {"app.py": "", ".github/workflows/ci.yml": ""})
    config = f'queries = "{path}"\n'
    trigger = team.propose({"rbot.toml": config})
    before = digest(config if path == "rbot.toml" else "")
    draft = {"path": path, "before": before, "encoded": base64.b64encode(b"forged").decode()}
    drafts = json.dumps({"schema": 1, "fix": [draft], "accept": [draft]})
    steps.send(FAILING, trigger, {"drafts.json": drafts})
    for command in ("/rbot fix", ACCEPT):
        assert "not a file that rbot may write" in steps.command(1, command)
    assert github.pushed_bytes == []


@pytest.mark.parametrize(
    ("path", "forge"),
    [
        ("queries.jsonl", lambda old: "#!/bin/sh\n"),
        ("queries.jsonl", lambda old: old.partition("\n")[2]),
        ("queries.jsonl", lambda old: old.replace('"travel desk"', '"travel"')),
        ("queries.repairs.jsonl", lambda old: '{"id": "easy", "text": "Anything?"}\n'),
    ],
)
def test_a_forged_draft_changes_no_question(github, team, steps, path, forge):
    team.push(files := help_desk.project())
    old = files.get(path, "")
    encoded = base64.b64encode(forge(old).encode()).decode()
    drafts = [{"path": path, "before": digest(old), "encoded": encoded}]
    uploaded = {"drafts.json": json.dumps({"schema": 1, "fix": drafts, "accept": drafts})}
    steps.send(FAILING, team.propose({"README.md": ""}), uploaded)
    for command in ("/rbot fix", ACCEPT):
        assert "change more than labels" in steps.command(1, command)
    assert github.pushed_bytes == []


def test_repairs_to_a_golden_set_go_into_a_file_beside_it(github, team, steps):
    golden = "".join(
        f"- question: {topic} desk\n  source: {topic}.md\n  quote: {help_desk.answer(topic)}\n"
        for topic in help_desk.TOPICS
    )
    config = help_desk.config().replace("queries.jsonl", "golden.yaml")
    establish(team, files={"rbot.toml": config, "golden.yaml": golden})
    steps.run(team.propose(RENAMED))
    assert "Repaired" in steps.command(1, "/rbot fix")
    assert changed(github) == ["golden.repairs.jsonl"]
    assert github.conclusions(tip(github)) == {"rbot": "success"}
    team.merge(1)

    moved = {"docs/parking.md": None, "docs/cars.md": help_desk.project()["docs/parking.md"]}
    steps.run(team.push(moved))
    assert changed(github, "main") == ["golden.repairs.jsonl", "retrieval.lock"]
    repairs = github.git("show", "main:golden.repairs.jsonl")
    assert "trips.md" in repairs and "cars.md" in repairs
    assert_lock_is_current(team, "main")
