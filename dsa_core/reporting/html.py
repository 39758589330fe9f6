"""Self-contained HTML files, from the package's templates. Users' text stays text."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from dsa_core.reporting.cards import method_in_words
from dsa_core.reporting.chart import Axis
from dsa_core.support.writing import writing


def render(template: str, **values: object) -> str:
    """`template` is a path inside the package."""
    environment = Environment(
        loader=PackageLoader("dsa_core", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {"along": _along, "method": method_in_words}
    return environment.get_template(template).render(values).lstrip()


def save_html(html: str, path: str | Path, overwrite: bool = False) -> None:
    with writing(Path(path), overwrite) as draft:
        draft.write_text(html, encoding="utf-8")


def _along(value: float, axis: Axis, start: float, end: float) -> float:
    """Where a value lies in a drawing whose axis runs from `start` to `end`."""
    return round(start + (value - axis.low) / (axis.high - axis.low) * (end - start), 1)
