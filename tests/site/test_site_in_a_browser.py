"""The site in real Chromium. Every test also fails on a console error or an outside request."""

import re
from pathlib import Path

import pytest

from rbot.history import read_history
from rbot_analyzers.history.runs import pull_page
from rbot_analyzers.report import Report
from rbot_reporter.comment import render_comment
from rbot_reporter.views.links import Links
from rbot_site.pages.report import single_page
from support.pages import broken_links
from support.repository import Repository
from support.site_scenes import (
    AWKWARD,
    AWKWARD_IDS,
    HYBRID,
    REPOSITORY_URL,
    Recorder,
    awkward_repository,
)

pytestmark = pytest.mark.slow
expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=20_000)

PULL = pull_page("evidence", 5)
ROWS = ".queries tbody tr"
PHONE = {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def evidence(tmp_path_factory, data, findings):
    """The site of a history on the public evidence set, and its pull request's report."""
    top = tmp_path_factory.mktemp("evidence")
    config = 'name = "evidence"\n[chunker]\ntype = "recursive"\nsize = 800\n'
    repository = Repository.evidence(top / "repository", data, config + HYBRID)
    recorder = Recorder(top / "history")
    unchanged = repository.check()
    recorder.add("runs", unchanged, "Put search under review")
    recorder.add("scheduled", unchanged, **findings)
    repository.replace("rbot.toml", "800", "300")
    recorder.propose(repository, "Use smaller chunks", 5)
    done = repository.rbot("site", "build", "--history", recorder.folder, "--output", top / "sub")
    assert (done.code, done.err) == (0, "")
    return top / "sub", read_history(recorder.folder).projects[0].pulls[0].report()


def listed(page):
    return page.locator(f"{ROWS} td:first-child small")


@pytest.mark.parametrize("served", [False, True], ids=["file", "sub-path"])
def test_a_reviewer_follows_the_comment_then_filters_sorts_and_goes_back(
    evidence, reader, hosted, served
):
    site, report = evidence
    tab = reader(hosted(site) if served else site)
    comment = render_comment(report, Links(page=f"{tab.top}{PULL}?run=1003"))
    page = tab.open(re.search(r"\(([^()]+#q=[^()]+)\)", comment)[1])
    worst = report.queries[0]
    expect(page.locator("#query h2")).to_have_text(worst.text)
    expect(page.locator("#query .sides h3")).to_have_text(
        [re.compile("Before"), re.compile("After")]
    )
    expect(page.locator("#query .hits mark").first).to_be_visible()
    expect(page.locator("#query .path li")).to_have_count(4)
    expect(page.locator("#query")).to_contain_text("Use smaller chunks")
    expect(page.locator("#newer")).to_be_hidden()

    page.get_by_role("link", name="All questions").click()
    page.get_by_label("What happened").select_option("lost")
    page.get_by_role("combobox", name="Group").select_option("finance")
    worse = [q for q in report.queries if (q.fate, q.stratum) == ("lost", "finance")]
    expect(listed(page)).to_have_text([q.id for q in worse][:50])
    page.get_by_role("button", name=report.metric).click()
    page.get_by_role("button", name=report.metric).click()
    by_value = [q.id for q in sorted(worse, key=lambda q: -round(q.head[report.metric], 2))][:50]
    expect(listed(page)).to_have_text(by_value)
    assert page.url.endswith("#queries&outcome=lost&stratum=finance&sort=-head")

    page.locator(f"{ROWS} a").first.click()
    expect(page.locator("#query .facts > code")).to_have_text(by_value[0])
    page.keyboard.press("j")
    expect(page.locator("#query .facts > code")).to_have_text(by_value[1])
    page.go_back()
    expect(page.locator("#query .facts > code")).to_have_text(by_value[0])
    page.go_back()
    expect(page.locator(f"{ROWS} a").first).to_be_focused()
    page.reload()
    expect(listed(page)).to_have_text(by_value)
    for _ in range(3):
        page.go_back()
    expect(page.get_by_role("combobox", name="Group")).to_have_value("")
    expect(page.get_by_label("What happened")).to_have_value("lost")


def test_search_cause_and_pages_work_by_keyboard(evidence, reader):
    site, report = evidence
    page = reader(site).open(f"{PULL}#queries")
    page.get_by_role("link", name="Next").press("Enter")
    expect(listed(page)).to_have_text([q.id for q in report.queries[50:100]])
    page.keyboard.press("/")
    page.keyboard.type("REVENUE entergy")
    found = [
        q.id
        for q in report.queries
        if {"revenue", "entergy"} <= set(re.findall(r"revenue|entergy", q.text.lower()))
    ]
    expect(listed(page)).to_have_text(found)
    page.go_back()
    expect(page.get_by_role("status")).to_have_text("51–100 of 317 questions")
    page.get_by_role("link", name="Pipeline").click()
    page.get_by_role("link", name="Cut by a chunk boundary").first.click()
    expect(listed(page)).to_have_text(
        [q.id for q in report.queries if q.cause == "chunk_boundary"][:50]
    )


def test_a_cut_label_shows_its_boundary_and_every_hit_its_text(evidence, reader):
    site, report = evidence
    cut = next(
        q for q in report.queries if any(m.cut_after for h in q.detail.head for m in h.marks)
    )
    page = reader(site).open(f"{PULL}#q={cut.id}")
    expect(page.locator("#query .cut").first).to_be_visible()
    shown = page.locator("#query .sides section").last.locator(".passage").all_text_contents()
    assert all(
        report.passages[h.passage] in text for h, text in zip(cut.detail.head, shown, strict=True)
    )


@pytest.mark.parametrize(
    ("theme", "viewport"), [("light", None), ("dark", PHONE)], ids=["light", "dark-phone"]
)
def test_no_page_has_a_serious_axe_finding_or_is_wider_than_the_screen(
    evidence, reader, theme, viewport
):
    site, report = evidence
    tab = reader(site, color_scheme=theme, **({"viewport": viewport} if viewport else {}))
    views = ("", "#queries", f"#q={report.queries[0].id}", "#labels", "#exposure", "#pipeline")
    others = [path.relative_to(site).as_posix() for path in sorted(site.glob("p/*/*.html"))]
    assert len(others) == 6 and broken_links(site) == []
    for address in (*(PULL + view for view in views), *others, "404.html"):
        page = tab.open(address)
        assert tab.serious_findings() == [], address
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), address


def test_without_javascript_the_review_and_the_linked_query_are_there(evidence, reader):
    site, report = evidence
    page = reader(site, java_script_enabled=False).open(f"{PULL}#q={report.queries[0].id}")
    expect(page.locator(":target h2")).to_have_text(report.queries[0].text)
    expect(page.locator(":target h2")).to_be_in_viewport()
    expect(page.locator(ROWS)).to_have_count(50)
    for title in ("Gates", "What caused it", "Stages", "How evenly chunks"):
        expect(page.locator("h2, figcaption").filter(has_text=title)).to_be_visible()


def test_the_script_lists_queries_as_the_page_itself_does(evidence, reader):
    site, _ = evidence
    pages = [reader(site, java_script_enabled=on).open(f"{PULL}#queries") for on in (True, False)]
    drawn, built = (page.locator(f"{ROWS} td").all_text_contents() for page in pages)
    assert drawn == built


def test_a_link_to_a_later_run_leads_to_its_job_summary(evidence, reader):
    tab = reader(evidence[0])
    for address in (PULL, "404.html"):
        link = tab.open(f"{address}?run=2000").locator("a[data-summary]")
        expect(link).to_be_visible()
        expect(link).to_have_attribute("href", f"{REPOSITORY_URL}/actions/runs/2000")
    link = tab.open("404.html?run=1/../x").locator("a[data-summary]")
    expect(link).to_have_attribute("href", f"{REPOSITORY_URL}/actions")


def test_the_chosen_theme_lasts_from_page_to_page(evidence, reader, hosted):
    tab = reader(hosted(evidence[0]), color_scheme="light")
    tab.open("index.html").get_by_role("button", name="light and dark").click()
    expect(tab.open(PULL).locator("html")).to_have_css("color-scheme", "dark")


def test_awkward_ids_and_texts_work_in_the_single_file(awkward, reader, tmp_path):
    (tmp_path / "one.html").write_text(single_page(Report.model_validate(awkward)), "utf-8")
    tab = reader(tmp_path, viewport=PHONE)
    page = tab.open("one.html#queries")
    for query_id in AWKWARD_IDS:
        page.goto(Links(page=f"{tab.top}one.html").query(query_id))
        expect(page.locator("#query .facts > code")).to_have_text(query_id)
        expect(page.locator("#query .passage").last).to_contain_text(AWKWARD)
    page.get_by_role("link", name="All questions").click()
    page.get_by_role("combobox", name="Group").select_option(AWKWARD)
    page.reload()
    expect(page.locator(ROWS)).to_have_count(4)
    page.goto(f"{tab.top}one.html#q=<img src=x>")
    expect(page.locator("#query")).to_contain_text("no question “<img src=x>”")
    page.get_by_role("link", name="Exposure").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert Path(download.value.path()).read_text("utf-8").startswith("change,unit,id")
    assert page.evaluate("window.hit") is None
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_pages_of_a_real_scheduled_run_pass_too(reader, tmp_path):
    repository = awkward_repository(tmp_path / "repository").baseline()
    repository.write_records("log.jsonl", repository.records("queries.jsonl"))
    assert repository.rbot("traces", "import", "log.jsonl").code == 0
    recorder = Recorder(tmp_path / "history")
    done = repository.rbot("scheduled", "--output", tmp_path / "out", "--history", recorder.folder)
    assert done.code == 0, done.err
    files = {path.stem: path.read_text("utf-8") for path in (tmp_path / "out").glob("*.json")}
    recorder.add("scheduled", files.pop("report"), **files)
    site = tmp_path / "site"
    assert (
        repository.rbot("site", "build", "--history", recorder.folder, "--output", site).code == 0
    )
    tab = reader(site, viewport=PHONE)
    page = tab.open("index.html")
    for title in ("Advisor", "Forge", "Traffic"):
        page.get_by_role("navigation").get_by_role("link", name=title).click()
        expect(page).to_have_title(re.compile(f"^{title}"))
        assert tab.serious_findings() == [] and page.evaluate("window.hit") is None


def test_the_demo_prints_the_path_of_a_site_that_opens(reader, tmp_path):
    done = Repository(tmp_path, git=False).rbot("demo", "--folder", "demo")
    front = Path(re.search(r"The full report: (.+index\.html)", done.out)[1])
    expect(reader(front.parent).open(front.name).locator("h1")).to_contain_text("lost their")
