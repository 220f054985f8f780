"""The Advisor's one pull request. The advice comes from a job that ran the app, and is not trusted.

It only says which knobs get which values. The default branch's config says which knobs there are,
and the files are made here, from that branch's own.
"""

from __future__ import annotations

import posixpath
from pathlib import Path

from pydantic import ValidationError

from rbot.config.action import Identity
from rbot.config.file import CONFIG, PYPROJECT, parse_config
from rbot.config.knobs import SettingsFile, edited_files, is_plain, is_same
from rbot.config.tables import AdvisorSettings
from rbot.github.client import GitHubClient
from rbot.github.commits import StoredFiles, path_in, stored_files
from rbot.github.outcome import read_file
from rbot.github.standing import Proposal, StandingPull
from rbot.vcs.remote import Remote
from rbot_analyzers.report.advisor import KNOBS, SCHEMA, Advice, KnobChange, Trial
from rbot_analyzers.report.stored import parse_stored
from rbot_analyzers.wording import clip, code
from rbot_reporter.views.advisor import pull_request_body
from rbot_retrieval.system.digests import digest_of
from rbot_retrieval.system.errors import RbotError

_LONGEST_TITLE = 200


def keep_tuning(
    client: GitHubClient, remote: Remote, branch: str, project: Identity, folder: Path
) -> str | None:
    """Open, update or close the pull request against the default `branch`. Returns a notice."""
    content = read_file(folder / "advice.json")
    advice = parse_stored(Advice, content, "advice.json", what="advice", newest=SCHEMA, fix="")
    tuned = next((each for each in advice.recommendations if each.id == KNOBS), None)
    name = project.key.replace("rbot-report", "rbot").replace("rbot", "rbot/tuning")
    standing, trial = StandingPull(client, name, branch), tuned and tuned.trial
    if tuned is None:
        standing.withdraw("The Advisor no longer tunes these settings.")
    elif trial and trial.knobs and tuned.status == "holds":
        with stored_files(remote, f"refs/heads/{branch}") as stored:
            proposal = _proposal(stored, project, trial)
        if number := standing.propose(proposal):
            return f"#{number} proposes better settings."
        return "The team has closed a pull request with the best settings, so none is opened."
    elif trial and trial.complete:
        standing.withdraw("These settings are no longer clearly better than the present ones.")
    return None


def _proposal(stored: StoredFiles, project: Identity, trial: Trial) -> Proposal:
    folder, settings = _settings(stored, project)

    def read(name: str) -> SettingsFile:
        return SettingsFile(name, stored.read(path_in(folder, name)) or b"")

    for each in trial.knobs:
        if not _is_allowed(each, settings):
            raise RbotError(
                f"The advice gives {code(each.key)} in {code(each.file)} a value that no knob of "
                "the default branch's config allows, so no pull request is opened."
            )
        if not is_same(read(each.file).values.get(each.key), each.before):
            raise RbotError(
                f"On the default branch, {code(each.key)} in {code(each.file)} does not have the "
                "value that the trials began from, so no pull request is opened.",
                fix="Commit the file if git lacks it, and run the workflow again.",
            )
    files = edited_files(trial.knobs, read)
    values = sorted((each.file, each.key, str(each.after)) for each in trial.knobs)
    title = f"Improve retrieval: {', '.join(f'{key} = {value}' for _, key, value in values)}"
    return Proposal(
        digest_of(values),
        clip(title, _LONGEST_TITLE),
        pull_request_body(trial),
        stored.commit,
        {path_in(folder, name): file.content for name, file in files.items()},
    )


def _is_allowed(change: KnobChange, settings: AdvisorSettings) -> bool:
    """A value that the knob lists or, for going back to an earlier one, a number or a switch."""
    return any(
        (knob.file, knob.key) == (change.file, change.key)
        and (change.after in knob.values or (is_plain(change.before) and is_plain(change.after)))
        for knob in settings.knobs
    )


def _settings(stored: StoredFiles, project: Identity) -> tuple[str, AdvisorSettings]:
    """The config's folder and its `[advisor]` table. The rest may need plug-ins to be read."""
    usual = [path_in(project.path, name) for name in (CONFIG, PYPROJECT)]
    for path in [project.path] if project.path.endswith(".toml") else usual:
        if (content := stored.read(path)) is not None:
            folder, name = posixpath.split(path)
            values = parse_config(content.decode("utf-8-sig", "replace"), name).values
            try:
                return folder, AdvisorSettings.model_validate(values.get("advisor", {}))
            except ValidationError:
                problem = "has an `[advisor]` table that is not valid."
                raise RbotError(problem, path=path, fix="Run `rbot doctor`.") from None
    raise RbotError("The default branch has no config, so no pull request is opened.")
