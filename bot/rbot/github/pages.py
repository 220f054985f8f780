"""GitHub Pages: whether rbot may deploy there, and whether a link there leads anywhere."""

from __future__ import annotations

from contextlib import suppress

import requests

from rbot.config.action import ActionInputs
from rbot.github.client import GitHubClient
from rbot.site.folder import MARKER
from rbot_retrieval.system.errors import RbotError


def page_url(client: GitHubClient, site_url: str | None, page: str) -> str | None:
    """The address of a page of rbot's site, unless a reader could meet a bare 404 there."""
    pages = None
    with suppress(RbotError):
        pages = client.pages()
    top = site_url.rstrip("/") if site_url else pages.url if pages else ""
    # At the top of a site, rbot's own 404 page tells of a report that is not deployed yet.
    if pages and top == pages.url and (_is_rbots(top) or (site_url and not pages.public)):
        return f"{top}/{page}"
    if site_url and (reply := _get(f"{top}/{page}")) is not None and reply.status_code == 200:
        return f"{top}/{page}"
    return None


def obstacle_to_site(client: GitHubClient, options: ActionInputs) -> str | None:
    """Why the site should not be built now, if that is only because Pages is not set up.

    Raises where a deploy would disclose a private repository or replace another site.
    """
    pages = client.pages()
    if pages is None and not options.site_folder:
        return "GitHub Pages is off. In Settings → Pages, set the source to GitHub Actions."
    if (pages is None or pages.public) and not options.public_site and client.is_private():
        raise RbotError(
            "This repository is private and its site would be public, so rbot builds none.",
            fix="Make the Pages site private in Settings → Pages, or set `public-site: true` to "
            "publish its queries, passages and pull request titles to anyone.",
        )
    if pages is None or options.site_folder or options.replace_site or _is_rbots(pages.url):
        return None
    front = _get(f"{pages.url}/") if pages.public else None
    is_served = front is not None and front.status_code == 200
    if not pages.built_by_workflow or is_served or client.has_deployed_pages():
        raise RbotError(
            f"{pages.url} has a site that rbot cannot tell to be its own, so it is left alone.",
            fix="Build into a subfolder of that site with `site-folder`. If the site is rbot's "
            "(a private one cannot be read to see), or may go, set `replace-site: true`.",
        )
    return None


def _is_rbots(top: str) -> bool:
    reply = _get(f"{top}/{MARKER}")
    # A sign-in page, or a site that answers every path with its front page, also gives 200.
    with suppress(ValueError):
        if reply is not None and reply.status_code == 200:
            marker = reply.json()
            return isinstance(marker, dict) and "schema" in marker
    return False


def _get(url: str) -> requests.Response | None:
    with suppress(requests.RequestException):
        return requests.get(url, timeout=10)
    return None
