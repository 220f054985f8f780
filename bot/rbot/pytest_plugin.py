"""The pytest plugin. Every suite loads it, so the rest of rbot is imported only by its fixture."""

from __future__ import annotations

from contextlib import chdir
from os import PathLike
from typing import TYPE_CHECKING, Protocol

import pytest

if TYPE_CHECKING:
    from rbot.api.outcomes import Outcome


class Check(Protocol):
    """The type of the `rbot_check` fixture."""

    def __call__(
        self,
        config: str | PathLike[str] | None = None,
        *,
        base: str | None = None,
        strict: bool = False,
        locked: bool = False,
    ) -> Outcome: ...


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("rbot").addoption(
        "--rbot-base", metavar="REF", help="the commit that the rbot_check fixture compares with"
    )


@pytest.fixture(scope="session")
def rbot_check(pytestconfig: pytest.Config) -> Check:
    """Call it to review the project as `rbot check` does. Paths are relative to the rootdir."""
    from rbot.api.reviews import check_project

    def check(
        config: str | PathLike[str] | None = None,
        *,
        base: str | None = None,
        strict: bool = False,
        locked: bool = False,
    ) -> Outcome:
        base = base or pytestconfig.getoption("rbot_base")
        with chdir(pytestconfig.rootpath):
            return check_project(config, base=base, strict=strict, locked=locked)

    return check
