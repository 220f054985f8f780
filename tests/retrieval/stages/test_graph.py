"""The built-in stages that work on other stages' hits, and the graph that joins them."""

import re
from pathlib import Path

import pytest
from pydantic import ValidationError

from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.model.suite import Query
from rbot_retrieval.stages.in_process import InProcess
from rbot_retrieval.system.errors import RbotError
from support.pipelines import FRUIT, corpus_of, docs, run_pipeline, spec_of, write

NEWS = Corpus(
    [
        Document("a", "red", timestamp="2023-01-01", metadata={"team": "web", "see": ["c", "x"]}),
        Document("b", "red", timestamp="2023-01-21", metadata={"team": "ops"}),
        Document("c", "red", metadata={"team": "ops"}),
    ]
)


def through(settings, *rankings, corpus=FRUIT, query="red", config=""):
    """The run of one stage on fixed rankings."""
    sources = {f"s{at}": InProcess(function=lambda q, h=h: h) for at, h in enumerate(rankings)}
    stage = f"stages.last = {{inputs = {list(sources)}, {settings}}}"
    run = run_pipeline(f"{config}\n{stage}", Path(), [query], corpus, **sources)
    return run.results.popitem()[1], run.warnings


def scores(*arguments, **named):
    result, _ = through(*arguments, **named)
    return list(zip(docs(result), (round(hit.score, 6) for hit in result.hits), strict=True))


def test_reciprocal_rank_fusion_follows_its_formula():
    expected = [("b", 1 / 62 + 1 / 61), ("a", 1 / 61), ("c", 1 / 62)]
    assert scores('type = "rrf"', ["a", "b"], ["b", "c"]) == [(d, round(s, 6)) for d, s in expected]
    weighted = 'type = "rrf", constant = 0, weights = [1, 4]'
    assert scores(weighted, ["a", "b", "a"], ["b", "c"]) == [("b", 4.5), ("c", 2), ("a", 1)]


def test_fusion_joins_a_passage_under_any_id_and_breaks_ties_by_document():
    by_text = [{"id": "uuid-1", "text": FRUIT["b"].text}]
    assert docs(through('type = "rrf"', ["c", "b"], by_text)[0]) == ["b", "c"]
    for rankings in ((["c"], ["a"]), (["a"], ["c"])):
        result, _ = through('type = "rrf"', *rankings, config="k = 1")
        assert docs(result) == ["a"] and result.tied


WORDS, VECTORS = [("a", 30), ("b", 20), ("c", 10)], [("c", 0.9), ("b", 0.5)]


@pytest.mark.parametrize(
    ("settings", "second", "expected"),
    [
        ("alpha = 0.8", VECTORS, [("a", 0.8), ("b", 0.4), ("c", 0.2)]),
        ("alpha = 0.8", [("c", 0.1), ("b", 0.5)], [("a", 0.8), ("b", 0.4), ("c", 0.2)]),
        ("alpha = 0", VECTORS, [("c", 1), ("b", 0)]),
        ("alpha = 0.5", [], [("a", 0.5), ("b", 0.25), ("c", 0)]),
        ('weights = [1, 100], normalize = "none"', VECTORS, [("c", 100), ("b", 70), ("a", 30)]),
        (
            'weights = [1, 1], normalize = "z-score"',
            VECTORS,
            [("a", 1.224745), ("c", -0.224745), ("b", -1)],
        ),
    ],
)
def test_weighted_fusion_normalises_scores_and_distances(settings, second, expected):
    assert scores(f'type = "weighted", {settings}', WORDS, second) == expected


def test_weighing_hits_without_scores_uses_their_ranks_and_says_so():
    result, (warning,) = through('type = "weighted", alpha = 0.1', WORDS, ["c", "b"])
    assert docs(result) == ["c", "a", "b"] and "used 1/rank" in warning


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ('where = {team = "ops"}', "bc"),
        ("where = {timestamp = {gte = 2023-01-02}}", "b"),
        ('where = {doc = ["c", "a"]}', "ac"),
        ("min_score = 20", "ab"),
        ("max_score = 20", "bc"),
    ],
)
def test_a_filter_keeps_what_meets_its_conditions(settings, expected):
    assert docs(through(f'type = "filter", {settings}', WORDS, corpus=NEWS)[0]) == list(expected)


def test_a_filter_applies_the_querys_own_filters_and_caps_a_document():
    query = Query("q", "red", filters={"team": "web"})
    assert docs(through('type = "filter"', WORDS, corpus=NEWS, query=query)[0]) == ["a"]
    hits = [{"doc": "a", "text": "apples"}, {"doc": "a", "text": "red"}, "b"]
    assert docs(through('type = "filter", per_document = 1', hits)[0]) == ["a", "b"]
    assert "hits without any" in through('type = "filter", min_score = 1', hits)[0].error


def test_a_boost_lifts_positive_and_negative_scores():
    boost = 'type = "boost", where = {team = "ops"}, factor = 2'
    assert scores(boost, WORDS, corpus=NEWS) == [("b", 40), ("a", 30), ("c", 20)]
    assert scores(boost, [("a", -2), ("b", -3)], corpus=NEWS) == [("b", -1.5), ("a", -2)]


def test_age_counts_from_the_newest_hit_or_a_fixed_day_and_spares_undated_hits():
    boost = 'type = "boost", half_life_days = 10'
    assert scores(boost, WORDS, corpus=NEWS) == [("b", 20), ("c", 10), ("a", 7.5)]
    later = scores(f"{boost}, as_of = 2023-01-31", WORDS, corpus=NEWS)
    assert later == [("b", 10), ("c", 10), ("a", 3.75)]


def test_a_transform_rewrites_the_query_for_the_stages_that_read_it():
    config = r"""
    stages.words = {type = "bm25", inputs = ["tidy"]}
    [stages.tidy]
    type = "transform"
    lowercase = true
    replace = [['#\d+ ', '']]
    synonyms = {Lemon = ["yellow", "lemon"], lemo = ["red"]}
    template = "find: {query}"
    """
    result = run_pipeline(config, Path(), ["#12 LEMON"])["#12 LEMON"]
    assert result.stages[0].query == "find: lemon yellow" and docs(result) == ["b"]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("neighbors = 1", ["cc", "bb", "dd", "aa"]),
        ("neighbors = 1, join = true", ["bbccdd", "aabb"]),
        ("neighbors = 2, top = 1, join = true", ["aabbccddee", "aa"]),
    ],
)
def test_expansion_adds_or_joins_neighbours(settings, expected):
    corpus, config = corpus_of(a="aabbccddee", b="zz"), 'chunker = {type = "fixed", size = 2}'
    result, _ = through(
        f'type = "expand", {settings}', ["a#2", "a#0"], corpus=corpus, config=config
    )
    assert [hit.text_in(corpus) for hit in result.hits] == expected


def test_expansion_follows_links_but_not_past_the_querys_filters():
    expand, query = 'type = "expand", links = "see"', Query("q", "red", filters={"team": "web"})
    assert docs(through(expand, ["a", "b"], corpus=NEWS)[0]) == ["a", "c", "b"]
    assert docs(through(expand, ["a"], corpus=NEWS, query=query)[0]) == ["a"]
    pages = {"x/a.md": "[1](../b%20c.md#top) [2](d) [3](gone.md)", "b c.md": "b", "x/d.md": "d"}
    result, _ = through(
        'type = "expand", markdown_links = true', ["x/a.md"], corpus=corpus_of(**pages)
    )
    assert docs(result) == ["x/a.md", "b c.md", "x/d.md"]


def test_a_router_runs_only_the_lane_that_it_chooses():
    asked = []
    config = r"""
    [stages.choose]
    type = "router"
    inputs = ["codes", "prose"]
    default = "prose"
    routes = [{lane = "codes", pattern = 'E\d+', max_words = 2}, {lane = "codes", where = {x = 1}}]
    """
    codes = InProcess(function=lambda query: asked.append(query) or ["a"])
    queries = ["E42", "what is E42", Query("q", "red", filters={"x": 1})]
    run = run_pipeline(
        config, Path(), queries, codes=codes, prose=InProcess(function=lambda q: ["b"])
    )
    assert [docs(each) for each in run.results.values()] == [["a"], ["b"], ["a"]]
    assert asked == ["E42", "red"]
    assert [(s.name, s.lane) for s in run["E42"].stages] == [("codes", None), ("choose", "codes")]


def test_a_shared_input_runs_once_and_every_stage_records_its_candidates_and_time():
    asked = []
    config = """k = 1
    stages.inner = {type = "rrf", inputs = ["app", "words"], depth = 2}
    stages.outer = {type = "rrf", inputs = ["inner", "app"]}
    stages.words = {type = "bm25"}
    """
    app = InProcess(function=lambda query, k: asked.append(k) or ["b", "c"])
    result = run_pipeline(config, Path(), app=app)["red"]
    assert asked == [100]
    recorded = {stage.name: docs(stage) for stage in result.stages}
    assert recorded == {"app": ["b", "c"], "words": ["a", "c"], "inner": ["c", "a"], "outer": ["c"]}
    assert result.seconds == pytest.approx(sum(stage.seconds for stage in result.stages))


def test_one_failed_input_fails_the_query_instead_of_fusing_the_rest():
    result, _ = through('type = "rrf"', ["a"], None)
    assert result.error.startswith("Stage `s1`:") and not result.hits


def test_a_saved_run_is_ranked_as_trec_eval_ranks_it_and_a_missing_query_is_empty(tmp_path):
    write(tmp_path, {"run.txt": "q Q0 a 1 1.0 x\nq Q0 b 2 1.0 x\nq Q0 c 3 1.000000001 x\n"})
    run = run_pipeline('k = 2\nstages.s = {type = "run", path = "run.txt"}', tmp_path, ["q", "r"])
    assert docs(run["q"]) == ["c", "b"] and run["q"].tied and docs(run["r"]) == []
    assert "has no results in run.txt" in run.warnings[0] and "query r" in run.warnings[0]


@pytest.mark.parametrize(
    ("stage", "problem"),
    [
        ('type = "bm25"', "several outputs"),
        ('type = "rrf", inputs = ["word"]', "Did you mean `words`?"),
        ('type = "rrf", inputs = ["words", "x"]', "in a cycle"),
        ('type = "rrf", inputs = ["words", "words"]', "names an input twice"),
        ('type = "rrf"', "no hits to work on"),
        ('type = "bm25", inputs = ["words"]', "is a source, so it cannot read"),
        ('type = "rrf", inputs = ["words"], weights = [1, 2]', "2 values for 1 inputs"),
        ('type = "rrf", inputs = ["words"], weights = [0]', "all `weights` are 0"),
        ('type = "weighted", inputs = ["words"], alpha = 0.5', "weighs two inputs"),
        ('type = "router", inputs = ["words"], routes = [], default = "y"', "lane `y` is not"),
        ('type = "router", routes = [{lane = "y", pattern = "("}]', "not a regular expression"),
        ('type = "filter", where = {timestamp = {gt = "May"}}', "not a date"),
        ('type = "boost", factor = 2', "go together"),
        ('type = "expand"', "give `neighbors`"),
        ("type = 'transform', replace = [['a', '\\1']]", "cannot replace"),
        ('type = "transform", template = "q: "', "must hold `{query}`"),
    ],
)
def test_a_graph_that_cannot_run_says_why(stage, problem):
    with pytest.raises((RbotError, ValidationError), match=re.escape(problem)):
        spec_of(f'stages.words = {{type = "bm25"}}\nstages.x = {{{stage}}}')


def test_a_stage_that_needs_documents_says_so():
    with pytest.raises(RbotError, match="Stage `last` needs the documents"):
        through('type = "expand", neighbors = 1', ["a"], corpus=None)
