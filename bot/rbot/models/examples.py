"""Questions from a small model, which follows examples and not instructions.

It cannot keep to JSON or copy a quote. So it is given the answer, and writes only the question.
Where a rule can make a plain question, it only rewords that, and is right far more often.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from rbot.models.client import LanguageModel
from rbot.models.local import Chat, chat_of
from rbot_analyzers.forge.drafts import Draft, PassageIndex
from rbot_analyzers.forge.english import is_english
from rbot_analyzers.forge.everyday import question_for
from rbot_analyzers.forge.passages import Passage, plain
from rbot_analyzers.forge.shapes import Written
from rbot_analyzers.forge.statements import statements, topic_of
from rbot_analyzers.forge.written import can_answer, flaw
from rbot_retrieval.formats.text import well_formed

NO_REPLY = "the model gave no reply"
_TASK = "Write one specific question that the text answers. Ask it in your own everyday words."
_EXAMPLES = (
    (
        "Kiln: Retention",
        "Snapshots are purged after 30 days unless keep_forever is set.",
        "How long does Kiln keep old backups?",
    ),
    (
        "Port of Aldmouth",
        "The harbour was dredged in 1911, as silt had barred larger vessels from entering.",
        "Why did Aldmouth deepen its port?",
    ),
    (
        "Mailer: Errors",
        "If the recipient is rejected, send() raises BounceError.",
        "What happens when an email address is refused?",
    ),
    (
        "Sleep",
        "Mice deprived of sleep retained fewer maze routes.",
        "Does staying awake make mice forget more?",
    ),
    (
        "Viewer: Export",
        "Pass the dpi option to control the resolution of rendered pages.",
        "How do I get sharper images of a page?",
    ),
)
_REWORD = "Ask the same question in other, everyday words. Keep every detail and every name."
_REWORDINGS = (
    (
        "Viewer: Export",
        "How do I control the resolution of rendered pages?",
        "How do I get sharper images when exporting pages?",
    ),
    (
        "Kiln: Retention",
        "How can I prevent a snapshot from being purged?",
        "How can I stop a snapshot from getting deleted?",
    ),
    (
        "Mailer: Errors",
        "How can I determine whether a recipient was rejected?",
        "How can I find out if a recipient was refused?",
    ),
    (
        "Travel policy: Expenses",
        "How do I obtain reimbursement for lodging on a business trip?",
        "How do I get my money back for a hotel on a business trip?",
    ),
    (
        "Grid: Columns",
        "How do I specify an explicit width for a frozen column?",
        "How do I set how wide a frozen column is?",
    ),
)
_MAX_TOPIC = 80
_MAX_TOKENS = 24


def suitable(shape: Written, library: PassageIndex) -> Iterator[Passage]:
    """One of each statement, since a question's labels take in its copies."""
    seen = set()
    for statement in statements(library):
        text = statement.text
        if text not in seen and is_english(text) and can_answer(shape.opening or "", text):
            seen.add(text)
            yield statement


def meant(shape: Written, answer: Passage, library: PassageIndex) -> str | None:
    """The plain question that the model would reword. Only a goal reliably stands alone."""
    question = None if shape.opening else question_for(answer, library)
    return question if question and question.startswith("How") else None


def completed(
    shape: Written, answers: Sequence[Passage], model: LanguageModel, library: PassageIndex
) -> list[Draft | str]:
    """A question for each answer, or what is wrong with it."""

    def outcome(text: str | None, answer: Passage, question: str | None) -> Draft | str:
        if not text:
            return NO_REPLY
        draft = Draft(plain("".join(text.partition("?")[:2])).strip('"“'), (answer,))
        return flaw(draft, library, question) or draft

    questions = [meant(shape, answer, library) for answer in answers]
    chats = [
        _rewording(question, answer, library) if question else _writing(shape, answer)
        for answer, question in zip(answers, questions, strict=True)
    ]
    texts = model.finish(chats, _MAX_TOKENS, lambda text: bool(re.search(r"[?\n]", text)))
    return list(map(outcome, texts, answers, questions))


def _writing(shape: Written, answer: Passage) -> Chat:
    own = topic_of(answer), plain(answer.text), shape.opening or ""
    return _chat(_TASK, "Text", (*_EXAMPLES, own))


def _rewording(question: str, answer: Passage, library: PassageIndex) -> Chat:
    """Left to itself the model copies. It may keep the words of the headings, which are names."""
    own = topic_of(answer), question, "How"
    *turns, reply = _chat(_REWORD, "Question", (*_REWORDINGS, own))
    names = library.terms(f"{answer.doc} {topic_of(answer)}")
    words = re.findall(r"(?<= )[a-z]{4,}(?=[ ?])", question)
    shunned = (word for word in words if not library.terms(word) <= names)
    return [*turns, reply | {"shunned": " ".join(shunned)}]


def _chat(task: str, caption: str, turns: Sequence[tuple[str, str, str]]) -> Chat:
    said = (
        (well_formed(f"Topic: {topic[-_MAX_TOPIC:]}\n{caption}: {text}"), reply)
        for topic, text, reply in turns
    )
    return chat_of(task, said)
