"""Split the documents, embed them and store them in Chroma."""

from langchain_core.documents import Document
from langchain_text_splitters import RecursiveCharacterTextSplitter
from rag.settings import ROOT, SETTINGS
from rag.store import open_store


def main() -> None:
    pages = [
        Document(path.read_text(encoding="utf-8"), metadata={"source": str(path.relative_to(ROOT))})
        for path in sorted((ROOT / "docs").rglob("*.md"))
    ]
    splitter = RecursiveCharacterTextSplitter(
        chunk_size=SETTINGS["index"]["chunk_size"],
        chunk_overlap=SETTINGS["index"]["chunk_overlap"],
    )
    # A passage that several pages repeat is stored once, or Chroma would pick one by chance.
    chunks = list({each.page_content: each for each in splitter.split_documents(pages)}.values())
    store = open_store()
    store.reset_collection()
    store.add_documents(chunks)
    print(f"Stored {len(chunks)} chunks of {len(pages)} pages.")


if __name__ == "__main__":
    main()
