"""The Advisor's one pull request, from advice that the publishing job does not trust."""

import json

import pytest

from support.github_reports import PASSING

pytestmark = pytest.mark.slow

KNOBS = """
[[advisor.knobs]]
file = "app.yaml"
key = "size"
values = [400, 800]
[[advisor.knobs]]
file = "app.yaml"
key = "model"
values = ["large"]
"""
SETTINGS = "size: 200  # characters\nmodel: small\nretries: 3\n"


@pytest.fixture
def week(team, send):
    team.push({"rbot.toml": KNOBS, "app.yaml": SETTINGS, "other.yaml": SETTINGS})

    def week(status="holds", *, opted=True, complete=True, chosen_on=50, **change):
        knob = {"file": "app.yaml", "key": "size", "before": 200, "after": 400} | change
        trial = {"metric": "recall@5", "chosen_on": chosen_on, "options": [], "knobs": [knob]}
        trial |= {"complete": complete, "now_work": [{"id": "q", "text": "Is @everyone in?"}]}
        tuned = dict.fromkeys(("title", "evidence", "action", "result"), "")
        tuned |= {"id": "knobs", "source": "knobs", "affected": 1, "status": status, "trial": trial}
        reliability = {"score": None, "measured": 0, "formula": "", "parts": []}
        advice = {"schema": 1, "project": "docs", "reliability": reliability}
        files = {"advice.json": json.dumps(advice | {"recommendations": [tuned]})}
        event = team.on_main("schedule")
        assert send(PASSING, event, files, config="rbot.toml", advice_pull_request=opted)

    return week


def test_one_pull_request_follows_the_advice_and_respects_being_closed(github, team, week):
    week(opted=False)
    assert not github.pulls
    week()
    week(after=800)
    week(after=800, chosen_on=77)
    (pull,) = github.pulls.values()
    assert pull.title == "Improve retrieval: size = 800" and "77 queries" in pull.body
    assert "@everyone" not in pull.body
    assert github.git("show", f"{pull.branch}:app.yaml") == SETTINGS.replace("200", "800").strip()
    week("no_gain", complete=False)
    assert not pull.closed_at
    week("no_gain")
    assert pull.closed_at
    week(after=800)
    team.close(2)
    week(after=800)
    assert [bool(each.closed_at) for each in github.pulls.values()] == [True, True]


def test_only_the_default_branchs_knobs_can_change(github, week, capsys):
    week(key="retries", before=3, after=4)
    week(file="other.yaml")
    week(key="model", before="small", after="unlisted")
    week(after="400\nretries: 9")
    assert capsys.readouterr().err.count("no knob of the default branch") == 4
    week(before=300)
    assert not github.pulls and not github.tip("rbot/tuning")
