"""Built pages, read without a browser and by other means than the site's own."""

import base64
import gzip
import json
import re
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self._text, self._inside = [], [], None
        self.feed(html)

    @classmethod
    def at(cls, path):
        return cls(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        self._inside = tag

    def handle_endtag(self, tag):
        self._inside = None

    def handle_data(self, data):
        if self._inside not in ("script", "style"):
            self._text.append(data)

    @property
    def text(self):
        return " ".join("".join(self._text).split())

    @property
    def addresses(self):
        return [a[key] for _, a in self.elements for key in ("href", "src") if a.get(key)]

    def all(self, tag):
        return [attributes for name, attributes in self.elements if name == tag]


def contents(site):
    files = (path for path in Path(site).rglob("*") if path.is_file())
    return {path.relative_to(site).as_posix(): path.read_bytes() for path in files}


def parts(site):
    """The value of each part that pages load, by its name."""
    calls = (path.read_text("ascii") for path in Path(site).glob("data/*.js"))
    packed = (re.fullmatch(r'rbotPart\("(\w+)","(.*)"\);\n', call).groups() for call in calls)
    return {name: json.loads(gzip.decompress(base64.b64decode(data))) for name, data in packed}


def fragments(site):
    return [item for value in parts(site).values() for item in value if isinstance(item, str)]


def broken_links(site):
    """Addresses inside the site that lead to no file, and parts that are named and absent."""
    site, broken, known = Path(site).resolve(), [], parts(site)
    pages = {path: Page.at(path) for path in site.rglob("*.html")}
    for path, page in pages.items():
        for address in page.addresses:
            url = urlsplit(address)
            target = (path.parent / unquote(url.path)).resolve() if url.path else path
            if not url.scheme and not (target.is_file() and target.is_relative_to(site)):
                broken.append((path, address))
    for page in [*pages.values(), *map(Page, fragments(site))]:
        for _, attributes in page.elements:
            name, _, index = attributes.get(
                "data-part", attributes.get("data-index", "")
            ).partition(":")
            if name and len(known.get(name, ())) <= int(index or -1):
                broken.append(name)
    return broken
