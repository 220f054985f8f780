"""What a command commits, and the verdicts that follow, from the reports that the head shows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from rbot.config.action import DRAFTS_FILE, FIXED_REPORT, REPORT_FILE, Identity
from rbot.config.file import DEFAULT_LOCK
from rbot.github.artifacts import read_artifact
from rbot.github.check_runs import CheckRun
from rbot.github.commits import misplaced, path_in, stored_files
from rbot.github.drafts import Drafts, FileDraft, parse_drafts
from rbot.github.outcome import ReviewResult
from rbot.github.subject import Subject
from rbot.github.verdicts import Stamp
from rbot.github.writable import fitting_files
from rbot.review.acceptances import write_acceptance
from rbot.vcs.remote import Remote
from rbot_analyzers.gates.grading import apply_acceptances, to_accept
from rbot_analyzers.report import Report
from rbot_analyzers.report.base import worst
from rbot_analyzers.report.gates import Acceptance
from rbot_analyzers.report.stored import parse_report
from rbot_analyzers.wording import code
from rbot_retrieval.system.errors import RbotError


class Declined(RbotError):
    """A command is not carried out. The message is the reply."""


@dataclass(frozen=True, slots=True)
class Settlement:
    title: str
    """The subject of the commit."""
    done: str
    """How the reply begins."""
    files: dict[str, bytes] = field(default_factory=dict)
    outcomes: list[ReviewResult] = field(default_factory=list)
    """The results that the files change."""


class _Upload(NamedTuple):
    """What the review behind a check run left."""

    shown: ReviewResult | None
    """The report that the check run shows. None if the upload holds no such report."""
    fixed: ReviewResult | None
    drafts: Drafts


def accept(
    subject: Subject,
    remote: Remote,
    verdicts: Mapping[Identity, CheckRun],
    reason: str,
    author: str,
) -> Settlement:
    """An acceptance for each project that fails, written here from the failures that it showed."""
    settlement = Settlement("Accept rbot's findings", "Accepted")
    for project, run in verdicts.items():
        if run.conclusion == "success":
            continue
        if not Stamp.on(run).report:
            raise Declined("The review did not finish, so there is nothing to accept. See its log.")
        upload = _upload(subject, project, run)
        if upload.shown is None or (report := upload.shown.report) is None:
            raise _lost()
        if broken := [g for g in report.gates if g.verdict == "fail" and not g.acceptable]:
            raise Declined(f"This cannot be accepted: {broken[0].reason}", fix=broken[0].fix)
        if not (failures := to_accept(report.gates)):
            continue
        suite = report.lock.path if report.lock else DEFAULT_LOCK
        base = report.base.commit if report.base else None
        with TemporaryDirectory() as folder:
            file = write_acceptance(Path(folder), suite, base, reason, failures, author=author)
            name, content = file.relative_to(folder).as_posix(), file.read_bytes()
        path = path_in(project.folder, name)
        with stored_files(remote, subject.commit) as stored:
            if stored.read(path) is not None:
                raise misplaced(path)
        settlement.files[path] = content
        # Retiring a label makes the lock stale, which must not undo the pass.
        if all(gate.rule != "lock" for gate in report.gates):
            settlement.files.update(_fitting(subject, remote, project, upload.drafts.accept))
        acceptance = Acceptance(file=name, reason=reason, failures=failures, author=author)
        settlement.outcomes.append(replace(upload.shown, report=_accepted(report, acceptance)))
    if not settlement.files:
        raise Declined("Nothing fails, so there is nothing to accept.")
    return settlement


def fix(subject: Subject, remote: Remote, verdicts: Mapping[Identity, CheckRun]) -> Settlement:
    """The label repairs that each project's review drafted."""
    settlement = Settlement("Repair the labels", "Repaired the labels")
    for project, run in verdicts.items():
        if not Stamp.on(run).report:
            continue
        upload = _upload(subject, project, run)
        files = _fitting(subject, remote, project, upload.drafts.fix)
        if len(files) < len(upload.drafts.fix):
            raise Declined(
                f"The repairs do not fit this branch's {code(upload.drafts.fix[0].path)}.",
                fix="If they are not made yet, merge the base branch in, wait for the review, and "
                "post the command again.",
            )
        settlement.files.update(files)
        if files and upload.shown and upload.fixed:
            settlement.outcomes.append(upload.fixed)
    if not settlement.files:
        raise Declined(
            "The review drafted no repair.",
            fix="For labels that need a decision, run `rbot labels review` on the branch.",
        )
    return settlement


def _upload(subject: Subject, project: Identity, run: CheckRun) -> _Upload:
    stamp, names = Stamp.on(run), (REPORT_FILE, FIXED_REPORT)
    files = read_artifact(subject.client, stamp.order[0], project.key, [*names, DRAFTS_FILE])
    if REPORT_FILE not in files:
        raise _lost()
    results = {}
    for name in files.keys() & names:
        report = parse_report(files[name], name)
        results[name] = ReviewResult(project, report, informational=run.conclusion == "neutral")
    shown = next((each for each in results.values() if each.fingerprint == stamp.report), None)
    return _Upload(shown, results.get(FIXED_REPORT), parse_drafts(files.get(DRAFTS_FILE)))


def _fitting(
    subject: Subject, remote: Remote, project: Identity, drafts: Sequence[FileDraft]
) -> dict[str, bytes]:
    if not drafts:
        return {}
    with (
        stored_files(remote, subject.commit) as branch,
        stored_files(remote, f"refs/heads/{subject.default_branch}") as default,
    ):
        return fitting_files(drafts, project, branch, default)


def _accepted(report: Report, acceptance: Acceptance) -> Report:
    gates = tuple(apply_acceptances(report.gates, [acceptance]))
    causes = report.attribution and report.attribution.model_copy(update={"revert": None})
    return report.model_copy(
        update={
            "verdict": worst(gate.verdict for gate in gates),
            "gates": gates,
            "acceptances": (*report.acceptances, acceptance),
            "attribution": causes,
        }
    )


def _lost() -> Declined:
    return Declined(
        "The report behind the check has expired or was replaced.",
        fix="Run the review's workflow again, then post the command again.",
    )
