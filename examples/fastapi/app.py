"""A search service that records its traffic. Run it with `uvicorn app:app`."""

import os
import re

import search
from fastapi import FastAPI

from rbot.recorder import Recorder

recorder = Recorder(
    os.environ.get("TRACES", ".rbot/traces"),
    sample=float(os.environ.get("SAMPLE", "1")),
    redact=lambda text: re.sub(r"\S+@\S+", "<email>", text),
)
candidates = recorder.stage("words", "source")(search.candidates)
rerank = recorder.stage("titles", "reranker")(search.rerank)

app = FastAPI()
app.add_middleware(recorder.asgi)


@app.get("/search")
def find(q: str, locale: str = "en") -> list[dict]:
    """A trace of its own, to give it a segment. FastAPI runs this one in a thread."""
    with recorder.trace(q, segments={"locale": locale}):
        return rerank(q, candidates(q))[:3]


@app.get("/suggest")
async def suggest(q: str) -> list[str]:
    """The middleware alone traces this one."""
    return [hit["id"] for hit in candidates(q)]
