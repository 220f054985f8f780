from rag.settings import SETTINGS
from rag.store import open_store

retriever = open_store().as_retriever(search_kwargs={"k": SETTINGS["search"]["k"]})
