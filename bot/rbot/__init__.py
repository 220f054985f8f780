"""rbot, the review bot for retrieval.

These names are the public API, beside `rbot.recorder`. Each is imported on first use, so that
importing the package costs a server or a test suite nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from rbot.version import __version__

if TYPE_CHECKING:
    from rbot.api.datasets import Dataset
    from rbot.api.evaluations import Evaluation, evaluate
    from rbot.api.outcomes import Outcome, assert_passes
    from rbot.api.reviews import check_project, compare
    from rbot.api.values import gate
    from rbot_analyzers.summaries.measures import Estimate
    from rbot_retrieval.system.errors import RbotError

__all__ = [
    "Dataset",
    "Estimate",
    "Evaluation",
    "Outcome",
    "RbotError",
    "__version__",
    "assert_passes",
    "check_project",
    "compare",
    "evaluate",
    "gate",
]

_MODULES = {
    "Dataset": "rbot.api.datasets",
    "Estimate": "rbot_analyzers.summaries.measures",
    "Evaluation": "rbot.api.evaluations",
    "Outcome": "rbot.api.outcomes",
    "RbotError": "rbot_retrieval.system.errors",
    "assert_passes": "rbot.api.outcomes",
    "check_project": "rbot.api.reviews",
    "compare": "rbot.api.reviews",
    "evaluate": "rbot.api.evaluations",
    "gate": "rbot.api.values",
}

# Hidden from type checkers, which would otherwise accept any misspelled name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'rbot' has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)

    def __dir__() -> list[str]:
        return list(__all__)
