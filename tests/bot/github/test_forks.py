import pytest

from support.github_reports import FAILING, GATE, LOCK, PASSING, head, in_folder
from support.github_server import READ_ALL
from support.github_team import FORK

pytestmark = pytest.mark.slow


@pytest.fixture
def fork(team, pull):
    """Pull request 2, from a branch that has the same name as that of pull request 1."""
    return team.propose({"guide.md": "theirs\n"}, repository=FORK)


def test_its_own_run_only_writes_the_summary(github, fork, send):
    assert send(FAILING, fork, token=github.token(READ_ALL))
    assert "Got worse" in send.summary.read_text() and github.requests == []


def test_a_forged_report_writes_to_its_own_pull_request_only(github, team, fork, send):
    places = [{"path": "../../etc/passwd", "line": 1}, {"path": "rbot.toml", "line": 1}]
    forged = {
        **in_folder(FAILING, "shop"),
        "number": 1,
        "gates": [{**GATE, "title": "<img src=x> @everyone", "locations": places}],
    }
    options = {"config": "rbot.toml", "lock": "commit", "history": True}
    assert send(forged, team.completed(7, fork), {"commit.lock": LOCK}, **options)
    (comment,) = github.comments_on(2)
    assert "<img" not in comment and "@everyone" not in comment and "runs/7" in comment
    assert github.comments_on(1) == [] and github.pushed_bytes == []
    (run,) = github.check_runs
    assert (run["name"], run["head_sha"]) == ("rbot", head(fork))
    assert run["output"]["annotations"] == []


@pytest.mark.parametrize(
    "forged",
    ["<h1>", "[" * 100_000, {**FAILING, "verdict": "pass"}, {**PASSING, "schema": 99}],
    ids=["html", "nested", "better than its gates", "newer"],
)
def test_an_invalid_report_is_a_failure(github, team, fork, send, forged):
    send(forged, team.completed(7, fork), config="rbot.toml")
    assert github.conclusions(head(fork)) == {"rbot": "failure"}
    assert "could not finish" in github.comments_on(2)[0]


def test_a_run_that_names_another_pull_requests_commit_is_dropped(github, team, pull, fork, send):
    event = team.completed(7, fork)
    event.payload["workflow_run"]["head_sha"] = head(pull)
    send(PASSING, event)
    send(PASSING, team.completed(8, pull))
    assert github.writes == []


def test_dependabot_is_published_like_a_fork(github, team, pull, send):
    bump = team.propose({"requirements.txt": "x==2\n"}, "bump", actor="dependabot[bot]")
    send(FAILING, bump)
    assert github.writes == []
    send(FAILING, team.completed(7, bump))
    assert len(github.comments_on(2)) == 1
