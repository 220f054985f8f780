"""One small library, put into every kind of store. Each function gives its stage's settings."""

import json
import operator
import sys
from datetime import UTC, datetime

import numpy as np

from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.stages import STAGES
from rbot_retrieval.stages.dense.hashing import hashed
from support.pipelines import run_pipeline, write

DIMENSIONS = 256
MODEL = {"model": "hashing", "dimensions": DIMENSIONS}
HOSTILE = """it's "100%" %s ${HOME} {{k}} \\ ; -- é 日本"""

_DOCUMENTS = {
    "billing.md": (
        ["Refund policy: annual plans", "Refund policy for monthly plans is stricter overall"],
        {"team": "sales", "year": 2023, "public": True, "tags": ["money", "legal"]},
    ),
    "travel.md": (
        ["Travel policy: book trains early and claim every refund afterwards", "Shared footer"],
        {"team": "people", "year": 2024, "public": False, "tags": ["money"]},
    ),
    "parking.md": (
        ["Parking policy", "Shared footer"],
        {"team": HOSTILE, "year": 2025, "public": True, "tags": ["cars"]},
    ),
    "notes é.md": (["Loose notes 🙂 about one policy that nobody remembers writing down"], {}),
}


def _chunks():
    for doc, (texts, metadata) in _DOCUMENTS.items():
        dated = {"timestamp": f"{metadata['year']}-06-01T00:00:00Z"} if metadata else {}
        for text in texts:
            start = "\n\n".join(texts).index(text)
            yield {"doc": doc, "text": text, "start": start, "metadata": metadata | dated}


CORPUS = Corpus(Document(doc, "\n\n".join(texts)) for doc, (texts, _) in _DOCUMENTS.items())
CHUNKS = list(_chunks())
VECTORS = hashed([chunk["text"] for chunk in CHUNKS], DIMENSIONS)


def nearest(query):
    """Every chunk with its similarity, best first, by plain arithmetic."""
    scores = VECTORS.astype(float) @ hashed([query], DIMENSIONS)[0]
    return [(CHUNKS[row], scores[row]) for row in np.argsort(-scores, kind="stable")]


def search(settings, where, queries, k=3, corpus=CORPUS):
    """The run of a pipeline that is this one stage."""
    stage = STAGES[settings["type"]](**settings)
    return run_pipeline(f"k = {k}", where, queries, corpus, store=stage)


def fill_qdrant(client, distance="Cosine", name="library", vector=None):
    from qdrant_client import models

    settings = models.VectorParams(size=DIMENSIONS, distance=distance)
    client.create_collection(name, {vector: settings} if vector else settings)
    points = [
        models.PointStruct(id=row, vector={vector: each} if vector else each, payload=CHUNKS[row])
        for row, each in enumerate(VECTORS.tolist())
    ]
    client.upsert(name, points)


def qdrant_folder(root, **options):
    from qdrant_client import QdrantClient

    client = QdrantClient(path=str(root / "qdrant"))
    fill_qdrant(client, **options)
    client.close()
    return {"type": "qdrant", "path": "qdrant", "collection": "library", **MODEL}


def qdrant_api():
    """A handler for the three calls of Qdrant's REST API, answered by its local engine."""
    from qdrant_client import QdrantClient, models

    engine = QdrantClient(":memory:")
    fill_qdrant(engine)

    def answer(request):
        if request.path.endswith("/points/query"):
            asked = models.QueryRequest.model_validate(request.json)
            result = engine.query_points(
                "library", asked.query, query_filter=asked.filter, limit=asked.limit
            )
        elif request.path.endswith("/points/scroll"):
            result = models.ScrollResult(points=engine.scroll("library", limit=1)[0])
        else:
            result = engine.get_collection("library")
        return {"status": "ok", "time": 0, "result": result.model_dump(mode="json")}

    return answer


def fill_chroma(client, space="cosine"):
    def flat(chunk):
        metadata = {"doc": chunk["doc"], "start": chunk["start"], **chunk["metadata"]}
        if "year" in metadata:
            metadata["timestamp"] = datetime(metadata["year"], 6, 1, tzinfo=UTC).timestamp()
        return metadata

    collection = client.create_collection(
        "library", configuration={"hnsw": {"space": space}}, embedding_function=None
    )
    collection.add(
        ids=[f"row-{row}" for row in range(len(CHUNKS))],
        embeddings=VECTORS,
        documents=[chunk["text"] for chunk in CHUNKS],
        metadatas=list(map(flat, CHUNKS)),
    )
    client.close()


def chroma_folder(root, space="cosine"):
    import chromadb

    quiet = chromadb.Settings(anonymized_telemetry=False)
    fill_chroma(chromadb.PersistentClient(root / "chroma", quiet), space)
    return {"type": "chroma", "path": "chroma", "collection": "library", **MODEL}


def postgres_tables(url):
    """`nested` holds the metadata as JSON, and the view `flat` as columns."""
    import psycopg

    with psycopg.connect(url) as connection:
        connection.execute(
            "CREATE TABLE nested (id uuid DEFAULT gen_random_uuid(), doc text, text text, "
            f"start int, metadata jsonb, embedding vector({DIMENSIONS}))"
        )
        for chunk, vector in zip(CHUNKS, VECTORS.tolist(), strict=True):
            connection.execute(
                "INSERT INTO nested VALUES (DEFAULT, %s, %s, %s, %s, %s)",
                [
                    chunk["doc"],
                    chunk["text"],
                    chunk["start"],
                    json.dumps(chunk["metadata"]),
                    str(vector),
                ],
            )
        connection.execute(
            "CREATE VIEW flat AS SELECT doc, text, start, embedding, m.* FROM nested, "
            "jsonb_to_record(metadata) "
            "AS m(team text, year int, public bool, tags text[], timestamp timestamptz)"
        )


def search_service(request):
    """A handler that takes rbot's own filter language, as a team's service might."""

    def meets(chunk, field, test):
        held = chunk["doc"] if field == "doc" else chunk["metadata"].get(field)
        items = held if isinstance(held, list) else [] if held is None else [held]
        if not isinstance(test, dict):
            test = {"in": test if isinstance(test, list) else [test]}
        return all(
            value not in items
            if op == "ne"
            else any(item in value if op == "in" else _ORDERS[op](item, value) for item in items)
            for op, value in test.items()
        )

    asked = request.json
    found = [
        {**chunk, "score": score}
        for chunk, score in nearest(asked["q"])
        if all(meets(chunk, *each) for each in asked["where"].items())
    ]
    return {"results": found[: asked["n"]]}


_ORDERS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
SERVICE_BODY = {"q": "{{query}}", "n": "{{k}}", "where": "{{filters}}"}

_EMBED = f"""
import json
from pathlib import Path
from rbot_retrieval.stages.dense.hashing import hashed

CHUNKS = json.loads(Path("chunks.json").read_text())

def embed(text):
    return hashed([text], {DIMENSIONS})[0].tolist()
"""
_LANGCHAIN = """
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.vectorstores import InMemoryVectorStore

class Hashed(Embeddings):
    def embed_documents(self, texts):
        return [embed(text) for text in texts]

    def embed_query(self, text):
        return embed(text)

documents = [
    Document(c["text"], metadata={"source": c["doc"], "start_index": c["start"], **c["metadata"]})
    for c in CHUNKS
]
retriever = InMemoryVectorStore.from_documents(documents, Hashed()).as_retriever(
    search_kwargs={"k": 20}
)
"""
_LLAMA_INDEX = """
from llama_index.core import VectorStoreIndex
from llama_index.core.embeddings import MockEmbedding
from llama_index.core.schema import TextNode

class Hashed(MockEmbedding):
    def _get_query_embedding(self, query):
        return embed(query)

nodes = [
    TextNode(
        text=c["text"],
        start_char_idx=c["start"],
        embedding=embed(c["text"]),
        metadata={"file_path": c["doc"], **c["metadata"]},
    )
    for c in CHUNKS
]
retriever = VectorStoreIndex(nodes, embed_model=Hashed(1)).as_retriever(similarity_top_k=20)
"""


def framework(root, name):
    code = {"langchain": _LANGCHAIN, "llamaindex": _LLAMA_INDEX}[name]
    write(root, {"app.py": _EMBED + code, "chunks.json": json.dumps(CHUNKS)})
    return {"type": "python", "target": "app.py:retriever", "python": sys.executable}
