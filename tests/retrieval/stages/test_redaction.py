from pathlib import Path

import pytest

from rbot_retrieval.redaction import redact
from rbot_retrieval.workspace import Workspace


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
