import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbot.config.file import parse_config
from rbot.config.keys import dotted, edited, flatten, parse_key, toml_value
from rbot_retrieval.system.errors import RbotError
from support.repository import Repository

TOP = 'corpus = "docs"\nqueries = "q.jsonl"\n'


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ('corpus = "docs"\nquerys = "q"\n', 2, ["`querys`", "Did you mean `queries`"]),
        (TOP + "top_k = 5\n", 3, ["Did you mean `k`"]),
        (TOP + '[chunker]\ntype = "fixed"\nchunk_size = 5\n', 5, ["Did you mean `size`"]),
        (TOP + '[chunker]\ntype = "fixed"\nk = 5\n', 5, ["belongs at the top"]),
        (TOP + '[chunker]\ntype = "recursve"\n', 4, ["Did you mean `recursive`"]),
        (TOP + "[chunker]\nsize = 5\n", 3, ["no `type`", "markdown"]),
        (TOP + '[chunker]\ntype = "fixed"\nsize = 5\noverlap = 9\n', 3, ["less than"]),
        (TOP + '[chunker]\ntype = "fixed"\nsize = "big"\n', 5, ["integer", "'big'"]),
        (TOP + '[stages]\ntype = "bm25"\n', 4, ["[stages.NAME]"]),
        (TOP + '[stages.a]\ntype = "bm25"\n\nk2 = 1\n', 6, ["`stages.a.k2`"]),
        (TOP + '[stages.a]\ntype = "rrf"\ninputs = ["b", "c"]\n', 5, ["no such stage"]),
        (TOP + "[gates]\nstrikt = true\n", 4, ["Did you mean `strict`"]),
        (TOP + '[gates]\nrules = ["recal@10:-0.02"]\n', 4, ["recall@10"]),
        (TOP + '[gates]\nrules = "recall@10:-0.02"\n', 4, ["should be a list"]),
        (TOP + 'metrics = ["NDCG@10"]\n', 3, ["'ndcg@10'"]),
        (TOP + "k = 0\n", 3, ["`k`", "greater"]),
        (TOP + "k = true\n", 3, ["`k`", "integer"]),
        ('corpus = "docs"\n', None, ["`queries` is missing"]),
        ("corpus = docs\n", 1, ["not valid TOML", "in quotes"]),
        ('corpus = "my\\docs"\n', 1, ["paths with `/`"]),
        ("corpus = “docs”\n", 1, ["straight quotes"]),
        (TOP + "<<<<<<< HEAD\n", 3, ["merge conflict"]),
        ("k = " + "[" * 5000, None, ["nested too deeply"]),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else None,
)
def test_a_wrong_config_names_the_line_and_the_fix(text, line, words):
    with pytest.raises(RbotError) as caught:
        _ = parse_config(text, "rbot.toml").pipeline
    assert (caught.value.path, caught.value.line) == ("rbot.toml", line)
    assert [word for word in words if word not in str(caught.value)] == []


def test_a_key_pasted_in_place_of_its_variable_is_not_echoed():
    with pytest.raises(RbotError) as caught:
        _ = parse_config(TOP + '[model]\nname = "m"\napi_key_env = "sk-live-123"\n', "c").config
    assert "api_key_env" in str(caught.value)
    assert "sk-live" not in str(caught.value)


def test_pyproject_holds_the_same_config_and_its_lines():
    text = f'[project]\nname = "x"\n\n[tool.rbot]\n{TOP}chunker = {{ type = "fixed", size = 9 }}\n'
    file = parse_config(text, "pyproject.toml")
    assert file.config.chunker.size == 9
    assert str(file.place(("chunker", "size"))) == "pyproject.toml:7"
    assert (file.lock_name, list(file.config.stages)) == ("retrieval.lock", ["bm25"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_config_saved_on_windows_is_read(tmp_path, encoding):
    folder = Repository(tmp_path, git=False)
    folder.write("café/a.md", "Ferns need water.")
    folder.write("q.txt", "ferns\n")
    text = 'corpus = "café"\r\nqueries = "q.txt"\r\n'
    (tmp_path / "rbot.toml").write_bytes(text.encode(encoding))
    assert folder.rbot("snapshot").code == 0
    assert '"a.md"' in folder.read("retrieval.lock")


def test_without_a_config_the_error_points_to_init(tmp_path):
    done = Repository(tmp_path).rbot("check")
    assert (done.code, "rbot init" in done.err, "Traceback" in done.err) == (2, True, False)


names = st.text(st.characters(codec="utf-8", exclude_categories=["Cc"]), max_size=6)


@given(
    st.lists(names, min_size=1, max_size=3).map(tuple), names | st.integers(-9, 9) | st.booleans()
)
def test_keys_and_values_are_written_as_toml_reads_them(key, value):
    assert parse_key(dotted(key)) == key
    values = tomllib.loads(f"{dotted(key)} = {toml_value([value])}")
    assert flatten(values) == {key: [value]}
    assert edited({}, {key: [value]}) == values
    assert edited(values, {key: None}) == {}
