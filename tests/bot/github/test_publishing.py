import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from rbot_retrieval.system.errors import RbotError
from support.github_reports import CONFIG, FAILING, GATE, PASSING, QUIET, head, in_folder
from support.github_server import WRITE_ALL, Fault


def test_a_failure_gets_a_comment_a_check_run_on_the_head_and_a_summary(github, pull, send):
    assert send(FAILING, pull)
    (comment,) = github.comments_on(1)
    assert "Got worse" in comment and "Got worse" in send.summary.read_text()
    assert github.conclusions(head(pull)) == {"rbot": "failure"}


@pytest.mark.parametrize(
    ("strict", "informational", "conclusion"),
    [(False, False, "neutral"), (True, False, "failure"), (True, True, "neutral")],
)
@pytest.mark.slow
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


@pytest.mark.slow
def test_always_comments_when_nothing_moved(github, pull, send):
    send(QUIET, pull, comment="always")
    assert len(github.comments_on(1)) == 1


@pytest.mark.slow
def test_each_project_has_its_own_comment_and_check_run(github, pull, send):
    for _ in range(2):
        send(in_folder(FAILING, "help"), pull)
        send(in_folder(PASSING, "shop"), pull)
    assert len(github.comments_on(1)) == 2
    assert github.conclusions(head(pull)) == {"rbot: help": "failure", "rbot: shop": "success"}


@pytest.mark.slow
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


@pytest.mark.slow
def test_an_app_knows_its_own_comment(github, pull, send):
    for report in (PASSING, FAILING):
        send(report, pull, token=github.token(login="acme-ci[bot]"))
    assert len(github.comments) == len(github.comments_on(1, "acme-ci[bot]")) == 1


@pytest.mark.slow
def test_a_comment_deleted_between_reading_and_writing_is_written_again(github, pull, send):
    send(PASSING, pull)
    github.before_request = lambda method, path: method == "PATCH" and github.comments.clear()
    assert send(FAILING, pull)
    (comment,) = github.comments_on(1)
    assert "Got worse" in comment


@pytest.mark.slow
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
@pytest.mark.slow
def test_throttling_is_waited_out(github, pull, send, status, headers, message, waits):
    github.faults.append(Fault("POST", "/comments", status, headers, message, times=2))
    assert send(FAILING, pull)
    assert (len(github.comments), send.waits) == (1, waits)


@pytest.mark.slow
def test_an_hour_long_wait_is_not_taken_and_the_verdict_stands_elsewhere(github, pull, send):
    spent = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 3600}
    github.faults.append(Fault("POST", "/comments", 403, spent, "API rate limit exceeded"))
    assert not send(FAILING, pull)
    assert send.waits == [] and github.conclusions(head(pull)) == {"rbot": "failure"}


@pytest.mark.slow
def test_a_missing_permission_is_named_and_the_rest_is_done(github, pull, send, capsys):
    assert send(FAILING, pull, token=github.token({**WRITE_ALL, "checks": None}))
    assert "Add `checks: write`" in capsys.readouterr().err
    assert len(github.comments) == 1


def test_a_slow_run_for_an_older_commit_leaves_the_comment(github, team, pull, send):
    send(FAILING, team.propose({"guide.md": "worse\n"}))
    send(PASSING, pull)
    assert "Got worse" in github.comments_on(1)[0]


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
def test_publishing_needs_none_of_the_packages_that_its_job_leaves_out(team, pull):
    environ = team.environment(pull)
    report = Path(environ["RUNNER_TEMP"]) / "report.json"
    report.write_text(json.dumps(FAILING))
    script = (
        "import sys; from rbot.cli import main\n"
        "sys.modules.update(dict.fromkeys(['bm25s', 'faiss', 'Stemmer', 'rank_bm25', 'scipy']))\n"
        "main()"
    )
    command = [sys.executable, "-c", script, "publish", str(report), "--history"]
    done = subprocess.run(command, env=os.environ | environ, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "Got worse" in team.github.comments_on(1)[0]
