import functools
import json
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from support.repository import Repository
from support.site_scenes import AWKWARD, Recorder, awkward_repository

FORMATS = Path(__file__).parents[1] / "fixtures" / "formats"
AXE = Path(__file__).parents[2] / ".tools" / "axe.min.js"


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    """The report of a harmful change, with awkward text in every place."""
    return awkward_repository(tmp_path_factory.mktemp("awkward")).check()


@pytest.fixture(scope="session")
def findings():
    names = ("advice", "forge", "traffic", "bench")
    return {name: (FORMATS / f"{name}-1.json").read_text("utf-8") for name in names}


@pytest.fixture
def history(tmp_path, awkward, findings):
    """Two runs, a pull request and a scheduled run of the awkward project."""
    recorder = Recorder(tmp_path / "history")
    for kind, digit, number in (("runs", "1", None), ("runs", "2", None), ("pulls", "3", 7)):
        report = {**awkward, "head": {**awkward["head"], "commit": digit * 40}}
        recorder.add(kind, report, AWKWARD, number)
    recorder.add(
        "scheduled", {**awkward, "head": {**awkward["head"], "commit": "2" * 40}}, **findings
    )
    return recorder


@pytest.fixture
def here(tmp_path, awkward):
    """A folder outside git, with the awkward report in it."""
    folder = Repository(tmp_path, git=False)
    folder.write("report.json", json.dumps(awkward))
    return folder


@pytest.fixture(scope="module")
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser
        browser.close()


class Reader:
    """A browser tab that notes each error, and refuses each request that leaves the site."""

    def __init__(self, browser, top, **options):
        self.top, self.faults = top, []
        self.context = browser.new_context(**options)
        self.context.route(lambda url: not url.startswith(top), self._refuse)
        self.page = page = self.context.new_page()
        page.on("console", lambda m: m.type in ("error", "warning") and self.faults.append(m.text))
        page.on("pageerror", self.faults.append)
        page.on("dialog", self.faults.append)
        page.on("requestfailed", lambda request: self.faults.append(request.url))

    def _refuse(self, route):
        self.faults.append(route.request.url)
        route.abort()

    def open(self, address):
        self.page.goto("about:blank")
        self.page.goto(address if "://" in address else self.top + address)
        self.page.wait_for_selector("html:not([aria-busy])")
        return self.page

    def serious_findings(self):
        if not AXE.is_file():
            pytest.skip("run .ci/tools to fetch axe-core")
        self.page.evaluate(AXE.read_text("utf-8") + ";0")
        options = {"resultTypes": ["violations"], "preload": False}
        found = self.page.evaluate("o => axe.run(o).then(result => result.violations)", options)
        return [
            (each["id"], each["nodes"][0]["html"], each["nodes"][0]["failureSummary"])
            for each in found
            if each["impact"] in ("serious", "critical")
        ]


@pytest.fixture
def reader(chromium):
    """Makes readers of a site. None may have met an error by the end of the test."""
    made = []

    def make(top, **options):
        made.append(
            Reader(chromium, top if isinstance(top, str) else f"{top.as_uri()}/", **options)
        )
        return made[-1]

    yield make
    for each in made:
        each.context.close()
    assert [fault for each in made for fault in each.faults] == []


@pytest.fixture
def hosted():
    """Gives the address of a folder on a plain file server, under a sub-path."""
    servers = []

    def host(site):
        handler = functools.partial(SimpleHTTPRequestHandler, directory=site.parent)
        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}/{site.name}/"

    yield host
    for server in servers:
        server.shutdown()
        server.server_close()
