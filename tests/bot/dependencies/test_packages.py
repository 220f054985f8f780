"""Which packages a change moves, and the environments that hold them."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from rbot.review.dependencies.bumps import Lists
from rbot.review.dependencies.environments import environment
from rbot.review.dependencies.interpreters import Interpreter, PackagesError
from rbot.review.dependencies.locks import locked_pins
from rbot.review.dependencies.pins import Files, Pin
from rbot.review.dependencies.swaps import Swaps
from rbot_retrieval.system.workspace import Workspace
from support.wheels import Index


@pytest.fixture
def index(tmp_path, monkeypatch):
    index = Index(tmp_path / "index", monkeypatch)
    for version in "123":
        index.publish("rag-core", version)
        index.publish("loose", version)
    index.publish("extra", "1")
    index.publish("cutter", "1", requires=["rag-core<2"])
    index.publish("cutter", "2", requires=["rag-core>=2", "extra"])
    index.install("cutter==2", "rag-core==2", "loose==1")
    return index


@pytest.fixture
def python(index, tmp_path):
    return Interpreter(index.python, Workspace(tmp_path))


def files_of(root, version, texts):
    for name, text in texts.items():
        (root / version / name).parent.mkdir(parents=True, exist_ok=True)
        (root / version / name).write_text(text)
    return Files(version, lambda path: root / version / path if path in texts else None)


def bumps_of(python, old, new):
    root, paths = python.workspace.root, {*old, *new}
    changed = {path for path in paths if old.get(path) != new.get(path)}
    lists = {path for path in paths if path != "shared.txt"}
    sides = files_of(root, "base", old), files_of(root, "head", new)
    return Lists(*sides, lists, changed).bumps(python)


def told(bumps):
    return [
        f"{name} {each.base and each.base.label} {each.head and each.head.label} {each.location}"
        for name, each in bumps.items()
    ]


def seen_by(python, name):
    """The version that is imported, and the one that the package's metadata gives."""
    script = (
        "import importlib.metadata as m, importlib.util as u, sys\n"
        "name = sys.argv[1]\n"
        "print(u.find_spec(name) and __import__(name).VERSION,"
        " *(d.version for d in m.distributions(name=name)))"
    )
    return subprocess.check_output([python.path, "-c", script, name], text=True).strip()


REQUIREMENTS = "requirements.txt"
PROJECT = '[project]\nname = "app"\nversion = "1"\ndependencies = [\n  "loose",\n  "{}",\n]\n'


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (
            {REQUIREMENTS: "loose\nCutter==1  # Cuts.\n"},
            {REQUIREMENTS: "loose\nCutter==2\nabsent==1; python_version < '3'\n"},
            [
                "cutter 1 2 requirements.txt:2",
                "extra None 1 requirements.txt",
                "rag-core 1 2 requirements.txt",
            ],
        ),
        (
            {REQUIREMENTS: "-r shared.txt\n", "shared.txt": "loose==1\n"},
            {REQUIREMENTS: "-r shared.txt\n", "shared.txt": "\nloose==2\n"},
            ["loose 1 2 shared.txt:2"],
        ),
        (
            {REQUIREMENTS: "loose\n", "constraints.txt": "loose==1\nextra==1\n"},
            {REQUIREMENTS: "loose\n", "constraints.txt": "loose==2\n"},
            ["loose 1 2 constraints.txt:1"],
        ),
        ({REQUIREMENTS: "loose\n"}, {REQUIREMENTS: "loose<2\n"}, ["loose 3 1 requirements.txt:1"]),
        ({REQUIREMENTS: "loose\n"}, {REQUIREMENTS: "loose>=1\n"}, []),
        (
            {REQUIREMENTS: "loose\n", "requirements-dev.txt": ""},
            {REQUIREMENTS: "loose\n", "requirements-dev.txt": "loose==1\n"},
            [],
        ),
        (
            {"pyproject.toml": PROJECT.format("rag_core==1")},
            {"pyproject.toml": PROJECT.format("rag_core==3")},
            ["rag-core 1 3 pyproject.toml:6"],
        ),
    ],
    ids=["pinned", "included", "constrained", "capped", "loose", "listed twice", "pyproject"],
)
def test_requirements_give_each_changed_package_its_versions_and_line(python, old, new, expected):
    assert told(bumps_of(python, old, new)) == expected


def test_a_wheel_in_the_tree_is_a_package_too(index, python):
    wheels = [index.wheels / f"loose-{version}-py3-none-any.whl" for version in "12"]
    bump = bumps_of(python, *({REQUIREMENTS: f"{wheel}\n"} for wheel in wheels))["loose"]
    assert [bump.base.label, bump.head.label] == [wheel.name for wheel in wheels]


POETRY = """\
[[package]]
name = "Rag_Core"
version = "2"

[package.source]
type = "legacy"
url = "https://packages.example/simple"

[[package]]
name = "absent"
version = "1"
markers = {main = "sys_platform == 'none'"}

[[package]]
name = "sibling"
version = "1"

[package.source]
type = "directory"
url = "../sibling"
"""
PDM = '[[package]]\nname = "rag-core"\nversion = "2"\nmarker = "python_version >= \'3\'"\n'
PYLOCK = """\
[[packages]]
name = "rag-core"
version = "2"
marker = "'dev' in dependency_groups"

[[packages]]
name = "app"
directory = { path = "." }
"""
PIPENV = {"_meta": {}, "default": {"rag-core": {"version": "==2"}, "app": {"path": "."}}}
UV = """\
[[package]]
name = "rag-core"
version = "2"
source = { git = "https://code.example/core?subdirectory=py&rev=main#abc" }

[[package]]
name = "rag-core"
version = "1"
source = { registry = "wheels" }

[[package]]
name = "app"
source = { virtual = "." }
dependencies = [{ name = "rag-core", version = "1", marker = "python_full_version < '3'" }]

[package.optional-dependencies]
cpu = [{ name = "rag-core", version = "2", marker = "extra == 'extra-3-app-cpu'" }]
"""


@pytest.mark.parametrize(
    ("name", "text", "lines", "line"),
    [
        ("poetry.lock", POETRY, ["--extra-index-url https://packages.example/simple"], 3),
        ("pdm.lock", PDM, [], 3),
        ("pylock.toml", PYLOCK, [], 3),
        ("Pipfile.lock", json.dumps(PIPENV, indent=4), [], 5),
        ("uv.lock", UV, ["rag-core @ git+https://code.example/core@abc#subdirectory=py"], 3),
    ],
)
def test_a_lock_gives_what_it_installs_here_and_where_from(tmp_path, name, text, lines, line):
    python = Interpreter(sys.executable, Workspace(tmp_path))
    (pin,) = locked_pins(files_of(tmp_path, "head", {name: text}), name, python)
    assert (pin.name, pin.version, pin.location.line) == ("rag-core", "2", line)
    assert [*pin.options, *[pin.requirement] * bool(pin.url)] == lines
    with pytest.raises(PackagesError, match=f"`{name}` of the base cannot be read"):
        locked_pins(files_of(tmp_path, "base", {name: f"<<<<<<< main\n{text}"}), name, python)


def test_an_environment_swaps_and_hides_packages_and_is_built_once(index, python, tmp_path):
    wanted = {"rag-core": Pin("rag-core", "3"), "extra": None, "loose": Pin("loose", "1")}
    cache = tmp_path / "environments"
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda _: environment(python, wanted, cache), range(2))
    (folder,) = cache.iterdir()
    assert [each.name for each in folder.rglob("*.dist-info")] == ["rag_core-3.dist-info"]
    seen = [seen_by(first, name) for name in ("rag_core", "extra", "loose")]
    assert (seen, seen_by(python, "rag_core")) == (["3 3", "None", "1 1"], "2 2")
    for wheel in index.wheels.iterdir():
        wheel.unlink()
    assert environment(python, wanted, cache).path == first.path == second.path
    assert environment(python, {"loose": Pin("loose", "1")}, cache) is python


def test_a_version_that_is_gone_gives_uvs_reason_and_leaves_nothing(python, tmp_path):
    with pytest.raises(PackagesError, match="no version of loose==9"):
        environment(python, {"loose": Pin("loose", "9")}, tmp_path / "environments")
    assert list((tmp_path / "environments").iterdir()) == []


@pytest.mark.slow
def test_uv_is_given_the_index_that_pip_was_told_of(index, python, tmp_path, monkeypatch):
    subprocess.run([index.python, "-m", "ensurepip"], check=True, capture_output=True)
    (tmp_path / "uv.toml").write_text("no-index = true\n")
    (tmp_path / "pip.conf").write_text(f"[install]\nfind-links =\n  {index.wheels}\n")
    monkeypatch.setenv("UV_CONFIG_FILE", str(tmp_path / "uv.toml"))
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    assert seen_by(environment(python, {"loose": Pin("loose", "2")}, tmp_path), "loose") == "2 2"


def test_packages_that_only_work_together_are_swapped_together(python, tmp_path):
    old, new = ({REQUIREMENTS: f"cutter=={n}\nloose=={n}\n"} for n in "12")
    swaps = Swaps(python, bumps_of(python, old, new), tmp_path / "environments")
    groups = [[bump.name for bump in group] for group in swaps.groups()]
    assert groups == [["cutter", "extra", "rag-core"], ["loose"]]
    mix = swaps.interpreter(groups[0])
    assert [seen_by(mix, name) for name in ("rag_core", "loose")] == ["1 1", "2 2"]
