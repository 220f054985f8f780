import random
import sys
from pathlib import Path

import pytest

from rbot_analyzers.report.stored import parse_stored
from rbot_analyzers.traces.difficulty.features import Lexicon
from rbot_analyzers.traces.difficulty.model import SCHEMA, DifficultyModel
from rbot_analyzers.traces.difficulty.trainer import train
from rbot_retrieval.model.suite import Query, Suite
from rbot_retrieval.system.errors import RbotError

WORDS = [f"{first}{second}x" for first in "bcdfg" for second in "aeiouy"]


def suite_and_scores(seed, size, *, signal):
    """A third are hard. With a signal, those mostly ask about a word that the corpus lacks."""
    rng = random.Random(seed)
    queries, scores = [], {}
    for number in range(size):
        hard = number % 3 == 0
        words = rng.sample(WORDS, 5)
        if signal and rng.random() < (0.9 if hard else 0.1):
            words[0] = "".join(rng.choices("qzjk", k=8))
        queries.append(Query(str(number), " ".join(words)))
        scores[str(number)] = float(not hard)
    return Suite(queries), scores


@pytest.mark.slow
def test_it_learns_a_real_signal_and_reports_skill_beside_the_baseline():
    suite, scores = suite_and_scores(0, 150, signal=True)
    lexicon = Lexicon(WORDS)
    model = train(suite, [scores], "recall@10", lexicon).model
    assert model.skill.majority_accuracy == pytest.approx(2 / 3)
    assert model.skill.accuracy > 0.8 and model.skill.balanced_accuracy > 0.8
    stored = DifficultyModel.model_validate_json(model.model_dump_json())
    unseen, truth = suite_and_scores(1, 150, signal=True)
    right = [(stored.level(q.text, lexicon) == "easy") == truth[q.id] for q in unseen]
    assert sum(right) / len(right) > 0.8


@pytest.mark.slow
def test_it_declines_on_noise_however_often_runs_and_ids_repeat_a_query():
    for seed in range(10):
        suite, scores = suite_and_scores(seed, 90, signal=False)
        twice = Suite([*suite, *(Query(f"{q.id} again", q.text) for q in suite)])
        scores |= {f"{id} again": score for id, score in scores.items()}
        training = train(twice, [scores] * 10, "recall@10")
        assert (training.model, training.skill.queries) == (None, 90)
        assert training.declined.startswith("No skill")


@pytest.mark.slow
def test_remembering_a_reworded_query_is_no_skill():
    def reworded(number, word):
        return Query(f"{number} {word}", " ".join(f"{stem}{number}" for stem in "abcdef") + word)

    suite = Suite(reworded(number, word) for number in range(60) for word in ("", " x", " y"))
    scores = {query.id: float(int(query.id.split()[0]) % 3 > 0) for query in suite}
    assert train(suite, [scores], "recall@10").declined.startswith("No skill")


def test_it_declines_with_too_little_data():
    suite, scores = suite_and_scores(0, 30, signal=True)
    assert "30 scored queries, 10 of them hard" in train(suite, [scores], "recall@10").declined


def test_training_without_the_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    suite, scores = suite_and_scores(0, 90, signal=True)
    with pytest.raises(RbotError, match=r"\.\[difficulty\]"):
        train(suite, [scores], "recall@10")


def test_model_format_1_opens_and_predicts_without_scikit_learn(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    content = (Path(__file__).parents[1] / "fixtures/formats/difficulty-1.json").read_bytes()
    model = parse_stored(DifficultyModel, content, "f", what="a model", newest=SCHEMA, fix="")
    # The logistic of −1 + 1.5 + 2, and of −1.
    assert model.risk("webhooks do not arrive", None) == pytest.approx(0.9241, abs=1e-4)
    assert model.risk("refund window", None) == pytest.approx(0.2689, abs=1e-4)


def test_words_that_no_part_of_a_long_document_has_together_cover_little():
    lexicon = Lexicon([f"refund window {'filler ' * 600} invoice"])
    covers = [
        lexicon.features(terms)["rarity:best cover"]
        for terms in (["refund", "window"], ["refund", "invoic"], ["zebra"], [])
    ]
    assert covers == pytest.approx([1, 0.5, 0, 0])
