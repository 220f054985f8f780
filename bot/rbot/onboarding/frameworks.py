"""What a project's Python code says of its retrieval. The code is parsed and never run."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

_FRAMEWORKS = {"langchain": "LangChain", "llama_index": "LlamaIndex"}
_WORTH_PARSING = re.compile(rb"langchain|llama_index|def \w*(search|retriev)")
_MAKES_RETRIEVER = re.compile(r"as_retriever$|Retriever(\.from_\w+)?$")
_TEST = re.compile(r"(^|/)(tests?/|test_|conftest\.py)")
_QUERY_PARAMETERS = ("query", "question", "q", "text", "query_text", "query_str")
_CHARACTER_SPLITTERS = ("RecursiveCharacterTextSplitter", "CharacterTextSplitter")
_TOKEN_SPLITTERS = ("SentenceSplitter", "TokenTextSplitter", "from_tiktoken_encoder")
_CHARACTERS_IN_A_TOKEN = 4
_LARGEST = 1_000_000


@dataclass(frozen=True, slots=True)
class Splitter:
    """Its sizes in characters; for one that counts tokens, roughly."""

    place: str
    size: int
    overlap: int


@dataclass(frozen=True, slots=True)
class Code:
    frameworks: tuple[str, ...] = ()
    retrievers: tuple[str, ...] = ()
    """Values for a `python` stage's `target`, the likeliest first."""
    splitter: Splitter | None = None


def read_code(folder: Path, files: Sequence[str]) -> Code:
    frameworks: set[str] = set()
    retrievers: list[tuple[bool, str]] = []
    splitters: list[Splitter] = []
    for name in files:
        module = _parsed(folder / name) if name.endswith(".py") and not _TEST.search(name) else None
        if module is not None:
            used = set(_frameworks(module))
            frameworks |= used
            retrievers += [(not used, f"{name}:{target}") for target in _retrievers(module)]
            splitters += _splitters(module, name)
    likeliest = sorted(retrievers, key=lambda found: found[0])
    return Code(
        tuple(sorted(frameworks)),
        tuple(target for _, target in likeliest),
        splitters[0] if splitters else None,
    )


def imported_files(folder: Path, name: str, files: Sequence[str]) -> set[str]:
    """Those of the project's files that one of them plainly imports."""
    module, here = _parsed(folder / name, worth=re.compile(rb"import")), PurePosixPath(name)
    candidates: list[PurePosixPath] = []
    for node in ast.walk(module) if module else ():
        if isinstance(node, ast.Import):
            level, modules = 0, [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            level, package = node.level, node.module or ""
            modules = [package, *(f"{package}.{alias.name}" for alias in node.names)]
        else:
            continue
        starts = here.parents[level - 1 : level] if level else [*here.parents, PurePosixPath("src")]
        candidates += [top.joinpath(*each.split(".")) for top in starts for each in modules]
    paths = (path for each in candidates for path in (f"{each}.py", f"{each}/__init__.py"))
    return set(paths).intersection(files)


def _parsed(path: Path, worth: re.Pattern[bytes] = _WORTH_PARSING) -> ast.Module | None:
    try:
        source = path.read_bytes() if path.stat().st_size <= _LARGEST else b""
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source) if worth.search(source) else None
    except (OSError, SyntaxError, ValueError, RecursionError):
        return None


def _frameworks(module: ast.Module) -> Iterator[str]:
    for node in ast.walk(module):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        names += [node.module or ""] if isinstance(node, ast.ImportFrom) else []
        for name in names:
            yield from (title for start, title in _FRAMEWORKS.items() if name.startswith(start))


def _retrievers(module: ast.Module) -> list[str]:
    """Functions that take a query, then retriever objects and their factories, in a module."""
    functions, objects, factories = [], [], []
    for node in module.body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            first = [argument.arg for argument in node.args.args[:1]]
            takes_query = bool(first) and first[0] in _QUERY_PARAMETERS
            if takes_query and re.match(r"(?!_)\w*(search|retriev)", node.name):
                functions.append(node.name)
            elif _is_factory(node):
                factories.append(f"{node.name}()")
    for name, value in filter(None, map(_assignment, module.body)):
        if isinstance(value, ast.Call) and _MAKES_RETRIEVER.search(ast.unparse(value.func)):
            objects.append(name)
    # A later retriever usually wraps an earlier one.
    return functions + objects[::-1] + factories[::-1]


def _is_factory(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    """Whether it needs no arguments, and by its name or its result makes a retriever."""
    arguments = function.args
    needed = len(arguments.posonlyargs + arguments.args) > len(arguments.defaults)
    if needed or None in arguments.kw_defaults or isinstance(function, ast.AsyncFunctionDef):
        return False
    results = (node.value for node in ast.walk(function) if isinstance(node, ast.Return))
    return function.name.endswith("retriever") or any(
        isinstance(value, ast.Call) and _MAKES_RETRIEVER.search(ast.unparse(value.func))
        for value in results
    )


def _splitters(module: ast.Module, name: str) -> Iterator[Splitter]:
    constants = dict(filter(None, map(_assignment, module.body)))
    for node in ast.walk(module):
        if not isinstance(node, ast.Call):
            continue
        called = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
        if called not in _CHARACTER_SPLITTERS + _TOKEN_SPLITTERS:
            continue
        scale = _CHARACTERS_IN_A_TOKEN if called in _TOKEN_SPLITTERS else 1
        given = {}
        for keyword in node.keywords:
            value = constants.get(getattr(keyword.value, "id", ""), keyword.value)
            if isinstance(value, ast.Constant) and type(value.value) is int:
                given[keyword.arg] = value.value * scale
        size, overlap = given.get("chunk_size", 0), given.get("chunk_overlap", 0)
        if size > overlap:
            yield Splitter(f"{name}:{node.lineno}", size, overlap)


def _assignment(node: ast.stmt) -> tuple[str, ast.expr] | None:
    match node:
        case ast.Assign([ast.Name(name)], value):
            return name, value
        case ast.AnnAssign(ast.Name(name), _, value) if value is not None:
            return name, value
    return None
