"""`rbot doctor`: whether a project is set up so that its check can be relied on."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from rbot.check.grading import lock_state
from rbot.config.file import find_config
from rbot.onboarding.app import read_app
from rbot.onboarding.audit import audit_workflows
from rbot.onboarding.draft import unreviewed
from rbot.onboarding.findings import (
    Checkup,
    DoctorFinding,
    Subject,
    control_findings,
    finding,
)
from rbot.onboarding.missing import (
    file_findings,
    lfs_findings,
    missing_files,
    secret_findings,
    variable_findings,
    workflow_variables,
)
from rbot.onboarding.needs import extras_of
from rbot.onboarding.survey import project_files
from rbot.onboarding.uses import Use, find_uses, reviews_of
from rbot.project.measurement import anchors_of, side_of
from rbot.project.snapshot import lock_path
from rbot.project.versions import Project, clean_copy, open_project
from rbot.vcs.trees import from_folder, from_top
from rbot_analyzers.gates import retrieval_gates
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.wording import code, count, figure, some
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.workspace import Progress, no_progress

_SNAPSHOT = "Run `rbot snapshot` and commit the lock."


def examine(config: Path | None, progress: Progress = no_progress) -> Checkup:
    """Check each part that the parts before it allow. Only a missing config raises."""
    path = find_config(config)
    try:
        project = open_project(path, progress=progress)
    except RbotError as error:
        return Checkup(findings=(_problem("config", error),))
    findings = [finding("config", "ok", f"{code(project.file.name)} is valid.")]

    def passes(subject: Subject, part: Callable[[Project], Iterable[DoctorFinding]]) -> bool:
        earlier = len([*project.warnings])
        try:
            findings.extend(part(project))
        except RbotError as error:
            findings.append(_problem(subject, error))
        findings.extend(finding(subject, "warning", text) for text in [*project.warnings][earlier:])
        return not any(f.subject == subject and f.status == "problem" for f in findings)

    with project:
        if passes("corpus", _corpus) and passes("labels", _labels):
            passes("retriever", _run)
        passes("workflows", _workflows)
    return Checkup(findings=tuple(findings))


def _corpus(project: Project) -> Iterator[DoctorFinding]:
    if project.corpus is None:
        yield finding("corpus", "ok", "None is named, so labels match hits by id or by text.")
        return
    documents, chunks = count(len(project.corpus), "document"), len(project.chunks())
    yield finding("corpus", "ok", f"{documents} in {count(chunks, 'chunk')}.")
    yield from _ignored(project, "corpus", {d.source.path for d in project.corpus if d.source})


def _labels(project: Project) -> Iterator[DoctorFinding]:
    suite, anchors = project.suite, anchors_of(project)
    states = [anchors.of(label).status for query in suite for label in query.labels]
    queries = count(len(suite), "query")
    if states:
        labelled = sum(bool(query.labels) for query in suite)
        message = f"{count(len(states), 'label')} on {labelled:,} of {queries}."
        yield finding("labels", "ok", message)
    else:
        message = (
            f"{queries} and no labels: rbot can tell that results moved, not if for the worse."
        )
        yield finding("labels", "warning", message, "`rbot labels review` helps to add some.")
    if drifted := sum(state not in ("valid", None) for state in states):
        message = f"{count(drifted, 'label')} drifted from the corpus."
        yield finding("labels", "warning", message, "`rbot labels check` lists them.")
    present = (name for name in project.file.suite_files if (project.root / name).exists())
    yield from _ignored(project, "labels", {from_top(name, ".") for name in present})


def _ignored(project: Project, subject: Subject, paths: set[str]) -> Iterator[DoctorFinding]:
    known = project.tree.known
    if known is not None and (absent := sorted(paths - known)):
        message = f"git does not hold {some(absent)}, so a fresh checkout lacks that."
        yield finding(subject, "warning", message, "Commit it, or fetch it in the workflow.")


def _run(project: Project) -> Iterator[DoctorFinding]:
    """Run the pipeline as CI will. If it fails there, a run here shows all that it would lack."""
    reviews = _reviews(project)
    with ExitStack() as stack:
        clean = project
        if project.spec.traits.user_code:
            stack.enter_context(workflow_variables(project, reviews))
            clean = stack.enter_context(clean_copy(project))
        findings = list(_results(project, clean))
        project.warnings.add(*clean.warnings)
        reads = clean.runner.reads
        made = from_folder(
            clean.runner.build.changes if clean.runner.build else (), project.tree.folder
        )
    passes = not any(f.subject == "retriever" and f.status == "problem" for f in findings)
    here = findings
    if not passes and clean is not project:
        here = list(_results(project, project))
        # Loading `.env` looks up every name in it, so that run says nothing of variables.
        reads |= replace(project.runner.reads, written=frozenset(), variables=frozenset())
    absent = missing_files(project, reads, list(made))
    scripts = "\n".join(step.text for use in reviews for step in use.earlier)
    lacking = [path for path in absent if path not in scripts]
    yield from here if absent and not lacking else findings
    yield from file_findings(project, lacking, "warning" if passes else "problem")
    yield from lfs_findings(project, reads, reviews)
    yield from variable_findings(project, reads, reviews)
    yield from secret_findings(project, reviews)


def _reviews(project: Project) -> list[Use]:
    """A workflow that cannot be read is reported with the workflows."""
    with suppress(RbotError):
        uses = find_uses(project.git.root) if project.git else []
        return reviews_of(uses, from_top(project.file.name, project.tree.folder))
    return []


def _results(project: Project, version: Project) -> Iterator[DoctorFinding]:
    """The retriever as `version` has it, and then what needs its results."""
    try:
        side = side_of(project, version.runner.run(project.suite.queries, reuse=False))
    except RbotError as error:
        yield _problem("retriever", error)
        return
    alone = Comparison(None, side)
    failures = [
        gate for gate in retrieval_gates(alone, project.file.policy) if gate.verdict == "fail"
    ]
    for gate in failures:
        message = " ".join(filter(None, [gate.reason, gate.detail]))
        if gate.acceptable:
            yield finding("gates", "warning", f"{code(gate.rule)} fails now. {message}", gate.fix)
        else:
            yield finding("retriever", "problem", message, gate.fix)
    if not all(gate.acceptable for gate in failures):
        return
    scores = {metric: alone.head.scores(metric) for metric in project.file.metrics}
    values = ", ".join(f"{metric} {figure(s.mean)}" for metric, s in scores.items() if s)
    ran = f"Ran {count(len(side.suite), 'query')} through {some(project.spec.order, 6)}"
    yield finding("retriever", "ok", f"{ran}: {values}." if values else f"{ran}.")
    yield from _own_code(project)
    yield _lock(project, side)
    yield from control_findings(side, project.file.policy)


def _own_code(project: Project) -> Iterator[DoctorFinding]:
    traits = project.spec.traits
    if not traits.replayable and not traits.external:
        message = "rbot may not rerun your code, so it finds no causes and needs a current lock."
        yield finding("retriever", "warning", message, "If it is safe, set `replay = true`.")
    if not (traits.user_code or traits.external or traits.reads):
        app = read_app(project.root, project_files(project.root))
        if app.retrievers or app.frameworks:
            target = f" for {code(app.retrievers[0])}" if app.retrievers else ""
            fix = f"Add a `python` stage{target} to the config."
            yield finding("retriever", "warning", unreviewed(app), fix)


def _lock(project: Project, side: Side) -> DoctorFinding:
    name, (lock, state) = code(project.file.lock_name), lock_state(project, side)
    if lock is None:
        if state == "absent":
            return finding("lock", "warning", f"There is no {name}.", _SNAPSHOT)
        return finding("lock", "problem", f"{name} cannot be read.", _SNAPSHOT)
    if project.git and project.git.attempt("check-ignore", str(lock_path(project))):
        fix = f"Add `!{lock_path(project).name}` to .gitignore."
        return finding("lock", "warning", f"git ignores {name}.", fix)
    if state == "current":
        return finding("lock", "ok", f"{name} is current.")
    changed = some(project.fingerprints.differences(lock.inputs)) or "queries, labels or results"
    return finding("lock", "warning", f"{name} is stale: {changed} changed.", _SNAPSHOT)


def _workflows(project: Project) -> Iterator[DoctorFinding]:
    git = project.git
    if git is None:
        message = "This folder is not in git, so the baseline is the lock on disk."
        yield finding("workflows", "warning", message, "Run `git init`.")
        return
    yield from audit_workflows(
        find_uses(git.root),
        from_top(project.file.name, project.tree.folder),
        extras_of(project.config),
        has_remote=bool(git.text("remote")),
    )


def _problem(subject: Subject, error: RbotError) -> DoctorFinding:
    message = str(RbotError(error.problem, path=error.path, line=error.line))
    return finding(subject, "problem", message, error.fix)
