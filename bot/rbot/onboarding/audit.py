"""Whether a repository's workflows can review a project, and with no more rights than they need."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from rbot.config.action import Identity
from rbot.onboarding.findings import DoctorFinding, Status
from rbot.onboarding.source import UNNAMED, is_pinned
from rbot.onboarding.uses import Use, reviews_of
from rbot_analyzers.wording import code

_REWRITE = "`rbot init --force` writes the workflows afresh."


def audit_workflows(
    uses: Sequence[Use], config: str, extras: Sequence[str], *, has_remote: bool
) -> list[DoctorFinding]:
    """Findings on the workflows that serve the config at this path from the repository's top."""
    if not uses:
        fix = "Run `rbot init`, unless another CI system runs `rbot check`."
        return [_finding("warning", "No workflow uses rbot's Action.", fix)]
    identity, reviews = Identity.of(config), reviews_of(uses, config)
    own = [use for use in uses if use.mode in ("site", "deploy") or use.serves(config)]
    findings = [*_coverage(reviews, config), *_pins(own, has_remote=has_remote)]
    for use in own:
        findings += [*_permissions(use), *_pipeline(use, extras), *_followed(use, uses)]
        findings += _deployer(use, own)
    for use in reviews:
        findings += [*_triggers(use), *_publishers(use, own), *_agreement(use, own)]
        findings += _additions(use, own)
    message = f"Pull requests get the check {code(identity.name)}, with the permissions it needs."
    return list(dict.fromkeys(findings)) or [_finding("ok", message)]


def _coverage(reviews: Sequence[Use], config: str) -> Iterator[DoctorFinding]:
    if not any(use.triggers.keys() & {"pull_request", "workflow_call"} for use in reviews):
        yield _finding(
            "problem", f"No workflow reviews {code(config)} on `pull_request`.", _REWRITE
        )


def _pins(uses: Sequence[Use], *, has_remote: bool) -> Iterator[DoctorFinding]:
    fix = "Run `rbot init --force --action OWNER/REPOSITORY@COMMIT`."
    for action in sorted({use.step.uses for use in uses}):
        if action == UNNAMED:
            message = "The workflows cannot start: they name no copy of rbot's Action."
            yield _finding("problem" if has_remote else "warning", message, fix)
        elif not is_pinned(action):
            yield _finding("warning", f"{code(action)} is not pinned to a commit.", fix)


def _triggers(use: Use) -> Iterator[DoctorFinding]:
    file = code(use.path)
    if "pull_request_target" in use.triggers:
        message = f"{file} runs on `pull_request_target`, where rbot refuses to run a pipeline."
        yield _finding("problem", message, "Use `pull_request`.")
    if "pull_request" not in use.triggers:
        return
    if use.triggers["pull_request"].keys() & {"paths", "paths-ignore"}:
        message = f"{file} filters by path, and a required check that is skipped stays pending."
        yield _finding("warning", message, "Remove the filter: rbot skips what did not change.")
    types = use.triggers["pull_request"].get("types")
    if types and not all(kind in types for kind in ("opened", "synchronize")):
        message = f"{file} does not run on every commit of a pull request, so some get no check."
        yield _finding("warning", message, "List `opened` and `synchronize` under `types:`.")
    if "merge_group" not in use.triggers:
        yield _finding("warning", f"{file} would hold up a merge queue.", "Add `merge_group:`.")


def _permissions(use: Use) -> Iterator[DoctorFinding]:
    if use.permissions is None:
        message = f"{_job(use)} declares no permissions, so it gets the repository's default."
        yield _finding("warning", message, _REWRITE)
        return
    # A token of the user's own has rights that no file shows.
    for scope, level, purpose in () if _has_own_token(use) else _needs(use):
        if not use.may(scope, level):
            fix = f"Add `{scope}: {level}` to its permissions."
            yield _finding("problem", f"{_job(use)} may not {purpose}.", fix)
    if use.mode == "check" and "write" in use.permissions.values():
        message = f"{_job(use)} runs a pull request's code and holds a token that can write."
        yield _finding("warning", message, "Give it `contents: read` alone.")


def _has_own_token(use: Use) -> bool:
    return not re.search(r"^$|github[._]token", use.step.inputs.get("token", ""), re.I)


def _needs(use: Use) -> Iterator[tuple[str, str, str]]:
    if use.mode == "start":
        yield "checks", "write", "show the check as running"
    elif use.mode == "deploy":
        yield "pages", "write", "deploy the site"
        yield "id-token", "write", "prove its identity to Pages"
    elif use.mode != "publish":
        yield "contents", "read", "read the repository"
    if use.mode == "site":
        yield "pages", "read", "read the Pages settings"
    if use.mode in ("all", "publish"):
        yield from _needs_to_publish(use)


def _needs_to_publish(use: Use) -> Iterator[tuple[str, str, str]]:
    inputs, events = use.step.inputs, use.triggers.keys()
    if use.obeys_commands:
        yield "actions", "read", "download the review's report"
        for scope in ("contents", "pull-requests", "checks"):
            yield scope, "write", "carry out `/rbot` commands"
    if inputs.get("lock") == "auto" and events & {"push", "schedule"}:
        yield "pull-requests", "write", "propose the lock where the branch is protected"
    if "workflow_run" in events:
        yield "actions", "read", "download a fork's report"
    if events & {"pull_request", "workflow_run"} and inputs.get("comment") != "never":
        yield "pull-requests", "write", "comment"
    reviewed = events & {"pull_request", "workflow_run", "merge_group", "push"}
    if reviewed and inputs.get("check-run") != "false":
        yield "checks", "write", "write the check run"
    if inputs.get("lock") in ("auto", "commit", "on-merge"):
        yield "contents", "write", "commit the lock"
    if inputs.get("history") == "true":
        yield "contents", "write", "store the history"
    if inputs.get("advice-issue") == "true":
        yield "issues", "write", "write the advice issue"
    if inputs.get("advice-pull-request") == "true":
        yield "contents", "write", "commit the Advisor's settings"
        yield "pull-requests", "write", "open the Advisor's pull request"


def _pipeline(use: Use, extras: Sequence[str]) -> Iterator[DoctorFinding]:
    if use.mode not in ("all", "check", "scheduled"):
        return
    checkouts = [step for step in use.earlier if step.uses.startswith("actions/checkout@")]
    if not use.earlier:
        yield _finding("problem", f"{_job(use)} checks nothing out.", "Add actions/checkout.")
    if any(step.inputs.get("persist-credentials") != "false" for step in checkouts):
        message = f"{_job(use)} leaves its token in the checkout, for any code to read."
        yield _finding("warning", message, "Give actions/checkout `persist-credentials: false`.")
    given = use.step.inputs.get("extras", "")
    missing = sorted(set(extras) - set(re.split(r"[\s,]+", given)))
    if missing and "${{" not in given:
        message = f"{_job(use)} does not install the extra {code(missing[0])}, which a stage needs."
        yield _finding("problem", message, f"Give the Action `extras: {','.join(extras)}`.")


def _publishers(review: Use, uses: Sequence[Use]) -> Iterator[DoctorFinding]:
    """A job that only checks writes no check run, and a required one that is missing blocks."""
    if review.mode != "check" or "pull_request" not in review.triggers:
        return
    publishers = [use for use in uses if use.mode == "publish"]
    own = [use for use in uses if use.path == review.path]
    starts = any(u.mode == "start" and u.step.inputs.get("check-run") != "false" for u in own)
    if starts and any(u.step.inputs.get("check-run") == "false" for u in own if u in publishers):
        message = f"{code(review.path)} starts a check run that `check-run: false` never ends."
        yield _finding("problem", message, "Remove the job with `mode: start`.")
    if starts and len({_has_own_token(u) for u in own if u.mode in ("start", "publish")}) > 1:
        message = f"{code(review.path)} starts a check run with a token that does not end it."
        yield _finding("problem", message, "Give `start` and `publish` the same App's `token`.")
    if not any(use.path == review.path for use in publishers):
        message = f"No job publishes what job {code(review.job)} finds: no comment, no check run."
        yield _finding("warning", message, _REWRITE)
    elif not any("workflow_run" in use.triggers for use in publishers):
        message = "Pull requests of forks and Dependabot get no comment and no check run."
        yield _finding("warning", message, _REWRITE)


def _deployer(use: Use, uses: Sequence[Use]) -> Iterator[DoctorFinding]:
    uploads = use.mode == "site" and not use.step.inputs.get("site-folder")
    if uploads and not any(other.mode == "deploy" for other in uses):
        message = (
            f"{code(use.path)} has no step with `mode: deploy`, so a pull request's report may "
            "not reach the site until the default branch moves."
        )
        yield _finding("warning", message, _REWRITE)


def _additions(review: Use, uses: Sequence[Use]) -> Iterator[DoctorFinding]:
    """What `init` writes now, and workflows from an earlier release lack."""
    if "pull_request" not in review.triggers:
        return
    two_jobs, types = review.mode == "check", review.triggers["pull_request"].get("types", ())
    writers = (use for use in uses if _writes_verdicts(use))
    lacks = {
        "`statuses: write`, without which a later run can hide the check": any(
            not use.may("statuses", "write") for use in writers
        ),
        "a new review when a pull request gets another base": "edited" not in types,
        "a check that shows as running": two_jobs and all(use.mode != "start" for use in uses),
        "`/rbot accept` and `/rbot fix`": two_jobs and not any(u.obeys_commands for u in uses),
    }
    if missing := [what for what, is_lacking in lacks.items() if is_lacking]:
        message = f"The workflows work, but lack: {'; '.join(missing)}."
        yield _finding("warning", message, "`rbot init --force` adds that.")
    if review.step.inputs.get("lock") == "commit":
        message = "With `lock: commit`, pull requests that edit different documents can conflict."
        yield _finding("warning", message, "Run `rbot init --force --lock auto`.")


def _writes_verdicts(use: Use) -> bool:
    """Whether it writes a pull request's check run, with permissions that its file shows."""
    return (
        use.mode in ("start", "all", "publish")
        and bool(use.triggers.keys() & {"pull_request", "workflow_run", "issue_comment"})
        and use.step.inputs.get("check-run") != "false"
        and use.permissions is not None
        and not _has_own_token(use)
    )


def _agreement(review: Use, uses: Sequence[Use]) -> Iterator[DoctorFinding]:
    """The job that checks and the job that publishes each act on these inputs."""
    for use in uses:
        shared = {"informational": "false"} | (
            {"lock": "off", "commands": "false"} if use.path == review.path else {}
        )
        if use.mode == "publish" and (use.path == review.path or "workflow_run" in use.triggers):
            for name, default in shared.items():
                if use.step.inputs.get(name, default) != review.step.inputs.get(name, default):
                    message = f"{_job(use)} and job {code(review.job)} differ in `{name}`."
                    yield _finding("problem", message, "Give both the same value.")


def _followed(use: Use, uses: Sequence[Use]) -> Iterator[DoctorFinding]:
    """`workflow_run` names workflows by their titles, so renaming one silently ends it."""
    awaited = use.triggers.get("workflow_run", {}).get("workflows")
    titles = sorted({other.workflow for other in uses if other.mode in ("all", "check")})
    if (
        awaited
        and titles
        and not set(titles) & set(awaited if type(awaited) is list else [awaited])
    ):
        message = f"{code(use.path)} waits for no workflow that runs rbot."
        yield _finding("problem", message, f"List {code(titles[0])} under `workflows:`.")


def _job(use: Use) -> str:
    return f"Job {code(use.job)} of {code(use.path)}"


def _finding(status: Status, message: str, fix: str | None = None) -> DoctorFinding:
    return DoctorFinding(subject="workflows", status=status, message=message, fix=fix)
