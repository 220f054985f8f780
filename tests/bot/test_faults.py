"""A write that is cut off leaves the old file or the new one, whole."""

import os
import time
from pathlib import Path

import pytest

from rbot.history import read_history
from support.interruptions import COMMAND, interrupted, killed_at_every, needs_signals
from support.repository import Repository
from support.retrievers import harm, write_project

pytestmark = [pytest.mark.slow, needs_signals]

HISTORY = Path(__file__).parents[1] / "fixtures/formats/history-1"
ADD_A_RUN = f"""
from rbot.vcs.remote import Remote
from rbot.history import read_history
from rbot.history.branch import update_branch
old = read_history({str(HISTORY)!r}).projects[0].runs[0]
entry = type(old).model_validate(old.model_dump() | {{"run": 2, "commit": "2" * 40}})
files = {{"report.json": old.report().model_dump_json().encode()}}
sys.setprofile(count)
update_branch(Remote(sys.argv[1]), "rbot-data", lambda folder: folder.add("runs", entry, files))
"""


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    stat = Path(f"/proc/{pid}/stat")
    return not (stat.exists() and ") Z " in stat.read_text())


@pytest.fixture
def changed(tmp_path):
    """A project whose workers note their ids, with its old lock and the one that is due."""
    repository = write_project(Repository(tmp_path / "app"))
    note = f"open({str(tmp_path)!r} + f'/{{__import__(\"os\").getpid()}}.pid', 'w').close()\n"
    repository.write("app.py", note + repository.read("app.py"))
    old = repository.baseline().read("retrieval.lock")
    harm(repository)
    repository.rbot("snapshot", "--output", tmp_path / "new.lock")
    return repository, old, (tmp_path / "new.lock").read_text()


def test_killing_snapshot_leaves_a_whole_lock_and_no_worker(changed, tmp_path):
    repository, old, new = changed
    seen = []
    for _ in killed_at_every(1, COMMAND, "snapshot", cwd=repository.root):
        seen.append(repository.read("retrieval.lock"))
        repository.write("retrieval.lock", old)
    assert len(seen) >= 8
    assert set(seen) == {old, new} and repository.read("retrieval.lock") == new
    assert list(repository.root.glob(".*.tmp")) == []
    workers = [int(path.stem) for path in tmp_path.glob("*.pid")]
    assert len(workers) > len(seen)
    deadline = time.monotonic() + 20
    while any(map(is_running, workers)) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert not any(map(is_running, workers))


def test_a_full_disk_keeps_the_old_lock_and_says_so(changed):
    repository, old, _ = changed
    done = interrupted(COMMAND, "snapshot", cwd=repository.root, how="full", at=1)
    assert (done.returncode, repository.read("retrieval.lock")) == (2, old)
    assert "free space" in done.stderr
    assert repository.git("status", "--porcelain") == "M app.py"


def test_killing_a_history_write_or_filling_the_disk_leaves_the_old_or_the_new_history(tmp_path):
    remote = Repository(tmp_path / "remote")
    remote.git("checkout", "-q", "--orphan", "rbot-data")
    remote.git("--work-tree", str(HISTORY), "add", "-A")
    remote.git("commit", "-q", "-m", "History")
    remote.git("checkout", "-q", "-f", "--orphan", "other")
    start = remote.git("rev-parse", "rbot-data")

    def stored():
        runs = read_history("rbot-data", remote.root).projects[0].runs
        assert all(run.report() is not None for run in runs)
        remote.git("update-ref", "refs/heads/rbot-data", start)
        return len(runs)

    where = {"cwd": tmp_path, "inside": "atomic.py history/branch.py history/folder.py remote.py"}
    assert interrupted(ADD_A_RUN, remote.root, how="full", at=60, **where).returncode == 1
    assert stored() == 1
    seen = [stored() for _ in killed_at_every(17, ADD_A_RUN, remote.root, **where)]
    assert len(seen) >= 8
    assert seen == sorted(seen)
    assert {*seen, stored()} == {1, 2}
