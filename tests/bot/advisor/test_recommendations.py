"""`rbot advise`: recommendations, their trials and their diffs."""

import json
import tomllib

import pytest

from rbot.advisor.patches import describe
from rbot.config.keys import edited
from rbot.project.measurement import side_of
from rbot.project.versions import open_project
from rbot_analyzers.advisor import fixes
from rbot_analyzers.advisor.fixes import Fix
from rbot_analyzers.advisor.rules import RULES, Proposal
from rbot_analyzers.advisor.trials import Trials
from rbot_analyzers.report.advisor import Recommendation
from rbot_analyzers.report.misses import CAUSES
from rbot_retrieval.model.runs import Result, Run
from rbot_retrieval.system.errors import RbotError
from support.planted import LEXICAL, document, stage, topics
from support.repository import Repository
from support.word_shop import APP, word_shop

SMALL = '\n[chunker]\ntype = "fixed"\nsize = 25  # characters\n'
HYBRID = """
[stages.a]
type = "bm25"
[stages.b]
type = "dense"
model = "hashing"
[stages.both]
type = "weighted"
inputs = ["a", "b"]
alpha = 0.5
"""


def apply(repository, diff):
    (repository.root.parent / "fix.diff").write_bytes(diff.encode())
    repository.git("apply", "../fix.diff")


def test_a_fix_that_holds_comes_first_and_its_diff_does_what_it_says(desks, advise):
    repository = desks(SMALL)
    advice = advise(repository)
    first = advice["recommendations"][0]
    assert (first["id"], first["status"], first["affected"]) == ("chunk-size", "holds", 60)
    trial = first["trial"]
    assert (trial["chosen_on"], trial["gain"]["queries"], trial["gain"]["head"]) == (29, 31, 1)
    assert trial["context"]["head"] > trial["context"]["base"] and trial["latency"]["base"]
    assert repository.git("status", "--porcelain") == ""
    apply(repository, trial["diff"])
    assert "size = 50  # characters" in repository.read("rbot.toml")
    assert advise(repository)["recommendations"] == []


def test_explain_gives_the_advice_that_concerns_a_query(desks, advise):
    repository = desks(SMALL)
    assert json.loads(repository.rbot("explain", "q1", "--format", "json").out)["advice"] == []
    advise(repository)
    assert "Change the chunk size" in repository.rbot("explain", "q1").out


def judged(repository, replay):
    with open_project(repository.root / "rbot.toml") as project:
        advice = Recommendation(
            id="x", source="misses", title="", evidence="", action="", affected=1, result=""
        )
        trials = Trials(
            project.suite.queries,
            project.file.metrics[0],
            lambda edits, suite, k: side_of(project, replay(project, edits, suite, k), suite=suite),
            lambda edits: ((), ""),
        )
        options = [Fix(name, {(name,): True}) for name in ("one", "two")]
        return trials.judge([Proposal(advice, options)])[0]


def test_a_gain_on_only_the_choosing_half_is_not_recommended(desks):
    halves = []

    def replay(project, edits, suite, k):
        ids = {query.id for query in suite}
        halves.append(ids)
        run = project.runner.run(suite.queries)
        decoy = project.chunks().hit(project.chunks().of_document("d60")[0])
        lucky = edits and ids == halves[0]
        return run if lucky else Run(run.k, dict.fromkeys(ids, Result((decoy,))))

    repository = desks("", 61)
    repository.write_records("queries.jsonl", repository.records("queries.jsonl")[:60])
    advice = judged(repository, replay)
    assert (advice.status, advice.standing) == ("no_gain", False)
    assert (advice.trial.options[0].gain, advice.trial.gain.delta) == (1, 0)
    assert not halves[0] & halves[-1] and len(halves[0] | halves[-1]) == 60


def test_a_gain_that_raising_k_would_give_too_is_called_more_context(desks):
    def replay(project, edits, suite, k):
        """The answer is the second hit. The fix serves two as if they were one."""
        decoy = project.chunks().hit(0)._replace(end=10, text=None)
        found = project.runner.run(suite.queries).results
        hits = {query: (*each.hits, decoy) for query, each in found.items()}
        if not edits:
            hits = {query: each[::-1][: k or 1] for query, each in hits.items()}
        return Run(k or 2, {query: Result(each) for query, each in hits.items()})

    advice = judged(desks(""), replay)
    assert (advice.status, advice.standing) == ("more_context", False)
    assert {(each.gain, each.fair_gain) for each in advice.trial.options} == {(1, 0)}


@pytest.mark.parametrize(
    ("queries", "more", "options", "reason"),
    [
        (20, "", (), "two halves need 40"),
        (60, "", ("--no-trials",), "turned off"),
        (60, "[advisor]\nbudget = 1e-9\n", (), "advisor.budget"),
    ],
)
def test_what_was_not_tried_says_why(desks, advise, queries, more, options, reason):
    advice = advise(desks(SMALL + more, queries), *options)["by_id"]["chunk-size"]
    assert (advice["status"], advice["trial"]) == ("untested", None) and reason in advice["result"]


@pytest.mark.slow
@pytest.mark.parametrize("text", ["show", "hide"])
def test_a_trials_error_is_quoted_only_where_text_is_shown(desks, advise, monkeypatch, text):
    def refuse(project, *queries, **options):
        raise RbotError("Cannot cut 'desk00 team'.")

    monkeypatch.setattr("rbot.advisor.trials.measure", refuse)
    advice = advise(desks(f'{SMALL}[report]\ntext = "{text}"\n', 40))["by_id"]["chunk-size"]
    assert advice["status"] == "untested" and ("desk00" in advice["result"]) == (text == "show")


@pytest.mark.slow
def test_a_gain_from_removing_a_stage_holds(tmp_path, advise):
    """Each answer is the second hit, and the first hit's neighbour takes its place."""
    repository = topics(
        tmp_path / "topics",
        '[chunker]\ntype = "fixed"\nsize = 30\n[advisor]\nmute = ["chunk-size", "depth", "bm25"]\n'
        + LEXICAL
        + stage("wider", "expand", inputs=["lexical"], neighbors=2),
        git=True,
    )
    decoys = [document(f"d{n}", f"topic{n} topic{n} {'padding ' * 10}") for n in range(40)]
    repository.write_records("corpus.jsonl", repository.records("corpus.jsonl")[:40] + decoys)
    repository.commit()
    first = advise(repository)["recommendations"][0]
    assert (first["id"], first["status"]) == ("remove-stage:wider", "holds")
    apply(repository, first["trial"]["diff"])
    assert "wider" not in repository.read("rbot.toml")


def test_a_muted_finding_is_left_out(desks, advise):
    advice = advise(desks(SMALL + '[advisor]\nmute = ["chunk-size"]\n'), "--no-trials")
    assert "chunk-size" not in advice["by_id"] and "overlap" in advice["by_id"]


@pytest.mark.parametrize(("replay", "rule"), [("true", "add-reranker"), ("false", "record-stages")])
def test_a_black_box_is_asked_for_more_hits_only_if_it_may_be_rerun(tmp_path, advise, replay, rule):
    ranking = "def rank(asked, pages):\n    return list(pages)\n"
    stages = APP.replace("replay = true", f"replay = {replay}")
    advice = advise(word_shop(tmp_path, stages, files={"app/ranking.py": ranking}))
    assert list(advice["by_id"]) == ["unanswered", rule]
    assert advice["by_id"]["unanswered"]["standing"]


def test_every_cause_has_a_rule():
    # Stale labels are advised on from the labels' own survey.
    assert {cause for rule in RULES for cause in rule.causes} == CAUSES.keys() - {"stale_label"}


@pytest.mark.parametrize(
    "config",
    [
        SMALL + "overlap = 20",
        'chunker = { type = "fixed", size = 400 }\nstages = { a = { type = "bm25" } }\n',
        'chunker.type = "fixed"\nchunker.size = 400\nstages.a.type = "bm25"\n',
        HYBRID,
        HYBRID.replace("alpha = 0.5", "").replace("weighted", "rrf")
        + '[stages.late]\ntype = "expand"\ninputs = ["both"]\nmarkdown_links = true\n',
    ],
    ids=["no line end", "inline", "dotted", "weighted", "three deep"],
)
def test_every_fix_is_a_valid_config_and_its_diff_applies(desks, config):
    repository = desks(config, 1)
    text = repository.read("rbot.toml")
    with open_project(repository.root / "rbot.toml") as project:
        spec = project.spec
        every = [
            *fixes.chunk_sizes(spec),
            *fixes.overlaps(spec),
            *fixes.depths(spec),
            *fixes.bm25_settings(spec),
            *fixes.fusion_weights(spec, "both"),
            *fixes.another_arm(spec, "dense", {"type": "dense", "model": "hashing"}),
            *fixes.removal(spec, "late"),
        ]
        assert len(every) >= 7
        for fix in every:
            assert project.derive(fix.edits).spec != spec
            apply(repository, describe(project, fix.edits)[1])
            assert tomllib.loads(repository.read("rbot.toml")) == edited(
                project.file.values, fix.edits
            )
            repository.write("rbot.toml", text)


def test_a_diff_of_pyproject_keeps_its_neighbours_password_out(tmp_path):
    (tmp_path / "pyproject.toml").write_text(
        '[tool.rbot]\nqueries = "q.txt"\ncorpus = "docs"\nchunker.type = "fixed"\n'
        'chunker.size = 200\n[tool.app]\ndb = "postgres://app:hunter22@db/app"\n'
    )
    with open_project(tmp_path / "pyproject.toml") as project:
        (setting,), diff = describe(project, {("chunker", "size"): 400})
    assert (setting.key, setting.head, setting.location.line) == ("chunker.size", "400", 5)
    assert "+chunker.size = 400" in diff and "postgres://" not in diff


def test_the_score_follows_its_formula_and_makes_nothing_up(desks, advise, tmp_path):
    score = advise(desks(SMALL), "--no-trials")["reliability"]
    known = {part["key"]: part["value"] for part in score["parts"] if part["reason"] is None}
    assert known == {"quality": 0, "labels": 1, "answered": 1}
    assert (score["score"], score["measured"]) == (40, 0.5)
    unlabelled = advise(word_shop(tmp_path / "shop", "", labelled=False))
    assert unlabelled["reliability"]["score"] is None


@pytest.mark.slow
def test_from_chunks_of_150_it_finds_a_gain_that_holds_and_is_not_more_context(
    tmp_path, data, advise
):
    config = '[chunker]\ntype = "recursive"\nsize = 150\n'
    repository = Repository.evidence(tmp_path / "evidence", data, config)
    first = advise(repository)["recommendations"][0]
    trial = first["trial"]
    assert (first["id"], first["status"]) == ("chunk-size", "holds")
    assert trial["gain"]["ci"][0] > 0 and trial["fair_gain"]["ci"][0] > 0
    apply(repository, trial["diff"])
    metrics = repository.check()["metrics"]
    assert metrics["recall@10"]["delta"] > 0.1 and metrics["recall@4000c"]["delta"] > 0.1
