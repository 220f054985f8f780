"""`rbot site`."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

import click

from rbot.cli.options import EXISTING_FILE
from rbot.cli.output import say, warn
from rbot.history import DATA_BRANCH
from rbot.site.build import build_site
from rbot.site.server import LOOPBACK, open_server
from rbot.vcs.trees import state_folder

_FOLDER = click.Path(file_okay=False, path_type=Path)
_USUAL = Path(".rbot", "site")


@click.group()
def site() -> None:
    """Build the static site from reports or the history, and look at it."""


@site.command()
@click.argument("reports", nargs=-1, type=EXISTING_FILE)
@click.option(
    "--history",
    metavar="BRANCH|FOLDER",
    help="The stored runs. Without REPORTS, the default is the branch rbot-data.",
)
@click.option("--output", type=_FOLDER, help="The folder to build into. By default .rbot/site.")
@click.option("--advice", type=EXISTING_FILE, help="Add a page for this JSON of `rbot advise`.")
@click.option("--forge", type=EXISTING_FILE, help="Add a page for this JSON of `rbot forge run`.")
@click.option(
    "--traffic", type=EXISTING_FILE, help="Add a page for this JSON of `rbot traces stats`."
)
@click.option("--bench", type=EXISTING_FILE, help="Add a page for this JSON of `rbot bench`.")
def build(
    reports: tuple[Path, ...], history: str | None, output: Path | None, **findings: Path | None
) -> None:
    """Build the site, and print the path of its front page.

    REPORTS are files that `rbot check --format json` wrote.
    """
    front = build_site(
        output or state_folder(Path()) / _USUAL.name,
        reports,
        history or (None if reports else DATA_BRANCH),
        {option: path for option, path in findings.items() if path},
        warn,
    )
    click.echo(front)


@site.command()
@click.argument("folder", type=_FOLDER, default=_USUAL)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="The port on 127.0.0.1; 0 takes any that is free.",
)
def serve(folder: Path, port: int) -> None:
    """Serve a built site to this machine only. FOLDER is .rbot/site by default."""
    with open_server(folder, port) as server, suppress(KeyboardInterrupt):
        click.echo(f"http://{LOOPBACK}:{server.server_port}/")
        say("Press Ctrl+C to stop.")
        server.serve_forever()
