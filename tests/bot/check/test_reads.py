"""What user code is seen to read counts beside `watch`, and a rerun does not overrule a lock."""

import pytest

from rbot.review.plan import BaselineFacts, plan
from support.repository import failed, gate
from support.retrievers import change_search

slow = pytest.mark.slow
RECALL = "recall@3:-0.02"
WORKFLOW = ".github/workflows/rbot.yml"


def skipping(app, expression, files=None, **options):
    """The retriever leaves out as many of its best hits as the expression says."""
    repository = app(lock=False, **options)
    repository.write("app.py", "import importlib.util, os\n" + repository.read("app.py"))
    change_search(repository, f"return ranked(query, k + 1)[int({expression}):][:k]")
    for name, text in (files or {}).items():
        repository.write(name, text)
    return repository.baseline()


@pytest.mark.parametrize(
    ("expression", "name", "old", "new"),
    [
        ("open('skip.txt').read()", "skip.txt", "0", "1"),
        pytest.param("__import__('lib').N", "lib/__init__.py", "N = 0", "N = 1", marks=slow),
        pytest.param("len(os.listdir('rules')) - 1", "rules/more/b", None, "", marks=slow),
        pytest.param("os.path.exists('flag')", "flag", None, "", marks=slow),
        pytest.param("bool(importlib.util.find_spec('extra'))", "extra.py", None, "", marks=slow),
    ],
)
def test_a_file_outside_watch_counts_once_it_was_seen(app, expression, name, old, new):
    repository = skipping(app, expression, {"rules/a": ""} | ({name: old} if old else {}))
    repository.write("unread.py", "")
    text = repository.rbot("check", "--format", "md").out
    assert ("was not run" in text, "same results" in text) == (True, False)
    repository.write(name, new)
    report = repository.check()
    assert RECALL in failed(report)
    assert report["attribution"]["revert"]["axes"] == [name]


@slow
def test_a_lock_that_was_not_refreshed_after_code_moved_skips_nothing(app):
    repository = skipping(app, "__import__('a').N", {"a.py": "N = 0\n"})
    repository.write("a.py", "from b import N\n")
    repository.write("b.py", "N = 0\n")
    repository.commit()
    repository.write("b.py", "N = 1\n")
    report = repository.check()
    assert RECALL in failed(report)
    assert "`a.py`" in report["base"]["note"]


@slow
def test_a_lock_that_records_no_reads_serves_as_a_baseline_and_skips_nothing(app):
    repository = app()
    repository.replace("retrieval.lock", ',"reads":true', "")
    repository.commit()
    report = repository.check("--locked")
    assert (report["verdict"], report["base"]["source"]) == ("pass", "lock")
    assert report["head"]["source"] == "run"


@slow
@pytest.mark.parametrize("lock", [True, False])
def test_a_variable_that_the_change_sets_in_a_workflow_is_not_given_to_the_base(
    app, monkeypatch, lock
):
    repository = skipping(app, "os.environ.get('SKIP', 0)", {WORKFLOW: "env:\n  SKIP: 0\n"})
    if not lock:
        repository.git("rm", "-q", "retrieval.lock")
        repository.commit()
    repository.write(WORKFLOW, "env:\n  SKIP: 1\n")
    monkeypatch.setenv("SKIP", "1")
    assert (RECALL if lock else "baseline") in failed(repository.check())


@slow
def test_retrieval_that_moved_is_inconclusive_alone_and_fails_beside_a_change(app, monkeypatch):
    repository = skipping(app, "os.environ.get('SKIP', 0)", stage="replay = true")
    monkeypatch.setenv("SKIP", "1")
    repository.write("README.md", "Hello\n")
    report = repository.check()
    assert gate(report, "baseline")["title"] == "Retrieval moved on its own"
    assert gate(report, "baseline")["verdict"] == "inconclusive"
    repository.write("app.py", repository.read("app.py") + "# A comment.\n")
    assert RECALL in failed(repository.check())


@slow
def test_a_rerun_that_reads_the_heads_file_by_its_absolute_path_is_no_baseline(app, tmp_path):
    absolute = str(tmp_path.resolve() / "app/skip.txt")
    repository = skipping(app, f"open({absolute!r}).read()", {"skip.txt": "0"})
    repository.git("rm", "-q", "retrieval.lock")
    repository.commit()
    repository.write("skip.txt", "1")
    assert "by an absolute path" in gate(repository.check(), "baseline")["reason"]


@pytest.mark.parametrize(
    ("facts", "step", "verdict"),
    [
        (BaselineFacts("valid", covers_head=True), "skip", "pass"),
        (BaselineFacts("outdated", covers_head=True), "run head", "pass"),
        (BaselineFacts("valid"), "run head", "pass"),
        (BaselineFacts("valid", head="same"), "use lock", "pass"),
        (BaselineFacts("valid", head="same", store=True), "run base", "pass"),
        (BaselineFacts("outdated", head="same"), "run base", "pass"),
        (BaselineFacts("valid", head="same", unseen=True, touched=True), "run base", "pass"),
        (BaselineFacts("valid", head="differs"), "run base", "pass"),
        (BaselineFacts("valid", head="differs", can_rerun=False), "use lock", "pass"),
        (BaselineFacts("outdated", head="differs", rerun="broken"), "use lock", "pass"),
        (BaselineFacts("unusable", head="differs", can_rerun=False), "give up", "pass"),
        (BaselineFacts("unusable", head="differs", rerun="broken"), "give up", "pass"),
        (BaselineFacts("unusable", head="differs", rerun="differs"), "use rerun", "pass"),
        (
            BaselineFacts("outdated", head="fails", rerun="differs", touched=True),
            "use rerun",
            "pass",
        ),
        (BaselineFacts("valid", head="fails", rerun="same"), "use lock", "pass"),
        (BaselineFacts("valid", head="differs", rerun="differs"), "use rerun", "pass"),
        (BaselineFacts("valid", head="fails", rerun="differs"), "use rerun", "inconclusive"),
        (
            BaselineFacts("valid", head="fails", rerun="differs", touched=True),
            "use lock",
            "inconclusive",
        ),
        (
            BaselineFacts("valid", store=True, touched=True, head="fails", rerun="differs"),
            "use rerun",
            "fail",
        ),
    ],
)
def test_the_choice_of_baseline(facts, step, verdict):
    chosen = plan(facts)
    assert (chosen.step, chosen.verdict) == (step, verdict)
