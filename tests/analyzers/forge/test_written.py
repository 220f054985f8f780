"""What is asked about, and which of a model's questions are kept."""

import pytest

from rbot_analyzers.forge import written
from rbot_analyzers.forge.drafts import AMBIGUOUS, GIVEAWAY, Draft, PassageIndex
from rbot_analyzers.forge.everyday import question_for, questions
from rbot_analyzers.forge.sets import Recipe
from rbot_analyzers.forge.starter import everyday_queries
from rbot_analyzers.forge.statements import statements
from support.labels import corpus_of

PURGE = "Nightly snapshots are purged from the storage bucket after 30 days unless you pin them."
RESTATED = "Unless pinned, nightly snapshots leave the storage bucket, purged once 30 days pass."
OTHER = "Weekly backups of the billing database stay on tape for seven years by company policy."
QUESTION = "How long does Kiln keep nightly backups?"


def library_of(**pages):
    return PassageIndex(corpus_of({f"{n}.md": f"# Kiln\n\n{text}\n" for n, text in pages.items()}))


def asking(question, library):
    return Draft(question, (next(p for p in library.passages if p.text == PURGE),))


@pytest.mark.parametrize(
    ("question", "flaw"),
    [
        (QUESTION, None),
        ("Kiln keeps nightly backups", written.GARBLED),
        ("How long are backups kept and why are snapshots purged?", written.GARBLED),
        ("How long does this tool keep nightly backups?", written.LEANS),
        ("What does the passage say about nightly backups?", written.LEANS),
        ("How long does Dropbox keep nightly backups?", written.INVENTS),
        ("Why does Kiln delete nightly backups?", written.UNANSWERED),
        ("When is it that snapshots are purged from the storage bucket?", GIVEAWAY),
    ],
)
def test_the_words_of_a_question_show_its_flaw(question, flaw):
    library = library_of(a=PURGE)
    assert written.flaw(asking(question, library), library) == flaw


@pytest.mark.parametrize(
    ("odds", "outcome"),
    [
        ({PURGE: 8, RESTATED: 7, OTHER: 6}, [PURGE, RESTATED]),
        ({PURGE: 8, RESTATED: 1, OTHER: 6}, [PURGE]),
        ({PURGE: 8, RESTATED: 1, OTHER: 9}, AMBIGUOUS),
        ({PURGE: 2, RESTATED: 9, OTHER: 9}, written.UNANSWERED),
    ],
)
def test_a_second_label_must_score_well_and_say_the_same(odds, outcome):
    library = library_of(a=PURGE, b=RESTATED, c=OTHER)
    drafts = [asking(QUESTION, library)]
    [found] = written.answered(drafts, library, lambda pairs: [odds[text] for _, text in pairs])
    assert (found if isinstance(found, str) else [p.text for p in found.answers]) == outcome


@pytest.mark.parametrize(
    "markup",
    [
        "<!-- {} -->",
        "<!--\n\n{}\n\n-->",
        "::: {}",
        "```\n{}\n```",
        "Run it::\n\n    {}",
        ".. note:: {}",
        "[kiln]: https://example.org {}",
    ],
)
def test_only_prose_is_labelled(markup):
    library = library_of(a=f"{markup.format(OTHER)}\n\n{PURGE}")
    assert [each.text for each in statements(library)] == [PURGE]
    labels = [
        label for query in everyday_queries(library, Recipe(size=20)) for label in query.labels
    ]
    assert {label.quote for label in labels} == {PURGE}


def test_a_sentence_that_leans_on_the_one_before_is_never_an_answer_alone():
    leaning = "This keeps the monthly storage invoice of a busy cluster within a small budget."
    assert [each.text for each in statements(library_of(a=leaning))] == []
    both = f"{PURGE} {leaning}"
    assert [each.text for each in statements(library_of(a=both))] == [both]


def test_a_goal_becomes_a_question_with_no_model():
    text = "To rotate your signing keys, open the security console and confirm the second factor."
    library = library_of(a=text, b=PURGE)
    [draft] = questions(statements(library), library)
    assert (draft.text, draft.answers[0].text) == ("How do I rotate my signing keys?", text)


@pytest.mark.parametrize(
    ("text", "question"),
    [
        (
            "Every storage bucket is protected by a signing key of its own. "
            "If you only want to list expired keys, pass the stale flag to the command.",
            "How do I list expired keys?",
        ),
        (
            "If the storage bucket is full, the nightly job will purge its oldest snapshot first.",
            "What happens if the storage bucket is full?",
        ),
        (
            "If the nightly upload fails twice, run the repair command on the storage bucket.",
            "What should I do if the nightly upload fails twice?",
        ),
        ("If you run Kiln on shared storage, ensure the bucket policy is owned by one team.", None),
        ("You can set the bucket password when using the upload command from a shell.", None),
    ],
)
def test_a_sentence_is_asked_only_for_what_it_tells(text, question):
    library = library_of(a=text)
    [statement] = statements(library)
    assert question_for(statement, library) == question


@pytest.mark.parametrize(
    ("reworded", "flaw"),
    [
        ("How do I stop a nightly snapshot from being purged?", None),
        ("How do I create a nightly backup?", written.STRAYS),
        ("How do I keep a nightly snapshot from being purged by old cron jobs?", written.STRAYS),
    ],
)
def test_a_rewording_must_still_ask_what_was_meant(reworded, flaw):
    library, meant = library_of(a=PURGE), "How do I keep a nightly snapshot from being purged?"
    assert written.flaw(asking(reworded, library), library, meant) == flaw
