"""`[[advisor.knobs]]`: editing one value, the search on a real app, and going back."""

import json
import re

import pytest

from rbot.advisor.patches import diff_of
from rbot.config.knobs import SettingsFile
from rbot_analyzers.advisor import held_out
from rbot_analyzers.report.advisor import HeldOut
from rbot_retrieval.model.suite import Query, Suite
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.workspace import Workspace
from support.repository import Repository
from support.tunable_app import SIZE, tunable_app


@pytest.mark.parametrize(
    ("name", "text", "key", "value", "was", "now"),
    [
        ("a.yaml", "# 800\nold: 800\nindex:\n  size: <>  # 800\n", "index.size", 400, "800", "400"),
        ("a.yml", "key: !ENV K\r\nr: [{w: 0.5}, {w: <>}]\r\n", "r.1.w", 1e-5, "0.50", "0.00001"),
        ("a.yaml", "d: &d {on_: <>}\nprod: {<<: *d}\n", "d.on_", False, "yes", "false"),
        ("a.yaml", "mode: <>\n", "mode", "no", "fast", '"no"'),
        ("a.toml", "\ufeffa = 1000\n[b]\nc = <>\n", "b.c", 5, "1_000", "5"),
        ("a.json", '{\n\t"mmr": "mmr", "s": {"t": "<>"}}', "s.t", "plain", "mmr", "plain"),
        (".env", "OLD=800\nexport SIZE='<>' # cut\n", "SIZE", 400, "800", "400"),
        ("a.py", '"""é 5"""\nK = 5\nK: int = <>\ndef f():\n    K = 5\n', "K", 2, "5", "2"),
        ("a.py", 'S = {"at": here(), "mmr": <>}\n', "S.mmr", False, "True", "False"),
    ],
)
def test_only_the_value_is_edited(name, text, key, value, was, now):
    edited = SettingsFile(name, text.replace("<>", was).encode()).with_value(key, value)
    assert edited.content == text.replace("<>", now).encode()


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        ("a.py", "K = int(input())\nJ = 1\n", "no plain value at `K`"),
        ("a.yaml", "K: [", "cannot be read"),
        ("a.yaml", "K: >\n  two\n  lines\n", "cannot take"),
    ],
)
def test_what_cannot_be_edited_is_refused(name, text, problem):
    with pytest.raises(RbotError, match=problem):
        SettingsFile(name, text.encode()).with_value("K", 3)


def apply(repository, diff, *options):
    (repository.root.parent / "fix.diff").write_bytes(diff.encode())
    repository.git("apply", *options, "../fix.diff")


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("a.py", "K = 1\n\n\nprint(K)\n", ()),
        ("a.yaml", "K: 1\ndb: postgres://app:hunter22@db/app\n", ("--unidiff-zero",)),
        (".env", "A=hunter22\nK=1\nB=hunter22\n", ("--unidiff-zero",)),
    ],
)
def test_a_diff_applies_as_copied_and_shows_no_secret(tmp_path, name, text, options):
    repository, new = Repository(tmp_path / "app"), text.replace("1", "3")
    repository.write(name, text)
    diff = diff_of({name: (text, new)}, Workspace(repository.root))
    apply(repository, f"{diff.rstrip()}\n", *options)
    assert repository.read(name) == new and "hunter22" not in diff


def test_a_query_stays_in_its_half_as_the_suite_grows():
    few, many = (held_out.halves([Query(f"q{n}", "a") for n in range(size)]) for size in (50, 99))
    for before, after in zip(few, many, strict=True):
        assert len(before) > 15 and {q.id for q in before} <= {q.id for q in after}


def test_each_new_test_on_the_same_queries_is_held_to_more():
    record = HeldOut(queries=("a", "b"))
    record = held_out.with_test(record, "good", "week 1", passed=True)
    record = held_out.with_test(record, "lucky", "week 2", passed=False)
    asked = [("good", "week 3"), ("lucky", "week 2"), ("lucky", "week 3")]
    levels = [held_out.level(record, *each) for each in asked]
    assert levels == pytest.approx([0.05 / 2, 0.05 / 6, 0.05 / 12])
    suites = (Suite(Query(name, name) for name in names) for names in ("abc", "abcde"))
    assert [len(held_out.renewed(record, suite).tests) for suite in suites] == [2, 0]


@pytest.mark.slow
def test_two_knobs_that_pass_only_together_are_found_and_the_printed_diff_applies(tmp_path):
    repository = tunable_app(tmp_path / "app").baseline()
    printed = repository.rbot("advise").out
    assert "Set “HITS = 1” and “chunks.size = 80”. recall@4 goes from 0.000 to 1.000" in printed
    # The build does not read search.py, so that knob goes first.
    assert re.search(r"choose: HITS = 1 \(0.000\); chunks.size = 80", printed)
    assert repository.git("status", "--porcelain") == ""
    apply(repository, printed[printed.index("--- a/") : printed.index("\nWhat was tried")])
    report = repository.check()
    assert (report["verdict"], report["metrics"]["recall@4"]["delta"]) == ("pass", 1)
    repository.commit()
    assert "Nothing tried is better" in repository.rbot("advise").out


@pytest.mark.slow
def test_a_gain_that_fails_a_gate_is_no_finding_and_a_broken_value_is_named(tmp_path, advise):
    advice = advise(tunable_app(tmp_path / "app", knobs=SIZE.replace("20", "1")))
    tuned = advice["by_id"]["knobs"]
    assert (tuned["status"], tuned["standing"], advice["held_out"]) == ("gated", False, None)
    assert "`context:max:+50%`" in tuned["result"]
    assert "`chunks.size = 1` could not be run" in tuned["result"]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("chunks.size", "size", "has no plain value at `size`. It has `chunks.size`"),
        ("index.json", "../other.json", "is no file of this repository"),
        ("index.json", "index.ini", "is no file of settings"),
    ],
)
def test_a_wrong_knob_is_named_with_its_line(tmp_path, old, new, said):
    repository = Repository(tmp_path / "app")
    repository.write("index.json", '{"chunks": {"size": 20}}')
    repository.write("docs/a.md", "Some words.")
    repository.write("queries.txt", "words\n")
    knob = SIZE.replace(old, new)
    repository.write("rbot.toml", f'corpus = "docs"\nqueries = "queries.txt"\n{knob}')
    done = repository.rbot("advise")
    assert done.code == 2 and re.search(r"rbot.toml:[45]", done.err)
    assert said in " ".join(done.err.split())


@pytest.mark.slow
def test_after_a_decline_the_setting_is_named_and_going_back_is_tried(
    tmp_path, store, history, advise
):
    repository = tunable_app(tmp_path / "app", size=80, knobs="")
    for size in (80, 80, 20):
        repository.write("index.json", json.dumps({"chunks": {"size": size}}) + "\n")
        repository.commit()
        store("runs", {"report.json": json.dumps(repository.check()).encode()})
    back = advise(repository, "--history", history)["by_id"]["go-back"]
    assert "`chunks.size` from 80 to 20 in `index.json`" in back["evidence"]
    assert back["status"] == "gated" and "rbot accept" in back["result"]
    apply(repository, back["trial"]["diff"])
    assert json.loads(repository.read("index.json")) == {"chunks": {"size": 80}}
