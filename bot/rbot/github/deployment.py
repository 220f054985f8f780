"""Deploying an uploaded site to GitHub Pages.

Pages keeps the old site when a deployment's name repeats, and takes only a commit for a name.
actions/deploy-pages always gives the workflow's commit, so rbot gives the data branch's itself.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import requests

from rbot.github.client import connect
from rbot.github.event import Event
from rbot.github.retries import Retries
from rbot_retrieval.system.errors import RbotError

_PAUSE, _POLLS = 5.0, 120
_ENDED = (
    "succeed",
    "deployment_lost",
    "deployment_cancelled",
    "deployment_failed",
    "deployment_content_failed",
)


def deploy(
    deployment: str | None, event: Event, environ: Mapping[str, str], retries: Retries
) -> str:
    """Deploy `COMMIT:ARTIFACT`, wait until it is served, and return the site's address."""
    named = re.fullmatch(r"([0-9a-f]+):(\d+)", deployment or "")
    if named is None:
        raise RbotError(
            f"The input `deployment` is `{deployment or ''}`.",
            fix="Give it the output `deployment` of the step with `mode: site`.",
        )
    commit, artifact = named.groups()
    client = connect(event.api_url, event.repository, environ.get("GITHUB_TOKEN", ""), retries)
    url = client.deploy_pages(commit, int(artifact), _identity(environ, retries))
    for _ in range(_POLLS):
        if (status := client.pages_status(commit)) in _ENDED:
            break
        retries.sleep(_PAUSE)
    if status != "succeed":
        raise RbotError(
            f"The site was not deployed: GitHub's last word on it is `{status}`.",
            fix="Run this workflow again.",
        )
    return url


def _identity(environ: Mapping[str, str], retries: Retries) -> str:
    """The job's OpenID Connect token, which tells Pages where a deployment comes from."""
    url, secret = (environ.get(f"ACTIONS_ID_TOKEN_REQUEST_{name}") for name in ("URL", "TOKEN"))
    if not url or not secret:
        raise RbotError(
            "This job may not prove its identity to Pages.",
            fix="Add `id-token: write` to its permissions.",
        )

    def ask() -> Any:
        reply = requests.get(url, headers={"Authorization": f"Bearer {secret}"}, timeout=30)
        reply.raise_for_status()
        return reply.json()["value"]

    return str(retries.call("get the job's identity", "id-token: write", ask))
