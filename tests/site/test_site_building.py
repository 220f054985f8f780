"""`rbot site build`, read without a browser."""

import base64
import csv
import io
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from rbot.history import read_history
from rbot_analyzers.history.runs import project_slug, pull_page, run_page
from rbot_analyzers.report import Report
from rbot_analyzers.report.advisor import Advice
from rbot_analyzers.report.forge import ForgeReport
from rbot_reporter.render.blocks import Paragraph, Section
from rbot_reporter.render.markdown import to_markdown
from rbot_reporter.views.advisor import advisor_view
from rbot_reporter.views.forge import forge_view
from rbot_reporter.views.review import SECTIONS
from rbot_site.pages.report import single_page
from support.pages import Page, broken_links, contents, fragments, parts
from support.site_scenes import AWKWARD, AWKWARD_IDS, REPOSITORY_URL, awkward_repository

FORMATS = Path(__file__).parents[1] / "fixtures" / "formats"
PROJECT = f"p/{project_slug(AWKWARD)}"


def build(here, *arguments, output="site"):
    done = here.rbot("site", "build", *arguments, "--output", output)
    assert done.code == 0, done.err
    assert Path(done.out.strip()) == Path(output, "index.html")
    return here.root / output


def test_a_history_has_a_page_for_every_link_that_a_comment_can_hold(here, history):
    site = build(here, "--history", history.folder)
    files = contents(site)
    assert {pull_page(AWKWARD, 7), run_page(AWKWARD, "1" * 40), run_page(AWKWARD, "2" * 40)} < set(
        files
    )
    assert {f"{PROJECT}/{name}.html" for name in ("advisor", "forge", "traffic", "bench")} < set(
        files
    )
    assert json.loads(files["rbot-site.json"]) == {"schema": 1}
    assert broken_links(site) == []
    assert all(re.fullmatch(r"(/\w[a-z0-9.-]*)+", f"/{name}") for name in files)
    outside = {a for p in site.rglob("*.html") for a in Page.at(p).addresses if "://" in a[:8]}
    assert all(address.startswith(REPOSITORY_URL) for address in outside)


def test_awkward_text_stays_text_on_every_page_and_in_every_part(here, history):
    site = build(here, "--history", history.folder)
    pages = [*map(Page.at, site.rglob("*.html")), *map(Page, fragments(site))]
    for page in pages:
        assert len(page.all("script")) <= 1 and not re.search(r"\b49\b.*&amp;", page.text)
        assert [image for image in page.all("img") if "badge" not in image["src"]] == []
        assert [key for _, found in page.elements for key in found if key.startswith("on")] == []
    assert AWKWARD in Page.at(site / pull_page(AWKWARD, 7)).text
    (index, *_) = (rows for rows in parts(site).values() if isinstance(rows[0], list))
    assert {row[0] for row in index} == set(AWKWARD_IDS)


@pytest.mark.slow
def test_the_same_data_gives_the_same_bytes_in_another_process(here, history):
    other = here.process(
        *("site", "build", "--history", history.folder, "--output", "elsewhere/other"),
        env={"PYTHONHASHSEED": "7", "TZ": "Asia/Tokyo"},
    )
    assert other.code == 0, other.err
    site = build(here, "--history", history.folder)
    assert contents(site) == contents(here.root / "elsewhere/other")


def test_one_report_is_the_front_page_and_needs_no_script_to_be_read(here, awkward):
    page = Page.at(build(here, "report.json") / "index.html")
    assert page.text.startswith(awkward["gates"][0]["title"])
    assert all(gate["reason"].replace("`", "") in page.text for gate in awkward["gates"])
    assert {"id": "q=d%231", "class": "view"} in page.all("div")
    assert page.all("ins") and page.all("del")


def test_findings_from_files_get_their_pages(here, findings):
    options = [
        f"--{name}={FORMATS / name}-1.json" for name in ("advice", "forge", "traffic", "bench")
    ]
    site = build(here, "report.json", *options)
    assert len(list(site.glob("p/*/*.html"))) == 4 and broken_links(site) == []
    for page, name, model, view in (
        ("advisor", "advice", Advice, advisor_view),
        ("forge", "forge", ForgeReport, forge_view),
    ):
        markdown = to_markdown(view(model.model_validate_json(findings[name])))
        words = set(re.findall("[a-z]{4,}", re.sub(r"<.*?>|\]\(.*?\)|```diff", " ", markdown)))
        shown = Page.at(site / PROJECT / f"{page}.html").text.lower()
        assert len(words) > 40 and [word for word in words if word not in shown] == []


def test_a_section_that_the_site_does_not_know_is_on_the_page(awkward, monkeypatch):
    def section(report, links):
        return Section("Freshness", "2 stale", [Paragraph("Two pages are a year old.")])

    monkeypatch.setattr("rbot_site.pages.report.SECTIONS", (*SECTIONS, section))
    page = single_page(Report.model_validate(awkward))
    assert "Freshness <small>2 stale</small></h2><p>Two pages are a year old.</p>" in page


def test_each_project_of_a_monorepo_is_listed(here, awkward):
    here.write("other.json", json.dumps({**awkward, "project": {"name": "../../shop"}}))
    site = build(here, "report.json", "other.json")
    assert "2 projects" in Page.at(site / "index.html").text
    assert len(list(site.glob("p/*/index.html"))) == 2 and broken_links(site) == []
    done = here.rbot(
        "site", "build", "report.json", "other.json", f"--forge={FORMATS}/forge-1.json"
    )
    assert done.code == 2 and "which project" in done.err


def test_a_thinned_or_damaged_report_keeps_a_page_with_its_figures(here, history):
    next(history.folder.glob("*/runs/*1111/report.json")).unlink()
    next(history.folder.glob("*/pulls/7/report.json")).write_text("{")
    next(history.folder.glob("*/scheduled/*/forge.json")).write_text('{"schema": 2}')
    done = here.rbot("site", "build", "--history", history.folder)
    assert done.code == 0 and done.err.count("warning:") == 2 and "Upgrade rbot" in done.err
    site = here.root / ".rbot" / "site"
    for path in (run_page(AWKWARD, "1" * 40), pull_page(AWKWARD, 7)):
        assert "keeps only this run's figures" in Page.at(site / path).text
    assert broken_links(site) == []


def test_findings_that_contradict_themselves_cost_only_their_own_page(here, findings):
    here.write("bench.json", json.dumps({**json.loads(findings["bench"]), "metric": "absent@1"}))
    done = here.rbot("site", "build", "report.json", "--bench", "bench.json", "--output", "site")
    assert done.code == 0 and "bench.html could not be drawn" in done.err
    assert "could not be drawn" in Page.at(here.root / "site" / PROJECT / "bench.html").text
    assert broken_links(here.root / "site") == []


@pytest.mark.slow
def test_a_pull_requests_report_that_contradicts_itself_stops_no_build(here, history):
    path = next(history.folder.glob("*/pulls/7/report.json"))
    report = json.loads(path.read_bytes())
    report["metric"] = None
    path.write_text(json.dumps(report))
    done = here.rbot("site", "build", "--history", history.folder)
    assert done.code == 0 and "pr/7/index.html could not be drawn" in done.err


def test_the_first_format_of_the_history_and_an_empty_one_build(here):
    site = build(here, "--history", FORMATS / "history-1")
    (project,) = read_history(FORMATS / "history-1").projects
    assert all((site / run_page(project.name, run.commit)).is_file() for run in project.runs)
    (here.root / "empty").mkdir()
    assert "No runs yet" in Page.at(build(here, "--history", "empty") / "index.html").text


def test_the_404_page_needs_no_other_file_and_points_to_the_job_summary(here, history):
    page = Page.at(build(here, "--history", history.folder) / "404.html")
    assert "job summary" in page.text
    assert [a for a in page.addresses if not a.startswith(("#", "data:"))] == [
        f"{REPOSITORY_URL}/actions",
        "index.html",
    ]


def test_the_badge_shows_the_default_branch_and_never_a_pull_request(here, history, awkward):
    metrics = {"recall@1": {"head": 0.5}}
    history.add("pulls", {**awkward, "metrics": metrics}, number=8)
    badge = ElementTree.parse(build(here, "--history", history.folder) / "badge.svg").getroot()
    assert badge.get("aria-label") == "recall@1: 0.00 · fail"


def test_a_rebuild_drops_old_pages_and_keeps_other_files(here, history):
    site = build(here, "--history", history.folder)
    here.write("site/CNAME", "search.example")
    build(here, "report.json")
    assert not (site / pull_page(AWKWARD, 7)).exists()
    assert here.read("site/CNAME") == "search.example" and not list(site.glob(".*"))


@pytest.mark.parametrize(
    ("files", "told"),
    [
        ({"site/index.html": "ours"}, "not a site that rbot built"),
        ({"site/rbot-site.json": '{"schema": 2}', "site/index.html": "ours"}, "Upgrade rbot"),
        ({"site/rbot-site.json": "[", "site/index.html": "ours"}, "is damaged"),
        ({"site/rbot-site.json": '{"schema": 1}', "report.json": "<html>"}, "report.json:1"),
    ],
)
def test_a_refused_build_leaves_the_folder_as_it_was(here, files, told):
    for name, text in files.items():
        here.write(name, text)
    before = contents(here.root / "site")
    done = here.rbot("site", "build", "report.json", "--output", "site")
    assert done.code == 2 and told in done.err
    assert contents(here.root / "site") == before


def test_hidden_text_is_in_no_file_of_the_site(tmp_path):
    repository = awkward_repository(tmp_path)
    repository.write("rbot.toml", repository.read("rbot.toml") + '[report]\ntext = "hide"\n')
    repository.write("report.json", json.dumps(repository.check()))
    site = build(repository, "report.json")
    everything = str(parts(site)) + "".join(p.read_text("utf-8") for p in site.rglob("*.[hc]*"))
    assert "Passages are left out" in everything and "topica" not in everything


def test_check_writes_one_file_that_refers_to_no_other(tmp_path):
    repository = awkward_repository(tmp_path)
    assert repository.rbot("check", "--html", "out/report.html").code == 1
    page = Page.at(tmp_path / "out/report.html")
    assert all(address.startswith(("#", "data:")) for address in page.addresses)
    (download,) = (link["href"] for link in page.all("a") if "download" in link)
    rows = list(csv.DictReader(io.StringIO(base64.b64decode(download.partition(",")[2]).decode())))
    assert "'=1" in {row["doc"] for row in rows}


def test_an_acceptance_is_markdown_without_html_or_images(awkward):
    reason = "**Intended** <script>1</script> ![x](https://a.example/x.png) [y](javascript:1)"
    accepted = [
        {"file": "a.toml", "reason": reason, "failures": [{"rule": "labels", "ids": ["a"]}]}
    ]
    page = Page(single_page(Report.model_validate({**awkward, "acceptances": accepted})))
    assert page.all("strong") and not page.all("img") and "<script>1</script>" in page.text
    assert not any(address.startswith("javascript") for address in page.addresses)


def test_a_report_with_nothing_measured_says_so():
    bare = Report(verdict="fail", rbot="1", project={"name": "a\u202e"})
    text = Page(single_page(bare)).text
    assert "No labels" in text and "Exposure was not measured" in text and "\u202e" not in text
