import gzip
import json

import pytest

from rbot_retrieval.formats.suite import read_labels, read_queries, read_suite
from rbot_retrieval.model.suite import Label
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.workspace import Workspace

CSV = 'id,query,relevant_doc_ids\n7,"Où est le café, ici?",a.md\n007,Refunds,b c.md;语.md\n'
ROWS = [
    {"id": "7", "text": "Où est le café, ici?", "relevant_doc_ids": ["a.md"]},
    {"id": "007", "text": "Refunds", "relevant_doc_ids": ["b c.md", "语.md"]},
]
JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
CLEAN = {"7": ("Où est le café, ici?", ["a.md"]), "007": ("Refunds", ["b c.md", "语.md"])}


def saved(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name, name


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.csv", CSV),
        ("q.csv", CSV.replace("\n", "\r\n").encode("utf-8-sig")),
        ("q.csv", CSV.replace("\n", "\r")),
        ("q.csv", CSV.encode("utf-16")),
        ("q.csv", CSV.encode("utf-16-be")),
        ("q.csv", f"Our test questions,,\n,,\n{CSV},,\n\n"),
        ("q.csv", f"```csv\n{CSV}```\n"),
        ("q.csv", CSV.replace("id,query,relevant_doc_ids", " Query ID ,QUESTION,Relevant Docs")),
        (
            "q.csv",
            'sep=;\nid;query;doc_ids\n7;Où est le café, ici?;a.md\n007;Refunds;"b c.md;语.md"',
        ),
        (
            "q.tsv",
            "_id\ttext\tdoc_ids\n7\tOù est le café, ici?\ta.md\n007\tRefunds\t['b c.md' '语.md']",
        ),
        ("q.jsonl", JSONL),
        ("q.jsonl", JSONL.replace('"id": "7"', '"_id": 7').replace('"text"', '"question"')),
        ("q.jsonl", f"```json\n// ours\n{JSONL}\n\n```\n"),
        ("q.jsonl.gz", gzip.compress(JSONL.encode())),
        ("q.json", json.dumps(ROWS, indent=2)),
        ("q.json", f"```json\n{json.dumps({'queries': ROWS}, indent=2)}\n```"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_queries_as_people_save_them_give_the_clean_result(tmp_path, name, content):
    suite = read_queries(*saved(tmp_path, name, content))
    assert {q.id: (q.text, [label.doc for label in q.labels]) for q in suite} == CLEAN


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Où est le “café”?"),
        ("cp1252", "più città è"),
        ("cp1252", "naïve €5"),
        ("cp1254", "Yıllık planlar kaç gün içinde iade edilir? Şifre değiştir"),
        ("cp1250", "Jak zmienić hasło użytkownika?"),
        ("cp1251", "возврат денег"),
        ("cp932", "パスワードを変更する方法"),
    ],
)
def test_a_legacy_encoding_is_read_and_its_guess_is_named(tmp_path, encoding, text):
    (tmp_path / "q.csv").write_bytes(f"id,query\n1,{text}\n".encode(encoding))
    suite = read_suite("q.csv", [], Workspace(tmp_path))
    assert suite["1"].text == text
    assert f"q.csv as {encoding}" in suite.warnings[0]


def test_a_configured_encoding_replaces_the_guess_but_not_utf8(tmp_path):
    for encoding in ("mac_roman", "utf-8"):
        (tmp_path / "q.csv").write_bytes("id,query\n1,café\n".encode(encoding))
        suite = read_suite("q.csv", [], Workspace(tmp_path, encoding="mac_roman"))
        assert (suite["1"].text, suite.warnings) == ("café", ())


@pytest.mark.parametrize("text", ["café", "возврат денег"])
def test_utf8_with_a_stray_byte_is_refused_at_its_line(tmp_path, text):
    (tmp_path / "q.csv").write_bytes(f"id,query\n1,{text}\n2,".encode() + b"\xe9t\xe9\n")
    with pytest.raises(RbotError, match=r"q.csv:3: is not valid UTF-8"):
        read_suite("q.csv", [], Workspace(tmp_path))


def test_one_query_a_line_gets_ids_that_do_not_depend_on_order(tmp_path):
    first = read_queries(*saved(tmp_path, "a.txt", "```\n# ours\nRefunds?\n\n#12 and more\n```\n"))
    second = read_queries(*saved(tmp_path, "b.txt", "#12 and more\nRefunds?"))
    assert first.queries == second.queries
    assert len(first) == 2


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("qrels", "7 0 d#1 2\n7 0 007 -1\nq2 0 语 0.2\n"),
        (
            "qrels",
            b"\xef\xbb\xbf# judged\r\n7\t0  d#1 2\r\n\r\n7 Q0\t007\t-1\r\nq2 0 \xe8\xaf\xad 0.2",
        ),
        ("l.tsv", "query-id\tcorpus-id\tscore\n7\td#1\t2\n7\t007\t-1\nq2\t语\t0.2\n"),
        ("l.tsv", "7\td#1\t2\n7\t007\t-1\nq2\t语\t0.2\n"),
        ("l.csv", "Query ID;Doc;Grade\n7;d#1;２\n7;007;−1\nq2;语;0,2\n"),
        ("l.json", '{"7": {"d#1": 2, "007": -1}, "q2": {"语": 0.2}}'),
        (
            "l.jsonl",
            '{"qid": 7, "relevant_doc_ids": {"d#1": 2, "007": -1}}\n'
            '{"query_id": "q2", "doc_id": "语", "relevance": 0.2}',
        ),
    ],
    ids=range(7),
)
def test_qrels_in_any_form_keep_ids_and_grades_as_written(tmp_path, name, content):
    assert read_labels(*saved(tmp_path, name, content)) == {
        "7": (Label("d#1", grade=2), Label("007", grade=-1)),
        "q2": (Label("语", grade=0.2),),
    }


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.jsonl", "", "q.jsonl: holds no queries"),
        ("q.jsonl", JSONL[:-20], "q.jsonl:2: .*cut off"),
        ("q.jsonl", '{"text": "a",}', "Remove the comma"),
        ("q.jsonl", "{'text': 'a'}", "double quotes"),
        ("q.jsonl", f"{JSONL}<<<<<<< HEAD\n", "q.jsonl:3: holds a merge conflict"),
        ("q.jsonl", '{"id": 1, "text": "a", "text": "b"}', "'text' stands twice"),
        ("q.jsonl", '{"id": 1, "text": "a"}\n{"id": "1", "text": "b"}', "q.jsonl:2: the id '1'"),
        ("q.jsonl", '{"id": 1, "wording": "a"}', 'text = "wording"'),
        ("q.jsonl", '{"text": "a", "labels": [{"doc": "d", "grade": null}]}', "`grade` is empty"),
        ("q.jsonl", '{"text": "a", "labels": [{"doc": "d", "grade": NaN}]}', "`grade` is empty"),
        ("q.jsonl", '{"text": "a", "doc": "d", "grade": "high"}', "not 'high'"),
        ("q.jsonl", '{"text": "a", "doc": "d", "grade": "1,200"}', "between thousands"),
        ("q.csv", "id,query\n1,What, then?\n", "q.csv:2: the row has 3 cells"),
        ("q.csv", 'id,query\n1,"open\n', "q.csv:2: a quoted cell is not closed"),
        ("q.csv", "id,query,doc,grade\n1,a,d,2\n1,a,e,\n", "q.csv:3: `grade` is empty"),
        ("q.csv", "id,query\n1,A padded question\0\n", "NUL characters"),
        ("q.csv", "query,doc_ids\na,['docs\\guide\\new.md']\n", "a JSON list or object"),
        ("q.csv", "a,b\nc,d\n", "no header names the column"),
        ("q.csv", b"PK\x03\x04sheet", "Office file"),
        ("q.csv", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("q.jsonl.gz", gzip.compress(JSONL.encode())[:-9], "damaged or incomplete gzip"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_gets_a_message_with_the_cause(tmp_path, name, content, message):
    with pytest.raises(RbotError, match=f"(?s){message}"):
        read_queries(*saved(tmp_path, name, content))


def test_labels_from_several_files_join_and_repeats_count_once(tmp_path):
    saved(tmp_path, "q.jsonl", f'{JSONL}{{"id": "x", "text": "unlabelled", "lables": ["a.md"]}}')
    saved(tmp_path, "qrels", "7 0 a.md 3\n7 0 z.md 1\n8 0 a.md 1\n")
    suite = read_suite("q.jsonl", ["qrels"], Workspace(tmp_path))
    assert suite["7"].labels == (Label("a.md", grade=3), Label("z.md"))
    assert suite["x"].labels == ()
    told = " ".join(suite.warnings)
    assert all(part in told for part in ("lacks: '8'", "qrels:1", "Did you mean `labels`"))


def test_labels_whose_ids_match_no_query_are_an_error_with_samples(tmp_path):
    saved(tmp_path, "q.jsonl", JSONL)
    saved(tmp_path, "qrels", "07 0 a.md 1\n")
    with pytest.raises(RbotError, match=r"It has '07'; the queries have '7', '007'"):
        read_suite("q.jsonl", ["qrels"], Workspace(tmp_path))


def test_public_data_is_read_whole(data):
    suite = read_suite("queries.jsonl", ["qrels/test.tsv"], Workspace(data / "scifact"))
    assert (len(suite), sum(len(query.labels) for query in suite)) == (300, 339)
    plain, commented = (data / "trec" / n for n in ("qrels.test", "qrels.test.with-comments"))
    differing = set(read_labels(commented, "b")["301"]) - set(read_labels(plain, "a")["301"])
    assert differing == {Label("CR#93E-1860", grade=0)}
