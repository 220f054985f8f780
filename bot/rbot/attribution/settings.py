"""The changed settings, in groups that can each be taken from the base or from the head."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, combinations
from typing import Any

from rbot.config.file import ConfigFile
from rbot.config.keys import Key, Values, dotted, edited, flatten
from rbot.config.validation import DEFAULT_STAGES
from rbot.review.changes import pipeline_settings
from rbot_retrieval.system.errors import RbotError

Group = tuple[Key, ...]

CORPUS_KEYS: Group = (("corpus",), ("exclude",), ("documents",), ("encoding",))
TIMEOUTS = ("timeout", "startup_timeout")
_MAX_EXHAUSTIVE = 7


class SettingMixer:
    """Makes configs that are the head's, with some keys as the base has them."""

    def __init__(self, base: ConfigFile, head: ConfigFile, *, timeouts: bool = False) -> None:
        """With `timeouts`, a changed limit on time counts as a changed setting."""
        self.head = ConfigFile(head.name, _with_stages(head.values), head.text)
        values = _renamed(_with_stages(base.values), self.head.values)
        self.base = ConfigFile(base.name, values, base.text)
        """With a stage that the change renames under its new name."""
        self.old, self.new = flatten(self.base.values), flatten(self.head.values)
        old, new = pipeline_settings(self.base), pipeline_settings(self.head)
        self.changed = [key for key in {**new, **old} if old.get(key) != new.get(key)]
        if timeouts:
            limits = (key for key in self._differing(("stages",)) if key[2] in TIMEOUTS)
            self.changed += [key for key in limits if key not in self.changed]

    def reverting(self, keys: Iterable[Key]) -> ConfigFile:
        return self.head.with_edits({key: self.old.get(key) for key in keys})

    def groups(self) -> list[Group]:
        """Each key by itself, unless it is only valid with others."""
        units: dict[Key, Group] = {}
        for key in (key for key in self.changed if key not in CORPUS_KEYS):
            table = table_of(key)
            if self.is_whole(table):
                units[table] = self._differing(table)
            elif key == (*table, "type"):
                # Keys such as `timeout` move no result, but another type may not know them.
                units[key] = key, *(k for k in self._differing(table) if k not in self.changed)
            else:
                units[key] = (key,)
        groups = list(units.values())
        while (joined := self._inseparable(groups)) is not None:
            groups = [tuple(chain(*joined)), *(group for group in groups if group not in joined)]
        return groups

    def is_whole(self, table: Key) -> bool:
        """Whether the change adds or removes this stage, or the chunker."""
        return ((*table, "type") in self.old) != ((*table, "type") in self.new)

    def name(self, group: Group) -> str:
        keys = (key for key in self.changed if key in group)
        names = (dotted(table_of(key) if self.is_whole(table_of(key)) else key) for key in keys)
        return " + ".join(dict.fromkeys(names))

    def _differing(self, table: Key) -> Group:
        keys = (key for key in {**self.new, **self.old} if key[: len(table)] == table)
        return tuple(key for key in keys if self.old.get(key) != self.new.get(key))

    def _inseparable(self, groups: Sequence[Group]) -> tuple[Group, ...] | None:
        """Groups to join, so that one more mix is valid. None once all that were tried are."""
        invalid = next((mix for mix in _mixes(groups) if not self._is_valid(mix)), None)
        if invalid is None:
            return None
        rest = [group for group in groups if group not in invalid]
        for partners in (*combinations(rest, 1), *combinations(rest, 2), tuple(rest)):
            if partners and self._is_valid((*invalid, *partners)):
                table = table_of(partners[0][0])
                return min(invalid, key=lambda group: table_of(group[0]) != table), *partners
        return None

    def _is_valid(self, reverted: Iterable[Group]) -> bool:
        try:
            _ = self.reverting(chain(*reverted)).pipeline
        except RbotError:
            return False
        return True


def table_of(key: Key) -> Key:
    """The stage or the chunker that a key belongs to."""
    return key[:2] if key[0] == "stages" else key[:1]


def _mixes(groups: Sequence[Group]) -> Iterator[tuple[Group, ...]]:
    """The smallest first. Among many groups, a rarer clash is met as a mix that does not run."""
    count = len(groups)
    for size in range(1, count) if count <= _MAX_EXHAUSTIVE else (1, 2, count - 1):
        yield from combinations(groups, size)


def _with_stages(values: Values) -> dict[str, Any]:
    return {**values, "stages": values.get("stages") or DEFAULT_STAGES}


def _renamed(base: Values, head: Values) -> dict[str, Any]:
    """A stage is taken as renamed if it is the only one of its type to go, and one such comes."""
    old, new = base["stages"], head["stages"]

    def only_in(stages: Values, others: Values, kind: str) -> list[str]:
        return [name for name in stages if name not in others and stages[name]["type"] == kind]

    names = {}
    for kind in {stage["type"] for stage in old.values()}:
        gone, come = only_in(old, new, kind), only_in(new, old, kind)
        if len(gone) == len(come) == 1:
            names[gone[0]] = come[0]
    stages = {}
    for name, stage in old.items():
        inputs = [names.get(each, each) for each in stage.get("inputs", ())]
        stages[names.get(name, name)] = edited(stage, {("inputs",): inputs} if inputs else {})
    renamed = {**base, "stages": stages}
    try:
        # Other keys may name a stage too, as a router's rules do.
        _ = ConfigFile("", renamed).pipeline
    except RbotError:
        return dict(base)
    return renamed
