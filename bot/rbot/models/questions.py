"""Questions that a model writes about excerpts of the corpus."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from pydantic import BaseModel, Field

from rbot.models.client import LanguageModel
from rbot_analyzers.forge.drafts import Draft, PassageIndex
from rbot_analyzers.forge.passages import Passage
from rbot_analyzers.forge.sets import Recipe, StressSet, region, settle, spread
from rbot_analyzers.forge.shapes import Written
from rbot_retrieval.system.workspace import Progress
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


class _Written(BaseModel):
    question: str = Field(max_length=500)
    evidence: str


def write_questions(
    shape: Written,
    count: int,
    model: LanguageModel,
    library: PassageIndex,
    recipe: Recipe,
    progress: Progress,
) -> StressSet:
    """One question for each of `count` excerpts, kept only if its evidence is really there."""
    excerpts = spread(_excerpts(library), region, lambda p: f"{p.doc}\0{p.text}", recipe, shape)
    excerpts = excerpts[:count]
    if not excerpts:
        return StressSet(shape, "model", obstacle="No section is long enough to ask about.")
    drafts: list[Draft] = []
    dropped: Counter[str] = Counter()
    for done, excerpt in enumerate(excerpts, 1):
        material = {"title": excerpt.title, "section": excerpt.heading, "excerpt": excerpt.text}
        reply = model.ask(_TASK.format(brief=shape.brief), material, _Written)
        draft = "the model gave no reply" if reply is None else _draft(reply, excerpt, library)
        if isinstance(draft, str):
            dropped[draft] += 1
        else:
            drafts.append(draft)
        progress(f"Writing {shape.name} questions", done, len(excerpts))
    settled = settle(shape, drafts, library, replace(recipe, size=count), model.name)
    return replace(settled, dropped=dict(dropped + Counter(settled.dropped)))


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


def _draft(reply: _Written, excerpt: Passage, library: PassageIndex) -> Draft | str:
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
    return Draft(question, (answer, *_copies(answer, library)))


def _copies(answer: Passage, library: PassageIndex) -> Iterator[Passage]:
    """Copies of the passage in other documents, which answer just as well."""
    opening = " ".join(re.split(r"(?<=[.!?])\s", answer.text)[0].split()[:8])
    for doc in dict.fromkeys(passage.doc for passage in library.holding(opening)):
        text = library.corpus[doc].text
        if doc != answer.doc and squeeze(answer.text) in squeeze(text):
            start, end = Searchable(text).find(answer.text)[0]
            yield answer._replace(doc=doc, start=start, text=text[start:end])
