from datetime import UTC, datetime

import pytest

from rbot.history import read_history
from support.github_reports import FAILING, PASSING, QUIET

pytestmark = pytest.mark.slow


def stored(github, team):
    team.switch("main")
    return read_history("rbot-data", team.clone).project("docs")


def test_the_link_leads_to_the_site_only_once_that_is_deployed(github, pull, send):
    github.enable_pages()
    send(FAILING, pull, history=True)
    assert github.site_url not in github.comments_on(1)[0]
    github.deploy({"rbot-site.json": b'{"schema": 1}'})
    send(FAILING, pull, history=True)
    assert f"{github.site_url}p/docs/pr/1/index.html" in github.comments_on(1)[0]


def test_a_merge_is_stored_and_long_closed_pull_requests_go(github, team, pull, send):
    send(FAILING, pull, history=True)
    send(QUIET, team.propose({"a.txt": ""}, "unrelated"), history=True)
    assert [entry.number for entry in stored(github, team).pulls] == [1]
    merge = team.merge(1)
    team.close(1, datetime(2020, 1, 1, tzinfo=UTC))
    send(PASSING, merge, history=True)
    project = stored(github, team)
    assert project.pulls == () and [entry.commit for entry in project.runs] == [merge.sha]


def test_one_issue_follows_the_advice(github, team, pull, send):
    event = team.on_main("schedule")
    for advice in ("Raise the depth.", "Lower the overlap."):
        send(PASSING, event, {"advice.md": advice}, advice_issue=True)
    (issue,) = github.issues.values()
    assert issue["state"] == "open" and issue["body"].endswith("Lower the overlap.\n")
    send(None, event, config="rbot.toml", advice_issue=True)
    assert issue["state"] == "open"
    send(PASSING, event, {"advice.md": "\n"}, advice_issue=True)
    assert issue["state"] == "closed" and github.check_runs == []


def test_advice_too_long_for_an_issue_is_cut_at_a_line(github, team, pull, send):
    advice = "- 深さを増やす\n" * 10_000
    assert send(PASSING, team.on_main("schedule"), {"advice.md": advice}, advice_issue=True)
    (issue,) = github.issues.values()
    assert len(issue["body"].encode()) <= 60_000 and "増やす\n\nThe rest" in issue["body"]
