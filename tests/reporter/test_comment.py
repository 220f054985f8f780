"""The comment, as GitHub's own Markdown renderer shows it."""

import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options

from rbot_analyzers.report.stored import parse_report
from rbot_reporter.comment import render_comment
from rbot_reporter.views.junit import to_junit
from rbot_reporter.views.links import Links
from support.repository import Repository

AWKWARD = [
    "@octocat and @org/team",
    "#12 GH-3",
    "</details><script>alert(1)</script>",
    "a | b `c` ``d``",
    "::error::boom",
    "=SUM(A1) **bold** [x](http://evil.example) ![i](x) $x$ :smile: me@2x.example",
]
LINKS = Links("https://github.example/o/r", page="https://pages.example/r/")


class Page(HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        self.tags, self.urls, self.text, self.prose = [], [], "", ""
        self._literal = 0
        options = Options.CMARK_OPT_UNSAFE
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, options=options))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.urls += [value for name, value in attrs if name in ("href", "src")]
        self._literal += tag == "code"

    def handle_endtag(self, tag):
        self.tags.append(f"/{tag}")
        self._literal -= tag == "code"

    def handle_data(self, data):
        self.text += data.replace("\u2060", "")
        self.prose += " " if self._literal else data


def harmed(root, names, text):
    """A review in which every query loses its answer."""
    repository = Repository(root)
    docs = [{"id": name, "text": f"{text(name)} w{n}x ends."} for n, name in enumerate(names)]
    queries = [
        {
            "id": name,
            "text": f"w{n}x {text(name)}",
            "stratum": name if n < 50 else "rest",
            "labels": [{"doc": name, "quote": docs[n]["text"], "pin": True}],
        }
        for n, name in enumerate(names)
    ]
    repository.write_records("docs.jsonl", docs)
    repository.write_records("queries.jsonl", queries)
    config = 'corpus = "docs.jsonl"\nqueries = "queries.jsonl"\nk = 1\n[stages.saved]\n'
    repository.write("rbot.toml", config + 'type = "run"\npath = "run.jsonl"\n')
    for answers in (names, names[1:] + names[:1]):
        run = ({"query_id": q, "hits": [a]} for q, a in zip(names, answers, strict=True))
        repository.write_records("run.jsonl", run)
        if answers is names:
            repository.baseline()
    return repository


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    repository = harmed(tmp_path_factory.mktemp("awkward"), AWKWARD, str)
    return repository, parse_report(repository.rbot("check", "--format", "json").out, "report")


def test_awkward_text_stays_text_and_pings_nobody(awkward):
    page = Page(render_comment(awkward[1], LINKS))
    assert [text for text in AWKWARD if text not in page.text] == []
    assert not {"script", "img", "strong", "em"} & set(page.tags)
    assert page.tags.count("details") == page.tags.count("/details")
    assert all(url.startswith((LINKS.repository, LINKS.page)) for url in page.urls)
    assert not re.search(r"(?<!\w)@\w|#\d|GH-\d|:smile:", page.prose)
    assert "recall@1 " in page.prose


@pytest.mark.parametrize("form", ["term", "md", "junit"])
def test_no_output_can_issue_a_workflow_command(awkward, form):
    assert "::error" not in awkward[0].rbot("check", "--format", form, "--verbose").out


def test_junit_stays_well_formed(awkward):
    suite = ElementTree.fromstring(to_junit(awkward[1])).find("testsuite")
    assert int(suite.get("failures")) == len(suite.findall("testcase/failure")) > 0


def test_a_long_comment_loses_whole_sections_from_the_end_and_links_to_them(awkward):
    whole = render_comment(awkward[1], LINKS)
    titles = re.findall("<summary><b>(.*?)</b>", whole)
    for limit in range(600, len(whole.encode()), 700):
        text = render_comment(awkward[1], LINKS, limit)
        kept = re.findall("<summary><b>(.*?)</b>", text)
        assert len(text.encode()) <= limit
        assert kept == titles[: len(kept)]
        assert text.count("</details>") >= len(kept)
        assert text.startswith("### ❌")
        assert LINKS.page in text


@pytest.mark.slow
def test_ten_thousand_changed_queries_in_another_script_fit_a_comment(tmp_path):
    names = [f"質問{n}" for n in range(10_000)]
    repository = harmed(tmp_path, names, lambda name: f"{name}の返金期間はどのくらいですか。" * 20)
    report = parse_report(repository.rbot("check", "--format", "json").out, "report")
    assert report.suite.worse == 10_000
    text = render_comment(report, LINKS)
    assert len(text.encode()) < 58_000
    assert "返金期間" in Page(text).text
