"""Causes in the config and the corpus, the revert, and `rbot attribute`."""

import json
import re

import pytest
from markdown_it import MarkdownIt

from rbot.attribution.settings import SettingMixer
from rbot.config.file import parse_config
from support.loopback import Loopback
from support.repository import Repository
from support.word_shop import LEXICAL, axes, cause_of, word_shop

slow = pytest.mark.slow
KEEP = '[stages.keep]\ntype = "filter"\ninputs = ["lexical"]\n'
ONE_PAGE = 'where = { doc = "page00.md" }\n'


@pytest.fixture
def shop(tmp_path):
    return word_shop(tmp_path, LEXICAL + KEEP)


def append(repository, text):
    repository.write("rbot.toml", repository.read("rbot.toml") + text)


def chunker(size, overlap, kind="fixed"):
    return f'[chunker]\ntype = "{kind}"\nsize = {size}\noverlap = {overlap}\n'


def fusion(inputs, weights):
    sources = "".join(f'[stages.{name}]\ntype = "bm25"\n' for name in inputs)
    return f'{sources}[stages.both]\ntype = "rrf"\ninputs = {list(inputs)}\nweights = {weights}\n'


@pytest.mark.parametrize(
    ("base", "head", "expected"),
    [
        (chunker(800, 100), chunker(200, 50), {"chunker.size", "chunker.overlap"}),
        (chunker(800, 300), chunker(200, 0), {"chunker.size + chunker.overlap"}),
        (chunker(800, 0), chunker(400, 0, "recursive"), {"chunker.type", "chunker.size"}),
        ("", chunker(800, 0), {"chunker"}),
        ("", LEXICAL, {"stages.lexical.k1", "stages.lexical.b"}),
        (LEXICAL, "k = 5\n" + LEXICAL + KEEP + ONE_PAGE, {"k", "stages.keep"}),
        (
            fusion("ab", [1, 1]),
            fusion("abc", [1, 1, 2]),
            {"stages.c + stages.both.inputs + stages.both.weights"},
        ),
        (
            '[stages.app]\ntype = "python"\ntarget = "a.py:b"\nreplay = true\n',
            '[stages.app]\ntype = "bm25"\ndepth = 20\n',
            {"stages.app.type + stages.app.target", "stages.app.depth"},
        ),
        (LEXICAL, "metrics = ['mrr@5']\n" + LEXICAL, set()),
    ],
)
def test_keys_that_are_only_valid_together_form_one_axis(base, head, expected):
    mixer = SettingMixer(*(parse_config(f'queries = "q"\n{t}', "rbot.toml") for t in (base, head)))
    assert set(map(mixer.name, mixer.groups())) == expected


@slow
def test_on_public_data_the_chunk_size_is_told_from_two_harmless_settings(tmp_path, data):
    config = '[chunker]\ntype = "recursive"\nsize = 800\n' + LEXICAL
    repository = Repository.evidence(tmp_path, data, config)
    for old, new in (("800", "200"), ("1.5", "1.4"), ("0.75", "0.7")):
        repository.replace("rbot.toml", old, new)
    report = repository.check()
    size, *others = report["attribution"]["axes"]
    assert (size["axis"], size["delta"]) == ("chunker.size", pytest.approx(-0.22, abs=0.01))
    assert [abs(each["delta"]) < 0.02 for each in others] == [True, True]
    total = report["metrics"]["recall@10"]["delta"]
    assert sum(each["delta"] for each in (size, *others)) == pytest.approx(total)
    assert report["attribution"]["unexplained"] == 0
    assert report["attribution"]["revert"]["locations"] == [size["location"]]
    assert size["location"] == {"path": "rbot.toml", "line": 5, "side": "head", "page": None}
    # Its effect alone is what a check of only that line finds.
    repository.git("restore", "rbot.toml")
    repository.replace("rbot.toml", "800", "200")
    assert repository.check()["metrics"]["recall@10"]["delta"] == pytest.approx(size["alone"])


def test_the_cause_line_names_the_setting_and_clears_the_documents(shop):
    append(shop, ONE_PAGE)
    for name in ("page21", "page22", "page23"):
        shop.write(f"docs/{name}.md", "nobody asks for this\n")
    assert cause_of(shop.check("--no-cache")) == (
        '<b>Cause:</b> `stages.keep.where.doc` unset → "page00.md" in `rbot.toml:12`. With that '
        "line reverted, the check passes. The 3 edited documents had no effect."
    )
    assert {query["status"] for query in shop.check()["attribution"]["queries"]} == {"confirmed"}
    assert shop.rbot("check", "--format=md").out.count("Cause:") == 1


def test_distractors_are_named_by_document_and_a_revert_restores_a_deleted_answer(shop):
    (shop.root / "docs/page01.md").unlink()
    for copy in "abc":
        shop.write(f"docs/spam-{copy}.md", "item02 catalogue02 item02 catalogue02\n")
    shop.write("docs/harmless.md", "nobody asks for this\n")
    report = shop.check()
    blamed = {
        cause["id"]: [(each["doc"], each["role"]) for each in cause["documents"]]
        for cause in report["attribution"]["queries"]
    }
    assert blamed == {
        "q02": [(f"spam-{copy}.md", "displaced") for copy in "abc"],
    }
    revert = report["attribution"]["revert"]
    assert revert["documents"] == ["page01.md", "spam-a.md", "spam-b.md", "spam-c.md"]
    assert revert["check_passes"]
    [corpus] = report["attribution"]["axes"]
    assert {each["doc"]: each["role"] for each in corpus["documents"]}["page01.md"] == "lost_answer"


def test_a_revert_that_leaves_another_gate_failing_does_not_promise_a_pass(shop):
    append(shop, ONE_PAGE)
    shop.write_records("queries.jsonl", shop.records("queries.jsonl")[:-1])
    report = shop.check()
    assert report["attribution"]["revert"]["still_failing"] == ["suite"]
    assert "the results pass their gates, but `suite` does not pass" in cause_of(report)


def test_a_revert_that_would_leave_the_lock_stale_says_so_when_that_fails(shop):
    append(shop, ONE_PAGE)
    assert shop.rbot("snapshot").code == 0
    assert shop.check()["attribution"]["revert"]["check_passes"]
    assert shop.check("--locked")["attribution"]["revert"]["still_failing"] == ["lock"]


@slow
def test_a_revert_makes_no_promise_about_latency(tmp_path):
    rules = '[gates]\nrules = ["recall@3:-0.02", "latency-p95:max:60s"]\n'
    shop = word_shop(tmp_path, rules + LEXICAL + KEEP)
    append(shop, ONE_PAGE)
    revert = shop.check()["attribution"]["revert"]
    assert (revert["check_passes"], revert["unverified"]) == (False, ["latency-p95:max:60s"])


def test_a_revert_has_to_mend_the_labels_too(shop):
    append(shop, ONE_PAGE)
    (shop.root / "docs/page01.md").unlink()
    report = shop.check()
    assert report["attribution"]["revert"]["axes"] == ["stages.keep.where.doc", "corpus"]
    assert "With `stages.keep.where.doc` and `page01.md` reverted" in cause_of(report)


def test_an_accepted_change_has_a_cause_and_no_revert(shop):
    append(shop, ONE_PAGE)
    assert shop.rbot("accept", "--reason", "One page is enough.").code == 0
    report = shop.check()
    assert (report["verdict"], report["attribution"]["revert"]) == ("pass", None)
    assert "stages.keep.where.doc" in cause_of(report)


@slow
def test_a_gate_on_context_blames_the_setting_although_recall_rose(tmp_path):
    handbook = Repository.handbook(tmp_path)
    handbook.replace("rbot.toml", '[chunker]\ntype = "recursive"\nsize = 800\n', LEXICAL)
    line = cause_of(handbook.check())
    assert line.startswith("<b>Cause:</b> `chunker` removed in `rbot.toml:")
    assert "reverted, the check passes" in line


def test_without_labels_the_text_that_is_kept_is_shared_out(tmp_path):
    shop = word_shop(tmp_path, LEXICAL + KEEP, labelled=False)
    append(shop, ONE_PAGE)
    shop.replace("rbot.toml", "1.5", "1.4")
    report = shop.check()
    assert report["attribution"]["metric"] == "text_kept"
    assert '"page00.md" in `rbot.toml:12`. With that line reverted' in cause_of(report)


@slow
def test_a_saved_run_is_a_file_axis(tmp_path):
    def run(pages):
        return "".join(f"q{n:02} Q0 page{page:02}.md 1 1.0 saved\n" for n, page in enumerate(pages))

    stage = '[stages.saved]\ntype = "run"\npath = "saved.run"\n'
    shop = word_shop(tmp_path, stage, files={"saved.run": run(range(20))})
    shop.write("saved.run", run([*range(10), *[23] * 10]))
    assert axes(shop.check())["saved.run"]["delta"] == -0.5


def test_documents_that_git_does_not_hold_get_no_number(shop):
    shop.git("rm", "-rq", "--cached", "docs")
    shop.write(".gitignore", "docs\n")
    shop.baseline()
    shop.write("docs/page03.md", "rewritten beyond recognition\n")
    corpus = axes(shop.check())["corpus"]
    assert (corpus["delta"], corpus["reason"]) == (None, "Git does not hold the base's documents.")


def test_nothing_is_replayed_when_no_result_moved_or_the_budget_is_zero(shop):
    shop.replace("rbot.toml", "1.5", "1.4")
    assert shop.check()["not_measured"]["attribution"] == "No result moved."
    assert shop.rbot("attribute").out.strip() == "No result moved."
    append(shop, ONE_PAGE + "[attribution]\nbudget = 0\n")
    report = shop.check()
    assert (report["verdict"], report["attribution"]) == ("fail", None)


def test_the_command_shares_out_any_metric_and_judges_nothing(shop):
    append(shop, ONE_PAGE)
    done = shop.rbot("attribute", "--metric", "precision@2", "--format", "json")
    found = json.loads(done.out)
    assert (done.code, found["metric"]) == (0, "precision@2")
    assert found["axes"][0]["delta"] == pytest.approx(-0.475)
    assert "Revert: rbot.toml:" in shop.rbot("attribute").out


def test_the_command_says_what_it_lacks(tmp_path):
    shop = word_shop(tmp_path / "shop", LEXICAL, labelled=False)
    loose = Repository(tmp_path / "loose", git=False)
    loose.write("rbot.toml", shop.read("rbot.toml"))
    for done, told in (
        (shop.rbot("attribute", "--metric", "recall@3"), "needs positive labels"),
        (shop.rbot("attribute", "--metric", "recal@3"), "recall"),
        (shop.rbot("attribute", "--base", "nowhere"), "no commit"),
        (loose.rbot("attribute"), "no repository"),
    ):
        assert (done.code, told in done.err) == (2, True)


@slow
def test_a_store_is_not_asked_again_and_its_settings_get_no_number(tmp_path):
    def search(request):
        number = request.json["q"][4:6]
        return [f"page{number}.md", "page23.md"]

    with Loopback(search) as server:
        store = f'[stages.lexical]\ntype = "http"\nurl = "{server.url}"\n'
        shop = word_shop(tmp_path, store + 'body = { q = "{{query}}", ef = 40 }\n' + KEEP)
        shop.replace("rbot.toml", "ef = 40", "ef = 10")
        append(shop, ONE_PAGE + "[attribution]\nbudget = 0\n")
        shop.check()
        before = len(server.requests)
        shop.check()
        one_check = len(server.requests) - before
        shop.replace("rbot.toml", "budget = 0", "budget = 60")
        found = axes(shop.check())
        assert len(server.requests) == before + 2 * one_check
    assert "external store" in found["stages.lexical.body.ef"]["reason"]
    assert {name: (each["delta"], each["tier"]) for name, each in found.items()} == {
        "stages.keep.where.doc": (pytest.approx(-0.95), "observed_ablation"),
        "stages.lexical.body.ef": (None, "not_replayable"),
    }


@slow
def test_one_record_of_a_jsonl_corpus_is_named_with_its_line(shop):
    pages = sorted((shop.root / "docs").iterdir())
    records = [{"id": page.name, "text": page.read_text()} for page in pages]
    shop.write_records("corpus.jsonl", records)
    shop.replace("rbot.toml", '"docs"', '"corpus.jsonl"')
    shop.baseline()
    shop.write_records("corpus.jsonl", [*records[:4], *records[5:-1]])
    revert = shop.check()["attribution"]["revert"]
    assert revert["documents"] == ["page04.md"]
    assert revert["locations"] == [
        {"path": "corpus.jsonl", "line": 5, "side": "base", "page": None}
    ]


@slow
def test_markup_in_a_value_or_a_documents_name_stays_text(shop):
    shop.replace("rbot.toml", "k = 3", "k = 3\nexclude = ['<b>@all|`x`', '**/page00.md']")
    for copy in "abc":
        shop.write(f"docs/@all #12 `{copy}.md", "item12 catalogue12 item12 catalogue12\n")
    comment = shop.rbot("check", "--format", "md").out
    page = MarkdownIt("commonmark", {"html": True}).enable("table").render(comment)
    assert "<b>Cause:</b> `exclude` unset" in comment
    assert "the removal of" in page
    assert "which outranks the answer" in page
    assert "<b>@" not in page
    assert "@all" not in re.sub("<code>.*?</code>", "", page)
