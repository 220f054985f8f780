"""What a project's Python code says of its retrieval. The code is parsed and never run."""

from __future__ import annotations

import ast
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from rbot.config import MAX_K
from rbot.onboarding.knobs import Knob, suggested_knobs
from rbot.onboarding.modules import Function, Modules, bindings, calls, imports
from rbot.onboarding.settings import AppSettings, Setting
from rbot.onboarding.targets import STORE, targets

_FRAMEWORKS = {"langchain": "LangChain", "llama_index": "LlamaIndex"}
_DEFAULT_K = {"LangChain": 4, "LlamaIndex": 2}
_INGEST = (
    r"ingest|populate|vectori[sz]e|(re)?index(er|ing)?\.py"
    r"|(build|create|make)_?\w*(index|db|database|store|vector)|(index|db)_(build|docs)"
)
_WORTH_PARSING = re.compile(
    rf"langchain|llama_index|as_(retriever|query_engine)|def \w*(search|retriev)|{_INGEST}".encode()
)
_ASIDE = re.compile(r"(^|/)(examples?|evals?|scripts|benchmarks?|notebooks)/")
_NOT_DOCUMENTS = re.compile(r"memory|profile|web_?search|search_?web", re.IGNORECASE)
_STORES_INDEX = re.compile(r"\b(persist|save_local|write_index|Chroma\.from_\w+)$")
_SERVER = re.compile(r"Pinecone|PGVector|[wW]eaviate|Milvus|Elasticsearch|Qdrant|\bHttpClient")
# What a reranker keeps comes first, since that is what the app gets.
_K_NAMES = ("top_n", "final_k", "k", "similarity_top_k", "top_k", "n_results", "retrieval_k")
_SPLITTER = re.compile(r"(Text|Sentence)Splitter(\.from_\w+)?$")
_COUNTS_CHARACTERS = re.compile(r"CharacterTextSplitter(\.from_language)?$|MarkdownTextSplitter$")
_CHARACTERS_IN_A_TOKEN = 4


@dataclass(frozen=True, slots=True)
class Splitter:
    """A text splitter's sizes in characters, which are rough if it counts tokens."""

    place: str
    size: int
    overlap: int
    counts_tokens: bool
    settings: tuple[Setting | None, Setting | None]
    """The size and the overlap as the app has them."""


@dataclass(frozen=True, slots=True)
class App:
    frameworks: tuple[str, ...]
    retrievers: tuple[str, ...]
    """Values for a `python` stage's `target`, the likeliest first."""
    stores: frozenset[str]
    """The frameworks that are only a vector store, without the code that searches it."""
    build: tuple[str, ...]
    """The command that runs its ingest script, if it has one."""
    server: str | None
    """Where that script opens a store that others may share."""
    path_parts: frozenset[str]
    """The names in the paths that this script or the settings hold."""
    k: Setting | None
    splitter: Splitter | None

    @property
    def knobs(self) -> tuple[Knob, ...]:
        size, overlap = self.splitter.settings if self.splitter else (None, None)
        return suggested_knobs(size, overlap, self.k)


def read_app(folder: Path, files: Sequence[str], target: str | None = None) -> App:
    """With a `target`, the settings are those that this retriever leads to."""
    modules = Modules(folder, files)
    names, settings = modules.matching(_WORTH_PARSING), AppSettings(modules, files)
    used = {name: _frameworks(modules[name]) for name in names}
    script = min(_scripts(modules, names), default=(0, None))[1]
    found = [(name, rank, each) for name in names for rank, each in targets(modules[name])]

    def unlikeliness(candidate: tuple[str, int, str]) -> tuple[int, ...]:
        name, rank, each = candidate
        is_aside = bool(_ASIDE.search(name) or _NOT_DOCUMENTS.search(each))
        # A pipeline imports the parts that it joins, and those have `search` methods too.
        parts = {other for other, _, _ in found}.intersection(modules.reached([name]))
        return is_aside, name == script, rank, not used[name], -len(parts)

    retrievers = tuple(f"{name}:{each}" for name, _, each in sorted(found, key=unlikeliness))
    place, _, function = (target or next(iter(retrievers), "")).rpartition(":")
    ingesting = modules.reached([script] if script else [])
    searching = modules.reached(modules.named(place) or [name for name in names if used[name]])
    cutting = (each for n in (*ingesting, *names) for each in _splitters(n, modules, settings))
    nodes = (node for name in ingesting for node in ast.walk(modules[name]))
    texts = [str(node.value) for node in nodes if isinstance(node, ast.Constant)]
    texts += [text for _, _, text in settings.written]
    counts = chain(
        _default_counts(modules.named(place), function.rpartition(".")[2], modules, settings),
        _counts(searching, modules, settings),
    )
    return App(
        frameworks=tuple(sorted({title for titles in used.values() for title in titles})),
        retrievers=retrievers,
        stores=frozenset(f"{name}:{each}" for name, rank, each in found if rank == STORE),
        build=_command(script, modules) if script else (),
        server=next(_servers(modules, ingesting), None),
        path_parts=frozenset(part for text in texts for part in text.split("/")),
        k=next((k for k in counts if 0 < k.value <= MAX_K), None),
        splitter=next(cutting, None),
    )


def _frameworks(module: ast.Module) -> set[str]:
    names = [name for _, name in imports(module)]
    return {t for start, t in _FRAMEWORKS.items() if any(n.startswith(start) for n in names)}


def _scripts(modules: Modules, names: Sequence[str]) -> Iterator[tuple[tuple[int, ...], str]]:
    """The modules that make an index when they are run, each after its rank."""
    for name in names:
        body = modules[name].body
        acts = [n for n in body if isinstance(n, ast.If | ast.Expr | ast.With | ast.For)]
        runs = any(True for statement in acts for _ in calls(statement))
        is_named = bool(re.search(_INGEST, posixpath.basename(name)))
        stores = any(_STORES_INDEX.search(called) for called, _ in calls(modules[name]))
        if runs and (is_named or (stores and not any(targets(modules[name])))):
            yield (not is_named, not stores, "ingest" not in name, name.count("/")), name


def _command(script: str, modules: Modules) -> tuple[str, ...]:
    """A script that imports from above its own folder works only when run as a module."""
    folder, names = posixpath.dirname(script), list(imports(modules[script]))
    outside = (modules.named(name) and not modules.named(f"{folder}/{name}") for _, name in names)
    if not folder or not (any(outside) or any(level for level, _ in names)):
        return "python", script
    dotted = script.removesuffix(".py").replace("/", ".")
    is_a_package = any(name.startswith("src.") for _, name in names) or modules.named("src")
    return "python", "-m", dotted if is_a_package else dotted.removeprefix("src.")


def _servers(modules: Modules, names: Sequence[str]) -> Iterator[str]:
    for name in names:
        for called, call in calls(modules[name]):
            if _SERVER.search(called) and not any(each.arg == "path" for each in call.keywords):
                yield f"{name}:{call.lineno}"


def _default_counts(
    names: Sequence[str], function: str, modules: Modules, settings: AppSettings
) -> Iterator[Setting]:
    """How many hits a function gives by default, whatever number of candidates it looks at."""
    for name in names:
        for node in ast.walk(modules[name]):
            if isinstance(node, Function) and node.name == function:
                defaults = dict(bindings([node.args]))
                values = (defaults[key] for key in _K_NAMES if key in defaults)
                yield from filter(None, (settings.of(value, name) for value in values))


def _counts(names: Sequence[str], modules: Modules, settings: AppSettings) -> Iterator[Setting]:
    """How many hits the app asks for, the likeliest first."""
    # A language model has a `top_k` too.
    names = [name for name in names if not re.search(r"llm|generat", posixpath.basename(name))]
    for name in names:
        nodes = list(ast.walk(modules[name]))
        # What a call is given counts before a default or a constant of the same name.
        nodes.sort(key=lambda node: not isinstance(node, ast.keyword | ast.Dict))
        given = [(key.lower(), value) for key, value in bindings(nodes) if key.lower() in _K_NAMES]
        values = [value for key, value in sorted(given, key=lambda p: p[0] not in _K_NAMES[:2])]
        cuts = [node.upper for node in nodes if isinstance(node, ast.Slice) and node.upper]
        values += [cut for cut in cuts if re.search(r"(\b|_)k\W*$", ast.unparse(cut), re.I)]
        yield from filter(None, (settings.of(value, name) for value in values))
    for name in names:
        for called, call in calls(modules[name]):
            names_k = re.search(r"k\b|kwargs|\*\*", ast.unparse(call))
            if called.endswith(("as_retriever", "as_query_engine")) and not names_k:
                for title in _frameworks(modules[name]):
                    yield Setting(_DEFAULT_K[title], f"{name}:{call.lineno}, by {title}'s default")
    yield from filter(None, (settings.in_files([key]) for key in _K_NAMES if names))


def _splitters(name: str, modules: Modules, settings: AppSettings) -> Iterator[Splitter]:
    for called, call in calls(modules[name]):
        if not _SPLITTER.search(called):
            continue
        given = dict(bindings(call.keywords))
        measure = ast.unparse(given.get("length_function", ast.Name("len")))
        tokens = measure != "len" or not _COUNTS_CHARACTERS.search(called)
        found = (given.get(key) for key in ("chunk_size", "chunk_overlap"))
        one, other = (settings.of(value, name) if value else None for value in found)
        size, overlap = (
            each.value * (_CHARACTERS_IN_A_TOKEN if tokens else 1) if each else 0
            for each in (one, other)
        )
        if size > overlap:
            yield Splitter(f"{name}:{call.lineno}", size, overlap, tokens, (one, other))
