from chromadb.config import Settings
from langchain_chroma import Chroma
from langchain_core.embeddings import Embeddings
from word_vectors import embed

from rag.settings import ROOT, SETTINGS


class WordVectors(Embeddings):
    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [embed(text) for text in texts]

    def embed_query(self, text: str) -> list[float]:
        return embed(text)


def open_store() -> Chroma:
    return Chroma(
        collection_name="handbook",
        embedding_function=WordVectors(),
        persist_directory=str(ROOT / SETTINGS["index"]["folder"]),
        client_settings=Settings(anonymized_telemetry=False, is_persistent=True),
        # Chroma searches approximately. A wide search keeps its hits steadier between builds.
        collection_configuration={"hnsw": {"ef_search": 1000, "max_neighbors": 128}},
    )
