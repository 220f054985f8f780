import html
import json
from base64 import b64encode
from pathlib import Path
from urllib.parse import quote, quote_plus

import pytest

from rbot_retrieval.system.redaction import redact, redact_output, redact_setting
from rbot_retrieval.system.workspace import Workspace


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("bad key made-up-key!", "bad key ***!"),
        ("postgresql://app:made-up@db/main refused", "postgresql://***@db/main refused"),
        ("Authorization: Bearer abcdefgh", "Authorization: Bearer ***"),
        (
            "GET https://store.test/v1?api_key=abcdefgh&q=1",
            "GET https://store.test/v1?api_key=***&q=1",
        ),
        ("input_value={'api_key': 'abcdefgh', 'k': 4}", "input_value={'api_key': '***', 'k': 4}"),
        ('Store(openai_api_key="abcdefgh")', 'Store(openai_api_key="***")'),
        ("/v1?access_token=abcdefgh", "/v1?access_token=***"),
        ('{"authorization": "Basic YTpiY2RlZg=="}', '{"authorization": "Basic ***"}'),
        (f"Incorrect key provided: sk-{'a1' * 12}", "Incorrect key provided: sk-***"),
        (
            "KeyError: 'page_content' in hf_hub_download",
            "KeyError: 'page_content' in hf_hub_download",
        ),
        ("input_value='a made-up...e-up-key'", "input_value='a ***...***'"),
        ("no /srv/shop/app/index.bin", "no app/index.bin"),
        ("no '/home/someone/models/m.onnx'", "no '…/m.onnx'"),
        ("one\n::error::two \x1b[31mred", "one ::error::two red"),
        ("3/4 of docs/a.md", "3/4 of docs/a.md"),
        ("x" * 595 + "made-up-key" + "y" * 9, "x" * 595 + "***yy…"),
    ],
)
def test_an_error_is_published_without_secrets_paths_or_control_codes(monkeypatch, text, expected):
    monkeypatch.setenv("STORE_API_KEY", "made-up-key")
    assert redact(text, Workspace(Path("/srv/shop"))) == expected


@pytest.mark.parametrize(
    "written",
    [
        str,
        quote,
        quote_plus,
        repr,
        ascii,
        json.dumps,
        html.escape,
        lambda value: quote(quote(value, safe="")).lower(),
        lambda value: repr(json.dumps(value)),
        lambda value: json.dumps(value).replace("/", "\\/"),
        lambda value: repr(value.encode())[1:],
        lambda value: b64encode(value.encode()).decode().rstrip("="),
    ],
)
def test_any_variable_is_hidden_however_it_is_escaped(tmp_path, monkeypatch, written):
    value = "made\\up/+é <'\"=😀\t42"
    monkeypatch.setenv("ANYTHING", value)
    assert redact(written(value), Workspace(tmp_path)).strip("'\"") == "***"


@pytest.mark.parametrize(
    ("value", "part"),
    [
        ("AccountName=shop;AccountKey=made/up==;Suffix=x", "made/up=="),
        ("Driver={SQL};Uid=shop;Pwd={made;up}", "made;up"),
        ("host=db password='made up' user=shop", "made up"),
        ("postgresql://shop:made%2Fup@db/main", "made/up"),
        ("https://hooks.test/services/0123456789madeup0", "0123456789madeup0"),
        ('{"type": "account", "private_key": "made-up"}', "made-up"),
    ],
)
def test_the_secret_part_of_a_value_is_hidden_on_its_own(tmp_path, monkeypatch, value, part):
    monkeypatch.setenv("STORE", value)
    assert redact(f"shop: {part} is wrong", Workspace(tmp_path)) == "shop: *** is wrong"


def test_env_files_count_up_to_the_top_of_the_repository(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / "app").mkdir()
    (tmp_path / ".env").write_text('export ONE="made-up-one" # a note\nnot a line\n')
    (tmp_path / "app/.env.local").write_text("TWO=made-up-two\n")
    (tmp_path / "app/.env.example").write_text("TWO=placeholder\n")
    text = "made-up-one made-up-two placeholder"
    assert redact(text, Workspace(tmp_path / "app")) == "*** *** placeholder"


def test_ordinary_values_stay_readable(tmp_path, monkeypatch):
    (tmp_path / "data/chroma").mkdir(parents=True)
    ordinary = {
        "DEBUG": "1",
        "USE_AUTH": "true",
        "LANG": "en_US.UTF-8",
        "TARGET": "main",
        "STAGE": "production",
        "STORE": "data/chroma",
        "MAX_TOKENS": "4096",
        "EMBEDDING_MODEL": "sentence-transformers/all-MiniLM-L6-v2",
        "QDRANT_URL": "http://localhost:6333",
    }
    for name, value in ordinary.items():
        monkeypatch.setenv(name, value)
    text = " ".join(ordinary.values())
    assert redact(text, Workspace(tmp_path)) == text


def test_a_setting_is_hidden_only_if_it_is_a_secret(tmp_path, monkeypatch):
    monkeypatch.setenv("SPLITTER", "recursive")
    monkeypatch.setenv("STORE_KEY", "made-up")
    assert redact_setting("recursive made-up", Workspace(tmp_path)) == "recursive ***"


def test_output_keeps_its_lines_and_its_end(tmp_path, monkeypatch):
    monkeypatch.setenv("ANYTHING", "made-up-value")
    end = f'  File "{tmp_path}/ingest.py"\r\n\x1b[31mKeyError\x1b[0m: made-up-value\n'
    shown = redact_output("loading\n" * 1000 + end, Workspace(tmp_path))
    assert shown.endswith('loading\n  File "ingest.py"\nKeyError: ***')
    assert shown.startswith("…") and len(shown) == 2001


def test_a_long_value_that_is_cut_short_still_loses_its_key(tmp_path, monkeypatch):
    value = json.dumps({"key": "made-up", **{f"é{n}": '"' for n in range(60)}}, ensure_ascii=False)
    monkeypatch.setenv("ACCOUNT", value)
    assert "made-up" not in redact(json.dumps(value)[:-9], Workspace(tmp_path))
