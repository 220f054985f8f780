"""Read the documents, split and embed them, and persist the index."""

from pathlib import Path

from llama_index.core import SimpleDirectoryReader, VectorStoreIndex
from llama_index.core.node_parser import SentenceSplitter
from rag.embedding import WordVectors
from rag.settings import ROOT, SETTINGS


def main() -> None:
    pages = SimpleDirectoryReader(ROOT / "docs", recursive=True).load_data()
    for page in pages:
        # The reader embeds each file's absolute path, so results would differ between machines.
        page.metadata["file_path"] = str(Path(page.metadata["file_path"]).relative_to(ROOT))
    splitter = SentenceSplitter(
        chunk_size=SETTINGS["index"]["chunk_size"],
        chunk_overlap=SETTINGS["index"]["chunk_overlap"],
    )
    index = VectorStoreIndex.from_documents(
        pages, transformations=[splitter], embed_model=WordVectors()
    )
    index.storage_context.persist(ROOT / SETTINGS["index"]["folder"])
    print(f"Stored {len(index.docstore.docs)} chunks of {len(pages)} pages.")


if __name__ == "__main__":
    main()
