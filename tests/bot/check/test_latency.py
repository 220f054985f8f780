import pytest

from rbot_analyzers.gates.rules import RISING_IS_BAD
from support.repository import Repository, failed, gate
from support.scored_app import write_app, write_scored

RULES = '[gates]\nrules = ["latency-p50:max:+100ms", "latency-p95:max:60s"]'
COLD = 'time.sleep(0 if hasattr(search, "warm") else 0.3)\nsearch.warm = True'


@pytest.mark.slow
def test_a_slower_retriever_fails_even_if_it_remembers_its_answers(tmp_path):
    repository = write_scored(Repository(tmp_path), "pass", config=RULES)
    write_app(repository, "time.sleep(0.2 * (query not in vars(search)))\nvars(search)[query] = 1")
    report = repository.check()
    assert failed(report) == {"latency-p50:max:+100ms"}
    assert report["latency"]["rounds"] == 3 and report["latency"]["base"] is not None


@pytest.mark.slow
def test_a_slow_start_is_not_latency(tmp_path):
    repository = write_scored(Repository(tmp_path), "pass", config=RULES.replace("p50", "p95"))
    write_app(repository, COLD)
    done = repository.rbot("check", "--verbose", "--strict")
    assert (done.code, "9 queries timed in this job" in done.out) == (0, True)


def test_a_base_that_cannot_be_timed_here_is_inconclusive(tmp_path):
    repository = write_scored(
        Repository(tmp_path), "pass", config=RULES, stage='watch = ["app.py"]'
    )
    assert repository.check()["verdict"] == "pass"
    write_app(repository, "pass  # A comment.")
    report = repository.check()
    assert (report["verdict"], report["latency"]["base"]) == ("inconclusive", None)
    assert "replay = true" in gate(report, "latency-p50:max:+100ms")["reason"]
    assert gate(report, "latency-p95:max:60s")["verdict"] == "pass"


@pytest.mark.parametrize("first", [False, True], ids=["with a base", "first change"])
def test_every_written_rule_has_a_gate_even_with_nothing_to_measure(tmp_path, first):
    rules = ["recall@3:-0.02", "recall@3:0.1", "worst-stratum:mrr@3:-0.1", "recall@99c:-0.1"]
    rules += [f"{measure}:max:0.9" for measure in RISING_IS_BAD]
    rules += [f"{measure}:max:+0.05" for measure in RISING_IS_BAD if measure != "churn"]
    rules += ["coverage:0.1", "coverage:-0.05", "overlap:0.1", "overlap:-0.1"]
    repository = Repository(tmp_path)
    repository.commit()
    repository.write("queries.jsonl", '{"id": "q", "text": "a question"}\n')
    repository.write("run.trec", "q Q0 d 1 1.0 saved\n")
    stage = '[stages.saved]\ntype = "run"\npath = "run.trec"'
    repository.write("rbot.toml", f'queries = "queries.jsonl"\n{stage}\n[gates]\nrules = {rules}\n')
    report = (repository if first else repository.baseline()).check()
    assert set(rules) <= {each["rule"] for each in report["gates"]}
    assert gate(report, "decayed:max:0.9")["verdict"] == "inconclusive"
    tolerance = gate(report, "recall@3:-0.02")
    assert "not measured" in tolerance["reason"]
    assert tolerance["verdict"] == ("pass" if first else "inconclusive")
