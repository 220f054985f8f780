"""The workflows that `rbot init` writes, under a runner that is not the tests' own."""

import pytest

from support import help_desk
from support.act import Act, is_isolated, run_isolated
from support.github_scenes import ACTION, establish, rbot, tip

pytestmark = pytest.mark.slow


def test_a_pass_a_failure_and_its_acceptance_by_comment(github, team, tmp_path, request):
    if not is_isolated():
        run_isolated(request)
        return
    github.private = True
    establish(team)
    rbot(team, "init", "--action", ACTION)
    team.commit({})
    team.push_head("main")
    act, workflows = Act(github, team, tmp_path / "act"), team.clone / ".github/workflows"

    results = act.run(workflows / "rbot.yml", team.propose(help_desk.reworded("travel"), "edit"))
    assert results == {"start": "success", "review": "success", "publish": "success"}, act.log
    assert github.conclusions(tip(github, "edit")) == {"rbot": "success"}, act.log

    results = act.run(workflows / "rbot.yml", team.propose(help_desk.harmful()))
    assert results == {"start": "success", "review": "failure", "publish": "success"}, act.log
    assert github.conclusions(tip(github)) == {"rbot": "failure"}, act.log
    assert "❌" in github.comments_on(2)[0]

    failed = tip(github)
    comment = team.comment(2, "/rbot accept Small chunks suit the new model.")
    assert act.run(workflows / "rbot-commands.yml", comment) == {"command": "success"}, act.log
    added = github.git("diff", "--name-only", failed, "change").splitlines()
    assert any(name.startswith("retrieval.accepted/") for name in added), act.log
    assert github.conclusions(tip(github)) == {"rbot": "success"}, act.log

    results = act.run(workflows / "rbot.yml", team.synchronize(2))
    assert results == {"start": "success", "review": "success", "publish": "success"}, act.log
    assert "Small chunks suit" in github.comments_on(2)[0]
