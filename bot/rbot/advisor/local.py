"""`rbot advise`: the Advisor in a working tree."""

from __future__ import annotations

from pathlib import Path

from rbot.advisor.advising import Evidence, advice_of, fresh_report, project_trends
from rbot.advisor.past import find_run, latest, past_of, remember, saved_run
from rbot.history import DATA_BRANCH
from rbot.project import Project, open_project
from rbot.traces.analysis import analyse_traces
from rbot.traces.scores import report_scores
from rbot_analyzers.advisor.comparing import compare_runs
from rbot_analyzers.advisor.findings import Advice, RunComparison
from rbot_analyzers.forge.findings import ForgeReport


def advise_project(
    project: Project, history: str | None = None, *, forge: bool = False, trials: bool = True
) -> Advice:
    """The working tree may be on any branch, so it is no point in the trends."""
    past, notes = past_of(project, history), []
    if past is None and history is not None:
        notes.append("The history has no runs of this project, so there are no trends.")
    elif past is None:
        notes.append(
            f"There is no history, so there are no trends. The Action keeps one on the branch "
            f"`{DATA_BRANCH}`: fetch it, or name a folder with `--history`."
        )
    trends, report = project_trends(project, past), fresh_report(project)
    stress = latest(past, "forge.json", ForgeReport)
    if forge:
        from rbot.forge import run_forge

        stress = run_forge(project, stress)
    elif stress is not None:
        notes.append("Forge's results are the last scheduled run's. `--forge` runs it now.")
    traffic = analyse_traces(project, report_scores(report))
    evidence = Evidence(report, trends, stress, traffic, notes=tuple(notes))
    advice = advice_of(project, evidence, trials=trials)
    remember(project, advice)
    return advice


def compare(names: tuple[str, str], config: Path | None, history: str | None) -> RunComparison:
    """Each name is a saved report, or a run of the history. Two files need no config."""
    runs = {name: saved_run(Path(name)) for name in names if Path(name).is_file()}
    if stored := [name for name in names if name not in runs]:
        with open_project(config, cache=False) as project:
            past = past_of(project, history)
            runs |= {name: find_run(project, past, name) for name in stored}
    return compare_runs(runs[names[0]], runs[names[1]])
