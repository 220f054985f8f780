"""Learning which queries are hard, and declining where that cannot be learned."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import NormalDist, fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rbot_analyzers.traces.difficulty.features import TERM, Lexicon, features_of
from rbot_analyzers.traces.difficulty.model import DifficultyModel, Skill, Training
from rbot_retrieval.model.suite import Suite
from rbot_retrieval.system.errors import missing_extra
from rbot_retrieval.traces.model import query_key

HARD_BELOW = 0.5

_FEWEST_QUERIES = 50
_FEWEST_OF_A_CLASS = 15
_LEAST_BALANCED_ACCURACY = 0.6
_ALPHA = 0.01
_FOLDS = 5
_REPEATS = 3
_NEAR_COPY = 0.7
_BLOCK = 256

Features = Mapping[str, float]


def train(
    suite: Suite, runs: Sequence[Mapping[str, float]], metric: str, lexicon: Lexicon | None = None
) -> Training:
    """Learn from runs, each a score by query id.

    A query is one example however many runs or ids it has, so that no fold is tested on a query
    that it was trained on.
    """
    scores: dict[str, tuple[str, list[float]]] = {}
    for query in suite:
        if values := [run[query.id] for run in runs if query.id in run]:
            scores.setdefault(query_key(query.text), (query.text, []))[1].extend(values)
    hard = np.array([fmean(values) < HARD_BELOW for _, values in scores.values()], np.bool_)
    count = int(hard.sum())
    if len(hard) < _FEWEST_QUERIES or min(count, len(hard) - count) < _FEWEST_OF_A_CLASS:
        return Training(
            declined=f"Too little data: {len(hard)} scored queries, {count} of them hard. It takes "
            f"{_FEWEST_QUERIES}, with {_FEWEST_OF_A_CLASS} hard and {_FEWEST_OF_A_CLASS} easy."
        )
    try:
        import sklearn  # noqa: F401
    except ImportError:
        raise missing_extra("difficulty", "Training a difficulty model") from None
    features = [features_of(text, lexicon) for text, _ in scores.values()]
    families = _families(features)
    fewest = min(len(set(families[hard])), len(set(families[~hard])))
    if fewest < _FEWEST_OF_A_CLASS:
        return Training(
            declined=f"Too little data: near-copies aside, one class has only {fewest} queries. "
            f"It takes {_FEWEST_OF_A_CLASS} hard and {_FEWEST_OF_A_CLASS} easy."
        )
    skill = _cross_validate(features, hard, families)
    if skill.p > _ALPHA or skill.balanced_accuracy < _LEAST_BALANCED_ACCURACY:
        return Training(
            skill=skill,
            declined="No skill: on queries that it had not seen, the model was not clearly "
            "better than always guessing the larger class.",
        )
    intercept, weights = _fit(features, hard)
    model = DifficultyModel(
        metric=metric,
        hard_below=HARD_BELOW,
        runs=len(runs),
        skill=skill,
        intercept=round(intercept, 6),
        weights={name: round(weight, 6) for name, weight in weights.items()},
    )
    return Training(model=model, skill=skill)


def _fit(features: Sequence[Features], hard: NDArray[np.bool_]) -> tuple[float, dict[str, float]]:
    """The intercept, and a weight for each feature on its own scale."""
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegression

    seen = Counter(name for row in features for name in row)
    shape = [name for name in features[0] if not name.startswith(TERM)]
    columns = np.array([[row[name] for name in shape] for row in features])
    means = dict(zip(shape, columns.mean(axis=0).tolist(), strict=True))
    spreads = dict(zip(shape, (2 * columns.std(axis=0).clip(1e-3)).tolist(), strict=True))
    scaled = [
        {
            name: (value - means.get(name, 0)) / spreads.get(name, 1)
            for name, value in row.items()
            if seen[name] > 1
        }
        for row in features
    ]
    vectorizer = DictVectorizer()
    regression = LogisticRegression(class_weight="balanced", max_iter=1000)
    regression.fit(vectorizer.fit_transform(scaled), hard)
    pairs = zip(vectorizer.feature_names_, regression.coef_[0].tolist(), strict=True)
    weights = {name: weight / spreads.get(name, 1) for name, weight in pairs}
    shift = sum(weights[name] * mean for name, mean in means.items())
    return float(regression.intercept_[0]) - shift, weights


def _families(features: Sequence[Features]) -> NDArray[np.intp]:
    """A number for each query that its near-copies share, by the Jaccard index of their terms.

    A model that is tested on a rewording of what it was trained on shows memory, not skill.
    """
    from scipy.sparse import csr_array, vstack
    from scipy.sparse.csgraph import connected_components
    from sklearn.feature_extraction import DictVectorizer

    rows = [{name: 1 for name in row if name.startswith(TERM)} or {"": 1} for row in features]
    terms = csr_array(DictVectorizer().fit_transform(rows))
    sizes, links = terms.sum(axis=1), []
    for start in range(0, len(rows), _BLOCK):
        shared = (terms[start : start + _BLOCK] @ terms.T).toarray()
        either = sizes[start : start + _BLOCK, None] + sizes - shared
        links.append(csr_array(shared >= _NEAR_COPY * either))
    return np.asarray(connected_components(vstack(links), directed=False)[1], np.intp)


def _cross_validate(
    features: Sequence[Features], hard: NDArray[np.bool_], families: NDArray[np.intp]
) -> Skill:
    from sklearn.metrics import balanced_accuracy_score, roc_auc_score
    from sklearn.model_selection import StratifiedGroupKFold

    figures: list[tuple[Any, ...]] = []
    for seed in range(_REPEATS):
        margins = np.zeros(len(hard))
        folds = StratifiedGroupKFold(_FOLDS, shuffle=True, random_state=seed)
        for seen, unseen in folds.split(margins, hard, families):
            intercept, weights = _fit([features[index] for index in seen], hard[seen])
            for index in unseen:
                terms = (weights.get(name, 0) * value for name, value in features[index].items())
                margins[index] = intercept + sum(terms)
        guesses = margins > 0
        balanced = balanced_accuracy_score(hard, guesses)
        figures.append(((guesses == hard).mean(), balanced, roc_auc_score(hard, margins)))
    accuracy, balanced, auc = np.mean(figures, axis=0).tolist()
    total, count = len(hard), int(hard.sum())
    # Mann and Whitney's variance, doubled: folds train on each other's test queries, which
    # spreads a skill-less model's AUC more widely than independent scores would.
    first, second = len(set(families[hard])), len(set(families[~hard]))
    error = math.sqrt(2 * (first + second + 1) / (12 * first * second))
    return Skill(
        queries=total,
        hard=count,
        accuracy=accuracy,
        majority_accuracy=max(count, total - count) / total,
        balanced_accuracy=balanced,
        auc=auc,
        p=NormalDist().cdf((0.5 - auc) / error),
    )
