import pytest

from support.repository import Repository, failed, gate
from support.scored_app import QUERIES, write_app, write_scored

TIE = "hits = near_tie(hits, elsewhere)"
EXACT = '[gates]\nrules = ["ndcg@6:-0.001:exact", "churn:max:0.01"]\nmax_pin_drop = 0'
SHAKY = "hits[:4] = random.sample(hits[:4], 4)"
slow = pytest.mark.slow


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path)


@pytest.mark.parametrize(
    ("at", "config"),
    [
        (6, ""),
        pytest.param(1, "", marks=slow),
        pytest.param(1, "[lock]\nscores = true", marks=slow),
    ],
    ids=["across the cutoff", "inside", "with scores"],
)
def test_another_machine_finds_the_lock_current(repository, monkeypatch, at, config):
    lock = write_scored(repository, TIE, at=at, config=f"{EXACT}\n{config}").read("retrieval.lock")
    monkeypatch.setenv("ELSEWHERE", "1")
    report = repository.check("--locked", "--no-cache")
    assert (report["verdict"], report["changed"], report["diff"]["changed"]) == ("pass", False, 0)
    assert "up to date" in repository.rbot("snapshot").err
    assert repository.read("retrieval.lock") == lock
    (repository.root / "retrieval.lock").unlink()
    repository.rbot("snapshot")
    assert repository.read("retrieval.lock") != lock


@slow
def test_drifting_scores_leave_the_lock_alone(repository, monkeypatch):
    body = "hits = [(name, score * (1 + 3e-6 * elsewhere)) for name, score in hits]"
    write_scored(repository, body, config="[lock]\nscores = true")
    monkeypatch.setenv("ELSEWHERE", "1")
    assert "up to date" in repository.rbot("snapshot").err


@slow
def test_locks_with_scores_do_not_differ_by_a_swap(repository, monkeypatch):
    write_scored(repository, TIE, config="[lock]\nscores = true")
    (repository.root / "retrieval.lock").rename(repository.root / "old.lock")
    monkeypatch.setenv("ELSEWHERE", "1")
    repository.rbot("snapshot")
    assert repository.read("old.lock") != repository.read("retrieval.lock")
    done = repository.rbot("diff", "old.lock", "retrieval.lock", "--format", "json")
    assert '"changed":0' in done.out.replace(" ", "")


@slow
@pytest.mark.parametrize("stage", ['replay = true\nwatch = ["app.py"]', "replay = true"])
def test_a_harmless_edit_on_another_machine_is_no_change(repository, monkeypatch, stage):
    write_scored(repository, TIE, config=EXACT, stage=stage)
    write_app(repository, f"{TIE}  # A comment.")
    monkeypatch.setenv("ELSEWHERE", "1")
    report = repository.check()
    assert (report["verdict"], report["changed"]) == ("pass", False)
    assert report["base"]["source"] == "lock"


@slow
def test_a_swap_ahead_of_a_fusion_is_no_change(repository, monkeypatch):
    fused = 'replay = true\nwatch = ["app.py"]\n[stages.fused]\ntype = "rrf"\ninputs = ["app", "b"]'
    write_scored(repository, TIE, config=EXACT, stage=f'{fused}\n[stages.b]\ntype = "bm25"')
    monkeypatch.setenv("ELSEWHERE", "1")
    report = repository.check("--locked", "--no-cache")
    assert (report["verdict"], report["changed"]) == ("pass", False)
    assert "up to date" in repository.rbot("snapshot").err


@slow
def test_a_tie_that_the_change_made_is_a_change(repository):
    write_app(write_scored(repository, "pass"), "hits = near_tie(hits, True)")
    assert "ndcg@6:-0.02" in failed(repository.check())


@slow
def test_a_tie_that_the_code_behind_a_local_store_made_is_a_change(repository, monkeypatch):
    body = "hits = near_tie(hits, True) if elsewhere else hits"
    write_scored(repository, body, config="[lock]\nscores = true", stage='watch = ["app.py"]')
    repository.write("rbot.toml", repository.read("rbot.toml").replace('corpus = "docs"', ""))
    repository.baseline()
    repository.write("ingest.py", "BOOST = 0\n")
    monkeypatch.setenv("ELSEWHERE", "1")
    assert "ndcg@6:-0.02" in failed(repository.check())
    repository.baseline()
    repository.write("README.md", "A later change.\n")
    assert not repository.check()["changed"]


@pytest.mark.parametrize("score", ["1.0", pytest.param("3 - rank // 2", marks=slow)])
def test_a_shuffle_under_constant_or_coarse_scores_fails(repository, monkeypatch, score):
    body = f"""
        hits[:2] = hits[:2][:: -1 if elsewhere else 1]
        hits = [(name, {score}) for rank, (name, _) in enumerate(hits)]
    """
    write_scored(repository, body)
    monkeypatch.setenv("ELSEWHERE", "1")
    repository.write("app.py", repository.read("app.py") + "# A comment.\n")
    assert {"ndcg@6:-0.02", "lock"} <= failed(repository.check("--locked", "--no-cache"))


# The process that starts Nth seeds itself with N: each run differs, and each test is the same.
SEEDED = """
if not hasattr(search, "seeded"):
    search.seeded = True
    with open(os.environ["STARTS"], "a") as starts:
        random.seed(starts.tell())
        starts.write("x")
"""


@pytest.fixture
def shaky(repository, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("STARTS", str(tmp_path_factory.mktemp("starts") / "count"))
    return lambda body, **more: write_scored(repository, SEEDED + body, config=EXACT, **more)


@slow
def test_a_retrievers_own_noise_is_shown_and_not_blamed_on_the_change(shaky):
    repository = shaky(SHAKY)
    write_app(repository, f"{SEEDED}{SHAKY}  # A comment.")
    assert failed(repository.check())
    report = repository.check("--repeat", "5")
    noise = report["noise"]
    assert (report["verdict"], report["attribution"]) == ("inconclusive", None)
    assert noise["explains_change"] and noise["base"]["unstable"] == QUERIES
    assert "differs as much from itself" in gate(report, "churn:max:0.01")["reason"]
    assert "12 of 12 queries vary over 3 runs" in repository.rbot("check", "--repeat", "3").out


@slow
def test_noise_does_not_hide_a_real_drop(shaky):
    repository = shaky(SHAKY)
    write_app(
        repository,
        f"{SEEDED}{SHAKY}\nhits = hits[:2] + hits[4:] if query < 'about 3' else hits[4:]",
    )
    report = repository.check("--repeat", "4")
    assert {"ndcg@6:-0.001:exact", "pins"} <= failed(report)
    assert not report["noise"]["explains_change"]


@slow
def test_noise_does_not_hide_a_drop_that_no_file_shows(shaky, monkeypatch):
    repository = shaky(f"{SHAKY}\nhits = hits[3 * elsewhere :]", stage="")
    assert not failed(repository.check("--repeat", "5"))
    monkeypatch.setenv("ELSEWHERE", "1")
    report = repository.check("--repeat", "5")
    assert "ndcg@6:-0.001:exact" in failed(report) and not report["noise"]["explains_change"]


@slow
def test_noise_that_the_change_brings_fails(shaky):
    repository = shaky("")
    write_app(repository, SEEDED + SHAKY)
    report = repository.check("--repeat", "3")
    assert "ndcg@6:-0.001:exact" in failed(report)
    assert report["noise"]["base"]["unstable"] == 0


@slow
def test_a_crash_in_a_repeat_fails(shaky):
    repository = shaky('assert os.path.getsize(os.environ["STARTS"]) < 3')
    assert "errors" in failed(repository.check("--repeat", "3"))


def test_a_steady_pipeline_has_no_noise(handbook):
    assert "none in 2 runs" in handbook.rbot("check", "--repeat", "2").out


@slow
def test_an_edit_to_documents_that_watch_leaves_out_is_not_store_drift(repository):
    write_scored(repository, "hits = [hit for hit in hits if open(f'docs/{hit[0]}').read()]")
    repository.write("rbot.toml", repository.read("rbot.toml").replace('corpus = "docs"', ""))
    repository.baseline()
    for number in range(QUERIES):
        repository.write(f"docs/d{number:02}.md", "")
    assert "recall@6:-0.02" in failed(repository.check())
