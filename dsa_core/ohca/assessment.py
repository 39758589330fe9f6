"""Everything that the form and `dsa ohca predict` say about a patient."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from dsa_core.ohca import basis, cautions
from dsa_core.ohca.findings import Assessment, Driver, Peers
from dsa_core.ohca.groups import closest
from dsa_core.ohca.model import Model
from dsa_core.ohca.patients import Flags, Patients
from dsa_core.ohca.pooled import ByOutcome
from dsa_core.ohca.rules import check_rules
from dsa_core.ohca.schema import CURVE_COLUMNS, FIELDS, OUTCOMES, SMALLEST_GROUP, Outcome
from dsa_core.ohca.similar import band_of
from dsa_core.ohca.trees import in_parallel
from dsa_core.support.progress import Progress, silent

_ROWS_AT_ONCE = 5000


def assess(model: Model, patient: Patients, minute: int = 0) -> Assessment:
    """One patient's odds at every minute, and what a reader must know beside them.

    Args:
        model: Gives the odds.
        patient: From `patient_from`.
        minute: The minute at which entries are weighed, and similar patients are counted.
    """
    card = model.card
    excluded = _said(cautions.exclusions(patient, card))
    odds: dict[str, Any] = {}
    if not excluded:
        chances = model.tacom.predict(patient)
        low, high = model.tacom.band(patient, chances)
        odds = {outcome: curves[0].tolist() for outcome, curves in chances.items()}
        for name, edge in {"low": low, "high": high}.items():
            odds[name] = {outcome: curves[0].tolist() for outcome, curves in edge.items()}
        odds |= {
            "basis": {o: basis.of_figure(card, o, minute, patient) for o in OUTCOMES},
            "drivers": _drivers(model, patient, minute),
            "similar": _peers(model, patient, minute),
        }
    return Assessment(
        simulated=card.rests_on_simulation,
        excluded=excluded,
        contradictions=_said(cautions.contradictions(patient)),
        cautions=_said(cautions.about_patients(patient, card)),
        reliable={outcome: card.training.reliable(outcome) for outcome in OUTCOMES},
        registry_average=_average(model),
        minute=minute,
        rules=check_rules(patient),
        notes=cautions.about_model(card),
        **odds,
    )


def predict_many(model: Model, patients: Patients, progress: Progress = silent) -> ByOutcome:
    """The chance of each outcome, patients × minutes, computed on every core.

    Args:
        model: Gives the chances.
        patients: Any number. Nobody is excluded here.
        progress: Told how far the work is.
    """

    def predict(first: int) -> ByOutcome:
        return model.tacom.predict(patients.take(slice(first, first + _ROWS_AT_ONCE)))

    parts = in_parallel(predict, range(0, len(patients), _ROWS_AT_ONCE), "Predicting", progress)
    return {outcome: np.vstack([part[outcome] for part in parts.values()]) for outcome in OUTCOMES}


def assess_table(model: Model, patients: Patients, progress: Progress = silent) -> pd.DataFrame:
    """A row for each patient, with remarks and a column for each outcome and minute.

    Args:
        model: Gives the chances.
        patients: From `read_cases`. Those for whom the model has no odds get NaN.
        progress: Told how far the work is.
    """
    curves = np.hstack([*predict_many(model, patients, progress).values()])
    excluded = cautions.exclusions(patients, model.card)
    curves[np.any(list(excluded.values()), axis=0)] = np.nan
    said = (
        excluded | cautions.contradictions(patients) | cautions.about_patients(patients, model.card)
    )
    remarks = np.full(len(patients), "", object)
    for text, who in said.items():
        remarks[who] += f" {text}"
    facts: dict[str, Any] = {
        "remarks": pd.Series(remarks, dtype="str").str.strip(),
        "simulated_model": model.card.rests_on_simulation,
    }
    for outcome in OUTCOMES:
        # Cohorts only shrink, so the reliable minutes are the first ones. With none, this is -1.
        facts[f"{outcome}_reliable_to_minute"] = sum(model.card.training.reliable(outcome)) - 1
    return pd.concat([pd.DataFrame(facts), pd.DataFrame(curves, columns=CURVE_COLUMNS)], axis=1)


def describe(patient: Patients, name: str) -> str:
    field, value = FIELDS[name], patient[name][0]
    return f"{field.label}: {field.describe(value)}"


def _said(texts: dict[str, Flags]) -> list[str]:
    return [text for text, who in texts.items() if who[0]]


def _average(model: Model) -> dict[Outcome, list[float | None]]:
    """The training patients' rates. Where the counts are rounded, a blank form stands in."""
    if model.card.counts == "rounded":
        return {o: curve[0].tolist() for o, curve in model.tacom.predict(Patients(1, {})).items()}
    return {outcome: model.card.training.rate(outcome) for outcome in OUTCOMES}


def _drivers(model: Model, patient: Patients, minute: int) -> list[Driver]:
    """Each entry's odds ratio, strongest first.

    It is the geometric mean of two: of adding the entry to a blank form, and of adding it last.
    Either alone misleads where two entries say much the same, as VF and a shock do.
    """
    names = [name for name in model.card.encoding.predictors if not np.isnan(patient[name][0])]
    # The full form and each form that lacks one entry, then the blank form and each that has one.
    left_out = np.eye(len(names) + 1, len(names), -1, bool)
    blanks = np.vstack([left_out, ~left_out])
    forms = patient.take(np.zeros(len(blanks), np.intp)).blanked(names, blanks)
    ratios = {}
    for outcome, chances in model.tacom.predict(forms, [minute]).items():
        full, blank = logit(np.clip(chances, 1e-9, 1 - 1e-9)).reshape(2, -1)
        ratios[outcome] = np.exp((full[0] - full[1:] + blank[1:] - blank[0]) / 2)
    drivers = [
        Driver(
            field=name, entry=describe(patient, name), odds_ratio={o: ratios[o][n] for o in ratios}
        )
        for n, name in enumerate(names)
    ]
    return sorted(drivers, key=lambda driver: -abs(np.log(driver.odds_ratio["survival"])))


def _peers(model: Model, patient: Patients, minute: int) -> Peers | None:
    if model.evidence and (group := closest(model.evidence.groups, patient, minute)):
        return Peers(
            minute=group.minute,
            matched_on=group.traits(),
            patients=group.patients,
            positives={"survival": group.survivors, "good_outcome": None},
            real_group=True,
            exact=group.exact,
        )
    if not model.similar:
        return None
    counts, names = model.similar.matching(patient)
    matched_on = [
        f"{FIELDS[name].label}: {band}"
        if (band := band_of(name, patient[name][0]))
        else describe(patient, name)
        for name in names
    ]
    patients, *positives = counts[:, minute].tolist()
    shown = patients >= SMALLEST_GROUP
    return Peers(
        minute=minute,
        matched_on=matched_on,
        patients=patients if shown else None,
        positives=dict(zip(OUTCOMES, positives, strict=True)) if shown else None,
        simulated=model.card.simulated,
    )
