"""The Action's steps before and after the pipeline, kept here so that its YAML has no logic."""

from __future__ import annotations

import shutil
from collections.abc import Mapping
from pathlib import Path

from rbot.config.action import REPORT_FILE, ActionInputs, Identity
from rbot.github.caches import models_prefix, models_to_restore
from rbot.github.checkout import Checkout
from rbot.github.event import Event, event_base, read_event, refuse_privileged, renew_merge
from rbot.github.runner import ActionsRunner, run_rbot
from rbot.vcs.git import Git
from rbot.vcs.remote import Remote
from rbot_retrieval.system.errors import RbotError


def prepare(options: ActionInputs, environ: Mapping[str, str]) -> None:
    """Say which steps this event needs, and fetch what they will have no token to fetch."""
    event, runner = required_event(environ), ActionsRunner(environ)
    identity, folder = Identity.of(options.config), output_folder(options, environ)
    if options.mode in ("all", "check", "scheduled"):
        refuse_privileged(environ)
    checks = event.is_scheduled if options.mode == "scheduled" else event.is_reviewed
    checks &= options.mode in ("all", "check", "scheduled")
    obeys = options.mode == "publish" and options.commands and event.comment is not None
    publishes = (options.mode == "all" and checks) or (
        options.mode == "publish" and event.is_published
    )
    starts = options.mode in ("all", "start") and event.name == "pull_request"
    if starts and options.check_run and not event.is_outsider:
        _show_running(event, identity, environ)
    if not (checks or publishes or obeys or starts or options.mode in ("site", "deploy")):
        runner.say("notice", f"rbot has nothing to do on this `{event.name}` event.")
    runner.set_outputs(
        {
            "check": checks,
            "publish": publishes or obeys,
            "download": publishes and not checks and not (folder / REPORT_FILE).exists(),
            "run-id": event.order[0],
            "folder": folder,
            "artifact": identity.key,
            "cache": cache_folder(options).as_posix(),
            "models": models_to_restore(environ) if checks else "",
            "models-key": models_prefix(identity, event),
        }
    )
    if checks:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        try:
            _fetch(event, options, environ)
        except RbotError as error:
            # The next step fails in its turn if it needed this, and then the failure is published.
            runner.say("warning", str(error))


def build_site(options: ActionInputs, environ: Mapping[str, str]) -> None:
    """Build the site from the data branch, unless it may not or cannot be deployed."""
    from rbot.github.client import connect
    from rbot.github.pages import obstacle_to_site
    from rbot.history.branch import download_branch

    event, runner = required_event(environ), ActionsRunner(environ)
    client = connect(event.api_url, event.repository, environ.get("GITHUB_TOKEN", ""))
    if obstacle := obstacle_to_site(client, options):
        runner.say("notice", obstacle)
        return
    history = history_folder(environ)
    if not (commit := download_branch(_remote(event, environ), options.history_branch, history)):
        runner.say("notice", "There is no history to build a site from yet.")
        return
    site = options.site_folder or str(_scratch(environ) / "site")
    finished = run_rbot(["site", "build", "--history", str(history), "--output", site], environ)
    if finished.code:
        raise RbotError(finished.error)
    runner.set_outputs({"folder": site, "deploy": not options.site_folder, "commit": commit})


def required_event(environ: Mapping[str, str]) -> Event:
    event = read_event(environ)
    if event is None or "RUNNER_TEMP" not in environ:
        raise RbotError("This command is a step of rbot's Action.", fix="Use `rbot check`.")
    return event


def config_folder(options: ActionInputs) -> Path:
    return Path(options.config or "rbot.toml").parent


def repository_of(options: ActionInputs) -> Git:
    """The change may have removed the config's folder, so the nearest one that is there serves."""
    folder = config_folder(options).resolve()
    git = Git.find(next(path for path in (folder, *folder.parents) if path.is_dir()))
    if git is None:
        raise RbotError("There is no checkout.", fix="Put actions/checkout before rbot's step.")
    return git


def cache_folder(options: ActionInputs) -> Path:
    return config_folder(options) / ".rbot" / "cache"


def output_folder(options: ActionInputs, environ: Mapping[str, str]) -> Path:
    return _scratch(environ) / Identity.of(options.config).key


def history_folder(environ: Mapping[str, str]) -> Path:
    return _scratch(environ) / "history"


def _scratch(environ: Mapping[str, str]) -> Path:
    return Path(environ["RUNNER_TEMP"]) / "rbot"


def _remote(event: Event, environ: Mapping[str, str]) -> Remote:
    return Remote(f"{event.repository_url}.git", environ.get("GITHUB_TOKEN", ""))


def _show_running(event: Event, project: Identity, environ: Mapping[str, str]) -> None:
    from rbot.github.client import connect
    from rbot.github.verdicts import show_running

    try:
        client = connect(event.api_url, event.repository, environ.get("GITHUB_TOKEN", ""))
        show_running(client, event, project)
    except RbotError as error:
        ActionsRunner(environ).say("warning", str(error))


def _fetch(event: Event, options: ActionInputs, environ: Mapping[str, str]) -> None:
    remote = _remote(event, environ)
    git, with_token = repository_of(options), {**environ, **remote.environment()}
    if event.is_scheduled:
        from rbot.history.branch import download_branch

        history_folder(environ).mkdir(exist_ok=True)
        download_branch(remote, options.history_branch, history_folder(environ))
        Checkout(git, with_token).deepen(event.sha)
        return
    checkout = Checkout(git, with_token)
    renew_merge(event, checkout)
    base = event_base(with_token, git.root)
    for commit in filter(None, ("HEAD", base)):
        checkout.fetch_files(commit)
    if event.pull and options.lock in ("auto", "commit") and checkout.fetch(event.head):
        checkout.fetch_files(event.head)
    if base is not None:
        checkout.deepen(base)
    if git.attempt("config", "--get-regexp", r"^http\..*\.extraheader$"):
        ActionsRunner(environ).say(
            "warning",
            "The checkout keeps a token that the code under review can read. "
            "Give actions/checkout `persist-credentials: false`.",
        )
