"""`rbot site serve`."""

import subprocess
import sys

import pytest
import requests

from rbot.site.server import open_server

FRONT = ".rbot/site/index.html"


@pytest.fixture
def served(here):
    assert here.rbot("site", "build", "report.json").code == 0
    command = [sys.executable, "-m", "rbot", "site", "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=here.root, stdout=subprocess.PIPE, text=True) as server:
        yield server.stdout.readline().strip()
        server.terminate()


@pytest.mark.slow
def test_only_the_site_is_served_and_only_under_a_local_name(here, served):
    assert served.startswith("http://127.0.0.1:")
    assert requests.get(served, timeout=10).content == (here.root / FRONT).read_bytes()
    here.write(".rbot/site/.env", "private")
    (here.root / ".rbot/site/out.json").symlink_to(here.root / "report.json")
    for path in ("p/none/pr/1/index.html", "data/", ".env", "out.json", "%2e%2e/.gitignore", "%00"):
        reply = requests.get(served + path, timeout=10)
        assert reply.status_code == 404 and "not deployed yet" in reply.text, path
    assert requests.get(served, headers={"Host": "other.example"}, timeout=10).status_code == 403


def test_a_busy_port_and_an_unbuilt_folder_say_what_to_do(here):
    done = here.rbot("site", "serve")
    assert done.code == 2 and "rbot site build" in done.err
    here.rbot("site", "build", "report.json")
    with open_server(here.root / ".rbot/site", 0) as first:
        assert first.server_address[0] == "127.0.0.1"
        done = here.rbot("site", "serve", "--port", first.server_port)
    assert done.code == 2 and "--port 0" in done.err
