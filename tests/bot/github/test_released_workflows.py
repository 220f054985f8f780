"""The workflows that the released `rbot init` wrote, as teams still have them."""

import pytest

from rbot.onboarding.audit import audit_workflows
from rbot.onboarding.uses import find_uses
from support import help_desk
from support.github_scenes import assert_lock_is_current, establish, rbot, tip
from support.github_tools import REPOSITORY

pytestmark = pytest.mark.slow

RELEASED = {
    f".github/workflows/{file.name}": file.read_text()
    for file in (REPOSITORY / "tests/fixtures/released-workflows").iterdir()
}


def findings(team):
    return audit_workflows(find_uses(team.clone), "rbot.toml", [], has_remote=True)


def test_they_review_and_commit_the_lock_and_offer_no_command(github, team, actions):
    establish(team)
    text = RELEASED[".github/workflows/rbot.yml"]
    run = actions.run(text, team.propose(help_desk.reworded("travel")))
    assert run.results == {"review": "success", "publish": "success"}, run.log
    assert github.conclusions(tip(github)) == {"rbot": "success"}
    assert_lock_is_current(team, "change")
    actions.run(text, team.propose(help_desk.harmful()))
    assert github.conclusions(tip(github)) == {"rbot": "failure"}
    assert "`rbot accept --reason" in github.comments_on(1)[0]


def test_doctor_says_what_they_lack_and_init_adds_it(team):
    establish(team, files=RELEASED)
    assert {finding.status for finding in findings(team)} == {"warning"}
    said = " ".join(f"{finding.message} {finding.fix}" for finding in findings(team))
    for words in ("another base", "as running", "/rbot accept", "rbot init --force --lock auto"):
        assert words in said
    rbot(team, "init", "--force", "--lock", "auto")
    assert [finding.status for finding in findings(team)] == ["ok"]
