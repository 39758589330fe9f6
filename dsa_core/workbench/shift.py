"""How a cohort differs from a model's training: in its inputs, and in the model's calibration."""

from typing import NamedTuple

import numpy as np

from dsa_core.alarms.forecast import Forecast
from dsa_core.data.cohort import Cohort
from dsa_core.data.variables import label_of, unit_of, variable_named
from dsa_core.models.calibration import calibration
from dsa_core.models.features import measured_per_day
from dsa_core.models.model import Model
from dsa_core.support.numerals import DASH, percent

# An input stands out if its median has left the training values' middle half, or if it is measured
# this many times more or less often.
_RATE_FACTOR = 3
_ENOUGH_VALUES = 20

# By population: the mean `predicted` risk at the horizon, and the `observed` rate.
Rates = dict[str, dict[str, float]]


class InputShift(NamedTuple):
    variable: str
    # The quartiles of its values, or None if it is never measured.
    training: tuple[float, ...]
    here: tuple[float, ...] | None
    training_per_day: float | None
    here_per_day: float
    remark: str


def input_shifts(model: Model, cohort: Cohort) -> list[InputShift]:
    """Those that stand out come first. Scaled features and a cohort's own score have none."""
    distributions, shifts = model.predictor.encoder.distributions, []
    rates = measured_per_day([cohort], list(distributions))
    for name, knots in distributions.items():
        values = cohort.values[name] if name in cohort.values else np.empty(0)
        values, trained, rate = (
            values[np.isfinite(values)],
            _quartiles(knots),
            model.card.per_day.get(name),
        )
        here, remarks = _quartiles(values) if len(values) else None, []
        if here and len(values) >= _ENOUGH_VALUES:
            if not trained[0] <= here[1] <= trained[2]:
                remarks.append("higher" if here[1] > trained[2] else "lower")
            if (
                rate
                and not variable_named(name).static
                and not 1 / _RATE_FACTOR < rates[name] / rate < _RATE_FACTOR
            ):
                remarks.append(f"measured {'more' if rates[name] > rate else 'less'} often")
        shifts.append(
            InputShift(
                name,
                trained,
                here,
                rate,
                rates[name],
                ", ".join(remarks) if here else "never measured",
            )
        )
    return sorted(shifts, key=lambda shift: (shift.here is None, not shift.remark))


def _quartiles(values: np.ndarray) -> tuple[float, ...]:
    return tuple(float(f"{value:.4g}") for value in np.quantile(values, [0.25, 0.5, 0.75]))


def calibration_shift(model: Model, forecast: Forecast) -> Rates:
    if not (forecast.labelled and model.card.gives_risk and (here := calibration(forecast))):
        return {}
    found = {"these stays": here}
    found |= {
        f"test stays of {data.source}": data.calibration
        for data in model.card.data
        if data.calibration
    }
    return {
        name: {"predicted": each.predicted[-1], "observed": each.observed[-1]}
        for name, each in found.items()
    }


def shift_notes(shifts: list[InputShift], rates: Rates | None = None) -> list[str]:
    """The gist, for wherever a model is run."""
    notes = []
    shifts = [shift for shift in shifts if shift.remark and shift.here]
    if shifts:
        notes.append(
            "Unlike in training: "
            f"{'; '.join(f'{label_of(s.variable)} {s.remark}' for s in shifts)}."
        )
    if rates:
        pairs = (
            f"{percent(each['predicted'])} against {percent(each['observed'])} on {name}"
            for name, each in rates.items()
        )
        notes.append(f"Predicted against observed risk: {'; '.join(pairs)}.")
    return notes


def shifts_in_words(shifts: list[InputShift]) -> list[dict[str, str]]:
    def spread(quartiles: tuple[float, ...] | None) -> str:
        return "{1:g} ({0:g} to {2:g})".format(*quartiles) if quartiles else DASH

    return [
        {
            "Input": f"{label_of(shift.variable)}, {unit_of(shift.variable)}".removesuffix(", "),
            "Median in training": spread(shift.training),
            "Median here": spread(shift.here),
            "A day in training": DASH
            if shift.training_per_day is None
            else f"{shift.training_per_day:g}",
            "A day here": f"{shift.here_per_day:g}",
            "Stands out": shift.remark,
        }
        for shift in shifts
    ]
