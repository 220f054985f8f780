"""The files that an earlier run's review uploaded, read in memory and never unpacked."""

from __future__ import annotations

import io
import zlib
from collections.abc import Collection
from zipfile import BadZipFile, ZipFile

from rbot.github.client import GitHubClient
from rbot_analyzers.report.stored import MAX_REPORT_BYTES


def read_artifact(
    client: GitHubClient, run: int, name: str, wanted: Collection[str]
) -> dict[str, bytes]:
    """Those of the wanted files that it holds. An expired or damaged artifact holds none."""

    def download() -> bytes:
        listed = client.rest("GET", f"/actions/runs/{run}/artifacts", name=name)["artifacts"]
        usable = [a for a in listed if not a["expired"] and a["size_in_bytes"] <= MAX_REPORT_BYTES]
        newest = max((artifact["id"] for artifact in usable), default=None)
        return b"" if newest is None else client.download(f"/actions/artifacts/{newest}/zip")

    content = client.call("download the review's report", "actions: read", download)
    files = {}
    try:
        with ZipFile(io.BytesIO(content)) as archive:
            for file in set(wanted).intersection(archive.namelist()):
                with archive.open(file) as stream:
                    # Whoever parses the file refuses one above the limit.
                    files[file] = stream.read(MAX_REPORT_BYTES + 1)
    except (BadZipFile, RuntimeError, zlib.error, EOFError):
        return {}
    return files
