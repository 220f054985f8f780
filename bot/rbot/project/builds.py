"""Making a version's indexes in the copy, or taking them from the cache."""

from __future__ import annotations

import os
import posixpath
import shutil
import subprocess
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from rbot.project.inputs import is_runner_variable, is_workflow, names_in
from rbot.vcs.copies import Copy, is_env_file
from rbot.vcs.trees import from_folder
from rbot_retrieval.pipeline.built import BUILD_ID, BuiltStage, scripts_in
from rbot_retrieval.system import globs
from rbot_retrieval.system.digests import digest_of, file_digest
from rbot_retrieval.system.reads import ReadLog, Reads
from rbot_retrieval.system.workspace import Workspace
from rbot_retrieval.worker.builds import run_build
from rbot_retrieval.worker.programs import interpreter, shared_variables

MAX_KEPT, MAX_BYTES = 16, 4 << 30
_RECORD, _FILES = "build-1.json", "files"
# No native library opens these, so a Python build that was not seen to read one did not.
_READ_IN_PYTHON = (".py", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".j2", ".jinja", ".md")
_PACKAGE_LISTS = ("package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "go.sum")
_TASKS = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile"),
    **dict.fromkeys(("npm", "pnpm", "yarn"), ("package.json",)),
}
_LIST_PACKAGES = (
    "import os, sys; print(sys.version, sorted(name for folder in sys.path[1:] "
    "if os.path.isdir(folder) for name in os.listdir(folder) if name.endswith('.dist-info')))"
)


class Build(BaseModel):
    """What the build commands of one version did."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    id: str
    reads: Reads
    changes: tuple[str, ...]
    """The files and folders that the commands wrote or removed, from the top of the repository."""
    inputs: str
    """A hash of all that the commands depend on."""
    outputs: str = ""
    """A hash of the files that the cache keeps."""

    @property
    def left_an_index(self) -> bool:
        return any(not path.endswith(".log") for path in self.changes)


@dataclass(frozen=True)
class Builder:
    """Builds the version that the copy was just filled with."""

    copy: Copy
    workspace: Workspace
    stages: Mapping[str, BuiltStage]
    corpus: Sequence[str]
    is_own_file: Callable[[str], bool]

    def build(self) -> Build:
        """Raises `BuildError`."""
        for folder in self._caches:
            for entry in sorted(folder.glob(f"{self._recipe}-*")):
                if (found := self._restored(entry)) is not None:
                    return found
        build = self._run()
        # What a build put in a server may be gone by the next run. Unless it has a collection of
        # its own there, another version's build overwrites it even sooner.
        if self.copy.git.mentions(BUILD_ID):
            self._keep(build, self.copy.builds)
        elif build.left_an_index:
            self._keep(build, self._caches[-1])
        return build

    def forget_if_unused(self, build: Build, reads: Reads) -> None:
        """Drop a build whose stages opened none of its files: their index is somewhere else."""
        made = [*from_folder(build.changes, self._folder)]
        stages = self.stages.values()
        unseen = not reads.observed and any(stage.own_traits.user_code for stage in stages)
        if unseen or reads.spawned or any(stage.own_traits.index for stage in stages):
            return
        used = any(globs.matches(path, made) for path in reads.files | reads.folders)
        if not used and not self.copy.git.mentions(BUILD_ID):
            for folder in self._caches:
                shutil.rmtree(folder / f"{self._recipe}-{build.inputs}", ignore_errors=True)

    @property
    def _caches(self) -> list[Path]:
        """The one for this run, then the one that lasts, if there is one."""
        cache = self.workspace.cache
        return [self.copy.builds, *([] if cache is None else [cache / "builds"])]

    def _run(self) -> Build:
        build_id, log = digest_of([self._recipe, self._files]), ReadLog()
        workspace = replace(self.workspace, log=log, variables={BUILD_ID: build_id})
        commands = {(s.build, s.python): name for name, s in reversed([*self.stages.items()])}
        for name in (name for name in self.stages if name in commands.values()):
            run_build(name, self.stages[name], workspace)
        reads = log.reads(self._folder) | Reads(probed=frozenset(self._scripts))
        changes = tuple(self.copy.changes())
        return Build(id=build_id, reads=reads, changes=changes, inputs=self._inputs(reads))

    @property
    def _folder(self) -> str:
        return self.workspace.root.relative_to(self.copy.top).as_posix()

    @cached_property
    def _files(self) -> dict[str, str]:
        files = self.copy.files()
        names = {name: min(from_folder([name], self._folder)) for name in files}
        return {names[n]: files[n] for n in files if not self.is_own_file(names[n])}

    @cached_property
    def _recipe(self) -> str:
        """A hash of what a build depends on apart from files, such as the installed packages."""
        stages = self.stages.values()
        pythons = sorted({interpreter(stage.python, self.workspace) for stage in stages})
        run = partial(subprocess.run, env=shared_variables(), capture_output=True, check=False)
        packages = [run([python, "-c", _LIST_PACKAGES]).stdout for python in pythons]
        # A stand-in may differ only in the packages that it hides.
        stand_ins = dict(self.workspace.interpreters)
        settings = [(stage.build, stage.revision, stage.watch) for stage in stages]
        return digest_of([settings, packages, stand_ins, self.workspace.root], 16)

    def _inputs(self, reads: Reads) -> str:
        files, seen = self._files, reads.observed and not reads.spawned and self._is_python
        if all(stage.watch is not None for stage in self.stages.values()):
            named = [p for p in self._watched if not (seen and p.endswith(_READ_IN_PYTHON))]
            files = {p: files.get(p, "") for p in (*named, *self._always_read, *reads.files)}
        used = reads.variables if seen else reads.variables | self._named_variables
        variables = sorted(name for name in used if not is_runner_variable(name))
        listings = names_in(reads.folders, self._files)
        return digest_of([files, listings, {name: os.environ.get(name) for name in variables}], 32)

    @property
    def _is_python(self) -> bool:
        programs = ((stage.build or ("",))[0] for stage in self.stages.values())
        return all(Path(program).name.startswith("python") for program in programs)

    @cached_property
    def _watched(self) -> list[str]:
        patterns = [stage.watch or () for stage in self.stages.values()]
        return [path for path in self._files if any(globs.matches(path, p) for p in patterns)]

    @cached_property
    def _named_variables(self) -> set[str]:
        """The variables that are set and that some file names. Only Python's lookups are seen."""
        names = (f"-e{name}" for name in shared_variables() if len(name) > 1)
        return set((self.copy.git.attempt("grep", "--untracked", "-ohwIF", *names) or "").split())

    @cached_property
    def _scripts(self) -> list[str]:
        """The files that hold the commands. A shell or `make` reads them unseen."""
        commands = [stage.build or () for stage in self.stages.values()]
        names = [name for command in commands for name in scripts_in(command)]
        names += [name for command in commands for word in command for name in _TASKS.get(word, ())]
        return [name for name in names if name in self._files]

    @cached_property
    def _always_read(self) -> list[str]:
        return [
            path
            for path in self._files
            if globs.matches(path, self.corpus)
            or is_env_file(path)
            or is_workflow(path)
            or posixpath.basename(path) in _PACKAGE_LISTS
        ]

    def _restored(self, entry: Path) -> Build | None:
        """The entry's build, put into the copy, if it is whole and was made from the same."""
        try:
            build = Build.model_validate_json((entry / _RECORD).read_bytes())
            if build.inputs != self._inputs(build.reads) or build.outputs != _digest(
                entry / _FILES
            ):
                return None
            os.utime(entry)
        except (OSError, ValueError):
            return None
        _mirror(build.changes, entry / _FILES, self.copy.top)
        return build

    def _keep(self, build: Build, folder: Path) -> None:
        """The record is written last, so an entry that was cut short is a miss."""
        entry = folder / f"{self._recipe}-{build.inputs}"
        with suppress(OSError):
            shutil.rmtree(entry, ignore_errors=True)
            (entry / _FILES).mkdir(parents=True)
            _mirror(build.changes, self.copy.top, entry / _FILES)
            record = build.model_copy(update={"outputs": _digest(entry / _FILES)})
            (entry / _RECORD).write_text(record.model_dump_json(), "utf-8")
        with suppress(OSError):
            _trim(folder)


def _mirror(paths: Iterable[str], source: Path, target: Path) -> None:
    for path in paths:
        old, new = source / path, target / path
        if new.is_symlink() or new.is_file():
            new.unlink()
        new.parent.mkdir(parents=True, exist_ok=True)
        if old.is_dir() and not old.is_symlink():
            shutil.copytree(old, new, symlinks=True, dirs_exist_ok=True)
        elif os.path.lexists(old):
            shutil.copy2(old, new, follow_symlinks=False)


def _digest(folder: Path) -> str:
    return digest_of(
        {n: path.is_file() and file_digest(path) for n, path in globs.walk(folder, ".")}
    )


def _trim(folder: Path) -> None:
    """Remove the entries unused for longest. A base's and a head's stay, however large."""
    entries, total = sorted(folder.iterdir(), key=lambda entry: -entry.stat().st_mtime), 0
    for number, entry in enumerate(entries):
        total += sum(path.lstat().st_size for _, path in globs.walk(entry, "."))
        if number >= MAX_KEPT or (number >= 2 and total > MAX_BYTES):
            shutil.rmtree(entry, ignore_errors=True)
