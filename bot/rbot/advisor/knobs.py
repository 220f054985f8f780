"""Trials of the settings in an app's own files, each through its build and a replay."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from math import inf

from rbot.advisor.patches import diff_of
from rbot.advisor.trials import obstacle, scored_queries, trial_side
from rbot.check.sections import SECTIONS
from rbot.config.file import PYPROJECT, parse_config
from rbot.config.knobs import SettingsFile, edited_files, is_plain, is_same, parser_of
from rbot.project.measurement import Budget, anchors_of
from rbot.project.versions import Project
from rbot.review.reviews import Review, ReviewOptions
from rbot.vcs.trees import from_top, scratch_tree
from rbot_analyzers.advisor.knobs import Ask, Changes, Finding, Search, named
from rbot_analyzers.advisor.trends import Trends
from rbot_analyzers.anchors.labels import Anchors
from rbot_analyzers.report import Report
from rbot_analyzers.report.advisor import (
    GO_BACK,
    KNOBS,
    HeldOut,
    KnobChange,
    Recommendation,
    Shift,
    Trial,
)
from rbot_analyzers.report.base import Location
from rbot_analyzers.report.change import SettingChange
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.metrics import parse_metric
from rbot_analyzers.wording import code, count
from rbot_retrieval.system import globs
from rbot_retrieval.system.errors import RbotError

_MOST_EARLIER = 6
_PIPELINE_KEY = re.compile(r"(tool\.rbot\.)?(chunker|stages)\.(?!.*timeout$).*")


class Tuner:
    """Recommends values for the config's knobs, and earlier values after a decline."""

    def __init__(self, project: Project, report: Report, budget: Budget, *, wanted: bool) -> None:
        self._project, self._report, self._budget, self._wanted = project, report, budget, wanted
        self._queries = scored_queries(project, report)
        self.record: HeldOut | None = None
        """The tests on the held-out queries, with this run's."""
        self.notes: list[str] = []
        self._tried = 0

    def recommend(self, trends: Trends, record: HeldOut | None) -> Iterator[Recommendation]:
        """Raises `RbotError` if a knob is wrong, unless no trials are wanted."""
        settings, self.record = self._project.config.advisor, record
        decline = _decline(trends)
        commit = trends.runs[decline.start].commit if decline else ""
        earlier = self._earlier(commit) if decline else ()
        if settings.knobs and KNOBS not in settings.mute:
            yield self._tuned(earlier)
        if decline and earlier and GO_BACK not in settings.mute:
            moved = (
                f"{code(e.key)} from {e.after} to {e.before} in {code(e.file)}" for e in earlier
            )
            advice = Recommendation(
                id=GO_BACK,
                source="history",
                title=f"Go back to {named(earlier)}",
                evidence=f"Since {code(commit[:7])}, before the decline, the team changed "
                f"{', '.join(moved)}.",
                action="",
                affected=len(decline.queries),
                queries=decline.queries,
                result="",
            )
            yield self._judged(advice, earlier)

    def _tuned(self, earlier: Changes) -> Recommendation:
        knobs = self._project.config.advisor.knobs
        advice = Recommendation(
            id=KNOBS,
            source="knobs",
            title="Tune the app's settings",
            evidence=f"The config names {count(len(knobs), 'knob')}.",
            action="",
            affected=0,
            result="",
        )
        if not self._wanted:
            return self._judged(advice, ())
        keys = {(knob.file, knob.key) for knob in knobs}
        singles = [*(e for e in earlier if (e.file, e.key) in keys), *self.singles()]
        if not singles:
            result = "Untested: the knobs list only the values that they have now."
            return advice.model_copy(update={"result": result})
        build = self._project.runner.build
        singles.sort(key=lambda each: build is not None and each.file in build.reads.files)
        return self._judged(advice, tuple(singles))

    def singles(self) -> Iterator[KnobChange]:
        """Each listed value that differs from the present one."""
        config = self._project.file
        for knob in config.config.advisor.knobs:
            try:
                file = self._file(knob.file)
                now = file.value(knob.key)
                values = [v for v in knob.values if file.with_value(knob.key, v) is not file]
            except RbotError as error:
                problem = f"`advisor.knobs`: {code(knob.file)} {error.problem}"
                line = config.place(("advisor", "knobs")).line
                raise RbotError(problem, fix=error.fix, path=config.name, line=line) from None
            for value in values:
                yield KnobChange(file=knob.file, key=knob.key, before=now, after=value)

    def _earlier(self, commit: str) -> Changes:
        """The numbers and switches that the pipeline reads, where that commit had others."""
        project, git = self._project, self._project.git
        if git is None or git.commit(commit) is None:
            self.notes.append(
                f"To see which settings changed in the decline, fetch {code(commit[:7])}."
            )
            return ()
        config, data = project.file, [*project.config.corpus, *project.file.suite_files]
        read = {*project.runner.reads.files, *project.watched.files, config.name}
        read |= {knob.file for knob in project.config.advisor.knobs}
        found = []
        for path in sorted(p for p in read if parser_of(p) and not globs.matches(p, data)):
            # A file that either version lacks, or cannot parse, has no value to go back to.
            with suppress(RbotError):
                old = SettingsFile(path, git.read(commit, from_top(path, project.tree.folder)))
                new = self._file(path).values
                found += [
                    KnobChange(file=path, key=key, before=new[key], after=value)
                    for key, value in old.values.items()
                    if key in new and not is_same(value, new[key])
                    if is_plain(value) and is_plain(new[key])
                    if path not in (config.name, PYPROJECT) or _PIPELINE_KEY.fullmatch(key)
                ]
        return tuple(found[:_MOST_EARLIER])

    def _judged(self, advice: Recommendation, changes: Changes) -> Recommendation:
        finding = self._finding(changes, going_back=advice.id == GO_BACK)
        update = {**finding._asdict(), "standing": finding.status == "holds"}
        if (trial := finding.trial) and trial.knobs:
            verb = "Set" if advice.id == KNOBS else "Go back to"
            update |= {"trial": self._with_diff(trial), "title": f"{verb} {named(trial.knobs)}"}
            if advice.id == KNOBS and trial.gain:
                update["affected"] = trial.gain.better or 0
        return advice.model_copy(update=update)

    def _finding(self, changes: Changes, *, going_back: bool) -> Finding:
        project = self._project
        why = obstacle(project, len(self._queries), self._wanted)
        if why or project.git is None:
            return Finding("untested", f"Untested: {why or 'trials of files need git.'}")
        search = self.search()
        try:
            return search.going_back(changes) if going_back else search.best(changes)
        except RbotError as error:
            return Finding("untested", f"Untested: the app could not be run. {error.problem}")
        finally:
            self.record = search.record

    def search(self) -> Search:
        project = self._project
        rules = project.file.policy.rules_for("context")
        return Search(
            self._queries,
            parse_metric(self._report.metric or ""),
            self._version,
            self._failing,
            self._budget.left,
            project.config.advisor.min_change,
            lambda now: min((rule.ceiling(now) for rule in rules), default=inf),
            self.record,
        )

    @contextmanager
    def _version(self, changes: Changes) -> Iterator[Ask]:
        project = self._project
        project.workspace.progress("Trying settings", self._tried, self._tried + 1)
        self._tried += 1
        try:
            with self._variant(changes) as variant:
                yield lambda suite, k: trial_side(project, variant, suite, k, self._anchors)
        finally:
            project.workspace.progress("Trying settings", self._tried, self._tried)

    @contextmanager
    def _variant(self, changes: Changes) -> Iterator[Project]:
        """The project with these values. The user's files are never written."""
        project, git = self._project, self._project.git
        assert git is not None
        files = edited_files(changes, self._file)
        contents = {path: file.content for path, file in files.items()}
        own = files.get(project.file.name)
        config = parse_config(own.text.lstrip("\ufeff"), own.path) if own else None
        revision = project.tree.revision
        revision = replace(revision, working=revision.working.union(files), contents=contents)

        with scratch_tree(git, revision) as tree:
            tree.expect(project.file.inputs)
            with project.derive(config, tree=tree, changed=files.keys()) as variant:
                yield variant

    @cached_property
    def _anchors(self) -> Anchors:
        return anchors_of(self._project)

    def _failing(self, changes: Changes, comparison: Comparison) -> list[str]:
        """The gates that two runs and their corpus decide, as a check would judge them."""
        policy = self._project.file.policy
        blocking = ("fail", "inconclusive") if policy.settings.strict else ("fail",)
        with self._variant(changes) as variant, variant.derive({("workload",): None}) as head:
            review = Review(head, comparison, policy, ReviewOptions(details=1))
            found = (spec.find(review) for spec in SECTIONS if spec.needs in ("runs", "corpus"))
            return [gate.rule for each in found for gate in each.gates if gate.verdict in blocking]

    def _with_diff(self, trial: Trial) -> Trial:
        project, settings = self._project, []
        for each in trial.knobs:
            file = self._file(each.file)
            line = file.line_changed_in(file.with_value(each.key, each.after))
            at = Location(path=each.file, line=line)
            old, new = str(each.before), str(each.after)
            settings.append(SettingChange(key=each.key, base=old, head=new, location=at))
        files = edited_files(trial.knobs, self._file)
        texts = {
            from_top(path, project.tree.folder): (self._file(path).text, file.text)
            for path, file in files.items()
        }
        diff = diff_of(texts, project.workspace)
        return trial.model_copy(update={"settings": tuple(settings), "diff": diff})

    def _file(self, name: str) -> SettingsFile:
        project = self._project
        path, top = project.root / name, project.git.root if project.git else project.root
        if path.is_symlink() or not path.is_file() or not path.resolve().is_relative_to(top):
            fix = "Give its path from the config's folder, and not that of a link to it."
            raise RbotError("is no file of this repository.", path=name, fix=fix)
        return SettingsFile(name, path.read_bytes())


def _decline(trends: Trends) -> Shift | None:
    """The earliest loss of quality that still stands."""
    quality = {t.key for t in trends.trends if t.group in ("metric", "stratum", "forge")}
    losses = (shift for shift in trends.shifts if shift.standing and shift.trend in quality)
    return min(losses, key=lambda shift: shift.start, default=None)
