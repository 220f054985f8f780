"""People at work on the stand-in's repository. Each act returns the event that GitHub sends."""

import json
from datetime import UTC, datetime

from support import github_schema
from support.actions_runner import Trigger
from support.github_api import pull_json, repository_json
from support.github_server import FULL_NAME, git
from support.github_tools import DESCRIPTION

FORK = "stranger/search"


class Team:
    def __init__(self, github, folder):
        self.github, self.clone = github, folder
        folder.mkdir()
        git(folder, "init", "--template=", "--initial-branch=main")
        git(folder, "remote", "add", "origin", str(github.bare))

    def switch(self, branch):
        """Go to a branch as the remote has it; a new one starts from main."""
        git(self.clone, "fetch", "origin")
        known = git(self.clone, "for-each-ref", "--format=%(refname:short)", "refs/remotes").split()
        start = next((ref for ref in (f"origin/{branch}", "origin/main") if ref in known), None)
        if start:
            git(self.clone, "checkout", "-B", branch, start)

    def commit(self, files, message="Change something"):
        for name, text in files.items():
            path = self.clone / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_text(text, encoding="utf-8")
        git(self.clone, "add", "--all")
        git(self.clone, "commit", "--allow-empty", "-m", message)
        return git(self.clone, "rev-parse", "HEAD")

    def push(self, files, branch="main", message="Change something"):
        self.switch(branch)
        self.commit(files, message)
        return self.push_head(branch)

    def push_head(self, branch, forced=False):
        before = self.github.git("for-each-ref", "--format=%(objectname)", f"refs/heads/{branch}")
        git(self.clone, "push", "--force", "origin", f"HEAD:refs/heads/{branch}")
        sha, _, message = git(self.clone, "log", "-1", "--format=%H %s").partition(" ")
        payload = {
            "ref": f"refs/heads/{branch}",
            "before": before or "0" * 40,
            "after": sha,
            "forced": forced,
            "head_commit": {"message": message, "timestamp": "2026-03-02T10:00:00+01:00"},
        }
        return self._trigger("push", "push", payload, sha, payload["ref"])

    def propose(self, files, branch="change", repository=FULL_NAME, actor="developer"):
        """Push to a branch, and open its pull request if it has none."""
        # A fork's commits are reachable from the repository, as they are on GitHub.
        stored = branch if repository == FULL_NAME else f"{repository}/{branch}"
        head = self.push(files, stored).sha
        pulls = self.github.pulls
        pull = next(
            (p for p in pulls.values() if (p.repository, p.branch) == (repository, branch)), None
        )
        pull = pull or self.github.open_pull(branch, repository)
        pull.head = head
        return self.synchronize(pull.number, actor)

    def synchronize(self, number, actor="developer"):
        pull = self.github.pulls[number]
        merge = self._merged(pull, f"refs/pull/{number}/merge")
        payload = {"action": "synchronize", "pull_request": pull_json(self.github, pull)}
        trigger = self._trigger(
            "pull_request", "pull-request-synchronize", payload, merge, f"refs/pull/{number}/merge"
        )
        trigger.actor = actor
        trigger.read_only = pull.repository != FULL_NAME or actor == "dependabot[bot]"
        return trigger

    def edit(self, number, base=None):
        """Give a pull request another base branch or, without one, another title.

        GitHub merges it again only later, so the run gets the merge commit for the old base.
        """
        pull, ref = self.github.pulls[number], f"refs/pull/{number}/merge"
        old = pull_json(self.github, pull)["base"]
        moved = {"base": {key: {"from": value} for key, value in old.items()}}
        pull.base = base or pull.base
        changes = moved if base else {"title": {"from": "Draft"}}
        payload = {"action": "edited", "pull_request": pull_json(self.github, pull)}
        merge = self.github.git("rev-parse", ref)
        return self._trigger(
            "pull_request", "pull-request-edited", payload | {"changes": changes}, merge, ref
        )

    def comment(self, number, body, login="developer"):
        written = self.github.add_comment(number, body, login)
        comment = {"id": written["id"], "body": body, "user": {"login": login}}
        payload = {
            "action": "created",
            "issue": {"number": number, "pull_request": {"merged_at": None}},
            "comment": {**comment, "created_at": self.github.tick()},
        }
        trigger = self.on_main("issue_comment", payload, "issue-comment-created")
        trigger.actor = login
        return trigger

    def enqueue(self, number):
        ref = f"refs/heads/gh-readonly-queue/main/pr-{number}"
        merge = self._merged(self.github.pulls[number], ref)
        group = {"base_sha": self.github.git("rev-parse", "main"), "head_sha": merge}
        payload = {"action": "checks_requested", "merge_group": group}
        return self._trigger("merge_group", "merge-group-checks-requested", payload, merge, ref)

    def merge(self, number):
        pull = self.github.pulls[number]
        self._merged(pull, f"refs/pull/{number}/merge")
        self.close(number)
        pull.merged_at = pull.closed_at
        return self.push_head("main")

    def close(self, number, when=None):
        pull = self.github.pulls[number]
        pull.head = self.github.head_of(pull)
        pull.closed_at = (when or datetime.now(UTC)).strftime("%Y-%m-%dT%H:%M:%SZ")

    def completed(self, run_id, trigger):
        """The `workflow_run` event for a run. As for a fork's, it names no pull request."""
        head = trigger.payload.get("pull_request", {}).get("head")
        run = {
            "id": run_id,
            "run_attempt": 1,
            "event": trigger.name,
            "conclusion": "success",
            "head_sha": head["sha"] if head else trigger.sha,
            "head_branch": head["ref"] if head else "main",
            "head_repository": head["repo"] if head else {"full_name": FULL_NAME},
            "actor": {"login": trigger.actor},
            "pull_requests": [],
        }
        payload = {"action": "completed", "workflow_run": run}
        return self.on_main("workflow_run", payload, "workflow-run-completed")

    def on_main(self, name, payload=None, webhook=None):
        sha = self.github.git("rev-parse", "main")
        return self._trigger(name, webhook, payload or {}, sha, "refs/heads/main")

    def environment(self, trigger, token=None, run_id=None):
        """What a runner would give a step, for tests that call rbot without the Action."""
        run_id = run_id or self.github.next_id()
        folder = self.clone.parent / f"step-{self.github.next_id()}"
        folder.mkdir()
        (folder / "event.json").write_text(json.dumps(trigger.payload))
        return {
            "GITHUB_EVENT_NAME": trigger.name,
            "GITHUB_EVENT_PATH": str(folder / "event.json"),
            "GITHUB_STEP_SUMMARY": str(folder / "summary.md"),
            "GITHUB_OUTPUT": str(folder / "output"),
            "GITHUB_SHA": trigger.sha,
            "GITHUB_REF": trigger.ref,
            "GITHUB_ACTOR": trigger.actor,
            "GITHUB_RUN_ID": str(run_id),
            "GITHUB_RUN_ATTEMPT": "1",
            "GITHUB_REPOSITORY": FULL_NAME,
            "GITHUB_SERVER_URL": self.github.url,
            "GITHUB_API_URL": self.github.api_url,
            "GITHUB_TOKEN": token or self.github.token(),
            "RUNNER_TEMP": str(folder),
        }

    def _merged(self, pull, ref):
        git(self.clone, "fetch", "origin")
        git(self.clone, "checkout", "--detach", f"origin/{pull.base}")
        git(
            self.clone, "merge", "--no-ff", "-m", f"Merge #{pull.number}", self.github.head_of(pull)
        )
        git(self.clone, "push", "--force", "origin", f"HEAD:{ref}")
        return git(self.clone, "rev-parse", "HEAD")

    def _trigger(self, name, webhook, payload, sha, ref):
        payload = {**payload, "repository": repository_json(self.github)}
        if webhook and DESCRIPTION.is_file():
            self.github.violations += github_schema.event_faults(webhook, payload)
        return Trigger(name, payload, sha, ref)
