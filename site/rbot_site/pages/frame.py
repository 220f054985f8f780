"""The templates, and the frame that every page shares."""

from __future__ import annotations

from base64 import b64encode
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from rbot_analyzers import wording
from rbot_analyzers.report.misses import CAUSES
from rbot_analyzers.wording import duration
from rbot_reporter.render.escaping import legible
from rbot_reporter.views.history import move_text, run_text
from rbot_reporter.views.metrics import share, value
from rbot_reporter.views.terms import STATUSES, TIERS, explained, meaning
from rbot_retrieval.system.digests import digest
from rbot_site.charts.axes import day
from rbot_site.pages import blocks


@dataclass(frozen=True, slots=True)
class Asset:
    name: str
    text: str

    @property
    def path(self) -> str:
        """Named by its content, so that a browser never pairs a new page with an old script."""
        return f"assets/{digest(self.text, 10)}-{self.name}"

    @property
    def inline(self) -> Markup:
        return Markup(self.text)

    @property
    def integrity(self) -> str:
        return f"sha256-{b64encode(sha256(self.text.encode()).digest()).decode()}"


@dataclass(frozen=True, slots=True)
class MenuItem:
    title: str
    path: str


@dataclass(frozen=True, slots=True)
class Frame:
    """A page's place in the site, and its menu."""

    path: str | None = None
    """None for a page that stands alone, and so holds its own styles and scripts."""
    project: MenuItem | None = None
    menu: tuple[MenuItem, ...] = ()

    def url(self, path: str) -> str:
        """The relative address of a path below the site's top."""
        return "../" * (self.path or "").count("/") + path


@cache
def assets() -> tuple[Asset, Asset]:
    """The style sheet and the script."""

    def joined(suffix: str) -> Asset:
        found = sorted((files("rbot_site") / "static").iterdir(), key=lambda file: file.name)
        texts = (file.read_text("utf-8") for file in found if file.name.endswith(suffix))
        return Asset(f"rbot{suffix}", "\n".join(texts))

    return joined(".css"), joined(".js")


def render(template: str, **values: object) -> Markup:
    return Markup(legible(_environment().get_template(template).render(values).replace("\r", "")))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("rbot_site"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        blocks=blocks.to_html,
        line=blocks.line_html,
        prose=blocks.prose_html,
        markdown=blocks.markdown_html,
        query_url=blocks.query_url,
        clip=wording.clip,
        counted=wording.count,
        some=wording.some,
        figure=wording.figure,
        signed=wording.signed,
        side=value,
        duration=duration,
        share=share,
        day=day,
        meaning=meaning,
        move_text=move_text,
        run_text=run_text,
        number="{:,}".format,
    )
    style, script = assets()
    words = {"CAUSES": CAUSES, "STATUSES": STATUSES, "TIERS": TIERS, "explained": explained}
    environment.globals.update(words, style=style, script=script)
    return environment
