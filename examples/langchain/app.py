"""A LangChain retriever. It knows nothing of rbot."""

import re
import zlib
from pathlib import Path

from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_text_splitters import RecursiveCharacterTextSplitter


def embed(text: str) -> list[float]:
    """Word counts stand in for a model, so that this runs with no key and no download."""
    vector = [0.0] * 512
    for word in re.findall(r"\w{4,}", text.lower()):
        vector[zlib.crc32(word.encode()) % len(vector)] += 1
    return vector


class WordCounts(Embeddings):
    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [embed(text) for text in texts]

    def embed_query(self, text: str) -> list[float]:
        return embed(text)


documents = [
    Document(path.read_text(encoding="utf-8"), metadata={"source": str(path)})
    for path in sorted(Path("docs").glob("*.md"))
]
splitter = RecursiveCharacterTextSplitter(chunk_size=120, chunk_overlap=0, add_start_index=True)
store = InMemoryVectorStore.from_documents(splitter.split_documents(documents), WordCounts())
retriever = store.as_retriever(search_kwargs={"k": 2})
