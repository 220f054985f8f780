import random
from dataclasses import replace
from importlib.resources import files
from itertools import permutations
from pathlib import Path

import pytest

from rbot_analyzers.anchors.labels import Anchors
from rbot_analyzers.exposure.sides import Workload
from rbot_analyzers.gates import retrieval_gates
from rbot_analyzers.gates.grading import policy_gate
from rbot_analyzers.gates.policy import GateSettings, Policy
from rbot_analyzers.gates.rules import parse_rule
from rbot_analyzers.scoring.comparison import Comparison
from rbot_retrieval.formats.corpus import read_corpus
from rbot_retrieval.formats.suite import read_suite
from rbot_retrieval.lock import CorpusPrint
from rbot_retrieval.model.documents import Document
from rbot_retrieval.model.runs import Hit, Result, Run
from rbot_retrieval.model.suite import Label, Suite
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.workspace import Workspace
from support.exposure import audited, chunks_of, gates_of, searched, side_of, verdicts

CHUNKS = chunks_of(300)


def rankings(queries, among=300, seed=0):
    rng = random.Random(seed)
    return [[f"d{n}" for n in rng.sample(range(among), 10)] for _ in range(queries)]


def with_hubs(rows, hubs=("hub0", "hub1", "hub2")):
    texts = {each.id: each.text for each in CHUNKS.corpus} | {hub: hub for hub in hubs}
    return side_of(chunks_of(texts), [[*hubs, *row][:10] for row in rows])


def read(folder, corpus, *labels):
    workspace = Workspace(Path(str(folder)))
    documents = list(read_corpus([corpus], workspace, ()))
    random.Random(1).shuffle(documents)
    return documents, read_suite("queries.jsonl", labels, workspace)


@pytest.fixture(scope="module")
def handbook():
    documents, suite = read(files("rbot") / "handbook", "docs")
    return documents, suite, searched(documents, suite, 800)


def test_planted_hubs_fail_and_are_named():
    rows = rankings(60)
    gates = gates_of(side_of(CHUNKS, rows), with_hubs(rows))
    assert verdicts(gates) == {"fail"}
    assert gates["hubs"].ids == ("hub0", "hub1", "hub2")
    assert "`hub0`, `hub1`, `hub2`. The first is returned for 60 of 60" in gates["hubs"].reason


def test_a_right_answer_that_many_queries_gain_is_no_hub():
    rules = "coverage:-0.05", "gini:max:+0.05", "hubs:max:+0.05", "coverage:0.9"
    chunks, rows = chunks_of(40), [[f"d{n}"] for n in range(40)]

    def gates(answer, rule):
        labels = {f"q{n}": [Label(answer)] for n in range(15)}
        sides = (side_of(chunks, each, 1, labels) for each in (rows, [["d0"]] * 15 + rows[15:]))
        return gates_of(*sides, rule)[rule.partition(":")[0]].verdict

    assert {gates("d0", rule) for rule in rules} == {"pass"}
    assert {gates("d39", rule) for rule in rules} == {"fail"}


def test_answers_gained_and_lost_in_equal_numbers_leave_exposure_as_it_was():
    chunks, labels = chunks_of(40), {f"q{n}": [Label(f"d{n}")] for n in range(40)}
    base, head = (
        side_of(chunks, [["d39" if n in missed else f"d{n}"] for n in range(40)], 1, labels)
        for missed in (range(10), range(10, 20))
    )
    assert verdicts(gates_of(base, head)) == {"pass"}


def test_a_collapse_onto_a_part_of_the_corpus_fails_without_any_hub():
    gates = gates_of(side_of(CHUNKS, rankings(100)), side_of(CHUNKS, rankings(100, among=200)))
    assert [gates[name].verdict for name in ("coverage", "gini", "hubs")] == [
        "fail",
        "fail",
        "pass",
    ]


def test_a_very_small_suite_only_reports_unless_the_rule_is_exact():
    rows = rankings(19)
    sides = side_of(CHUNKS, rows), with_hubs(rows)
    gates = gates_of(*sides)
    assert verdicts(gates) == {"pass"}
    assert "only reported" in gates["hubs"].reason
    assert gates_of(*sides, "coverage:-0.05:exact")["coverage"].verdict == "fail"


def test_a_drop_that_rests_on_one_query_is_inconclusive():
    chunks, rest = chunks_of(20), [["d0"]] * 24
    base = side_of(chunks, [["d1", "d2", "d3"], *rest])
    head = side_of(chunks, [["d0", "d0", "d0"], *rest])
    assert gates_of(base, head)["coverage"].verdict == "inconclusive"


def test_unrelated_runs_of_one_retriever_seldom_fail():
    sides = [side_of(CHUNKS, rankings(25, seed=seed)) for seed in range(41)]
    assert sum("fail" in verdicts(gates_of(sides[n], sides[n + 1])) for n in range(40)) <= 2


@pytest.mark.parametrize("kept", [8, 20, 35])
def test_adding_or_deleting_ordinary_documents_passes(handbook, kept):
    documents, suite, whole = handbook
    part = searched(documents[:kept], suite, 800)
    assert verdicts(gates_of(part, whole)) == verdicts(gates_of(whole, part)) == {"pass"}


def test_adding_documents_that_nobody_asks_about_passes(handbook):
    documents, suite, base = handbook
    more = [Document(f"new{n}", f"zebra{n} okapi") for n in range(500)]
    assert verdicts(gates_of(base, searched(documents + more, suite, 800))) == {"pass"}


@pytest.mark.parametrize("size", [None, 200, 400, 780, 1600])
def test_a_rechunk_is_gated_by_document_and_says_so(handbook, size):
    documents, suite, base = handbook
    head = searched(documents, suite, size)
    assert verdicts(gates_of(base, head)) == verdicts(gates_of(head, base)) == {"pass"}
    section = audited(head, base)
    assert section.unit == "document"
    assert "not comparable" in section.notes[0]


def test_a_rechunk_does_not_hide_a_hub(handbook):
    documents, suite, base = handbook
    hub = Document("faq.md", "\n\n".join(query.text for query in suite))
    gate = gates_of(base, searched([*documents, hub], suite, 400))["hubs"]
    assert (gate.verdict, gate.ids) == ("fail", ("faq.md",))


@pytest.mark.parametrize("k", [3, 10])
def test_fewer_hits_pass_whether_or_not_the_config_says_so(k):
    rows = rankings(50)
    base, head = side_of(CHUNKS, rows), side_of(CHUNKS, [row[:3] for row in rows], k=k)
    assert verdicts(gates_of(base, head)) == verdicts(gates_of(head, base)) == {"pass"}


def test_without_a_corpus_hubs_are_still_gated():
    rows = rankings(40)
    base = side_of(None, [[Hit(id=x) for x in row] for row in rows])
    head = side_of(None, [[Hit(id=x) for x in ["hub", *row[:9]]] for row in rows])
    gates = gates_of(base, head)
    assert {name: gate.ids for name, gate in gates.items()} == {"hubs": ("hub",)}
    assert "no corpus" in gates_of(base, base, "coverage:0.5")["coverage"].reason


def test_a_base_known_only_by_its_lock_is_compared_by_document():
    rows = rankings(60)
    base = replace(
        side_of(CHUNKS, rows),
        anchors=Anchors(None),
        chunks=None,
        corpus_print=CorpusPrint.of(CHUNKS.corpus),
    )
    assert verdicts(gates_of(base, side_of(CHUNKS, rows))) == {"pass"}
    assert gates_of(base, with_hubs(rows))["hubs"].verdict == "fail"


@pytest.mark.parametrize("rule", ["coverage:0.99", "gini:max:0.1", "hubs:max:0.01"])
def test_a_floor_or_ceiling_fails_only_a_change_that_adds_to_the_breach(rule):
    rows, name = rankings(60), rule.partition(":")[0]
    base = side_of(CHUNKS, rows)
    assert gates_of(base, base, rule)[name].verdict == "pass"
    assert gates_of(base, with_hubs(rows), rule)[name].verdict == "fail"
    assert gates_of(None, base, rule)[name].verdict == "fail"


def test_overlap_and_lost_gold_gate_when_asked():
    labels = {"q0": [Label("d0")], "q1": [Label("d2")]}
    base = side_of(CHUNKS, [["d0", "d1"], ["d2", "d3"]], labels=labels)
    head = side_of(CHUNKS, [["d4", "d1"], ["d2", "d3"]], labels=labels)
    assert set(gates_of(base, head)) == {"coverage", "gini", "hubs"}
    gates = gates_of(base, head, "overlap:0.7", "lost-gold:max:+0")
    assert (gates["overlap"].verdict, gates["lost-gold"].verdict) == ("fail", "fail")
    assert "0.667" in gates["overlap"].reason
    assert "`d0`" in gates["lost-gold"].reason
    assert verdicts(gates_of(base, head, "overlap:0.6", "lost-gold:max:0.5")) == {"pass"}


def test_workload_queries_that_only_the_head_fails_on_fail_the_check():
    side = side_of(CHUNKS, rankings(5))
    workload = Workload(Run(10, {"w": Result(error="private words")}), Run(10, {"w": Result()}))
    gate = gates_of(side, side, workload=workload)["workload-errors"]
    assert gate.verdict == "fail"
    assert "private" not in gate.model_dump_json()


@pytest.mark.parametrize(
    ("settings", "verdict"),
    [
        ({"exposure": False}, "fail"),
        ({"rules": ("gini:max:+0.2",)}, "fail"),
        ({"rules": ("gini:max:+0.01",)}, "pass"),
        ({"rules": ("gini:max:0.9",)}, "pass"),
    ],
)
def test_loosening_the_default_gates_is_noticed(settings, verdict):
    base, head = (Policy.of(GateSettings(**{"rules": ()} | each), 10) for each in ({}, settings))
    assert policy_gate(base, head, None).verdict == verdict


@pytest.mark.parametrize(
    "rule", ["gini:max:5", "gini:-0.05", "overlap:max:0.5", "coverage:ci-lower:0.5"]
)
def test_a_rule_that_could_not_work_is_refused(rule):
    with pytest.raises(RbotError):
        parse_rule(rule)


def test_random_results_improve_exposure_and_fail_on_quality(handbook):
    _, suite, base = handbook
    chunks, rng = base.chunks(), random.Random(0)
    results = {
        query.id: Result(tuple(map(chunks.hit, rng.sample(range(len(chunks)), 10))))
        for query in suite
    }
    head = replace(base, run=Run(10, results))
    section = audited(head, base)
    assert section.head.gini < section.base.gini
    assert verdicts(gates_of(base, head)) == {"pass"}
    gates = retrieval_gates(Comparison(base, head), Policy.of(GateSettings(), 10))
    assert "recall@10:-0.02" in [gate.rule for gate in gates if gate.verdict == "fail"]
    bare = Suite(replace(query, labels=()) for query in suite)
    unlabelled = Comparison(replace(base, suite=bare), replace(head, suite=bare))
    gates = retrieval_gates(unlabelled, Policy.of(GateSettings(), 10))
    assert [gate.rule for gate in gates if gate.verdict == "fail"] == ["replaced"]


@pytest.mark.slow
def test_on_scifact_growth_and_rechunks_pass_and_hubs_fail(data):
    documents, suite = read(data / "scifact", "corpus.jsonl")
    whole = searched(documents, suite)
    for other in (searched(documents[:2500], suite), searched(documents, suite, 400)):
        assert verdicts(gates_of(other, whole)) == verdicts(gates_of(whole, other)) == {"pass"}
    texts = [query.text for query in suite]
    hubs = [Document(f"hub{n}", " ".join(texts[n::6] * 3)) for n in range(6)]
    gate = gates_of(whole, searched(documents + hubs, suite))["hubs"]
    assert (gate.verdict, gate.ids) == ("fail", tuple(hub.id for hub in hubs))


@pytest.mark.slow
def test_no_rechunk_however_extreme_fails_on_exposure(handbook):
    documents, suite, _ = handbook
    sides = [searched(documents, suite, size) for size in (None, 60, 200, 800, 3000)]
    for base, head in permutations(sides, 2):
        assert "fail" not in verdicts(gates_of(base, head))
