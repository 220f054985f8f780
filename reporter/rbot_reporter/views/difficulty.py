"""The difficulty model, in words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rbot_analyzers.traces.difficulty.model import DifficultyReport, Prediction, Skill, Training
from rbot_analyzers.wording import clip, count, figure, p_value
from rbot_reporter.render.blocks import Block, Heading, Paragraph, Section, Table
from rbot_reporter.views.metrics import share


def training_blocks(training: Training) -> Iterator[Block]:
    if training.model is None:
        yield Heading("No difficulty model was trained")
        yield Paragraph(training.declined or "")
    else:
        model = training.model
        yield Heading(f"Trained a difficulty model on {count(model.runs, 'run')}")
        yield Paragraph(f"A query is hard if its mean {model.metric} is below {model.hard_below}.")
    if training.skill is not None:
        yield from _skill(training.skill, usable=training.model is not None)


def difficulty_blocks(report: DifficultyReport) -> Iterator[Block]:
    yield Heading(f"Predicted difficulty, by {report.metric}")
    yield Table(
        ["Level", "suite queries", report.metric, "traffic"],
        [
            [level.level, f"{level.queries:,}", figure(level.score), share(level.traffic)]
            for level in report.levels
        ],
    )
    yield Paragraph("The model was trained on this suite, so judge it by cross-validation.")
    yield from _skill(report.skill, usable=True)
    yield Section("Hardest", "in the suite", list(prediction_blocks(report.hardest)))


def prediction_blocks(predictions: Sequence[Prediction]) -> Iterator[Block]:
    rows = [[clip(one.text, 100), one.level, figure(one.risk, 2)] for one in predictions]
    yield Table(["Query", "level", "risk"], rows, "llr")


def _skill(skill: Skill, *, usable: bool) -> Iterator[Block]:
    yield Table(
        ["Cross-validated", "model", "majority class"],
        [
            ["accuracy", figure(skill.accuracy), figure(skill.majority_accuracy)],
            ["balanced accuracy", figure(skill.balanced_accuracy), figure(0.5)],
            ["AUC", figure(skill.auc), figure(0.5)],
        ],
    )
    yield Paragraph(f"{count(skill.queries, 'query')}, {skill.hard:,} hard; {p_value(skill.p)}.")
    if usable and skill.accuracy < skill.majority_accuracy:
        yield Paragraph(
            "Guessing the larger class is right more often, but never finds the smaller one. "
            "The model weighs both alike: use it to compare groups, not to judge one query."
        )
