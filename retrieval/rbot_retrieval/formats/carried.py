"""The corpus that a file of queries carries, as LlamaIndex's and SQuAD's do."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rbot_retrieval.formats.cells import columns_of, node_of, pools_of
from rbot_retrieval.formats.column_names import hints_of, words_of
from rbot_retrieval.formats.corpus import parse_document, read_corpus
from rbot_retrieval.formats.document_records import RECORD
from rbot_retrieval.formats.fields import error_at, located
from rbot_retrieval.formats.queries import Contents, SuiteFile
from rbot_retrieval.formats.readers import read_contents
from rbot_retrieval.formats.text import decoding, unix_lines
from rbot_retrieval.model.documents import NO_DOCUMENTS, Corpus, Document, Place
from rbot_retrieval.system import globs
from rbot_retrieval.system.digests import digest
from rbot_retrieval.system.workspace import Workspace


def read_documents(
    sources: Sequence[str],
    queries: str | None,
    workspace: Workspace,
    exclude: Sequence[str] = (),
    kept: Corpus = NO_DOCUMENTS,
    *,
    opted_in: bool = False,
) -> Corpus:
    """As `read_corpus`, where one of the sources may be the file of queries."""
    name = globs.tidy(queries or "\0")
    others = [source for source in sources if globs.tidy(source) != name]
    if len(others) == len(sources) or not (carried := carried_documents(name, workspace)):
        return read_corpus(sources, workspace, exclude, kept, opted_in=opted_in)
    rest = read_corpus(others, workspace, exclude, kept, opted_in=opted_in) if others else kept
    if twice := next((document.id for document in carried if document.id in rest), None):
        raise error_at(Place(name), f"the id {twice!r} names a document elsewhere too.")
    return Corpus([*carried, *rest], rest.warnings)


def carried_documents(name: str, workspace: Workspace, *, contexts: bool = True) -> list[Document]:
    """The documents beside the queries or, failing that, the contexts that the queries list."""
    with decoding(workspace.encoding):
        contents = read_contents(SuiteFile(workspace.path(name), name))
    place, listed = Place(name, 1), contents.documents
    if isinstance(listed, dict):
        listed = [
            {"id": doc, **(value if isinstance(value, dict) else {"text": value})}
            for doc, value in listed.items()
        ]
    with located(Place(name)):
        found = [parse_document(record, place) for record in listed or ()]
    found += () if found else _pooled(contents)
    found += _contexts(contents) if contexts and not found else ()
    return list({document.id: document for document in found}.values())


def _pooled(contents: Contents) -> Iterator[Document]:
    """The documents that each query lists, and of which it names the right ones."""
    pools = pools_of(columns_of(contents.records))
    texts: dict[str, dict[str, Place]] = defaultdict(dict)
    for fields, place in contents.records if pools else ():
        for node in (node for node in node_of(fields).walk() if node.column in pools):
            text = node.fields.get(RECORD.keys(node.fields).get("text", ""))
            for doc in node.cells.get(pools[node.column], ()) if isinstance(text, str) else ():
                texts[str(doc)].setdefault(
                    unix_lines(str(text)), place._replace(line=place.line or 1)
                )
    for doc, own in texts.items():
        yield Document(doc, "\n\n".join(own), source=next(iter(own.values())))


def _contexts(contents: Contents) -> Iterator[Document]:
    for fields, place in contents.records:
        for node in node_of(fields).walk():
            for column, values in node.cells.items():
                is_context = words_of(column) & {"context", "passage"}
                for text in values if is_context and hints_of(column).noun == "passage" else ():
                    if isinstance(text, str) and " " in text:
                        source = Place(place.path, place.line or 1)
                        yield Document(f"context-{digest(text)}", unix_lines(text), source=source)
