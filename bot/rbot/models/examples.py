"""Questions from a small model, which follows examples and not instructions.

It cannot keep to JSON or copy a quote. So it is given the answer, and writes only the question.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from rbot.models.client import LanguageModel
from rbot.models.local import Chat, chat_of
from rbot_analyzers.forge.drafts import Draft, PassageIndex
from rbot_analyzers.forge.english import is_english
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
_MAX_TOPIC = 80
_MAX_TOKENS = 24


def suitable(shape: Written, library: PassageIndex) -> Iterator[Passage]:
    for statement in statements(library):
        if is_english(statement.text) and can_answer(shape.opening or "", statement.text):
            yield statement


def completed(
    shape: Written, answers: Sequence[Passage], model: LanguageModel, library: PassageIndex
) -> list[Draft | str]:
    """A question for each answer, or what is wrong with it."""

    def outcome(text: str | None, answer: Passage) -> Draft | str:
        if not text:
            return NO_REPLY
        draft = Draft(plain("".join(text.partition("?")[:2])).strip('"“'), (answer,))
        return flaw(draft, library) or draft

    chats = [_chat(shape, answer) for answer in answers]
    texts = model.finish(chats, _MAX_TOKENS, lambda text: bool(re.search(r"[?\n]", text)))
    return list(map(outcome, texts, answers))


def _chat(shape: Written, answer: Passage) -> Chat:
    own = topic_of(answer)[-_MAX_TOPIC:], plain(answer.text), shape.opening or ""
    turns = (
        (well_formed(f"Topic: {topic}\nText: {text}"), question)
        for topic, text, question in (*_EXAMPLES, own)
    )
    return chat_of(_TASK, turns)
