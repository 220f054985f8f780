"""Make the README's images from the demo's review. It needs the `dev` extra and Chromium."""

from __future__ import annotations

import io
import shutil
import tempfile
from pathlib import Path

import cmarkgfm
from PIL import Image
from playwright.sync_api import Browser, sync_playwright

from rbot.check.checks import run_check
from rbot.config.file import CONFIG
from rbot.onboarding.demo import demo_repository, own_git_environment
from rbot.review.reviews import ReviewOptions
from rbot_reporter.comment import render_comment
from rbot_reporter.render.markdown import ICONS
from rbot_reporter.views.links import Links
from rbot_site.pages.report import single_page

HERE = Path(__file__).parent
LINKS = Links(
    repository="https://github.example/team/handbook", page="https://pages.example/", commands=True
)
COMMENT_STYLE = """
body { margin: 1px; padding: 4px 16px; border: 1px solid #d1d9e0; border-radius: 6px;
       color: #1f2328; font: 14px/1.5 -apple-system, "Segoe UI", "Noto Sans", Arial, sans-serif }
h3 { margin: 12px 0; font-size: 17.5px }
a { color: #0969da }
code { padding: 2px 5px; border-radius: 6px; background: #eff1f3;
       font: 12px "Liberation Mono", monospace }
table { border-collapse: collapse }
th, td { padding: 5px 13px; border: 1px solid #d1d9e0 }
tr:nth-child(even) { background: #f6f8fa }
details { margin: 4px 0 }
"""
# So that the image does not depend on an emoji font.
SIGNS = {"pass": ("✔", "#1a7f37"), "fail": ("✖", "#d1242f"), "inconclusive": ("!", "#9a6700")}


def comment_page(markdown: str) -> str:
    """GitHub allows the few tags that a comment holds, and so must the renderer."""
    html = cmarkgfm.github_flavored_markdown_to_html(markdown, cmarkgfm.Options.CMARK_OPT_UNSAFE)
    for verdict, (sign, colour) in SIGNS.items():
        html = html.replace(ICONS[verdict], f'<span style="color: {colour}">{sign}</span>')
    return f'<!doctype html><meta charset="utf-8"><style>{COMMENT_STYLE}</style>{html}'


def photograph(browser: Browser, html: str, name: str, width: int, height: int | None) -> None:
    size = {"width": width, "height": height or 100}
    page = browser.new_page(viewport=size, device_scale_factor=1.5)
    page.set_content(html)
    image = Image.open(io.BytesIO(page.screenshot(full_page=height is None))).convert("RGB")
    image.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(
        HERE / name, optimize=True
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, own_git_environment():
        options = ReviewOptions(base="main", page=True)
        report = run_check(demo_repository(Path(scratch)) / CONFIG, options)
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        photograph(browser, comment_page(render_comment(report, LINKS)), "comment.png", 820, None)
        photograph(browser, single_page(report), "report.png", 1100, 995)


if __name__ == "__main__":
    main()
