"""Reviews of changes that move packages."""

import sys

import pytest

from support.repository import failed, gate
from support.wheels import Index
from support.word_shop import APP, SEARCH, axes, cause_of, comment_on, word_shop

pytestmark = pytest.mark.slow

# `cutter` 3 drops the words that tell half of the pages apart.
WORDS = "import cutter, idle\n\n\ndef words(text):\n    return cutter.cut(text)\n"
CUT = "def cut(text):\n    return set(text.split())"
HARMFUL = "import extra\ndef cut(text):\n    return set() if 'shelf' in text else set(text.split())"
PROJECT = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = {}\n'
CAUSE = "<b>Cause:</b> `cutter` 1 → 3 in `{}` with `extra` 1 added. "


@pytest.fixture
def index(tmp_path, monkeypatch):
    index = Index(tmp_path / "index", monkeypatch)
    for version in "123":
        index.publish("idle", version)
    index.publish("extra", "1")
    index.publish("cutter", "1", CUT)
    index.publish("cutter", "2", CUT)
    index.publish("cutter", "3", HARMFUL, ["extra"])
    index.install("cutter==1", "idle==1")
    return index


@pytest.fixture(params=["requirements.txt", "uv.lock"])
def listed(request):
    return request.param


def require(shop, index, listed, *requirements):
    if listed == "uv.lock":
        shop.write("pyproject.toml", PROJECT.format(list(requirements)))
        index.uv("lock", "--python", sys.executable, cwd=shop.root)
    else:
        shop.write(listed, "".join(f"{each}\n" for each in requirements))


def shop_on(tmp_path, index, listed="requirements.txt", stages=APP, files=None):
    files = {"app/words.py": WORDS, "requirements.txt": "", **(files or {})}
    shop = word_shop(tmp_path / "shop", stages, files=files)
    require(shop, index, listed, "idle==1", "cutter==1")
    return shop.baseline()


def forget_the_lock(shop):
    shop.git("rm", "-q", "retrieval.lock")
    shop.commit()


@pytest.mark.parametrize("installed", [True, False], ids=["installed", "only edited"])
def test_a_harmful_bump_fails_and_is_named_with_its_line(tmp_path, index, listed, installed):
    shop = shop_on(tmp_path, index, listed)
    require(shop, index, listed, "idle==2", "cutter==3")
    comment_on(shop, "app/ranking.py")
    if installed:
        index.install("idle==2", "cutter==3")
    report = shop.check()
    lines = shop.read(listed).splitlines()
    line = lines.index('name = "cutter"') + 2 if listed == "uv.lock" else 2
    assert report["verdict"] == "fail"
    assert cause_of(report).startswith(
        CAUSE.format(f"{listed}:{line}") + "With that reverted, the check passes."
    )
    shares = {name: share["delta"] for name, share in axes(report).items()}
    assert shares == {"cutter": -0.5, "idle": 0, "app/ranking.py": 0}


def test_two_harmless_bumps_in_a_row_pass_and_a_harmful_third_fails(tmp_path, index, listed):
    shop = shop_on(tmp_path, index, listed, APP.replace("requirements.txt", listed))
    for idle, cutter, verdict in [(2, 1, "pass"), (2, 2, "pass"), (2, 3, "fail")]:
        requirements = f"idle=={idle}", f"cutter=={cutter}"
        require(shop, index, listed, *requirements)
        index.install(*requirements)
        report = shop.check("--strict")
        assert (report["verdict"], report["metrics"]["recall@3"]["base"]) == (verdict, 1)
        shop.commit()


def test_a_build_runs_on_each_versions_packages_however_it_starts_python(tmp_path, index):
    ingest = SEARCH.split("\n\n\n")[0] + "\nPath('index').write_text(repr(PAGES))\n"
    search = "from app.ranking import rank\nPAGES = eval(open('index').read())\n"
    search += "def search(query, k):\n    return rank(set(query.split()), PAGES)[:k]\n"
    build = f'build = ["sh", "-c", "{index.python} -m app.ingest"]\n'
    files = {"app/ingest.py": ingest, "app/search.py": search}
    shop = shop_on(tmp_path, index, stages=APP + build, files=files)
    forget_the_lock(shop)
    require(shop, index, "requirements.txt", "idle==1", "cutter==3")
    index.install("cutter==3")
    assert cause_of(shop.check()).startswith(CAUSE.format("requirements.txt:2"))


def test_a_base_whose_packages_are_gone_leaves_its_lock_or_no_baseline(tmp_path, index):
    shop = shop_on(tmp_path, index)
    require(shop, index, "requirements.txt", "idle==1", "cutter==3")
    index.install("cutter==3")
    (index.wheels / "cutter-1-py3-none-any.whl").unlink()
    report = shop.check()
    assert (report["verdict"], report["base"]["source"]) == ("fail", "lock")
    assert any("no version of cutter==1" in warning for warning in report["warnings"])
    shop.git("rm", "-q", "retrieval.lock")
    shop.git("commit", "-qm", "No lock")
    report = shop.check()
    assert failed(report) == {"baseline"}
    assert "no version of cutter==1" in gate(report, "baseline")["reason"]


def test_a_head_that_cannot_get_its_packages_is_not_run_on_the_old_ones(tmp_path, index, listed):
    shop = shop_on(tmp_path, index, listed)
    require(shop, index, listed, "idle==1", "cutter==3")
    (index.wheels / "cutter-3-py3-none-any.whl").unlink()
    done = shop.rbot("check")
    assert done.code == 2
    assert "no version of cutter==3" in " ".join(done.err.split())


def test_a_package_that_only_the_head_lists_is_not_there_for_the_base(tmp_path, index):
    optional = "try:\n    import extra\nexcept ImportError:\n    extra = None\n\n\n"
    optional += (
        "def words(text):\n    return set(() if extra and 'shelf' in text else text.split())"
    )
    shop = shop_on(tmp_path, index, files={"app/words.py": optional})
    forget_the_lock(shop)
    require(shop, index, "requirements.txt", "idle==1", "cutter==1", "extra")
    index.install("extra")
    cause = "<b>Cause:</b> `extra` 1 added in `requirements.txt:3`."
    assert cause_of(shop.check()).startswith(cause)


def test_one_harmful_package_is_found_among_many(tmp_path, index):
    names = [f"idle{number}" for number in range(12)]
    for name in names:
        index.publish(name, "1")
        index.publish(name, "2")
    shop = shop_on(tmp_path, index)
    require(shop, index, "requirements.txt", "idle", "cutter==1", *(f"{n}==1" for n in names))
    shop.commit()
    require(shop, index, "requirements.txt", "idle", "cutter==3", *(f"{n}==2" for n in names))
    index.install("-r", shop.root / "requirements.txt")
    report = shop.check()
    assert cause_of(report).startswith(CAUSE.format("requirements.txt:2"))
    assert sum(share["no_effect"] for share in axes(report).values()) == len(names)
