from concurrent.futures import ThreadPoolExecutor

import pytest

from support.github_reports import FAILING, LOCK, PASSING, head, in_folder
from support.github_server import WRITE_ALL

pytestmark = pytest.mark.slow

FILES = {"commit.lock": LOCK}


def test_one_file_goes_on_the_head_with_the_check_run(github, pull, send):
    github.requires_signatures = True
    send(PASSING, pull, FILES, lock="commit")
    tip = github.git("rev-parse", "change")
    assert github.git("rev-parse", "change^") == head(pull)
    assert github.git("diff", "--name-only", head(pull), tip) == "retrieval.lock"
    assert github.conclusions(tip) == github.conclusions(head(pull)) == {"rbot": "success"}
    assert tip in github.comments_on(1)[0]


def test_a_private_repositorys_lock_is_replaced_and_its_other_files_stay(github, team, pull, send):
    github.private = True
    trigger = team.propose({"help/retrieval.lock": LOCK.replace("10", "9"), "help/a.md": "text"})
    assert send(in_folder(PASSING, "help"), trigger, FILES, lock="commit")
    assert github.git("diff", "--name-status", head(trigger), "change") == "M\thelp/retrieval.lock"


def test_a_lock_that_never_settles_is_committed_once(github, team, pull, send):
    send(PASSING, pull, FILES, lock="commit")
    tip = github.git("rev-parse", "change")
    send(PASSING, team.synchronize(1), {"commit.lock": LOCK.replace("10", "9")}, lock="commit")
    assert github.git("rev-parse", "change") == tip


def test_nothing_is_put_on_a_failure_or_on_a_newer_push(github, team, pull, send):
    send(FAILING, pull, FILES, lock="commit")
    team.propose({"guide.md": "newer\n"})
    send(PASSING, pull, FILES, lock="commit")
    assert github.pushed_bytes == []


@pytest.mark.parametrize("first", ["help", "shop"])
def test_one_projects_commit_does_not_hide_anothers_failure(github, pull, send, first):
    reports = {"help": FAILING, "shop": PASSING}
    for name in sorted(reports, key=lambda name: name != first):
        send(in_folder(reports[name], name), pull, FILES, run_id=5, lock="commit")
    tip = github.git("rev-parse", "change")
    assert tip != head(pull) and len(github.comments_on(1)) == 2
    assert github.conclusions(tip) == {"rbot: help": "failure", "rbot: shop": "success"}
    assert github.statuses[tip] == github.conclusions(tip)


def test_projects_that_race_all_land(github, pull, send):
    def commit(name):
        return send(in_folder(PASSING, name), pull, FILES, run_id=5, lock="commit")

    with ThreadPoolExecutor(4) as publishers:
        assert all(publishers.map(commit, "abcd"))
    files = github.git("diff", "--name-only", head(pull), "change").split()
    assert files == [f"{name}/retrieval.lock" for name in "abcd"]
    assert len(github.conclusions(github.git("rev-parse", "change"))) == 4


@pytest.mark.parametrize(
    ("path", "content"),
    [
        (".github/workflows/ci.yml", LOCK),
        ("../out.lock", LOCK),
        ("uv.lock", LOCK),
        ("poetry.lock", LOCK),
        ("shop/retrieval.lock", LOCK),
        ("guide.md/retrieval.lock", LOCK),
        ("retrieval.lock", "#!/bin/sh\n"),
    ],
)
def test_only_a_lock_is_ever_committed(github, team, pull, send, path, content, capsys):
    report = {**PASSING, "lock": {"path": path, "state": "stale"}}
    send(
        report,
        team.propose({"uv.lock": "version = 1\n"}),
        {"commit.lock": content},
        lock="commit",
    )
    assert github.pushed_bytes == [] and "::warning" in capsys.readouterr().err


def test_the_lock_goes_where_the_projects_own_config_says(github, team, pull, send):
    config = 'queries = "q.txt"\n[lock]\npath = "../locks/help.lock"\n[stages.a]\ntype = "plug-in"'
    trigger = team.propose({"help/rbot.toml": config, "shop/rbot.toml": ""})
    send(in_folder(PASSING, "shop"), trigger, FILES, lock="commit", config="help/rbot.toml")
    assert github.pushed_bytes == []
    report = in_folder(PASSING, "help") | {"lock": {"path": "../locks/help.lock", "state": "stale"}}
    send(report, trigger, FILES, lock="commit", config="help/rbot.toml")
    assert github.git("diff", "--name-only", head(trigger), "change") == "locks/help.lock"


def test_a_refusal_names_the_fix(github, team, pull, send, capsys):
    token = github.token({**WRITE_ALL, "contents": "read"})
    assert send(PASSING, pull, FILES, token, lock="commit")
    assert "Add `contents: write`" in capsys.readouterr().err
    github.protect("main")
    assert send(PASSING, team.merge(1), FILES, lock="on-merge")
    assert "a rule protects the branch `main`" in capsys.readouterr().err


def test_a_branch_with_a_slash_and_another_script_in_its_name(github, team, pull, send):
    trigger = team.propose({"guide.md": "new\n"}, "fix/größe#2")
    assert send(PASSING, trigger, FILES, lock="commit")
    assert github.git("rev-parse", "fix/größe#2^") == head(trigger)


@pytest.mark.parametrize(("baseline", "commits"), [("lock", True), ("run", False)])
def test_a_lock_left_by_a_reverted_edit_is_put_right(github, pull, send, baseline, commits):
    report = {**PASSING, "changed": False, "changes": {}, "base": {"source": baseline, "k": 10}}
    send(report, pull, FILES, lock="commit")
    assert bool(github.pushed_bytes) == commits


def test_a_pass_is_not_carried_to_another_file_that_copies_the_trailer(github, team, pull, send):
    later = team.push({"rbot.toml": "k = 1\n"}, "change", "Edit\n\nRbot-Lock: rbot.toml")
    send(PASSING, pull)
    assert github.conclusions(later.sha) == {}
