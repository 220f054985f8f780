"""A verdict holds for one pull request and its base, although a check run is a commit's."""

import json
import re
from itertools import permutations

import pytest

from support import help_desk
from support.github_reports import FAILING, PASSING, head
from support.github_scenes import establish, tip, workflow
from support.github_team import FORK

pytestmark = pytest.mark.slow


@pytest.fixture
def stacked(github, team, pull):
    """Pull request 2: the same branch as 1, into another base."""
    team.push({"other.md": ""}, "stack")
    github.open_pull("change", base="stack")
    return team.synchronize(2)


def required(github, trigger):
    return github.conclusions(head(trigger)).get("rbot")


def status(github, commit):
    """What is left for a branch's rule once a later run of the workflow hides the check runs."""
    return github.statuses.get(commit, {}).get("rbot")


def test_the_check_runs_and_then_ends_in_place(github, pull, steps):
    steps.start(pull, 1)
    assert (required(github, pull), status(github, head(pull))) == ("in_progress", "pending")
    steps.send(PASSING, pull, run_id=1)
    steps.start(pull, 1)
    assert [run["conclusion"] for run in github.check_runs] == ["success"]
    assert status(github, head(pull)) == "success"


@pytest.mark.parametrize("failing", [1, 2])
def test_a_pass_on_one_base_never_covers_a_failure_on_another(
    github, pull, stacked, steps, failing
):
    triggers, seen = {1: pull, 2: stacked}, []
    github.before_request = lambda *_: seen.extend(
        [required(github, pull), status(github, head(pull))]
    )
    for order in permutations([("start", 1), ("end", 1), ("start", 2), ("end", 2)]):
        if any(order.index(("end", n)) < order.index(("start", n)) for n in triggers):
            continue
        github.check_runs.clear()
        github.statuses.clear()
        for act, number in order:
            if act == "start":
                steps.start(triggers[number], number)
            else:
                steps.send(
                    FAILING if number == failing else PASSING, triggers[number], None, number
                )
            # Only main's own pass may show before the other's review has begun.
            if failing == 2 and order.index((act, number)) <= order.index(("start", 2)):
                seen.clear()
        assert required(github, pull) == status(github, head(pull)) == "failure", order
        assert "success" not in seen, order


def test_the_check_is_green_once_both_pass_or_the_other_is_closed(
    github, team, pull, stacked, steps
):
    steps.send(PASSING, pull)
    steps.send(FAILING, stacked)
    steps.send(PASSING, stacked)
    assert required(github, pull) == "success"
    steps.send(FAILING, stacked)
    steps.start(pull, run := github.next_id())
    steps.send(PASSING, pull, run_id=run)
    assert required(github, pull) == "failure"
    team.close(2)
    steps.send(PASSING, pull)
    assert required(github, pull) == "success"


def test_a_new_base_takes_the_verdict_back_and_a_slow_run_does_not_restore_it(
    github, team, pull, steps
):
    steps.send(PASSING, pull, run_id=1)
    team.push({}, "release")
    moved = team.edit(1, base="release")
    steps.start(moved, 3)
    steps.send(PASSING, pull, run_id=4)
    assert (required(github, pull), status(github, head(pull))) == ("in_progress", "pending")
    steps.send(FAILING, moved, run_id=3)
    assert required(github, pull) == "failure"


def test_a_forks_report_goes_to_the_pull_request_whose_base_it_had(github, team, pull, steps):
    fork = team.propose({"guide.md": "theirs\n"}, repository=FORK)
    stack = team.push({"other.md": ""}, "stack").sha
    github.open_pull("change", FORK, base="stack", head=head(fork))
    for run, (report, base) in enumerate([(FAILING, github.tip("main")), (PASSING, stack)], 1):
        based = {**report, "base": {**report["base"], "commit": base}}
        steps.send(based, team.completed(run, fork), run_id=run)
    assert required(github, fork) == "failure"
    assert "❌" in github.comments_on(2)[0] and "❌" not in github.comments_on(3)[0]


@pytest.fixture
def on_a_harmful_base(github, team):
    """Pull request 1 is harmless to the branch below it, which harms main."""
    establish(team)
    team.push(help_desk.harmful(), "stack")
    team.commit({"README.md": "Ours.\n"})
    team.push_head("change")
    github.open_pull("change", base="stack")
    return team.synchronize(1)


def test_a_new_base_is_reviewed_though_the_merge_commit_is_the_old_ones(
    github, team, steps, on_a_harmful_base
):
    steps.run(on_a_harmful_base)
    assert github.conclusions(reviewed := tip(github)) == {"rbot": "success"}
    main = team.push({"other.md": ""}).sha
    artifact = steps.run(team.edit(1, base="main"))
    assert github.conclusions(reviewed) == {"rbot": "failure"}
    assert json.loads((artifact / "report.json").read_text())["base"]["commit"] == main
    # GitHub does not have the merge commit that the job made.
    linked = set(re.findall(r"/blob/(\w+)/", github.comments_on(1)[0]))
    assert reviewed in linked and linked <= {reviewed, main} and github.review_comments
    steps.command(1, "/rbot accept Small chunks suit the new model.")
    assert github.conclusions(tip(github)) == {"rbot": "success"}


def test_a_shallow_private_checkout_is_merged_into_its_new_base(
    github, team, actions, on_a_harmful_base
):
    github.private = True
    run = actions.run(workflow(), team.edit(1, base="main"))
    assert run.results == {"start": "success", "review": "failure", "publish": "success"}, run.log
    assert github.conclusions(tip(github)) == {"rbot": "failure"}
    assert "/rbot accept" in github.comments_on(1)[0]


def test_a_conflict_with_the_new_base_is_no_pass(github, team, steps, on_a_harmful_base, capsys):
    team.push({"README.md": "Theirs.\n"})
    steps.run(team.edit(1, base="main"))
    assert github.conclusions(tip(github)) == {"rbot": "failure"}
    assert "Merge `main` into the branch" in capsys.readouterr().err


def test_the_merge_commit_of_an_earlier_push_is_not_taken_for_the_head(github, team, steps):
    establish(team)
    earlier = team.propose({"README.md": ""})
    trigger = team.propose(help_desk.harmful())
    trigger.sha = earlier.sha
    steps.run(trigger)
    assert required(github, trigger) == "failure" and "/rbot accept" in github.comments_on(1)[0]


def test_a_verdict_arrives_though_another_app_started_the_check(github, pull, steps, send):
    steps.start(pull, 1)
    assert send(FAILING, pull, token=github.token(login="ours[bot]"), run_id=1)
    assert required(github, pull) == "failure"
