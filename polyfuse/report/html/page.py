"""Fills the templates. Users' text stays text."""

import re
from collections.abc import Sequence
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from polyfuse.report.html.charts import Axis
from polyfuse.report.html.section import Section
from polyfuse.report.output import plain

_SIGNATURE = "<!doctype html><!-- polyfuse report -->\n"


def render(sections: Sequence[Section]) -> str:
    page = _environment().get_template("page.html")
    return _SIGNATURE + page.render(sections=sections, version=metadata.version("polyfuse"))


def is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(len(_SIGNATURE)) == _SIGNATURE


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_spelt_out,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["Axis"] = Axis
    environment.filters.update(
        tenths="{:.1f}".format, thousands="{:,}".format, breakable=_breakable
    )
    return environment


def _breakable(name: str) -> Markup:
    """Let a line end between a name's parts and settings."""
    return Markup("<wbr>").join(re.split(r"(?=\([^…])|(?<=[:,])(?!…)", plain(name)))


def _spelt_out(value: Any) -> Any:
    """Show control characters, which could reverse a line. A macro's markup is a subclass."""
    return plain(value) if type(value) is str else value
