"""What a reader sees of an HTML page."""

from __future__ import annotations

from html.parser import HTMLParser
from typing import NamedTuple

_UNSEEN = frozenset({"script", "style", "template", "noscript", "svg", "title"})
_VOID = frozenset({"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta"})
# Where an end tag may be left out, nothing tells where a hidden element stops.
_OPTIONAL_END = frozenset({"p", "li", "dt", "dd", "tr", "td", "th", "option", "source", "wbr"})
_BREAKS = {
    **dict.fromkeys(("td", "th", "option", "button"), " "),
    **dict.fromkeys(("br", "li", "tr", "dt", "dd", "caption", "figcaption", "summary"), "\n"),
    **dict.fromkeys(("p", "div", "pre", "blockquote", "table", "ul", "ol", "dl", "hr"), "\n\n"),
    **dict.fromkeys(("section", "article", "aside", "header", "footer", "nav", "main"), "\n\n"),
    **dict.fromkeys(("h1", "h2", "h3", "h4", "h5", "h6", "figure", "details", "form"), "\n\n"),
}


class Page(NamedTuple):
    text: str
    title: str
    line_marks: tuple[tuple[int, int], ...]
    """Rising pairs of an offset in the text and the line of the markup that it came from."""


def visible_text(html: str) -> Page:
    """A page's text, with a blank line between blocks and no scripts, styles or hidden parts."""
    parser = _TextParser()
    # The standard parser raises on marked sections that browsers take for comments.
    parser.feed(html.replace("<![", "<!-["))
    parser.close()
    return Page("".join(parser.parts), " ".join(parser.title.split()), tuple(parser.marks))


class _TextParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self.marks: list[tuple[int, int]] = []
        self.title = ""
        self._length = 0
        self._gap = ""
        self._unseen: list[str] = []
        self._preformatted = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._unseen:
            if tag == self._unseen[0]:
                self._unseen.append(tag)
        elif tag in _UNSEEN or ("hidden" in dict(attrs) and tag not in _VOID | _OPTIONAL_END):
            self._unseen.append(tag)
        else:
            self._preformatted += tag == "pre"
            self._separate(_BREAKS.get(tag, ""))

    def handle_endtag(self, tag: str) -> None:
        if not self._unseen:
            self._preformatted = max(0, self._preformatted - (tag == "pre"))
            self._separate(_BREAKS.get(tag, ""))
        elif tag == self._unseen[0]:
            self._unseen.pop()

    def handle_data(self, data: str) -> None:
        if self._unseen:
            if self._unseen[0] == "title":
                self.title += data
            return
        for index, line in enumerate(data.split("\n")):
            number = self.getpos()[0] + index
            if self._preformatted:
                self._write(f"\n{line}" if index and not self._gap else line, number)
                continue
            if index or line[:1].isspace():
                self._separate(" ")
            self._write(" ".join(line.split()), number)
            if line[-1:].isspace():
                self._separate(" ")

    def _separate(self, gap: str) -> None:
        self._gap = max(self._gap, gap, key=("", " ", "\n", "\n\n").index)

    def _write(self, text: str, line: int) -> None:
        if not text:
            return
        gap = self._gap if self.parts else ""
        if not self.marks or self.marks[-1][1] != line:
            self.marks.append((self._length + len(gap), line))
        self.parts += (gap, text)
        self._length += len(gap) + len(text)
        self._gap = ""
