"""Sections as one HTML file that needs no other, and runs no script."""

from base64 import b64encode
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from lact.report.charts import svg_of
from lact.report.parts import Section
from lact.store.atomic import replacing_file


def write_page(path: Path, title: str, sections: Sequence[Section]) -> None:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "kind": lambda part: type(part).__name__,
        "svg": lambda chart: b64encode(svg_of(chart)).decode(),
    }
    template = environment.from_string((files("lact.report") / "page.jinja").read_text(encoding="utf-8"))
    with replacing_file(path) as draft:
        draft.write_text(template.render(title=title, sections=sections), "utf-8", "backslashreplace")
