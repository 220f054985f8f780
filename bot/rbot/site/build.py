"""From files and a history to a site."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from rbot.history import read_history
from rbot.site.folder import write_site
from rbot_analyzers.history.runs import History
from rbot_analyzers.report.advisor import Advice
from rbot_analyzers.report.base import Model
from rbot_analyzers.report.diagnosis import BenchReport
from rbot_analyzers.report.forge import ForgeReport
from rbot_analyzers.report.stored import parse_report, parse_stored
from rbot_analyzers.report.traces import TrafficReport
from rbot_retrieval.system.errors import RbotError
from rbot_site.build import project_names, site_files

# By option: the model, what to call it, and the command that writes it.
_FINDINGS: Mapping[str, tuple[type[Model], str, str]] = {
    "advice": (Advice, "advice", "rbot advise"),
    "forge": (ForgeReport, "a Forge report", "rbot forge run"),
    "traffic": (TrafficReport, "a traffic report", "rbot traces stats"),
    "bench": (BenchReport, "a bench", "rbot bench"),
}


def build_site(
    folder: Path,
    reports: Sequence[Path],
    history: str | None,
    findings: Mapping[str, Path],
    warn: Callable[[str], None],
) -> Path:
    """Build the site into `folder`, and give its front page. Each warning is given once."""
    read = [parse_report(path.read_bytes(), str(path)) for path in reports]
    given = [_read_findings(option, path) for option, path in findings.items()]
    stored = History() if history is None else read_history(history)
    if given and len(project_names(stored, read)) != 1:
        raise RbotError(
            f"--{next(iter(findings))} does not say which project it is about.",
            fix="Give it with the reports or the history of exactly one project.",
        )
    warnings: list[str] = []
    front = write_site(site_files(stored, read, given, warnings.append), folder)
    for warning in dict.fromkeys(warnings):
        warn(warning)
    return front


def _read_findings(option: str, path: Path) -> Model:
    model, what, command = _FINDINGS[option]
    fix = f"Write it with `{command} --format json`."
    return parse_stored(model, path.read_bytes(), str(path), what=what, newest=1, fix=fix)
