"""`lock: auto`: pull requests do not meet in the lock, and the default branch's stays current."""

import subprocess

import pytest

from rbot.github.client import connect
from rbot.github.retries import Refused
from rbot.github.standing import Proposal, StandingPull
from support import help_desk
from support.github_reports import LOCK, PASSING, head
from support.github_scenes import assert_lock_is_current, establish, rbot, tip, workflow
from support.github_server import FULL_NAME, git

pytestmark = pytest.mark.slow

WIDER = {"rbot.toml": help_desk.config(size=500)}


def test_documents_leave_the_lock_and_say_nothing_and_the_merge_catches_up(github, team, steps):
    establish(team)
    github.requires_signatures = True
    renamed = {"docs/travel.md": None, "docs/trips.md": help_desk.project()["docs/travel.md"]}
    for branch, files in {"a": help_desk.reworded("parking"), "b": renamed}.items():
        steps.run(trigger := team.propose(files, branch))
        assert tip(github, branch) == head(trigger)
    assert github.comments_on(1) == []
    for number, files in ((1, ["retrieval.lock"]), (2, ["queries.jsonl", "retrieval.lock"])):
        steps.run(merge := team.merge(number))
        assert github.git("diff", "--name-only", merge.sha, "main").split() == files
        assert_lock_is_current(team, "main")


def test_a_pipeline_change_carries_the_lock_and_upkeep_waits_for_it(github, team, steps, capsys):
    establish(team)
    steps.run(team.propose(WIDER))
    assert_lock_is_current(team, "change")
    steps.run(pushed := team.push(help_desk.reworded("travel")))
    assert tip(github, "main") == pushed.sha and "conflict with #1" in capsys.readouterr().err
    steps.run(team.merge(1))
    assert_lock_is_current(team, "main")


def test_a_branch_from_before_the_bases_lock_gets_none(github, team, steps):
    establish(team)
    team.propose(WIDER)
    steps.run(team.push(help_desk.reworded("travel")))
    steps.run(trigger := team.synchronize(1))
    assert tip(github) == head(trigger)


def test_code_that_cannot_be_rerun_gets_its_lock_with_any_input(github, team, steps):
    stage = '[stages.app]\ntype = "python"\ntarget = "app.py:search"\n'
    app = "def search(query): return [query.split()[0] + '.md']\n"
    files = {"app.py": app, "rbot.toml": help_desk.config(more=stage), ".gitignore": "__pycache__"}
    establish(team, files=files)
    steps.run(team.propose(help_desk.reworded("travel")))
    assert_lock_is_current(team, "change")


def test_two_pipeline_changes_that_meet_need_one_command(github, team, steps):
    config = help_desk.config(more="[stages.a]\nk1 = 1.2\n\ntype = 'bm25'\n\nb = 0.7\n")
    establish(team, files={"rbot.toml": config})
    steps.run(team.propose({"rbot.toml": config.replace("1.2", "1.4")}, "a"))
    steps.run(team.propose({"rbot.toml": config.replace("0.7", "0.5")}, "b"))
    team.merge(1)
    team.switch("b")
    with pytest.raises(AssertionError):
        git(team.clone, "merge", "origin/main")
    rbot(team, "snapshot")
    team.commit({})
    team.push_head("b")
    steps.run(team.synchronize(2))
    assert github.conclusions(tip(github, "b")) == {"rbot": "success"}


def test_a_protected_branch_has_one_standing_pull_request(github, team, steps):
    establish(team)
    github.protect("main")
    for topic in ("travel", "parking"):
        steps.run(pushed := team.push(help_desk.reworded(topic)))
        assert github.git("rev-parse", "rbot-upkeep^") == pushed.sha == tip(github, "main")
    assert list(github.pulls) == [1]
    steps.run(team.push(help_desk.project()))
    assert github.pulls[1].closed_at

    steps.run(team.push(help_desk.reworded("travel")))
    steps.run(trigger := team.synchronize(2))
    assert github.conclusions(tip(github, "rbot-upkeep")) == {"rbot": "success"}
    assert tip(github, "rbot-upkeep") == head(trigger) and github.comments == []
    steps.run(team.merge(2))
    assert_lock_is_current(team, "main")
    assert list(github.pulls) == [1, 2]


def test_the_standing_pull_request_makes_way_for_one_that_gets_the_lock(github, team, steps):
    establish(team)
    github.protect("main")
    steps.run(team.push(help_desk.reworded("travel")))
    steps.run(team.propose(WIDER))
    assert github.pulls[1].closed_at and "conflict with #2" in github.pulls[1].body
    team.close(2)
    steps.run(team.on_main("schedule"))
    assert github.pulls[3].branch == "rbot-upkeep" and not github.pulls[3].closed_at


def test_a_standing_pull_request_respects_what_people_did(github, team):
    main = team.push({"a.md": ""}).sha
    standing = StandingPull(connect(github.api_url, FULL_NAME, github.token()), "rbot/x", "main")

    def propose(name):
        return standing.propose(Proposal(name, "Title", "Body", main, {"a.md": name.encode()}))

    assert propose("one") == propose("one") == 1 and len(github.pushed_bytes) == 1
    team.close(1)
    assert propose("one") is None and propose("two") == 2
    standing.withdraw("Gone.")
    github.actions_may_open_pulls = False
    with pytest.raises(Refused, match="allow Actions to create"):
        propose("two")
    github.actions_may_open_pulls = True
    assert propose("two") == 3
    theirs = team.push({"a.md": "mine"}, "rbot/x").sha
    with pytest.raises(Refused, match="leaves it alone"):
        propose("three")
    assert tip(github, "rbot/x") == theirs


def test_only_the_schedule_follows_a_lock_commit_that_was_rebased_in(github, team, steps):
    team.push({"a.md": ""})
    message = "Refresh\n\nRbot-Lock: retrieval.lock"
    pushed = team.push({"retrieval.lock": LOCK.replace("10", "9")}, message=message)
    steps.send(PASSING, pushed, {"commit.lock": LOCK})
    assert tip(github, "main") == pushed.sha
    steps.send(PASSING, team.on_main("schedule"), {"commit.lock": LOCK})
    assert github.git("show", "main:retrieval.lock") == LOCK.strip()


def test_the_written_schedule_refreshes_the_lock(team, actions):
    establish(team)
    team.push(help_desk.reworded("travel"))
    run = actions.run(workflow("rbot-schedule"), team.on_main("schedule"))
    assert run.results == {"measure": "success", "publish": "success"}, run.log
    assert_lock_is_current(team, "main")


def test_real_history_as_overlapping_pull_requests_has_no_conflict(github, team, steps, data):
    """Each commit is opened before the one before it is merged, unless git cannot do that."""
    git(team.clone, "fetch", str(data / "history/httpx.bundle"), "HEAD")
    first, *commits = git(team.clone, "rev-list", "--reverse", "FETCH_HEAD").split()
    git(team.clone, "reset", "--hard", first)
    config = 'corpus = "docs"\nqueries = "queries.jsonl"\n[chunker]\ntype = "recursive"\nsize = 800'
    team.commit({"rbot.toml": config})
    rbot(team, "snapshot")
    team.commit({})
    team.push_head("main")

    def opened(commit):
        team.switch(commit[:8] + "-docs")
        command = ["git", "-c", "user.name=T", "-c", "user.email=t@t", "cherry-pick", "-n", commit]
        if subprocess.run(command, cwd=team.clone, capture_output=True).returncode:
            git(team.clone, "reset", "--hard")
            return None
        team.commit({})
        team.push_head(branch := commit[:8] + "-docs")
        number = github.open_pull(branch).number
        steps.run(trigger := team.synchronize(number))
        assert tip(github, branch) == head(trigger)
        return number

    waiting, overlaps = opened(commits[0]), 0
    for commit in commits[1:]:
        early = opened(commit)
        steps.run(team.merge(waiting))
        waiting, overlaps = early or opened(commit), overlaps + bool(early)
    team.merge(waiting)
    steps.run(team.on_main("schedule"))
    assert_lock_is_current(team, "main")
    assert overlaps >= 48
