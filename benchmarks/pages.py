"""The site's weight, how fast its list answers, and how its build time grows."""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from measure import best_of, data_folder, report
from playwright.sync_api import Page, sync_playwright

from rbot.check.checks import run_check
from rbot.history.folder import HistoryFolder
from rbot.review.reviews import ReviewOptions
from rbot.site.build import build_site
from rbot_analyzers.history.runs import Entry, Summary
from rbot_analyzers.report import Report

QUERIES, DETAILED = 10_000, 1_000
DAYS, PULLS = 365, 200
CONFIG = 'corpus = "docs"\nqueries = "queries.jsonl"\n[chunker]\ntype = "recursive"\nsize = {}\n'
# It changes one control, and waits until the new rows are drawn.
FILTER = """async ([name, value]) => {
    const control = document.querySelector("form").elements[name];
    control.value = value;
    control.dispatchEvent(new Event("input", { bubbles: true }));
    do await new Promise(requestAnimationFrame); while (document.documentElement.ariaBusy);
    await new Promise(requestAnimationFrame);
}"""


def real_report(folder: Path) -> Report:
    """The review of smaller chunks on the evidence set: nearly every hit changes."""
    shutil.copytree(data_folder() / "evidence", folder, copy_function=shutil.copyfile)
    folder.chmod(0o755)
    config = folder / "rbot.toml"
    config.write_text(CONFIG.format(800) + '[report]\ntext = "show"\n')
    subprocess.run(
        [sys.executable, "-m", "rbot", "snapshot"], cwd=folder, check=True, capture_output=True
    )
    config.write_text(config.read_text().replace("800", "400"))
    return run_check(config, ReviewOptions(page=True))


def with_queries(real: Report, total: int, detailed: int, mark: str = "") -> Report:
    """The real queries over and over. `mark` keeps two reports from sharing any file."""
    queries = [
        query.model_copy(
            update={
                "id": f"{query.id}-{n // len(real.queries)}",
                "text": f"{query.text} {mark}{n}",
                "detail": query.detail if n < detailed else None,
            }
        )
        for n in range(total)
        for query in [real.queries[n % len(real.queries)]]
    ]
    hits = (hit for q in queries if q.detail for hit in (*q.detail.head, *(q.detail.base or ())))
    passages = {hit.passage: real.passages[hit.passage] + mark for hit in hits if hit.passage}
    return real.model_copy(update={"queries": tuple(queries), "passages": passages})


def history(real: Report, folder: Path, days: int, pulls: int) -> Path:
    store, start = HistoryFolder(folder), datetime(2025, 1, 1, tzinfo=UTC)
    runs = [("runs", day) for day in range(days)] + [("pulls", n) for n in range(1, pulls + 1)]
    for run, (kind, number) in enumerate(runs, 1):
        whole = with_queries(real, len(real.queries), len(real.queries), f" {run}")
        entry = Entry(
            project="evidence",
            commit=f"{run:040x}",
            time=start + timedelta(days=number),
            title=f"Change {run}",
            run=run,
            repository_url="https://github.example/team/search",
            number=number if kind == "pulls" else None,
            summary=Summary.of(whole),
        )
        # Reports that the history would thin away are not worth the time to write.
        kept = kind == "pulls" or days - number <= store.retention.reports["runs"]
        store.add(kind, entry, {"report.json": whole.model_dump_json().encode()} if kept else {})
    return folder


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def large_report(real: Report, top: Path) -> None:
    works = []
    for total in (QUERIES // 4, QUERIES):
        path = top / f"{total}.json"
        large = with_queries(real, total, total * DETAILED // QUERIES)
        path.write_text(large.model_dump_json(), "utf-8")
        works.append(lambda path=path: build_site(top / "large", [path], None, {}, print))
    small, large = best_of(*works, repeats=2, clock=time.process_time)
    report("Site: build time for 4× the queries", large / small, at_most=5, detail=f"{large:.1f} s")

    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        for view, fragment in (("summary", ""), ("list", "#queries"), ("query", "#q=q239-0")):
            page, loaded = browser.new_page(), []
            page.on("request", lambda request, loaded=loaded: loaded.append(request.url))
            page.goto((top / "large" / "index.html").as_uri() + fragment)
            page.wait_for_selector("html:not([aria-busy])")
            names = (url.partition("#")[0].rpartition("/large/")[2] for url in loaded)
            size = sum((top / "large" / name).stat().st_size for name in names) / 1e6
            report(f"Site: MB to open the {view}, {QUERIES:,} queries", size, at_most=1)
        page.get_by_role("link", name="All questions").click()
        detail = "processor time of the page's thread"
        work = f"Site: ms for the slowest filter, {QUERIES:,} queries"
        report(work, slowest_filter(page) * 1000, at_most=100, detail=detail)


def slowest_filter(page: Page) -> float:
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def clock() -> float:
        metrics = session.send("Performance.getMetrics")["metrics"]
        return next(each["value"] for each in metrics if each["name"] == "TaskDuration")

    changes = [("outcome", "lost"), ("outcome", ""), ("search", "e"), ("search", "net rev")]
    works = [partial(page.evaluate, FILTER, change) for change in changes]
    return max(best_of(*works, clock=clock))


def long_history(real: Report, top: Path) -> None:
    year = history(real, top / "year", DAYS, PULLS)
    started = time.process_time()
    build_site(top / "site", [], str(year), {}, print)
    detail = f"history {megabytes(year):.0f} MB, built in {time.process_time() - started:.0f} s"
    work = f"Site: MB for {DAYS} days and {PULLS} pull requests"
    report(work, megabytes(top / "site"), at_most=100, detail=detail)

    folders = [history(real, top / f"h{n}", n, n) for n in (2, 8)]
    works = [
        lambda each=each: build_site(top / "site", [], str(each), {}, print) for each in folders
    ]
    short, long = best_of(*works, repeats=1, clock=time.process_time)
    report("Site: build time for 4× the reports", long / short, at_most=5, detail=f"{long:.1f} s")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        real = real_report(Path(scratch, "evidence"))
        large_report(real, Path(scratch))
        long_history(real, Path(scratch))


if __name__ == "__main__":
    main()
