"""What a module offers as the `target` of a `python` stage."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from rbot.onboarding.modules import Function, bindings, calls

STORE = 4
"""The rank of a bare vector store."""

_QUERY = re.compile(r"(user_|search_)?(query|question)(_text|_str)?|q|text")
_COUNT = re.compile(r"k|n|top_?[kn]|limit|n_results|num_results")
_SEARCHES = re.compile(r"similarity_search|relevant_documents|retriev\w*\.invoke$|\.retrieve$")
_ANSWERS = re.compile(r"llm|prompt|chat|complet|generat|chain", re.IGNORECASE)
_ABSTRACT = frozenset(("Protocol", "typing.Protocol", "ABC", "abc.ABC"))
# What a call makes, the rank of that as a target, and the way from it to its retriever.
_MADE = (
    (re.compile(r"as_retriever$|Retriever(\.from_\w+)?$"), 1, ""),
    (re.compile(r"as_query_engine$|Retrieval\w*\.from_\w+$|RetrieverQueryEngine"), 3, ".retriever"),
    (re.compile(r"\bChroma$|FAISS\.load_local$"), STORE, ""),
)


def targets(module: ast.Module) -> Iterator[tuple[int, str]]:
    """Each target with its rank. The lower that is, the more of the app's retrieval it holds."""
    # A later retriever usually wraps an earlier one.
    for name, value in reversed(list(bindings(module.body))):
        if made := _made(value, module, module):
            yield made[0], f"{name}{made[1]}"
    for node in module.body:
        if isinstance(node, Function) and _is_search(node):
            yield 0, node.name
        elif isinstance(node, ast.ClassDef):
            methods = [each for each in node.body if isinstance(each, Function)]
            needs = [_required(each)[1:] for each in methods if each.name == "__init__"]
            if not any(needs) and _ABSTRACT.isdisjoint(map(ast.unparse, node.bases)):
                yield from ((2, f"{node.name}().{m.name}") for m in methods if _is_search(m, 1))
    for node in reversed(module.body):
        if isinstance(node, ast.FunctionDef) and not _required(node):
            named = (1, "") if node.name.endswith("retriever") else None
            if made := _returned(node, module) or named:
                yield made[0], f"{node.name}(){made[1]}"


def _is_search(function: Function, skipped: int = 0) -> bool:
    """Whether a function needs only a query and a count, and gives hits rather than an answer."""
    first = [argument.arg for argument in function.args.args[skipped : skipped + 1]]
    others = _required(function)[skipped + 1 :]
    if not any(map(_QUERY.fullmatch, first)) or not all(map(_COUNT.fullmatch, others)):
        return False
    called = [name for name, _ in calls(function)]
    searches = any(map(_SEARCHES.search, called)) and not any(map(_ANSWERS.search, called))
    is_named = re.search(r"search|retriev", function.name)
    return not function.name.startswith("_") and bool(is_named or searches)


def _required(function: Function) -> list[str]:
    arguments, defaults = function.args, dict(bindings([function.args]))
    every = (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs)
    return [argument.arg for argument in every if argument.arg not in defaults]


def _returned(function: Function, module: ast.Module, depth: int = 0) -> tuple[int, str] | None:
    values = (n.value for n in ast.walk(function) if isinstance(n, ast.Return) and n.value)
    return next(filter(None, (_made(value, function, module, depth) for value in values)), None)


def _made(
    value: ast.expr, scope: Function | ast.Module, module: ast.Module, depth: int = 0
) -> tuple[int, str] | None:
    """Follows local names and the module's own functions to the call that makes a value."""
    if isinstance(value, ast.Name):
        value = dict(bindings(scope.body)).get(value.id, value)
    if not isinstance(value, ast.Call) or depth > 3:
        return None
    called = ast.unparse(value.func)
    for node in module.body:
        if isinstance(node, ast.FunctionDef) and node.name == called:
            return _returned(node, module, depth + 1)
    # An engine's own retriever would leave out the rerankers that follow it.
    whole = any(keyword.arg == "node_postprocessors" for keyword in value.keywords)
    found = ((rank, "" if whole else way) for kind, rank, way in _MADE if kind.search(called))
    return next(found, None)
