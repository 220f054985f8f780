"""The roles that a file's columns can have, and the config's `[fields]`, which names them."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal, NamedTuple, get_args

from pydantic import BeforeValidator

from rbot_retrieval.formats.cells import Column
from rbot_retrieval.system.settings import Settings

Role = Literal[
    "id", "text", "stratum", "doc", "quote", "chunk", "page", "section", "grade", "answer", "ignore"
]
TARGETS: tuple[Role, ...] = ("doc", "quote", "chunk", "page", "section")
Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]


class FieldSettings(Settings):
    """Which column of the queries and labels holds what, where rbot cannot tell."""

    text: str | None = None
    """The column of the queries' text. A dot leads into a nested object, as in `inputs.query`."""
    id: str | None = None
    """The column of the queries' ids."""
    stratum: str | None = None
    """The column of the queries' groups."""
    doc: Names = ()
    """The columns that name the answering documents, by id, path, title or URL."""
    quote: Names = ()
    """The columns of passages that answer."""
    chunk: Names = ()
    """The columns of the answering chunks' ids."""
    page: Names = ()
    """The columns of the answering pages' numbers."""
    section: Names = ()
    """The columns of the headings that the answers stand under."""
    grade: Names = ()
    """The column of the labels' grades. Of several, the mean counts."""
    answer: Names = ()
    """The columns of expected answers, from which `rbot labels review` proposes labels."""
    ignore: Names = ()
    """Columns that are not to be read, whatever their names and values."""

    @classmethod
    def giving(cls, roles: Mapping[str, Role]) -> FieldSettings:
        return cls.model_validate(tomllib.loads("\n".join(setting_lines(roles))))

    def roles(self) -> dict[str, Role]:
        """The role of each column that is named. Any other role comes before `ignore`."""
        named = ((role, getattr(self, role) or ()) for role in reversed(get_args(Role)))
        return {n: role for role, v in named for n in ([v] if isinstance(v, str) else v)}


class Guess(NamedTuple):
    role: Role
    doubt: str | None = None
    """Why the column is not read in that role."""
    is_sure: bool = False
    """Whether its values alone would have it read."""
    fit: Literal["none", "loose", "groups", "words"] | None = None
    """What reading it would find: nothing, things by their names, groups, or mere words."""


@dataclass(slots=True)
class Layout:
    """The columns of one file."""

    columns: dict[str, Column]
    roles: dict[str, Role] = field(default_factory=dict)
    own: set[str] = field(default_factory=set)
    """The columns that have one of rbot's names, and hold what that name means."""
    recognised: dict[str, Role] = field(default_factory=dict)
    doubts: dict[str, Guess] = field(default_factory=dict)

    def having(self, *roles: Role) -> list[str]:
        return [name for name, role in self.roles.items() if role in roles]

    @property
    def free(self) -> list[Column]:
        return [c for name, c in self.columns.items() if name not in self.roles and c.values]

    @property
    def is_plain(self) -> bool:
        """Whether each record is in rbot's own form."""
        return all(name in self.own or role == "answer" for name, role in self.roles.items())

    @property
    def settings(self) -> dict[str, Role]:
        """What `[fields]` must say to give the recognised roles, and keep the others."""
        kinds = set(self.recognised.values())
        return {
            name: role
            for name, role in self.roles.items()
            if role in kinds and (name in self.recognised or self.columns[name].values)
        }

    def recognise(self, name: str, role: Role) -> None:
        self.roles[name] = self.recognised[name] = role
        self.own.discard(name)


def setting_lines(roles: Mapping[str, Role]) -> list[str]:
    """The lines of `[fields]` that give these roles."""
    names = {role: [n for n, own in roles.items() if own == role] for role in get_args(Role)}
    return [
        f"{role} = {json.dumps(own if len(own) > 1 else own[0], ensure_ascii=False)}"
        for role, own in names.items()
        if own
    ]
