"""Stages: the nodes of a pipeline."""

from __future__ import annotations

from rbot_retrieval.registry import Registry
from rbot_retrieval.stages.base import StageSpec

STAGES: Registry[type[StageSpec]] = Registry(
    "rbot.stages",
    {
        "bm25": "stages.bm25:Bm25",
        "dense": "dense.stage:Dense",
        "run": "stages.saved_run:SavedRun",
        "python": "stages.user_code:PythonCode",
        "command": "stages.user_code:Command",
        "http": "adapters.http:Http",
        "qdrant": "adapters.qdrant:Qdrant",
        "pgvector": "adapters.pgvector:Pgvector",
        "chroma": "adapters.chroma:Chroma",
        "rrf": "stages.fusion:ReciprocalRank",
        "weighted": "stages.fusion:Weighted",
        "rerank": "dense.rerank:Rerank",
        "filter": "stages.filter:Filter",
        "boost": "stages.boost:Boost",
        "transform": "stages.transform:Transform",
        "expand": "stages.expand:Expand",
        "router": "stages.router:Router",
    },
    StageSpec,
)
