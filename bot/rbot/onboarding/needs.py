"""What a pipeline needs from a workflow: rbot's extras, and environment variables."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Iterator
from io import StringIO
from pathlib import Path

from dotenv.parser import parse_stream

from rbot.config import Config
from rbot.onboarding.modules import Modules, bindings, calls
from rbot.onboarding.survey import project_files
from rbot.project.inputs import is_runner_variable
from rbot.vcs.git import Git
from rbot_retrieval.formats.corpus import NEEDS_EXTRA
from rbot_retrieval.stages.dense.embedder import HASHING
from rbot_retrieval.stages.dense.models import ModelSpec
from rbot_retrieval.system import globs
from rbot_retrieval.system.web import VARIABLE

_ORDINARY = re.compile(
    r"(LD|DYLD|GIT|CONDA|PIP|UV|SSL_CERT)?_.*|.*(_HOME|_CA_BUNDLE|_CA_CERTS|_PROXY)|.*COLOR.*"
    r"|USER(NAME|PROFILE)|LOGNAME|HOSTNAME|SHLVL|TZ|TE?MP|EDITOR|PAGER|DISPLAY|VIRTUAL_ENV.*"
    r"|(LOCAL)?APPDATA|SYSTEMROOT|GH_TOKEN|PYDANTIC_DISABLE_PLUGINS",
    re.IGNORECASE,
)
_SECRET = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
# Clients that look their key up themselves, by the name of their class.
_CLIENTS = {
    r"(Async|Chat)?OpenAI(Embeddings?|EmbeddingFunction)?": "OPENAI_API_KEY",
    r"AzureOpenAIEmbeddings?": "AZURE_OPENAI_API_KEY",
    r"Cohere(Embeddings?|Rerank)": "COHERE_API_KEY",
    r"(GoogleGenerativeAI|GoogleGenAI|Gemini)Embeddings?": "GOOGLE_API_KEY",
    r"MistralAIEmbeddings?": "MISTRAL_API_KEY",
    r"Pinecone(VectorStore)?": "PINECONE_API_KEY",
    r"Voyage(AI)?(Embeddings?|Rerank)": "VOYAGE_API_KEY",
}


def is_ordinary(name: str) -> bool:
    """Whether a shell, a runner or rbot sets the variable, so that no workflow has to."""
    return is_runner_variable(name) or bool(_ORDINARY.fullmatch(name))


def dotenv(folder: Path) -> dict[str, str]:
    """The values in a folder's `.env`."""
    path = folder / ".env"
    text = path.read_text("utf-8-sig", "replace") if path.is_file() else ""
    return {b.key: b.value for b in parse_stream(StringIO(text)) if b.key and b.value}


def named_variables(config: Config) -> set[str]:
    """The variables that the stages name, or that rbot reads for a hosted model."""
    names = set()
    for stage in config.stages.values():
        settings = stage.model_dump(mode="json")
        names |= set(VARIABLE.findall(json.dumps(settings)))
        names |= {value for key, value in settings.items() if key.endswith("_env") and value}
        if isinstance(stage, ModelSpec) and stage.hosted:
            names |= set() if stage.endpoint or stage.endpoint_key_env else {stage.API[2]}
    return {name for name in names if not is_ordinary(name)}


def read_variables(modules: Modules, starts: list[str]) -> dict[str, bool]:
    """The variables that these modules and their imports visibly read, and whether each is needed.

    A setting with a default is not, and a secret that nobody set would replace it with nothing.
    """
    found = sorted(each for name in modules.reached(starts) for each in _read(modules[name]))
    return {
        name: lacks_default or bool(_SECRET.search(name))
        for name, lacks_default in found
        if name.isidentifier() and not is_ordinary(name)
    }


def looked_up(node: ast.AST) -> tuple[str, ast.expr | None] | None:
    """The variable that an expression such as `os.getenv("NAME", default)` reads."""
    match node:
        case ast.Subscript(table, ast.Constant(str(name)), ast.Load()):
            return (name, None) if ast.unparse(table).endswith("environ") else None
        case ast.Call(function, [ast.Constant(str(name)), *rest], keywords):
            if ast.unparse(function).endswith(("getenv", "environ.get")):
                return name, next(iter([*rest, *(each.value for each in keywords)]), None)
    return None


def _read(module: ast.Module) -> Iterator[tuple[str, bool]]:
    """Each variable, and whether it lacks a default."""
    for name, default in filter(None, map(looked_up, ast.walk(module))):
        yield name, default is None
    for called, _ in calls(module):
        for client, key in _CLIENTS.items():
            yield from ((key, True) for part in called.split(".") if re.fullmatch(client, part))
    for node in ast.walk(module):
        if isinstance(node, ast.ClassDef) and "BaseSettings" in "".join(map(ast.dump, node.bases)):
            prefix = getattr(dict(bindings(ast.walk(node))).get("env_prefix"), "value", "")
            for field in node.body:
                match field:
                    case ast.AnnAssign(ast.Name(name), _, default):
                        yield f"{prefix}{name}".upper(), default is None


def extras_of(config: Config) -> list[str]:
    """rbot's extras that the corpus and the stages need."""
    return sorted(set(_extras(config)))


def _extras(config: Config) -> Iterator[str]:
    alone = [source for source in config.corpus if globs.fixed_prefix(source) == source]
    alone += [config.queries, *config.labels]
    if config.documents or any(n.lower().endswith(NEEDS_EXTRA) and n[0] != "!" for n in alone):
        yield "documents"
    for stage in config.stages.values():
        if stage.traits.extra:
            yield stage.traits.extra
        if isinstance(stage, ModelSpec) and not stage.hosted and stage.model not in (None, HASHING):
            yield "sentence-transformers" if stage.backend == "sentence-transformers" else "onnx"


def commands_of(config: Config) -> list[tuple[str, ...]]:
    """The command lines that run the user's code. A `target` counts as `python FILE`."""
    parts = [part.model_dump() for part in (config.chunker, *config.stages.values()) if part]
    commands = [("python", p["target"].rpartition(":")[0]) for p in parts if p.get("target")]
    return commands + [tuple(p[key]) for p in parts for key in ("command", "build") if p.get(key)]


def variables_of(config: Config, folder: Path) -> dict[str, bool]:
    """The variables that the stages name or their code visibly reads, and which are needed."""
    modules = Modules(folder, project_files(folder))
    words = (word for command in commands_of(config) for word in command[1:])
    starts = [name for word in words for name in modules.named(word)]
    # A secret that is not set arrives as an empty value, which would hide a committed one.
    committed = dotenv(folder) if Git(folder).attempt("ls-files", ".env") else {}
    read = {
        n: needed for n, needed in read_variables(modules, starts).items() if n not in committed
    }
    return read | dict.fromkeys(named_variables(config), True)
