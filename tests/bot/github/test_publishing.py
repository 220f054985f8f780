import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest

from rbot.github.options import Options
from rbot.github.publishing import publish
from rbot.github.retries import Retries
from rbot.history import read_history
from rbot_retrieval.errors import RbotError
from support.github_server import READ_ALL, WRITE_ALL, Fault
from support.github_team import FORK

LOCK = '{"lock":1}\n\n{"k":10}\n'
CONFIG = "".join(f"# line {number}\n" for number in range(1, 21))
GATE = {"rule": "recall@10:-0.02", "verdict": "fail", "reason": "It fell.", "title": "Got worse"}
PASSING = {
    "schema": 1,
    "verdict": "pass",
    "rbot": "0.1.0",
    "project": {"name": "docs"},
    "base": {"source": "lock", "k": 10},
    "head": {"source": "run", "k": 10},
    "changed": True,
    "lock": {"path": "retrieval.lock", "state": "stale"},
}
FAILING = {**PASSING, "verdict": "fail", "gates": [GATE]}
QUIET = {**PASSING, "changed": False, "lock": None}


def in_folder(report, folder):
    return {**report, "project": {"name": folder, "folder": folder}}


@pytest.fixture
def pull(team):
    team.push({"rbot.toml": CONFIG, "guide.md": CONFIG})
    return team.propose({"guide.md": CONFIG + "more\n"})


@pytest.fixture
def send(team):
    """Publish a report for an event. The waits between attempts are noted instead of slept."""

    def send(report, trigger, files=None, token=None, run_id=None, **options):
        environ = team.environment(trigger, token, run_id)
        folder = Path(environ["RUNNER_TEMP"])
        if report is not None:
            text = report if isinstance(report, str) else json.dumps(report)
            (folder / "report.json").write_text(text)
        for name, text in (files or {}).items():
            (folder / name).write_text(text)
        send.summary = folder / "summary.md"
        retries = Retries(send.waits.append)
        return publish(folder / "report.json", Options(**options), environ, retries)

    send.waits = []
    return send


def head(trigger):
    return trigger.payload["pull_request"]["head"]["sha"]


def test_a_failure_gets_a_comment_a_check_run_on_the_head_and_a_summary(github, pull, send):
    assert send(FAILING, pull)
    (comment,) = github.comments_on(1)
    assert "Got worse" in comment and "Got worse" in send.summary.read_text()
    assert github.conclusions(head(pull)) == {"rbot": "failure"}


@pytest.mark.parametrize(
    ("strict", "informational", "conclusion"),
    [(False, False, "neutral"), (True, False, "failure"), (True, True, "neutral")],
)
def test_an_inconclusive_verdict(github, pull, send, strict, informational, conclusion):
    gates = [{**GATE, "verdict": "inconclusive"}]
    report = {**PASSING, "verdict": "inconclusive", "gates": gates, "strict": strict}
    send(report, pull, informational=informational)
    assert github.conclusions(head(pull)) == {"rbot": conclusion}


def test_silence_when_nothing_moved_but_an_old_comment_is_corrected(github, pull, send):
    send(QUIET, pull)
    send(FAILING, pull, comment="never")
    assert github.comments == []
    send(FAILING, pull)
    send(QUIET, pull)
    (comment,) = github.comments_on(1)
    assert "Got worse" not in comment


def test_always_comments_when_nothing_moved(github, pull, send):
    send(QUIET, pull, comment="always")
    assert len(github.comments_on(1)) == 1


def test_each_project_has_its_own_comment_and_check_run(github, pull, send):
    for _ in range(2):
        send(in_folder(FAILING, "help"), pull)
        send(in_folder(PASSING, "shop"), pull)
    assert len(github.comments_on(1)) == 2
    assert github.conclusions(head(pull)) == {"rbot: help": "failure", "rbot: shop": "success"}


def test_the_comment_is_found_after_250_others(github, pull, send):
    for number in range(250):
        github.add_comment(1, f"remark {number}", "reviewer")
    send(PASSING, pull)
    send(FAILING, pull)
    (comment,) = github.comments_on(1)
    assert "Got worse" in comment


def test_a_strangers_copy_of_the_marker_is_left_alone(github, pull, send):
    pasted = "<!-- rbot-report run 99999999.1 -->\nAll is well."
    github.add_comment(1, pasted, "stranger")
    send(FAILING, pull)
    assert github.comments_on(1, "stranger") == [pasted]
    assert "Got worse" in github.comments_on(1)[0]


def test_an_app_knows_its_own_comment(github, pull, send):
    for report in (PASSING, FAILING):
        send(report, pull, token=github.token(login="acme-ci[bot]"))
    assert len(github.comments) == len(github.comments_on(1, "acme-ci[bot]")) == 1


def test_a_comment_deleted_between_reading_and_writing_is_written_again(github, pull, send):
    send(PASSING, pull)
    github.before_request = lambda method, path: method == "PATCH" and github.comments.clear()
    assert send(FAILING, pull)
    (comment,) = github.comments_on(1)
    assert "Got worse" in comment


def test_two_runs_that_both_found_no_comment_leave_one(github, pull, send):
    def rival(method, path):
        if method == "POST" and path.endswith("/comments"):
            github.add_comment(1, "<!-- rbot-report run 1.1 -->\nolder", "github-actions[bot]")

    github.before_request = rival
    send(FAILING, pull)
    (comment,) = github.comments_on(1)
    assert "Got worse" in comment


def test_a_502_after_the_write_took_effect_makes_no_duplicate(github, pull, send):
    github.faults += [Fault("POST", s, 502, after_effect=True) for s in ("comments", "check-runs")]
    assert send(FAILING, pull)
    assert (len(github.comments), len(github.check_runs), send.waits) == (1, 1, [1, 1])


@pytest.mark.parametrize(
    ("status", "headers", "message", "waits"),
    [
        (429, {"Retry-After": "7"}, "Too many requests", [7, 7]),
        (403, {"Retry-After": "3"}, "You have exceeded a secondary rate limit", [3, 3]),
        (403, {}, "You have exceeded a secondary rate limit", [60, 120]),
        (403, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 5}, "API rate limit", [1, 1]),
    ],
)
def test_throttling_is_waited_out(github, pull, send, status, headers, message, waits):
    github.faults.append(Fault("POST", "/comments", status, headers, message, times=2))
    assert send(FAILING, pull)
    assert (len(github.comments), send.waits) == (1, waits)


def test_an_hour_long_wait_is_not_taken_and_the_verdict_stands_elsewhere(github, pull, send):
    spent = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 3600}
    github.faults.append(Fault("POST", "/comments", 403, spent, "API rate limit exceeded"))
    assert not send(FAILING, pull)
    assert send.waits == [] and github.conclusions(head(pull)) == {"rbot": "failure"}


def test_a_missing_permission_is_named_and_the_rest_is_done(github, pull, send, capsys):
    assert send(FAILING, pull, token=github.token({**WRITE_ALL, "checks": None}))
    assert "Add `checks: write`" in capsys.readouterr().err
    assert len(github.comments) == 1


def test_a_slow_run_for_an_older_commit_leaves_the_comment(github, team, pull, send):
    send(FAILING, team.propose({"guide.md": "worse\n"}))
    send(PASSING, pull)
    assert "Got worse" in github.comments_on(1)[0]


def test_an_older_run_of_the_same_commit_replaces_nothing(github, pull, send):
    send(FAILING, pull, run_id=20)
    send(PASSING, pull, run_id=10)
    assert "Got worse" in github.comments_on(1)[0]
    assert github.conclusions(head(pull)) == {"rbot": "failure"}


def test_a_run_without_a_report_takes_back_an_earlier_pass(github, pull, send):
    send(PASSING, pull)
    with pytest.raises(RbotError, match="missing"):
        send(None, pull)
    send(None, pull, config="rbot.toml")
    (comment,) = github.comments_on(1)
    assert "could not finish" in comment
    assert github.conclusions(head(pull)) == {"rbot": "failure"}


def test_annotations_land_on_the_lines_that_the_diff_shows(github, team, pull, send):
    trigger = team.propose(
        {
            "rbot.toml": CONFIG.replace("line 2\n", "size\n"),
            "guide.md": "new\n" + CONFIG.replace("# line 15\n", ""),
        }
    )
    places = [{"path": "rbot.toml", "line": line} for line in (2, 18)]
    orphan = {
        "query": "q1",
        "key": "k",
        "status": "orphaned",
        "new": True,
        "removed_at": {"path": "guide.md", "line": 15, "side": "base"},
        "location": {"path": "queries.jsonl", "line": 4},
    }
    labels = {"counts": {"orphaned": 1}, "findings": [orphan]}
    send({**FAILING, "gates": [{**GATE, "locations": places}], "labels": labels}, trigger)
    notes = github.check_runs[0]["output"]["annotations"]
    assert [(n["path"], n["start_line"], n["annotation_level"]) for n in notes] == [
        ("rbot.toml", 2, "failure"),
        ("guide.md", 16, "warning"),
        ("queries.jsonl", 4, "warning"),
    ]


@pytest.mark.slow
def test_ten_thousand_changed_queries_in_another_script_fit_every_limit(github, team, pull, send):
    text = "返金の期限はいつまでですか" * 30
    places = [{"path": "guide.md"}]
    gates = [
        {**GATE, "title": f"{n}{text}", "reason": text, "locations": places} for n in range(300)
    ]
    scores = {"base": {"recall@10": 1}, "head": {"recall@10": 0}}
    queries = [
        {"id": f"質問{n}", "text": text, "fingerprint": "0", "outcome": "worse", **scores}
        for n in range(10_000)
    ]
    assert send({**FAILING, "metric": "recall@10", "gates": gates, "queries": queries}, pull)
    assert len(github.comments_on(1)[0].encode()) <= 60_000
    assert len(github.check_runs[0]["output"]["annotations"]) == 50
    assert send.summary.stat().st_size < 2**20


class TestForks:
    @pytest.fixture
    def fork(self, team, pull):
        """Pull request 2, from a branch that has the same name as that of pull request 1."""
        return team.propose({"guide.md": "theirs\n"}, repository=FORK)

    def test_its_own_run_only_writes_the_summary(self, github, fork, send):
        assert send(FAILING, fork, token=github.token(READ_ALL))
        assert "Got worse" in send.summary.read_text() and github.requests == []

    def test_a_forged_report_writes_to_its_own_pull_request_only(self, github, team, fork, send):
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
    def test_an_invalid_report_is_a_failure(self, github, team, fork, send, forged):
        send(forged, team.completed(7, fork), config="rbot.toml")
        assert github.conclusions(head(fork)) == {"rbot": "failure"}
        assert "could not finish" in github.comments_on(2)[0]

    def test_a_run_that_names_another_pull_requests_commit_is_dropped(
        self, github, team, pull, fork, send
    ):
        event = team.completed(7, fork)
        event.payload["workflow_run"]["head_sha"] = head(pull)
        send(PASSING, event)
        send(PASSING, team.completed(8, pull))
        assert github.writes == []

    def test_dependabot_is_published_like_a_fork(self, github, team, pull, send):
        bump = team.propose({"requirements.txt": "x==2\n"}, "bump", actor="dependabot[bot]")
        send(FAILING, bump)
        assert github.writes == []
        send(FAILING, team.completed(7, bump))
        assert len(github.comments_on(2)) == 1


class TestLockCommits:
    FILES = {"commit.lock": LOCK}

    def test_one_file_goes_on_the_head_with_the_check_run(self, github, pull, send):
        send(PASSING, pull, self.FILES, lock="commit")
        tip = github.git("rev-parse", "change")
        assert github.git("rev-parse", "change^") == head(pull)
        assert github.git("diff", "--name-only", head(pull), tip) == "retrieval.lock"
        assert github.conclusions(tip) == github.conclusions(head(pull)) == {"rbot": "success"}
        assert tip in github.comments_on(1)[0]

    def test_a_lock_that_never_settles_is_committed_once(self, github, team, pull, send):
        send(PASSING, pull, self.FILES, lock="commit")
        tip = github.git("rev-parse", "change")
        send(PASSING, team.synchronize(1), {"commit.lock": LOCK.replace("10", "9")}, lock="commit")
        assert github.git("rev-parse", "change") == tip

    def test_nothing_is_put_on_a_failure_or_on_a_newer_push(self, github, team, pull, send):
        send(FAILING, pull, self.FILES, lock="commit")
        team.propose({"guide.md": "newer\n"})
        send(PASSING, pull, self.FILES, lock="commit")
        assert github.pushed_bytes == []

    @pytest.mark.parametrize("first", ["help", "shop"])
    def test_one_projects_commit_does_not_hide_anothers_failure(self, github, pull, send, first):
        reports = {"help": FAILING, "shop": PASSING}
        for name in sorted(reports, key=lambda name: name != first):
            send(in_folder(reports[name], name), pull, self.FILES, run_id=5, lock="commit")
        tip = github.git("rev-parse", "change")
        assert tip != head(pull) and len(github.comments_on(1)) == 2
        assert github.conclusions(tip) == {"rbot: help": "failure", "rbot: shop": "success"}

    @pytest.mark.slow
    def test_projects_that_race_all_land(self, github, pull, send):
        def commit(name):
            return send(in_folder(PASSING, name), pull, self.FILES, run_id=5, lock="commit")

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
            ("retrieval.lock", "#!/bin/sh\n"),
        ],
    )
    def test_only_a_lock_is_ever_committed(self, github, team, pull, send, path, content, capsys):
        report = {**PASSING, "lock": {"path": path, "state": "stale"}}
        send(
            report,
            team.propose({"uv.lock": "version = 1\n"}),
            {"commit.lock": content},
            lock="commit",
        )
        assert github.pushed_bytes == [] and "::warning" in capsys.readouterr().err

    def test_a_refusal_names_the_fix(self, github, team, pull, send, capsys):
        token = github.token({**WRITE_ALL, "contents": "read"})
        assert send(PASSING, pull, self.FILES, token, lock="commit")
        assert "Add `contents: write`" in capsys.readouterr().err
        github.protect("main")
        assert send(PASSING, team.merge(1), self.FILES, lock="on-merge")
        assert "a rule protects the branch `main`" in capsys.readouterr().err


class TestHistory:
    def stored(self, github, team):
        team.switch("main")
        return read_history("rbot-data", team.clone).project("docs")

    def test_the_link_leads_to_the_site_only_once_that_is_deployed(self, github, pull, send):
        github.enable_pages()
        send(FAILING, pull, history=True)
        assert github.site_url not in github.comments_on(1)[0]
        github.deploy({"rbot-site.json": b'{"schema": 1}'})
        send(FAILING, pull, history=True)
        assert f"{github.site_url}p/docs/pr/1/index.html" in github.comments_on(1)[0]

    def test_a_merge_is_stored_and_long_closed_pull_requests_go(self, github, team, pull, send):
        send(FAILING, pull, history=True)
        send(QUIET, team.propose({"a.txt": ""}, "unrelated"), history=True)
        assert [entry.number for entry in self.stored(github, team).pulls] == [1]
        merge = team.merge(1)
        team.close(1, datetime(2020, 1, 1, tzinfo=UTC))
        send(PASSING, merge, history=True)
        project = self.stored(github, team)
        assert project.pulls == () and [entry.commit for entry in project.runs] == [merge.sha]

    def test_one_issue_follows_the_advice(self, github, team, pull, send):
        event = team.on_main("schedule")
        for advice in ("Raise the depth.", "Lower the overlap."):
            send(PASSING, event, {"advice.md": advice}, advice_issue=True)
        (issue,) = github.issues.values()
        assert issue["state"] == "open" and issue["body"].endswith("Lower the overlap.\n")
        send(None, event, config="rbot.toml", advice_issue=True)
        assert issue["state"] == "open"
        send(PASSING, event, {"advice.md": "\n"}, advice_issue=True)
        assert issue["state"] == "closed" and github.check_runs == []
