"""Real models from Hugging Face, held against transformers' and sentence-transformers' own code."""

import json
import shutil
import tomllib

import pytest
import yaml

from rbot.config.forge import CROSS_ENCODER
from rbot.models.local import CrossEncoder, LocalChat, chat_of
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.workspace import Workspace
from support.labels import INVOICE, LOCKOUT, REFUND
from support.repository import HANDBOOK, Repository

pytestmark = pytest.mark.slow
SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_chats_that_share_one_sequence_get_the_replies_that_each_gets_alone(tmp_path, monkeypatch):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", bool, raising=False)
    chats = [chat_of("Ask about the text.", [(t, "")]) for t in (REFUND, INVOICE, LOCKOUT, "Hi")]
    together = LocalChat(SMALL, Workspace(tmp_path)).complete(chats, 12, lambda text: False)

    alone = transformers.pipeline("text-generation", SMALL, dtype=torch.float32)
    replies = (alone(chat[:-1], max_new_tokens=12, do_sample=False) for chat in chats)
    expected = [reply[0]["generated_text"][-1]["content"] for reply in replies]
    assert [each.text for each in together] == expected


def test_a_shunned_word_yields_in_its_own_chat_alone(tmp_path, monkeypatch):
    pytest.importorskip("transformers")
    monkeypatch.setattr("rbot.models.local._SHUNNING", 100)
    *asked, reply = chat = chat_of("", [("What is the capital of France?", "The capital is")])
    chats = [[*asked, reply | {"shunned": "Paris"}], chat]
    shy, free = LocalChat(SMALL, Workspace(tmp_path)).complete(chats, 1, bool)
    assert free.text == "The capital is Paris" != shy.text


def test_the_cross_encoder_gives_the_scores_of_sentence_transformers(tmp_path):
    peer = pytest.importorskip("sentence_transformers").CrossEncoder(CROSS_ENCODER)
    pairs = [("Can I get a refund on an annual plan?", t) for t in (REFUND, INVOICE, LOCKOUT)]
    scores = CrossEncoder(CROSS_ENCODER, Workspace(tmp_path)).scores(pairs)
    assert scores == pytest.approx(peer.predict(pairs).tolist(), abs=0.2)


def test_a_model_of_the_wrong_kind_is_refused(tmp_path):
    pytest.importorskip("transformers")
    with pytest.raises(RbotError, match="no chat template"):
        LocalChat(CROSS_ENCODER, Workspace(tmp_path)).complete([chat_of("", [("a", "")])], 4, bool)


def test_init_writes_questions_and_forge_keeps_its_own_through_an_edit(tmp_path):
    pytest.importorskip("transformers")
    repository = Repository(tmp_path / "project")
    pages = sorted((HANDBOOK / "docs").rglob("*.md"))[:3]
    (repository.root / "docs").mkdir()
    for page in pages:
        shutil.copy(page, repository.root / "docs")
    done = repository.rbot("init", "--model", SMALL, "--action", f"acme/rbot@{'1' * 40}")
    assert done.code == 0, done.err
    written = [q for q in repository.records("eval/queries.jsonl") if "model" in q["origin"]]
    assert f"wrote {len(written)} question" in " ".join(done.out.split())
    for query in written:
        label = query["labels"][0]
        assert query["text"].endswith("?") and label["labeled_by"] == f"model:{SMALL}"
        assert label["quote"] in repository.read(f"docs/{label['doc']}")
    config = repository.read("rbot.toml")
    assert tomllib.loads(config)["model"] == {"backend": "local", "name": SMALL}
    needing = [
        path.name
        for path in (repository.root / ".github/workflows").iterdir()
        if "local-model" in str(yaml.safe_load(path.read_text("utf-8")))
    ]
    assert len(needing) == 1 and "schedule" in repository.read(f".github/workflows/{needing[0]}")

    def forge(*options):
        done = repository.rbot("forge", "run", "--format", "json", *options)
        assert done.code == 0, done.err
        (tmp_path / "last.json").write_text(done.out, "utf-8")
        return json.loads(done.out)

    repository.write("rbot.toml", f'{config}\n[forge]\nshapes = ["paraphrase"]\nquestions = 100\n')
    forge()
    shutil.rmtree(repository.root / ".rbot")
    added = "Visitors' badges open the loading dock on weekdays, until the warehouse shift ends."
    repository.write("docs/new.md", f"# Badges\n\n{added}\n")
    assert forge("--previous", tmp_path / "last.json")["spend"]["requests"] == 1
