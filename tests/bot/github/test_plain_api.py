"""`rbot publish` with the fewest variables, against an API that knows little but what it writes."""

import json
import re

import pytest

from rbot.config.action import ActionInputs
from rbot.github.publication import publish
from rbot.github.retries import Retries
from support.github_reports import FAILING, GATE, PASSING
from support.loopback import Loopback, Response

HEAD = "1" * 40
PULL = {"number": 7, "head": {"sha": HEAD, "ref": "change"}, "base": {"sha": "2" * 40}}


class PlainApi:
    """Comments and check runs. Its replies have no `url`, and all else gets one answer."""

    def __init__(self):
        self.comments, self.check_runs = [], []
        self.unknown = Response({"message": "Not Found"}, 404)
        self.author = "github-actions[bot]"
        self.lists_check_runs = False
        self.takes_annotations = True

    def __call__(self, request):
        call = f"{request.method} {request.path.removeprefix('/repos/acme/search')}"
        if call == "GET /issues/7/comments":
            return self.comments
        if call == "POST /issues/7/comments":
            number = max((comment["id"] for comment in self.comments), default=0) + 1
            self.comments.append({"id": number, "user": {"login": self.author}, **request.json})
            return Response(self.comments[-1], 201)
        if found := re.fullmatch(r"(PATCH|DELETE) /issues/comments/(\d+)", call):
            (comment,) = [each for each in self.comments if each["id"] == int(found[2])]
            self.comments.remove(comment) if found[1] == "DELETE" else comment.update(request.json)
            return comment
        if call == "POST /check-runs":
            if request.json["output"]["annotations"] and not self.takes_annotations:
                return Response({"message": "Validation Failed"}, 422)
            self.check_runs.append({"id": len(self.check_runs), "details_url": "", **request.json})
            return Response(self.check_runs[-1], 201)
        if call == f"GET /commits/{HEAD}/check-runs" and self.lists_check_runs:
            return {"total_count": len(self.check_runs), "check_runs": self.check_runs[::-1]}
        return self.unknown

    @property
    def conclusions(self):
        return [(run["name"], run["conclusion"]) for run in self.check_runs]


@pytest.fixture
def api(tmp_path):
    api = PlainApi()

    def send(report, event=None, name="pull_request", options=None, **variables):
        (tmp_path / "event.json").write_text(json.dumps(event or {"pull_request": PULL}))
        (tmp_path / "report.json").write_text(json.dumps(report))
        environ = {
            "GITHUB_EVENT_NAME": name,
            "GITHUB_EVENT_PATH": str(tmp_path / "event.json"),
            "GITHUB_REPOSITORY": "acme/search",
            "GITHUB_SERVER_URL": server.url,
            "GITHUB_API_URL": server.url,
            "GITHUB_TOKEN": "token",
            **variables,
        }
        retries = Retries(lambda seconds: None)
        return publish(tmp_path / "report.json", options or ActionInputs(), environ, retries)

    api.send = send
    with Loopback(api) as server:
        yield api


@pytest.mark.parametrize(
    "unknown",
    [
        Response({"message": "Not Found"}, 404),
        Response(b"", 405),
        Response(b"<h1>Unsupported method</h1>", 501),
        Response({}),
        Response([]),
        Response(b"<h1>Welcome</h1>"),
    ],
    ids=["404", "405", "501", "object", "list", "page"],
)
def test_endpoints_that_are_not_there_cost_neither_comment_nor_verdict(api, unknown):
    api.unknown = unknown
    assert api.send(PASSING) and api.send(FAILING)
    (comment,) = api.comments
    assert "Got worse" in comment["body"] and "runs/0" not in str([comment, api.check_runs])
    assert api.conclusions == [("rbot", "success"), ("rbot", "failure")]
    assert {run["head_sha"] for run in api.check_runs} == {HEAD}


def test_while_reads_fail_a_failure_is_still_told_and_a_pass_waits(api):
    api.unknown = Response({"message": "Server Error"}, 500)
    assert not api.send(PASSING) and not api.send(FAILING)
    (comment,) = api.comments
    assert "Got worse" in comment["body"] and api.conclusions == [("rbot", "failure")]


@pytest.mark.parametrize(
    ("repository", "comments"), [({"fork": False}, 1), ({"fork": True}, 0), (None, 0)]
)
def test_only_an_event_that_tells_of_a_fork_is_taken_for_one(api, repository, comments):
    api.send(FAILING, {"number": 7, "pull_request": {"head": {"sha": HEAD, "repo": repository}}})
    assert len(api.comments) == comments


def test_a_token_that_cannot_ask_its_name_learns_it_from_its_comment(api):
    api.author = "acme-ci[bot]"
    api.send(FAILING, GITHUB_RUN_ID="2")
    api.send(PASSING, GITHUB_RUN_ID="1")
    (comment,) = api.comments
    assert "Got worse" in comment["body"]


def test_a_second_result_of_one_run_replaces_the_first(api):
    api.lists_check_runs = True
    for report in (PASSING, PASSING, FAILING, FAILING, PASSING):
        api.send(report)
    assert [conclusion for _, conclusion in api.conclusions] == ["success", "failure", "success"]


def test_the_newest_of_several_check_runs_is_the_one_that_counts(api):
    api.lists_check_runs = True
    for run, report in (("1", PASSING), ("3", FAILING), ("2", PASSING)):
        api.send(report, GITHUB_RUN_ID=run)
    assert api.conclusions[-1] == ("rbot", "failure")


def test_a_push_to_the_branch_cannot_turn_its_pull_request_green(api):
    api.send(FAILING, GITHUB_RUN_ID="1")
    api.send(PASSING, {"ref": "refs/heads/change", "after": HEAD}, "push", GITHUB_RUN_ID="2")
    assert api.conclusions == [("rbot", "failure"), ("rbot (push)", "success")]


@pytest.mark.parametrize("taken", [True, False])
def test_annotations_need_no_diff_and_their_refusal_leaves_the_verdict(api, taken):
    api.takes_annotations = taken
    report = {**FAILING, "gates": [{**GATE, "locations": [{"path": "rbot.toml", "line": 2}]}]}
    assert api.send(report)
    assert api.conclusions == [("rbot", "failure")]
    assert len(api.check_runs[0]["output"]["annotations"]) == taken


def test_a_crash_in_the_history_leaves_the_verdict(api, monkeypatch, capsys):
    def store(*arguments):
        raise OSError("No space left on device")

    monkeypatch.setattr("rbot.github.publication.store", store)
    assert not api.send(FAILING, options=ActionInputs(history=True))
    assert len(api.comments) == len(api.check_runs) == 1
    assert "No space left" in capsys.readouterr().err


def test_with_one_job_dependabots_run_publishes_since_no_other_will(api):
    assert api.send(FAILING, options=ActionInputs(mode="all"), GITHUB_ACTOR="dependabot[bot]")
    assert api.conclusions == [("rbot", "failure")] and len(api.comments) == 1
