"""What a reviewer and a team lead come to the site for, on a backtest of real docs."""

import csv
import json
import re
import shutil
from collections import Counter
from itertools import combinations
from pathlib import Path

import pytest

from rbot_analyzers.history.runs import pull_page, run_page
from rbot_reporter.comment import render_comment
from support.repository import Repository
from support.site_story import BURYING, DELETING, DEMOTING, FUSION, RECHUNK, tell

pytestmark = pytest.mark.slow
expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=20_000)

RECALL = "recall@10"
ROWS = ".queries tbody tr"
SMALLER = pull_page("httpx", RECHUNK)
PHONE = {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def story(tmp_path_factory, data):
    return tell(tmp_path_factory.mktemp("story"), data).build()


def page_of(story, title):
    return run_page("httpx", story.merge(title).commit)


def json_of(entry):
    return json.loads(entry.report().model_dump_json())


def rows(table):
    cells = "rows => rows.map(row => [...row.cells].map(cell => cell.innerText.trim()))"
    return table.locator("tbody tr").evaluate_all(cells)


def card(page, title):
    return page.locator(".card:visible").filter(has=page.get_by_role("heading", name=title))


def until(page, condition):
    """The pages forbid the `eval` that Playwright's own wait uses."""
    for _ in range(400):
        if page.evaluate(condition):
            return
        page.wait_for_timeout(50)
    pytest.fail(condition)


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    return list(csv.DictReader(Path(download.value.path()).read_text("utf-8").splitlines()))


def test_a_deleted_page_shows_what_went_dark_with_its_csv(story, reader, hosted):
    blast = json_of(story.merge(DELETING))["exposure"]["blast_radius"]
    page = reader(hosted(story.site)).open(page_of(story, DELETING))
    page.get_by_role("link", name="Exposure").click()
    shown = rows(page.locator("#blast-radius table").first)
    assert [row[0].split(":")[0] for row in shown] == ["docs/http2.md"] * blast["removed"]
    gone = {row["id"] for row in downloaded(page) if row["id"].startswith("http2.md")}
    assert gone == {each["id"] for each in blast["removed_list"]} != set()


def test_a_rechunk_shows_what_went_dark_too(story, reader, hosted):
    recut = json_of(story.pull(RECHUNK))["exposure"]["recut"]
    page = reader(hosted(story.site)).open(f"{SMALLER}#exposure")
    expect(page.locator("#blast-radius")).to_contain_text(f"{recut['went_dark']} chunks")
    assert {each["id"] for each in recut["went_dark_list"]} <= {r["id"] for r in downloaded(page)}


def test_the_front_page_and_the_badge_tell_a_slow_fall_and_the_merges_that_did_it(story, reader):
    page = reader(story.site).open("index.html")
    buried = sum(len(story.planted[title]) for title in BURYING)
    expect(page.locator("h1")).to_contain_text(f"{buried} questions have lost their answer")
    expect(page.locator("h1 .sign.pass")).to_have_count(0)
    assert "has fallen" in (story.site / "badge.svg").read_text("utf-8")
    merges = page.locator("#decline .changes > li")
    expect(merges.locator("div > a")).to_have_text(BURYING)
    deltas = (json_of(story.merge(title))["metrics"][RECALL]["delta"] for title in BURYING)
    expect(merges.locator("> span:last-child")).to_have_text(
        [f"−{-delta:.3f}{RECALL}" for delta in deltas]
    )
    merges.locator("div > a").first.click()
    assert page.url.endswith(page_of(story, BURYING[0]))


def test_the_advisors_best_change_applies_as_it_is_copied(story, reader, hosted, tmp_path):
    tab = reader(hosted(story.site), permissions=["clipboard-read", "clipboard-write"])
    page = tab.open("p/httpx/advisor.html")
    button = page.locator(".copyable > button").first
    expect(button).to_be_in_viewport()
    button.click()
    expect(button).to_have_text("Copied")
    repository = Repository(shutil.copytree(story.repository.root, tmp_path / "copy"), git=False)
    repository.write("best.diff", page.evaluate("navigator.clipboard.readText()"))
    assert "stages.lift" in repository.read("rbot.toml")
    repository.git("apply", "best.diff")
    assert "stages.lift" not in repository.read("rbot.toml")


def test_bench_gives_the_best_pipeline_for_any_context_budget(story, reader):
    bench = story.findings("bench")
    found = {
        each["name"]: (each["context"], each["metrics"][bench["metric"]]["head"])
        for each in bench["pipelines"]
    }
    page = reader(story.site).open("p/httpx/bench.html")
    listed = [row[0] for row in rows(page.locator("table:visible").first)]
    for budget in (2_000, 4_000, 6_000, 8_000, 20_000):
        within = [name for name in found if found[name][0] <= budget]
        assert [n for n in listed if n in within][-1] == max(within, key=lambda n: found[n][1])
    by_context, by_time = (page.locator("figure").nth(at) for at in range(2))
    assert sorted(by_context.locator(".head:not(.thin) title").all_text_contents()) == sorted(
        listed
    )
    for plot in (by_context, by_time):
        labels = plot.locator("svg text").filter(has_text=re.compile(r"^\d\d?$"))
        boxes = labels.evaluate_all("all => all.map(each => each.getBoundingClientRect().toJSON())")
        assert len(boxes) > 5 and not any(overlap(*pair) for pair in combinations(boxes, 2))


def overlap(a, b):
    across = min(a["right"], b["right"]) - max(a["left"], b["left"])
    return across > 0 and min(a["bottom"], b["bottom"]) - max(a["top"], b["top"]) > 3


def test_each_hurt_question_names_the_merge_that_hurt_it_before_any_pull_request(story, reader):
    tab = reader(story.site)
    for title in story.planted:
        hurt = [q.id for q in story.merge(title).report().queries if q.fate in ("lost", "lower")]
        assert hurt
        for query in hurt:
            lineage = card(tab.open(f"{SMALLER}#q={query}"), "This question over time")
            expect(lineage.locator("h4").first).to_contain_text("Merges")
            expect(lineage.locator(".changes").first).to_contain_text(title)
    [demoted] = story.planted[DEMOTING]
    page = tab.open(f"{SMALLER}#q={demoted}")
    page.get_by_role("link", name=DEMOTING).click()
    assert page.url.endswith(f"{page_of(story, DEMOTING)}#q={demoted}")
    expect(page.locator("#query .facts .chip")).to_have_text("ranked lower")


def test_forge_leads_with_its_weakest_kind_and_shows_all_that_failed(story, reader):
    shapes = story.findings("forge")["shapes"]
    ordered = sorted(shapes, key=lambda shape: (not shape["weak"], shape["delta"]))
    page = reader(story.site).open("p/httpx/forge.html")
    expect(page.locator("h1")).to_contain_text(ordered[0]["title"], ignore_case=True)
    assert [row[0] for row in rows(page.locator(".plotted"))] == [s["title"] for s in ordered]
    most = max(shapes, key=lambda shape: len(shape["failing"]))
    assert len(most["failing"]) > 5
    assert all(query in card(page, most["title"]).text_content() for query in most["failing"])


@pytest.mark.parametrize("change", [RECHUNK, FUSION, DELETING])
def test_every_tab_and_the_comment_give_the_figures_of_the_json(story, reader, change):
    is_pull = isinstance(change, int)
    entry = story.pull(change) if is_pull else story.merge(change)
    report, comment = json_of(entry), render_comment(entry.report())
    page = reader(story.site).open(
        pull_page("httpx", change) if is_pull else page_of(story, change)
    )

    shown = rows(card(page, "Figures"))
    for row, (name, metric) in zip(shown, report["metrics"].items(), strict=True):
        sides = [f"{metric[side]:.3f}" for side in ("base", "head")]
        assert row[0].startswith(name) and row[1:3] == sides
        assert re.search(rf"\| {name}.*\| {sides[0]} \| {sides[1]} \|", comment)
    groups = {row[0].split()[0]: row[2] for row in rows(card(page, "Groups of questions"))}
    recalls = {name: each["metrics"][RECALL]["head"] for name, each in report["strata"].items()}
    assert groups == {name: f"{value:.3f}" for name, value in recalls.items()}

    fates = Counter(query["answer"]["fate"] for query in report["queries"] if query["answer"])
    for fate, words in (("lost", "lost an answer"), ("lower", "ranked the answer lower")):
        assert not fates[fate] or f"{fates[fate]} {words}" in comment
    for fate, number in fates.items():
        page.get_by_role("link", name="Summary", exact=True).click()
        link = page.locator(f"#moved a[href$='outcome={fate}']")
        expect(link).to_have_text(f"See all {number}")
        link.click()
        expect(page.locator(ROWS)).to_have_count(number)
    page.locator(f"{ROWS} a").first.click()
    name = page.locator("#query .facts > code").text_content()
    own = next(query["head"] for query in report["queries"] if query["id"] == name)
    expect(page.locator("#query .figures b")).to_have_text([f"{v:.2f}" for v in own.values()])

    page.locator(".tabs").get_by_role("link", name="Answers").click()
    counts = report["labels"]["counts"]
    total = sum(counts.values())
    expect(page.locator("#labels h2")).to_contain_text(f"{total - counts['orphaned']} of {total}")

    page.get_by_role("link", name="Exposure", exact=True).click()
    expect(page.locator("#exposure")).to_be_visible()
    exposure, recall = report["exposure"], report["metrics"][RECALL]
    coverage = next(row for row in rows(card(page, "Figures")) if row[0].startswith("coverage:"))
    assert coverage[1:3] == [f"{exposure[side]['coverage']:.3f}" for side in ("base", "head")]
    assert exposure["head"]["gold"]["macro_recall"] == pytest.approx(recall["head"])

    page.get_by_role("link", name="Pipeline", exact=True).click()
    expect(page.locator("#pipeline")).to_be_visible()
    lost = [row[3] for row in rows(card(page, "Why answers are missed")) if row[3] != "–"]
    # A backtest does not diagnose misses.
    assert sum(map(float, lost)) == pytest.approx(1 - recall["head"] if is_pull else 0, abs=0.003)


def test_filters_and_position_outlast_the_tabs_and_a_reload(story, reader):
    page = reader(story.site, viewport={"width": 1100, "height": 500}).open(SMALLER)
    page.locator("#moved a[href$='outcome=lost']").click()
    expect(page.locator(ROWS).first).to_be_visible()
    until(page, "scrollY === 0")
    page.get_by_role("link", name="Exposure", exact=True).click()
    page.locator(".tabs").get_by_role("link", name="Questions").click()
    page.wait_for_selector("html:not([aria-busy]) #queries.current")
    page.evaluate("scrollTo(0, 300)")
    until(page, "history.state.top === 300")
    page.reload()
    expect(page.get_by_label("What happened")).to_have_value("lost")
    until(page, "scrollY === 300")


def test_a_list_that_cannot_be_loaded_shows_no_rows(story, reader):
    tab = reader(story.site)
    tab.page.route("**/data/*.js", lambda route: route.abort())
    page = tab.open(f"{SMALLER}#queries&outcome=lost")
    expect(page.get_by_role("status")).to_contain_text("could not be loaded")
    expect(page.locator(ROWS)).to_have_count(0)
    tab.faults.clear()


def test_the_page_for_a_missing_address_links_home(story, reader, hosted):
    tab = reader(hosted(story.site))
    missing = pull_page("httpx", 404)
    tab.page.route(tab.top + missing, lambda route: route.fulfill(path=story.site / "404.html"))
    tab.open(missing).get_by_role("link", name="front page").click()
    tab.page.wait_for_url(f"{tab.top}index.html")
    expect(tab.page.locator("#decline")).to_be_visible()


def test_nothing_is_cut_off_on_a_phone(story, reader):
    tab = reader(story.site, viewport=PHONE)
    views = ("", "#queries", "#q=q74", "#labels", "#exposure", "#pipeline")
    others = [path.relative_to(story.site).as_posix() for path in story.site.glob("p/*/*.html")]
    beyond = """() => [...document.querySelectorAll("th, td, svg text, svg rect, nav a")]
        .filter(each => each.checkVisibility())
        .filter(each => { const box = each.getBoundingClientRect();
                          return box.left < 0 || box.right > innerWidth - 12; })
        .map(each => each.textContent)"""
    for address in (*(pull_page("httpx", FUSION) + view for view in views), *others):
        assert tab.open(address).evaluate(beyond) == [], address
