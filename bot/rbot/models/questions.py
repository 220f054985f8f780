"""Questions that a model writes about excerpts of the corpus."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from pydantic import BaseModel, Field

from rbot.models.client import LanguageModel
from rbot.models.examples import NO_REPLY, completed, meant, suitable
from rbot_analyzers.forge.drafts import Draft, PassageIndex, vetted
from rbot_analyzers.forge.passages import Passage
from rbot_analyzers.forge.sets import Recipe, StressSet, labelled, region, spread
from rbot_analyzers.forge.shapes import Written
from rbot_analyzers.forge.written import answered
from rbot_retrieval.text.quotes import Searchable, normalize, squeeze

_TASK = """You write test questions for a search engine. {brief}
Write it in the excerpt's language, as a person would type it who has never seen the excerpt. It \
must name what it is about, so that it makes sense alone, and must not hold its own answer.
Give {{"question": "...", "evidence": "..."}}, where the evidence is the one to three consecutive \
sentences of the excerpt that answer it, copied exactly.
If the excerpt allows no such question, give empty strings."""
_LEANS = re.compile(r"(?i)\b(?:the|this) (?:excerpt|passage|(?:given|provided|above) \w+)\b")
_EXCERPT = range(200, 1_500)
_MIN_EVIDENCE = 20
_TRIES = 4
_BATCH = 24


class _Written(BaseModel):
    question: str = Field(max_length=500)
    evidence: str


def write_questions(
    shape: Written,
    model: LanguageModel,
    library: PassageIndex,
    recipe: Recipe,
    wanted: Callable[[Passage], bool] = lambda passage: True,
) -> StressSet:
    """Up to `recipe.size` questions, about passages that are taken in a seeded order.

    An API is asked that many times. A local model costs nothing, and goes on until enough are kept.
    """
    if model.is_local and shape.opening is None:
        return StressSet(shape, "model", obstacle="A small local model cannot write these.")
    passages = suitable(shape, library) if model.is_local else _excerpts(library)
    order = spread(filter(wanted, passages), region, lambda p: f"{p.doc}\0{p.text}", recipe, shape)
    if not order:
        return StressSet(shape, "model", obstacle="No passage is fit to ask about.")
    write, tries, step = (completed, _TRIES, _BATCH) if model.is_local else (_quoted, 1, 1)
    sure = [each for each in order if not model.is_local or meant(shape, each, library)]
    order = list(dict.fromkeys((*sure, *order)))[: tries * recipe.size]
    turn, task = min(len(sure), len(order)), f"Writing {shape.name} questions"
    size = recipe.size
    kept: dict[str, Draft] = {}
    dropped: Counter[str] = Counter()
    for at, end in pairwise((*range(0, turn, step), *range(turn, len(order), step), len(order))):
        if at == turn:
            # Half of the freely written questions are poor, so each reworded one stands for two.
            size = max(size - len(kept), len(kept))
        if len(kept) == size:
            break
        model.progress(task, max(len(kept), at * recipe.size // len(order)), recipe.size)
        outcomes = write(shape, order[at:end], model, library)
        drafts = [_with_copies(each, library) for each in outcomes if isinstance(each, Draft)]
        checked = answered(drafts, library, model.scorer) if model.scorer else drafts
        for each in (*(each for each in outcomes if isinstance(each, str)), *checked):
            outcome = each if isinstance(each, str) else vetted(each, library, recipe.max_giveaway)
            if isinstance(outcome, str) or outcome.text.casefold() in kept:
                dropped[outcome if isinstance(outcome, str) else "was asked already"] += 1
            elif len(kept) < size:
                kept[outcome.text.casefold()] = outcome
    model.progress(task, recipe.size, recipe.size)
    queries = (labelled(shape, draft, library, recipe, model.name) for draft in kept.values())
    return StressSet(shape, "model", tuple(queries), dict(dropped))


def _quoted(
    shape: Written, excerpts: Sequence[Passage], model: LanguageModel, library: PassageIndex
) -> list[Draft | str]:
    """A large model reads a whole excerpt, and must quote the part that answers its question."""

    def ask(excerpt: Passage) -> Draft | str:
        material = {"title": excerpt.title, "section": excerpt.heading, "excerpt": excerpt.text}
        reply = model.ask(_TASK.format(brief=shape.brief), material, _Written)
        return NO_REPLY if reply is None else _draft(reply, excerpt)

    return [ask(excerpt) for excerpt in excerpts]


def _excerpts(library: PassageIndex) -> Iterator[Passage]:
    """Runs of whole sentences and rows, each within one section."""
    runs: dict[tuple[str, int], list[Passage]] = defaultdict(list)
    key = ("", -1)
    for passage in library.passages:
        if passage.opens_section or passage.doc != key[0] or passage.end - key[1] >= _EXCERPT.stop:
            key = passage.doc, passage.start
        runs[key].append(passage)
    for first, *rest in runs.values():
        text = library.corpus[first.doc].text[first.start : (rest or [first])[-1].end]
        if len(text) in _EXCERPT:
            yield first._replace(text=text, table=None)


def _draft(reply: _Written, excerpt: Passage) -> Draft | str:
    question = normalize(reply.question)
    if not question:
        return "the model saw nothing to ask"
    if _LEANS.search(question):
        return "refers to the excerpt"
    spans = Searchable(excerpt.text).find(reply.evidence)
    if not spans or len(reply.evidence.strip()) < _MIN_EVIDENCE:
        return "its evidence is not in the document"
    start, end = spans[0]
    answer = excerpt._replace(start=excerpt.start + start, text=excerpt.text[start:end])
    return Draft(question, (answer,))


def _with_copies(draft: Draft, library: PassageIndex) -> Draft:
    return draft._replace(answers=(*draft.answers, *_copies(draft.answers[0], library)))


def _copies(answer: Passage, library: PassageIndex) -> Iterator[Passage]:
    """Copies of the passage in other documents, which answer just as well."""
    opening = " ".join(re.split(r"(?<=[.!?])\s", answer.text)[0].split()[:8])
    for doc in dict.fromkeys(passage.doc for passage in library.holding(opening)):
        text = library.corpus[doc].text
        if doc != answer.doc and squeeze(answer.text) in squeeze(text):
            start, end = Searchable(text).find(answer.text)[0]
            yield answer._replace(doc=doc, start=start, text=text[start:end])
