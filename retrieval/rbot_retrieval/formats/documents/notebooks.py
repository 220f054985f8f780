"""The cells of a Jupyter notebook."""

from __future__ import annotations

import json

from rbot_retrieval.formats.corpus import CorpusFile
from rbot_retrieval.formats.documents.extraction import Extracted, extracted, within_limit
from rbot_retrieval.formats.text import read_text
from rbot_retrieval.model.documents import Document


def read_notebook(file: CorpusFile) -> list[Document]:
    return extracted(file, None, _cells)


def _cells(file: CorpusFile) -> Extracted:
    """Outputs are left out, so that running a notebook again changes no document."""
    cells = json.loads(read_text(file.path, file.name))["cells"]
    sources = ("".join(cell["source"]) for cell in cells)
    return Extracted(within_limit(filter(str.strip, sources), file))
