"""The paper's Tables 1 to 3 and Figures 5 to 7, as means over seeds with 95% intervals."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from dsa_core.reporting.text_table import TextTable
from dsa_core.study.results import LABELS, PRIORITY, RECALLS, VARIANTS, Run, Study
from dsa_core.support.numerals import DASH, counted

_STEP_ROWS = ("eep", "tls", "survival-no-bias", "survival-longest", "survival", "survtls")
EVENT_ROWS = ("eep", "tls", "survival", "survtls", PRIORITY)
_EXTRA_ROWS = ("survival-censored", "lightgbm")


class Estimate(NamedTuple):
    mean: float
    # Half the width of Student's 95% interval. One seed has none.
    margin: float | None
    seeds: int


def estimate(values: Sequence[float]) -> Estimate | None:
    """
    >>> [round(part, 2) for part in estimate([1, 2, 3])]
    [2.0, 2.48, 3]
    """
    from scipy.special import stdtrit

    if not (seeds := len(values)):
        return None
    margin = (
        float(stdtrit(seeds - 1, 0.975) * np.std(values, ddof=1) / seeds**0.5)
        if seeds > 1
        else None
    )
    return Estimate(float(np.mean(values)), margin, seeds)


class Column(NamedTuple):
    title: str
    # By row. Shares are shown in percent, as in the paper.
    cells: dict[str, Estimate | None]
    scale: float = 100
    signed: bool = False
    undefined: str = DASH


class Comparison(NamedTuple):
    """One of the paper's tables, in numbers."""

    title: str
    # By variant: how many seeds it has.
    rows: dict[str, int]
    columns: list[Column]

    def text(self) -> TextTable:
        rows = (
            [LABELS[row], *(_cell(column, row, seeds) for column in self.columns)]
            for row, seeds in self.rows.items()
        )
        header = ["Method", *(column.title for column in self.columns)]
        return TextTable.plain(header, rows, title=self.title)


def _cell(column: Column, row: str, seeds: int) -> str:
    if (value := column.cells[row]) is None:
        return column.undefined
    text = f"{column.scale * value.mean:{'+' if column.signed else ''}.1f}"
    text += "" if value.margin is None else f" ± {column.scale * value.margin:.1f}"
    return text + (f" ({value.seeds} of {seeds})" if value.seeds < seeds else "")


def tables(study: Study) -> dict[str, Comparison]:
    return {
        "table_1": _area_table(
            study, "Table 1. Step AuPRC, %", _STEP_ROWS, lambda run: run.step_auprc
        ),
        "table_2": _area_table(
            study, "Table 2. Alarm/Event AuPRC, %", EVENT_ROWS, lambda run: run.event_auprc
        ),
        "table_3": _precision_table(study),
    }


def _rows(study: Study, wanted: Sequence[str]) -> dict[str, int]:
    return {name: len(runs) for name in (*wanted, *_EXTRA_ROWS) if (runs := study.runs_of(name))}


def _area_table(
    study: Study, title: str, chain: Sequence[str], metric: Callable[[Run], float]
) -> Comparison:
    """Each row of the `chain` adds one idea to the row above it."""

    def paired(ours: str, theirs: str | None) -> Estimate | None:
        base = {run.seed: metric(run) for run in study.runs_of(theirs or "") if ours != theirs}
        return estimate(
            [metric(run) - base[run.seed] for run in study.runs_of(ours) if run.seed in base]
        )

    rows, above = _rows(study, chain), dict(zip(chain[1:], chain, strict=False))
    columns = [
        Column(
            "Mean", {row: estimate([metric(run) for run in study.runs_of(row)]) for row in rows}
        ),
        Column("Against EEP", {row: paired(row, "eep") for row in rows}, signed=True),
        Column(
            "Against the row above", {row: paired(row, above.get(row)) for row in rows}, signed=True
        ),
    ]
    return Comparison(title, rows, columns)


def _precision_table(study: Study) -> Comparison:
    rows = _rows(study, EVENT_ROWS)

    def cells(least: str, part: int) -> dict[str, Estimate | None]:
        points = {row: [run.at_precision[least] for run in study.runs_of(row)] for row in rows}
        return {
            row: estimate([point[part] for point in own if point]) for row, own in points.items()
        }

    columns = [
        Column(f"{name} at {float(least):.0%}", cells(least, part), scale, undefined="not reached")
        for part, (name, scale) in enumerate([("Recall", 100), ("Lead", 1)])
        for least in (study.runs[0].at_precision if study.runs else ())
    ]
    return Comparison(
        "Table 3. Event recall (%) and lead time (h) at an alarm precision", rows, columns
    )


def by_truncation(study: Study) -> dict[float, Estimate]:
    """Figure 5: step AuPRC by how many hours ahead hazards are trained."""
    horizon = study.plan.task.horizon_hours
    hours = {name: v.horizons * horizon for name, v in VARIANTS.items() if v.horizons}
    hours |= {"survival": horizon, "survival-longest": max(horizon, study.plan.longest_stay_hours)}
    found = {
        hours[name]: estimate([run.step_auprc for run in study.runs_of(name)]) for name in hours
    }
    return {hours: value for hours, value in sorted(found.items()) if value}


def by_recall(study: Study, curve: str) -> dict[str, dict[float, Estimate]]:
    """Figures 6 and 7: `precision` or `lead_hours` at each recall that every seed reaches."""
    curves = {}
    for row in _rows(study, EVENT_ROWS):
        seeds = zip(*(getattr(run, curve) for run in study.runs_of(row)), strict=False)
        curves[row] = {
            r: value
            for r, values in zip(RECALLS, seeds, strict=False)
            if (value := estimate(values))
        }
    return curves


def in_words(study: Study) -> str:
    plan, settings = study.plan, study.plan.settings
    seeds = counted(len({run.seed for run in study.runs}), "seed")
    available, simulated = (
        plan.available_training_stays,
        "SIMULATED patients. " if plan.simulated else "",
    )
    subsample = f" (a subsample of {available:,})" if plan.stays["train"] < available else ""
    return (
        f"{simulated}Task {plan.task.name}, on {plan.source}: "
        f"{plan.stays['train']:,} training stays{subsample}, and {plan.stays['test']:,} test stays "
        f"with {plan.test_events:,} events. {settings.cell.upper()} of {settings.layers} × "
        f"{settings.hidden} units. "
        f"Mean ± 95% interval over {seeds}; differences are "
        "paired by seed. The intervals cover training's randomness, not the choice of test stays."
    )


def as_data(study: Study) -> dict[str, Any]:
    """What `dsa study --json` prints."""

    def points(name: str, values: Mapping[float, Estimate]) -> list[dict[str, Any]]:
        return [{name: place} | value._asdict() for place, value in values.items()]

    data: dict[str, Any] = {"plan": study.plan.model_dump()}
    for name, table in tables(study).items():
        data[name] = {
            row: {c.title: (cell := c.cells[row]) and cell._asdict() for c in table.columns}
            for row in table.rows
        }
    data["figure_5"] = points("truncation_hours", by_truncation(study))
    for name, curve in (("figure_6", "precision"), ("figure_7", "lead_hours")):
        data[name] = {row: points("recall", own) for row, own in by_recall(study, curve).items()}
    return data | {"policies": [run.policy for run in study.runs_of(PRIORITY)]}
