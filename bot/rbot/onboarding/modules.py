"""A project's Python modules, parsed and never run."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath

Function = ast.FunctionDef | ast.AsyncFunctionDef

_TEST = re.compile(r"(^|/)(tests?/|test_|conftest\.py)")
_LARGEST = 1_000_000


class Modules:
    """The modules among a folder's files, but for tests. Each is parsed on first use."""

    def __init__(self, folder: Path, files: Sequence[str]) -> None:
        self.folder = folder
        self._trees: dict[str, ast.Module | None] = dict.fromkeys(
            name for name in files if name.endswith(".py") and not _TEST.search(name)
        )

    def __getitem__(self, name: str) -> ast.Module:
        """The module's syntax tree, which is empty if the file is not valid Python."""
        if (tree := self._trees[name]) is None:
            try:
                with warnings.catch_warnings(action="ignore"):
                    tree = ast.parse(self._source(name))
            except (SyntaxError, ValueError, RecursionError):
                tree = ast.Module([], [])
            self._trees[name] = tree
        return tree

    def matching(self, pattern: re.Pattern[bytes]) -> list[str]:
        """The modules whose path or text has a match, so that only those need parsing."""
        return [n for n in self._trees if pattern.search(f"{n}\n".encode() + self._source(n))]

    def reached(self, starts: Iterable[str]) -> list[str]:
        """These modules and all of the project's that they import, the nearest first."""
        names = [name for name in dict.fromkeys(starts) if name in self._trees]
        for name in names:
            names += sorted(self.imported(name).difference(names))
        return names

    def imported(self, name: str) -> set[str]:
        """The project's modules that the named module plainly imports."""
        above = PurePosixPath(name).parents
        return {
            path
            for level, module in imports(self[name])
            for top in (above[level - 1 : level] if level else [*above, PurePosixPath("src")])
            for stem in [top.joinpath(*module.split("."))]
            for path in (f"{stem}.py", f"{stem}/__init__.py")
            if path in self._trees
        }

    def named(self, dotted: str) -> list[str]:
        """The files that a path or a module's dotted name may stand for."""
        stem = dotted.removeprefix("./").removesuffix(".py").replace(".", "/")
        ends = (".py", "/__init__.py", "/__main__.py")
        paths = (f"{top}{stem}{end}" for top in ("", "src/") for end in ends)
        return [path for path in paths if path in self._trees]

    def _source(self, name: str) -> bytes:
        path = self.folder / name
        try:
            return path.read_bytes() if path.stat().st_size <= _LARGEST else b""
        except OSError:
            return b""


def imports(module: ast.Module) -> Iterator[tuple[int, str]]:
    """The leading dots and the dotted name of all that a module may import."""
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.level, node.module or ""
            yield from ((node.level, f"{node.module or ''}.{alias.name}") for alias in node.names)


def calls(tree: ast.AST) -> Iterator[tuple[str, ast.Call]]:
    """Each call in a tree, with the text of what is called."""
    return ((ast.unparse(n.func), n) for n in ast.walk(tree) if isinstance(n, ast.Call))


def bindings(nodes: Iterable[ast.AST]) -> Iterator[tuple[str, ast.expr]]:
    """Each name that is given a value: by assignment, default, keyword or a dictionary's key."""
    for node in nodes:
        match node:
            case (
                ast.Assign([ast.Name(name) | ast.Attribute(attr=name)], value)
                | ast.AnnAssign(ast.Name(name), _, ast.expr() as value)
                | ast.keyword(str(name), value)
            ):
                yield name, value
            case ast.Dict(keys, values):
                pairs = zip(keys, values, strict=True)
                yield from ((str(k.value), v) for k, v in pairs if isinstance(k, ast.Constant))
            case ast.arguments():
                given = [
                    *zip(node.args[::-1], node.defaults[::-1], strict=False),
                    *zip(node.kwonlyargs, node.kw_defaults, strict=True),
                ]
                yield from ((argument.arg, default) for argument, default in given if default)
