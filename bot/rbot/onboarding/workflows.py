"""The workflow files that `rbot init` writes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import indent

from rbot.config.action import LockMode
from rbot.onboarding.installs import is_written_install, purpose
from rbot.onboarding.jinja import render
from rbot.onboarding.uses import FOLDER, Step, Use

_CHECKOUT = Step.of("""\
- uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
  with:
    persist-credentials: false""")


@dataclass(frozen=True, slots=True)
class WorkflowSetup:
    action: str
    """What follows `uses:`."""
    configs: tuple[str, ...] = ("rbot.toml",)
    branch: str = "main"
    lock: LockMode = "auto"
    extras: tuple[str, ...] = ()
    local_model: bool = False
    """Whether the scheduled job runs a model of its own, which no check does."""
    steps: tuple[Step, ...] = ()
    """What installs the languages and packages of the user's code."""
    secrets: tuple[str, ...] = ()
    lfs: bool = False
    """Whether Git LFS keeps some of the documents."""
    present: tuple[Use, ...] = ()
    """The workflows as they are, whose variables and set-up steps are kept."""
    one_job: bool = False
    """For Enterprise Server, where jobs cannot hand each other an artifact."""
    site: bool = True
    schedule: bool = True


def render_workflows(setup: WorkflowSetup) -> dict[str, str]:
    """Each workflow's text, by its path from the top of the repository."""
    wanted = {
        "rbot.yml": True,
        "rbot-forks.yml": not setup.one_job,
        "rbot-commands.yml": not setup.one_job,
        "rbot-site.yml": setup.site and not setup.one_job,
        "rbot-schedule.yml": setup.schedule,
    }
    return {
        f"{FOLDER}/{name}": _rendered(name, setup)
        for name, is_wanted in wanted.items()
        if is_wanted
    }


def _rendered(name: str, setup: WorkflowSetup) -> str:
    runs = [use for use in setup.present if use.mode in ("all", "check", "scheduled")]
    # A workflow that is new needs the set-up of one that works.
    own = next((use for use in runs if use.path == f"{FOLDER}/{name}"), next(iter(runs), None))
    secrets = (each for each in setup.secrets if not own or each not in own.env)
    checkout = Step.of(f"{_CHECKOUT.text}\n    lfs: true") if setup.lfs else _CHECKOUT
    steps = _steps(checkout, setup.steps, own.earlier if own else ())
    text = render(
        name,
        setup=setup,
        checkout=_CHECKOUT.text,
        has_setup=len(steps) > 1,
        workflow_env=own.workflow_env if own else {},
        job_setup=own.job_setup if own else {},
        env={each: f"${{{{ secrets.{each} }}}}" for each in secrets}
        | dict(own.step_env if own else {}),
    )
    # Macros leave blank lines inside a job. Those in the user's scripts must stay.
    text = re.sub(r"\n+(?=\n {4})", "", re.sub(r"\n{3,}", "\n\n", text)).rstrip() + "\n"
    return text.replace("      - STEPS\n", "".join(indent(f"{s.text}\n", " " * 6) for s in steps))


def _steps(checkout: Step, wanted: Sequence[Step], present: Sequence[Step]) -> list[Step]:
    """The present steps, with those that install packages renewed unless the user edited them."""
    renewed = [bool(wanted) and is_written_install(step) for step in present]
    place = renewed.index(True) if any(renewed) else len(present)
    kept = [step for step, goes in zip(present, renewed, strict=True) if not goes]
    done = set(map(purpose, kept))
    first = [] if purpose(checkout) in done else [checkout]
    added = [step for step in wanted if purpose(step) not in done]
    return [*first, *kept[:place], *added, *kept[place:]]
