"""The Action's steps called in this process, as the written workflows call them."""

import contextlib
import json
import os
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path
from unittest.mock import patch

from rbot.config.action import REPORT_FILE, ActionInputs, Identity
from rbot.github import steps
from rbot.github.check_step import run_check
from rbot.github.publication import publish
from rbot.github.retries import Retries
from rbot.github.runner import Finished
from support.github_server import git
from support.github_team import Team
from support.repository import Repository


def _in_this_process(arguments, environ):
    with patch.dict(os.environ, {k: v for k, v in environ.items() if k != "GITHUB_TOKEN"}):
        done = Repository(Path.cwd(), git=False).rbot(*arguments)
    return Finished(done.code, done.err)


@dataclass
class Steps:
    team: Team
    inputs: ActionInputs = field(default_factory=lambda: ActionInputs(lock="auto", commands=True))

    def start(self, trigger, run_id):
        steps.prepare(
            replace(self.inputs, mode="start"), self.team.environment(trigger, None, run_id)
        )

    def check(self, trigger, run_id, config=None):
        """Run the pipeline in a checkout of the event's commit. Returns the artifact's folder."""
        github, environ = self.team.github, self.team.environment(trigger, None, run_id)
        mode = "scheduled" if trigger.name == "schedule" else "check"
        inputs, work = replace(self.inputs, mode=mode, config=config), github.folder / "work"
        if not work.exists():
            git(github.folder, "clone", "--no-checkout", str(github.bare), "work")
        git(work, "fetch", "origin", trigger.sha)
        git(work, "checkout", "--detach", trigger.sha)
        with contextlib.chdir(work), patch("rbot.github.check_step.run_rbot", _in_this_process):
            steps.prepare(inputs, environ)
            run_check(inputs, environ)
        assert git(work, "status", "--porcelain") == ""
        artifact = github.artifact(run_id, Identity.of(config).key)
        return shutil.copytree(steps.output_folder(inputs, environ), artifact)

    def publish(self, trigger, run_id=None, config=None):
        environ = self.team.environment(trigger, None, run_id)
        report = self.team.github.artifact(run_id, Identity.of(config).key) / REPORT_FILE
        inputs = replace(self.inputs, config=config).for_publishing()
        assert publish(report, inputs, environ, Retries(lambda seconds: None))

    def run(self, trigger, configs=(None,)):
        """Check and publish. Returns the last artifact's folder."""
        run_id = self.team.github.next_id()
        for config in configs:
            artifact = self.check(trigger, run_id, config)
            self.publish(trigger, run_id, config)
        return artifact

    def send(self, report, trigger, files=None, run_id=None, config=None):
        """Publish a report that no pipeline wrote. Returns its artifact's folder."""
        run_id = run_id or self.team.github.next_id()
        artifact = self.team.github.artifact(run_id, Identity.of(config).key)
        artifact.mkdir(parents=True, exist_ok=True)
        for name, text in {REPORT_FILE: json.dumps(report), **(files or {})}.items():
            (artifact / name).write_text(text)
        self.publish(trigger, run_id, config)
        return artifact

    def command(self, number, body, login="developer"):
        """Post a comment and run its workflow. Returns rbot's reply."""
        return self.answer(self.team.comment(number, body, login))

    def answer(self, trigger):
        self.publish(trigger)
        marker = f"<!-- rbot-reply {trigger.payload['comment']['id']} -->"
        replies = [c["body"] for c in self.team.github.comments if c["body"].startswith(marker)]
        assert len(replies) <= 1
        return replies[0] if replies else None
