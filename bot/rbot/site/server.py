"""A built site, served to this machine alone."""

from __future__ import annotations

from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, BinaryIO

from rbot.site.folder import MARKER
from rbot_retrieval.system.errors import RbotError

LOOPBACK = "127.0.0.1"


def open_server(folder: Path, port: int) -> ThreadingHTTPServer:
    """A server that listens on loopback. Port 0 takes any that is free."""
    if not (folder / MARKER).is_file():
        raise RbotError(
            "is not a site that rbot built.", path=folder, fix="Run `rbot site build` first."
        )
    try:
        return ThreadingHTTPServer((LOOPBACK, port), partial(_Pages, directory=folder.resolve()))
    except OSError as error:
        raise RbotError(
            f"Port {port} cannot be used: {error.strerror or error}.",
            fix="Name another with --port, or any free one with --port 0.",
        ) from None


class _Pages(SimpleHTTPRequestHandler):
    """Serves as GitHub Pages does: no listings, no dotfiles, and the site's own 404 page."""

    extensions_map = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}

    def send_head(self) -> BinaryIO | None:
        # A web page could point a name of its own at loopback, and then read private reports.
        if self.headers.get("Host", LOOPBACK).partition(":")[0] not in (LOOPBACK, "localhost"):
            self.send_error(HTTPStatus.FORBIDDEN, "Ask for this site as localhost")
            return None
        if self._is_published():
            return super().send_head()
        self.send_response(HTTPStatus.NOT_FOUND)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        page = Path(self.directory, "404.html")
        return page.open("rb") if page.is_file() else None

    def _is_published(self) -> bool:
        try:
            path = Path(self.translate_path(self.path))
            path = (path / "index.html" if path.is_dir() else path).resolve()
            parts = path.relative_to(self.directory).parts
            return path.is_file() and not any(part.startswith(".") for part in parts)
        except (OSError, ValueError):
            return False

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-cache")
        super().end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not worth a line each."""
