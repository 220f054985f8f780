import pytest

from rbot.github.event import event_base, foreign_output
from rbot.vcs.remote import Remote
from rbot_retrieval.system.errors import RbotError
from support.github_server import git
from support.repository import Repository


@pytest.fixture
def start(team):
    return team.push({"a.md": "one"}).sha


@pytest.fixture
def base_of(github, team, tmp_path):
    """The base that is found for an event, in a checkout one commit deep."""
    folder = tmp_path / "checkout"

    def find(trigger, checked_out=None, variables=None):
        if not folder.exists():
            folder.mkdir()
            git(folder, "init")
            git(folder, "fetch", "--depth=1", github.bare.as_uri(), checked_out or trigger.sha)
            git(folder, "checkout", "--detach", "FETCH_HEAD")
            git(folder, "remote", "add", "origin", f"{github.url}/acme/search.git")
        base = event_base(team.environment(trigger) | (variables or {}), folder)
        assert base is None or git(folder, "cat-file", "-t", base) == "commit"
        return base

    return find


def test_the_base_is_the_merge_commits_first_parent_though_the_event_lags(team, start, base_of):
    team.propose({"b.md": "two"})
    moved = team.push({"c.md": "three"}).sha
    trigger = team.synchronize(1)
    trigger.payload["pull_request"]["base"]["sha"] = start
    assert base_of(trigger) == moved


@pytest.mark.slow
def test_a_checkout_of_the_head_is_compared_with_the_merge_base(team, start, base_of):
    team.propose({"b.md": "two"})
    head = team.push({"b.md": "more"}, "change").sha
    team.push({"c.md": "three"})
    assert base_of(team.synchronize(1), checked_out=head) == start


@pytest.mark.slow
def test_a_head_that_is_itself_a_merge_is_not_taken_for_githubs(team, start, base_of):
    team.propose({"b.md": "two"})
    moved = team.push({"c.md": "three"}).sha
    team.switch("change")
    git(team.clone, "merge", "--no-edit", "origin/main")
    head = team.push_head("change").sha
    assert base_of(team.synchronize(1), checked_out=head) == moved


@pytest.mark.slow
def test_a_checkout_of_the_base_branch_is_refused(team, start, base_of):
    with pytest.raises(RbotError, match="does not hold pull request 1"):
        base_of(team.propose({"b.md": "two"}), checked_out=start)


@pytest.mark.slow
def test_a_private_base_needs_the_token_and_the_error_says_so(github, team, start, base_of):
    github.private = True
    trigger = team.propose({"b.md": "two"})
    with pytest.raises(RbotError, match="fetch-depth: 0"):
        base_of(trigger)
    remote = Remote(f"{github.url}/acme/search.git", github.token({"contents": "read"}))
    assert base_of(trigger, variables=remote.environment()) == start
    assert base_of(trigger) == start


@pytest.mark.slow
def test_a_queue_entry_is_compared_with_what_it_builds_on(team, start, base_of):
    team.propose({"b.md": "two"})
    assert base_of(team.enqueue(1)) == start


@pytest.mark.slow
def test_a_push_of_two_commits_is_compared_with_the_commit_before_both(team, start, base_of):
    team.commit({"b.md": "two"})
    team.commit({"c.md": "three"})
    assert base_of(team.push_head("main")) == start


@pytest.mark.slow
def test_a_new_branch_is_compared_with_where_it_left_the_default_branch(team, start, base_of):
    team.commit({"b.md": "two"})
    team.commit({"c.md": "three"})
    trigger = team.push_head("feature")
    team.push({"d.md": "four"})
    assert base_of(trigger) == start


@pytest.mark.slow
def test_a_force_push_whose_old_commit_is_gone_falls_back_to_the_parent(team, start, base_of):
    trigger = team.push({"b.md": "two"})
    trigger.payload |= {"forced": True, "before": "f" * 40}
    assert base_of(trigger) == start


@pytest.mark.slow
def test_the_first_commit_has_no_base(team, base_of):
    assert base_of(team.push({"a.md": "one"})) is None


@pytest.mark.slow
def test_other_events_and_other_machines_have_no_base(team, start, base_of, tmp_path):
    assert base_of(team.on_main("issue_comment")) is None
    assert event_base({}, tmp_path) is None


@pytest.mark.slow
def test_pull_request_target_is_refused(team, start, base_of):
    trigger = team.propose({"b.md": "two"})
    trigger.name = "pull_request_target"
    with pytest.raises(RbotError, match="secrets"):
        base_of(trigger)


def test_workflow_commands_are_switched_on_again_after_an_error(capsys):
    with pytest.raises(KeyError), foreign_output({"GITHUB_ACTIONS": "true"}):
        raise KeyError
    stop, resume = capsys.readouterr().err.split()
    assert resume == f"::{stop.removeprefix('::stop-commands::')}::"
    with foreign_output({}):
        pass
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("command", [["check", "--base", "HEAD"], ["snapshot"]])
def test_no_command_runs_a_pipeline_on_pull_request_target(command, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_EVENT_NAME", "pull_request_target")
    done = Repository(tmp_path, git=False).rbot(*command)
    assert done.code == 2 and "secrets" in done.err
