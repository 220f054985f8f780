from llama_index.core import StorageContext, load_index_from_storage
from llama_index.core.retrievers import BaseRetriever

from rag.embedding import WordVectors
from rag.settings import ROOT, SETTINGS


def get_retriever() -> BaseRetriever:
    storage = StorageContext.from_defaults(persist_dir=str(ROOT / SETTINGS["index"]["folder"]))
    index = load_index_from_storage(storage, embed_model=WordVectors())
    return index.as_retriever(similarity_top_k=SETTINGS["search"]["top_k"])
