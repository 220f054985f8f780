"""How many sentences of a manual's HTML hold as quote labels on its PDF.

It needs Debian's package `debian-reference-en`, or that package's folder as its argument.
"""

from __future__ import annotations

import html
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import report

from rbot_analyzers.anchors.labels import Anchors
from rbot_retrieval.formats.corpus import read_corpus
from rbot_retrieval.model.suite import Label
from rbot_retrieval.system.workspace import Workspace

PDF = "debian-reference.en.pdf"
FEWEST_WORDS = 5


def sentences(folder: Path) -> list[str]:
    """Those of every paragraph, cut by a rule that knows nothing of rbot's."""
    pages = (page.read_text("utf-8") for page in sorted(folder.glob("*.en.html")))
    paragraphs = (each for page in pages for each in re.findall(r"(?s)<p>(.*?)</p>", page))
    texts = (" ".join(html.unescape(re.sub("<[^>]*>", "", each)).split()) for each in paragraphs)
    cut = (each for text in texts for each in re.split(r"(?<=[.!?]) (?=[A-Z])", text))
    return [each for each in cut if len(each.split()) >= FEWEST_WORDS]


def main(folder: Path) -> None:
    if not (folder / PDF).is_file():
        print("skipped: install Debian's package debian-reference-en")
        return
    with TemporaryDirectory() as scratch:
        (Path(scratch) / PDF).write_bytes((folder / PDF).read_bytes())
        anchors = Anchors(read_corpus([PDF], Workspace(Path(scratch))))
    quotes = sentences(folder)
    lost = [each for each in quotes if anchors.of(Label(quote=each)).status != "valid"]
    print(*lost, sep="\n", file=sys.stderr)
    found = len(quotes) - len(lost)
    work, detail = "Sentences of the HTML found in the PDF", f"{found:,} of {len(quotes):,}"
    report(work, found / len(quotes), at_least=0.95, detail=detail)


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "/usr/share/debian-reference"))
