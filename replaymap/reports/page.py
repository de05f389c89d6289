"""Self-contained HTML pages: one file that loads nothing, in which all data stays text."""

import base64
import functools
import re
from collections.abc import Iterable
from importlib import resources

import jinja2
import msgspec
from markupsafe import Markup, escape

from replaymap import __version__
from replaymap.core.terms import TERMS, UNKNOWN, Terms
from replaymap.errors import InputError
from replaymap.images import decode, to_jpeg
from replaymap.snapshot.store import Snapshot


def render_page(template: str, **context: object) -> bytes:
    """Renders a template that extends base.html, which lists what the context may hold."""
    return _environment().get_template(template).render(context).encode(errors="replace")


def terms_of(origins: Iterable[str], *snapshots: Snapshot) -> dict[str, Terms]:
    """The terms of the origins whose content a page shows, for its credits and its warning."""
    known = dict(TERMS)
    for snapshot in snapshots:
        known |= snapshot.terms
    return {origin: known.get(origin, UNKNOWN) for origin in sorted(set(origins))}


def thumbnail_url(content: bytes, longest_px: int = 640) -> str:
    """An image as a small `data:` URL without metadata, or "" if it can't be decoded."""
    try:
        jpeg = to_jpeg(decode(content, longest_px), quality=85)
    except InputError:
        return ""
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_function"] = lambda value: msgspec.json.encode(value).decode()
    environment.policies["json.dumps_kwargs"] = {}
    environment.globals |= {"release": __version__, "inline": _inline}
    environment.filters["breakable"] = _breakable
    environment.filters["number"] = "{:,}".format
    environment.filters["percent"] = lambda share: "–" if share is None else f"{share:.1%}"
    return environment


def _breakable(text: str) -> Markup:
    """Lets a name such as `transformers:org/model` wrap at its punctuation, and not in a word."""
    return Markup(re.sub(r"(?<=[/:_@])", "<wbr>", escape(text)))


def _inline(*names: str) -> Markup:
    """Scripts or style sheets as they are. Jinja's `include` would read them as templates."""
    folder = resources.files(__package__) / "templates"
    return Markup("\n".join((folder / name).read_text(encoding="utf-8") for name in names))
