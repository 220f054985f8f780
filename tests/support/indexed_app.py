"""An app in the usual shape: a script writes an ignored index, and a retriever opens it."""

from support.repository import Repository
from support.retrievers import write_project

INGEST = """\
import json, os, pathlib

SIZE = 400
pages = {str(path): path.read_text() for path in sorted(pathlib.Path("docs").glob("*.md"))}
chunks = [
    {"doc": name, "text": text[at : at + SIZE]}
    for name, text in pages.items()
    for at in range(0, len(text), SIZE)
]
pathlib.Path("store").mkdir(exist_ok=True)
pathlib.Path("store/index.json").write_text(json.dumps(chunks))
with open(os.environ["BUILDS"], "a") as log:
    print(os.getcwd(), file=log)
"""
RETRIEVER = """\
import json
from rag import prompts

SKIP = int(open("settings.yaml").read().split(":")[1])
CHUNKS = json.load(open("store/index.json"))


def search(query, k):
    return sorted(CHUNKS, key=lambda chunk: query.split()[0] not in chunk["text"])[SKIP:][:k]
"""
BUILD = 'build = ["python", "ingest.py"]\n'
WATCH = 'watch = ["rag/**", "ingest.py", "settings.yaml"]\n'


def indexed_app(root, stage):
    """Nothing is committed. Each run of the script adds a line to the file that `BUILDS` names."""
    repository = write_project(Repository(root), stage=stage)
    (repository.root / "app.py").unlink()
    repository.replace("rbot.toml", "app.py:search", "rag/retriever.py:search")
    repository.write("ingest.py", INGEST)
    repository.write("rag/retriever.py", RETRIEVER)
    repository.write("rag/prompts.py", 'PROMPT = "Answer: {question}"\n')
    repository.write("settings.yaml", "skip: 0\n")
    repository.write(".gitignore", "__pycache__/\nstore/\n.env\nnode_modules/\n")
    return repository
