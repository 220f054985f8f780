"""Stages: the nodes of a pipeline."""

from __future__ import annotations

from rbot_retrieval.pipeline.stage import StageSpec
from rbot_retrieval.system.registry import Registry

STAGES: Registry[type[StageSpec]] = Registry(
    "rbot.stages",
    {
        "bm25": "stages.bm25:Bm25",
        "dense": "stages.dense.stage:Dense",
        "run": "stages.saved_run:SavedRun",
        "python": "stages.user_code:PythonCode",
        "command": "stages.user_code:Command",
        "http": "stages.adapters.http:Http",
        "qdrant": "stages.adapters.qdrant:Qdrant",
        "pgvector": "stages.adapters.pgvector:Pgvector",
        "chroma": "stages.adapters.chroma:Chroma",
        "rrf": "stages.fusion:ReciprocalRank",
        "weighted": "stages.fusion:Weighted",
        "rerank": "stages.dense.rerank:Rerank",
        "filter": "stages.hit_rules:Filter",
        "boost": "stages.hit_rules:Boost",
        "transform": "stages.query_rules:Transform",
        "expand": "stages.expand:Expand",
        "router": "stages.query_rules:Router",
    },
    StageSpec,
)
