import gzip
import json
from dataclasses import replace

import pytest

from rbot.traces.store import Selection, TraceStore
from rbot_retrieval.model.runs import StageRecord
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.traces.files import SkippedLines
from rbot_retrieval.traces.lines import line_of
from support.traces import DAY, START, served


@pytest.fixture
def store(tmp_path):
    (tmp_path / "traces").mkdir()
    return TraceStore(tmp_path / "traces")


def queries(store):
    return sorted(trace.query for trace in store.read(SkippedLines()))


def contents(store):
    return {path.name: path.read_bytes() for path in store.folder.iterdir()}


def test_a_log_that_grew_adds_only_its_new_rows(store, tmp_path):
    log = tmp_path / "log.txt"
    log.write_text("tax\ntax\n")
    assert store.add([log]).traces == 2
    log.write_text("tax\ntax\nrefund\n")
    again = store.add([log])
    assert (again.traces, again.duplicates, queries(store)) == (1, 2, ["refund", "tax", "tax"])


def test_a_fault_in_any_file_imports_nothing(store, tmp_path):
    (tmp_path / "good.txt").write_text("tax\n")
    (tmp_path / "bad.csv").write_text("query,time\nrefund,01/02/2025\n")
    with pytest.raises(RbotError, match=r"bad\.csv:2"):
        store.add([tmp_path / "good.txt", tmp_path / "bad.csv"])
    assert contents(store) == {}


@pytest.mark.parametrize("passages", [False, True])
def test_passages_are_imported_only_when_asked_for(store, tmp_path, passages):
    row = {"query": "pay", "results": [{"id": "a", "text": "Salaries are secret."}]}
    (tmp_path / "log.jsonl").write_text(json.dumps(row))
    store.add([tmp_path / "log.jsonl"], passages=passages)
    assert (b"Salaries" in b"".join(contents(store).values())) == passages


def test_a_trace_that_was_shipped_twice_counts_once(store):
    (store.folder / "host").mkdir()
    (store.folder / "a.jsonl").write_bytes(line_of(served(1)))
    (store.folder / "host/a.jsonl.gz").write_bytes(gzip.compress(line_of(served(1))))
    assert len(queries(store)) == 1


def test_purging_by_age_keeps_the_new_and_the_undated_and_other_formats(store):
    old, new = served(1, "old", time=START), served(2, "new", time=START + 2 * DAY)
    (store.folder / "a.jsonl").write_bytes(line_of(old))
    lines = map(line_of, [replace(old, id="3"), new, served(4, "undated")])
    (store.folder / "b.jsonl.gz").write_bytes(gzip.compress(b"".join(lines)))
    (store.folder / "log.txt").write_text("logged\n")
    before = contents(store)
    planned = store.purge(Selection(before=START + DAY), dry_run=True)
    assert contents(store) == before
    done = store.purge(Selection(before=START + DAY))
    assert done == planned
    assert (done.traces, done.kept, done.undated, done.untouched) == (2, 2, 1, ("traces/log.txt",))
    assert queries(store) == ["logged", "new", "undated"]


def test_purging_a_person_leaves_no_mention_even_in_a_torn_line(store):
    traces = [
        served(1, "invoice for ZOË@example.com"),
        served(2, segments={"user": "zoë@example.com"}),
        served(3, filters={"owner": {"in": ["zoë@example.com"]}}),
        replace(
            served(4),
            output=None,
            stages=(StageRecord("rewrite", "transform", query="zoë@example.com"),),
        ),
        served(5, "tax"),
    ]
    (store.folder / "a.jsonl").write_bytes(b"".join(map(line_of, traces)) + line_of(traces[0])[:75])
    assert store.purge(Selection(containing="Zoë@example.com")).traces == 4
    assert contents(store) == {"a.jsonl": line_of(traces[-1])}


def test_a_file_that_cannot_be_read_stops_a_purge_before_it_changes_anything(store):
    (store.folder / "a.jsonl").write_bytes(line_of(served(1)))
    (store.folder / "b.jsonl").write_text('{"rbot_trace":99,"id":"2","query":"q"}\n')
    before = contents(store)
    with pytest.raises(RbotError, match="Upgrade"):
        store.purge(Selection())
    assert contents(store) == before
