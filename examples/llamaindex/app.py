"""A LlamaIndex retriever. It knows nothing of rbot."""

import re
import zlib

from llama_index.core import SimpleDirectoryReader, VectorStoreIndex
from llama_index.core.embeddings import BaseEmbedding
from llama_index.core.node_parser import TokenTextSplitter


def embed(text: str) -> list[float]:
    """Word counts stand in for a model, so that this runs with no key and no download."""
    vector = [0.0] * 512
    for word in re.findall(r"\w{4,}", text.lower()):
        vector[zlib.crc32(word.encode()) % len(vector)] += 1
    return vector


class WordCounts(BaseEmbedding):
    def _get_text_embedding(self, text: str) -> list[float]:
        return embed(text)

    def _get_query_embedding(self, query: str) -> list[float]:
        return embed(query)

    async def _aget_query_embedding(self, query: str) -> list[float]:
        return embed(query)


documents = SimpleDirectoryReader("docs").load_data()
for document in documents:
    # An absolute path in the embedded text would make results differ between machines.
    document.excluded_embed_metadata_keys.append("file_path")
    document.excluded_llm_metadata_keys.append("file_path")
splitter = TokenTextSplitter(
    chunk_size=34, chunk_overlap=0, separator="\n\n", backup_separators=[" "]
)
index = VectorStoreIndex(splitter.get_nodes_from_documents(documents), embed_model=WordCounts())
retriever = index.as_retriever(similarity_top_k=2)
