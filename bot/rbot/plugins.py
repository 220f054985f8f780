"""All that a plug-in may import. Each name is loaded on first use."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rbot_analyzers.scoring.metrics import Tally
    from rbot_retrieval.chunking.sized import SizedChunker
    from rbot_retrieval.formats.corpus import CorpusFile
    from rbot_retrieval.formats.readers import SuiteReader
    from rbot_retrieval.model.documents import Document
    from rbot_retrieval.model.runs import Hit
    from rbot_retrieval.model.suite import Label, Query
    from rbot_retrieval.pipeline.parts import Traits
    from rbot_retrieval.pipeline.stage import Reply, Request, Stage, StageContext, StageSpec
    from rbot_retrieval.stages.light import LightStage
    from rbot_retrieval.system.errors import RbotError

__all__ = [
    "CorpusFile",
    "Document",
    "Hit",
    "Label",
    "LightStage",
    "Query",
    "RbotError",
    "Reply",
    "Request",
    "SizedChunker",
    "Stage",
    "StageContext",
    "StageSpec",
    "SuiteReader",
    "Tally",
    "Traits",
]

_MODULES = {
    "rbot_analyzers.scoring.metrics": ("Tally",),
    "rbot_retrieval.chunking.sized": ("SizedChunker",),
    "rbot_retrieval.model.documents": ("Document",),
    "rbot_retrieval.system.errors": ("RbotError",),
    "rbot_retrieval.formats.corpus": ("CorpusFile",),
    "rbot_retrieval.formats.readers": ("SuiteReader",),
    "rbot_retrieval.pipeline.parts": ("Traits",),
    "rbot_retrieval.model.suite": ("Label", "Query"),
    "rbot_retrieval.model.runs": ("Hit",),
    "rbot_retrieval.pipeline.stage": ("Reply", "Request", "Stage", "StageContext", "StageSpec"),
    "rbot_retrieval.stages.light": ("LightStage",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(module), name)
        raise AttributeError(f"module 'rbot.plugins' has no attribute {name!r}")
