"""One of each thing that a plug-in can add to rbot."""

import json
import re
from collections import Counter

from rbot.plugins import Document, Label, LightStage, Query, Reply, SizedChunker, SuiteReader


class PerDocument(LightStage):
    """Keeps only the best hits of each document."""

    ROLE = "filter"

    most: int = 1

    def answer(self, request, context):
        seen, kept = Counter(), []
        for hit in request.inputs[0]:
            seen[hit.doc] += 1
            if seen[hit.doc] <= self.most:
                kept.append(hit)
        return Reply(tuple(kept))


class Lines(SizedChunker):
    """A chunk for each line, and several for one that is longer than `size`."""

    def spans(self, text):
        return [line.span() for line in re.finditer(f".{{1,{self.size}}}", text)]


def top_heavy(tally, k):
    """1 for an answer at the top, and half as much for each rank further down."""
    ranks = tally.positive_ranks(k)
    return 0.5 ** (ranks[0] - 1) if ranks else 0.0


def read_notebook(file):
    """The Markdown cells of a Jupyter notebook."""
    cells = json.loads(file.text())["cells"]
    prose = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown"]
    yield Document(file.id, "\n\n".join(prose))


class Faq(SuiteReader):
    """Lines of `question => document: quote`, below a first line of `FAQ`."""

    def recognises(self, path):
        with path.open("rb") as file:
            return file.readline(8).strip() == b"FAQ"

    def rows(self, path):
        for question, doc, quote in re.findall(r"(.+?) => (.+?): (.+)", path.read_text("utf-8")):
            yield Query(id=question, text=question, labels=(Label(doc=doc, quote=quote),))
