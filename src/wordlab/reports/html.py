"""Filling the templates. Everything that comes from a run is escaped."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from wordlab.reports import charts, text
from wordlab.reports.panels import Panel


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def panel_page(panel: Panel) -> str:
    """One panel as a page of its own, as W&B shows it."""
    return render("panel.html", panel=panel.as_json())


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("wordlab.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"charts": charts, "zip": zip}
    environment.filters |= {shown.__name__: shown for shown in (text.number, text.beside, text.setting, text.one_line)}
    environment.tests["under"] = lambda key, *sections: key.partition(".")[0] in sections
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment
