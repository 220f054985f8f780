"""The comment names what did the harm, and the revert that it names is enough."""

import pytest

from support.repository import Repository
from support.word_shop import APP, LEXICAL, SEARCH, axes, cause_of, halve_recall, word_shop

pytestmark = pytest.mark.slow


def test_a_trifle_that_tips_a_ceiling_is_not_the_cause(tmp_path):
    handbook = Repository.handbook(tmp_path)
    handbook.replace("rbot.toml", "size = 800", f"size = 150\n{LEXICAL}")
    handbook.baseline()
    handbook.replace("rbot.toml", "b = 0.75", "b = 0.5")
    handbook.replace("rbot.toml", "size = 150", "size = 200")
    assert cause_of(handbook.check()).startswith("<b>Cause:</b> `chunker.size` 150 → 200 in ")
    handbook.replace("rbot.toml", "b = 0.5", "b = 0.75")
    assert handbook.check()["verdict"] == "pass"


def test_a_renaming_across_files_does_not_take_the_blame_for_an_edit_beside_it(tmp_path):
    shop = word_shop(tmp_path)
    shop.replace("app/ranking.py", "def rank(", "def order(")
    shop.replace("app/search.py", "import rank", "import order")
    shop.replace("app/search.py", "return rank(", "return order(")
    halve_recall(shop)
    assert cause_of(shop.check()).startswith(
        "<b>Cause:</b> `app/ranking.py:6`. With that line reverted, the check passes."
    )
    shop.replace("app/ranking.py", ' and "shelf" not in pages[name]', "")
    assert shop.check()["verdict"] == "pass"


def test_a_moved_corpus_does_not_take_the_blame_for_a_deleted_page(tmp_path):
    shop = word_shop(tmp_path, LEXICAL)
    shop.git("mv", "docs", "pages")
    shop.replace("rbot.toml", '"docs"', '"pages"')
    (shop.root / "pages/page03.md").unlink()
    line = cause_of(shop.check())
    assert '"pages" and the documents, as one: the removal of `docs/page03.md`' in line
    assert "With the whole change to the documents reverted, the check passes." in line


def test_every_edit_of_a_revert_is_named_when_documents_are_in_it_too(tmp_path):
    shop = word_shop(tmp_path)
    halve_recall(shop)
    shop.replace("app/ranking.py", "FEWEST_SHARED = 1", "FEWEST_SHARED = 3")
    for number in range(0, 20, 4):
        (shop.root / f"docs/page{number:02}.md").unlink()
    report = shop.check()
    assert "With `app/ranking.py:1`, `app/ranking.py:6`, " in cause_of(report)


def test_a_removed_line_is_not_taken_for_the_one_that_has_its_number_now(tmp_path):
    source = f"{SEARCH}\n\nKEPT, PAGES = PAGES, {{}}\nPAGES = KEPT\n"
    shop = word_shop(tmp_path, files={"app/search.py": source})
    shop.replace("app/search.py", "PAGES = KEPT\n", "")
    assert cause_of(shop.check()) == (
        "<b>Cause:</b> the removal of `app/search.py:14`. With that reverted, the check passes."
    )
    assert "Revert: app/search.py:14 of the base" in shop.rbot("attribute").out


def test_a_stage_that_takes_the_place_of_another_is_named_with_it(tmp_path):
    shop = word_shop(tmp_path, LEXICAL)
    halve_recall(shop)
    shop.baseline()
    shop.replace("rbot.toml", LEXICAL, APP)
    assert "`stages.app` added with `stages.lexical` removed" in cause_of(shop.check())


def test_a_timeout_that_fails_queries_is_an_axis(tmp_path):
    slow = "    if query.startswith('item00'):\n        time.sleep(3)\n    return rank("
    source = "import time\n" + SEARCH.replace("    return rank(", slow)
    shop = word_shop(tmp_path, f"{APP}timeout = 60\n", files={"app/search.py": source})
    shop.replace("rbot.toml", "timeout = 60", "timeout = 2")
    shop.replace("app/words.py", "LONGEST = 40", "LONGEST = 50")
    report = shop.check()
    assert axes(report)["stages.app.timeout"]["delta"] == pytest.approx(-0.05)
    assert report["attribution"]["revert"]["axes"] == ["stages.app.timeout"]
