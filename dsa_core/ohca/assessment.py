"""Everything that the form and `dsa ohca predict` say about a patient."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from dsa_core.ohca import cautions
from dsa_core.ohca.findings import SMALLEST_GROUP, Assessment, Driver, Peers
from dsa_core.ohca.model import Model
from dsa_core.ohca.patients import Flags, Floats, Patients
from dsa_core.ohca.rules import check_rules
from dsa_core.ohca.schema import CURVE_COLUMNS, FIELDS, OUTCOMES
from dsa_core.ohca.similar import band_of
from dsa_core.ohca.trees import in_parallel
from dsa_core.support.progress import Progress, silent

_ROWS_AT_ONCE = 5000


def assess(model: Model, patient: Patients, minute: int = 0) -> Assessment:
    card = model.card
    excluded = _said(cautions.exclusions(patient))
    odds: dict[str, Any] = {}
    if not excluded:
        chances = model.tacom.predict(patient)
        low, high = model.tacom.band(patient, chances)
        odds = {outcome: curves[0].tolist() for outcome, curves in chances.items()}
        for name, edge in {"low": low, "high": high}.items():
            odds[name] = {outcome: curves[0].tolist() for outcome, curves in edge.items()}
        odds |= {
            "drivers": _drivers(model, patient, minute),
            "similar": _peers(model, patient, minute),
        }
    return Assessment(
        simulated=card.simulated,
        excluded=excluded,
        contradictions=_said(_contradictions(patient)),
        cautions=_said(cautions.about_patients(patient, card)),
        reliable={outcome: card.training.reliable(outcome) for outcome in OUTCOMES},
        registry_average={outcome: card.training.rate(outcome) for outcome in OUTCOMES},
        minute=minute,
        rules=check_rules(patient),
        notes=cautions.about_model(card),
        **odds,
    )


def assess_table(model: Model, patients: Patients, progress: Progress = silent) -> pd.DataFrame:
    """A row for each patient, with a column for each outcome and minute. The excluded get NaN."""

    def predict(first: int) -> Floats:
        chances = model.tacom.predict(patients.take(slice(first, first + _ROWS_AT_ONCE)))
        return np.hstack([chances[outcome] for outcome in OUTCOMES])

    parts = in_parallel(predict, range(0, len(patients), _ROWS_AT_ONCE), "Predicting", progress)
    curves, excluded = np.vstack(list(parts.values())), cautions.exclusions(patients)
    curves[np.any(list(excluded.values()), axis=0)] = np.nan
    said = excluded | _contradictions(patients) | cautions.about_patients(patients, model.card)
    remarks = np.full(len(patients), "", object)
    for text, who in said.items():
        remarks[who] += f" {text}"
    facts: dict[str, Any] = {
        "remarks": pd.Series(remarks, dtype="str").str.strip(),
        "simulated_model": model.card.simulated,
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


def _contradictions(patients: Patients) -> dict[str, Flags]:
    return {conflict.text: conflict.applies(patients) for conflict in cautions.CONFLICTS}


def _drivers(model: Model, patient: Patients, minute: int) -> list[Driver]:
    """Strongest first. Each entry is weighed alone on a blank form, and as the last one made.

    Either view alone misleads where two entries say much the same, as VF and a shock do.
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


def _peers(model: Model, patient: Patients, minute: int) -> Peers:
    counts, names = model.similar.matching(patient)
    matched_on = [
        f"{FIELDS[name].label}: {band}"
        if (band := band_of(name, patient[name][0]))
        else describe(patient, name)
        for name in names
    ]
    patients, *positives = counts[:, minute].tolist()
    if patients < SMALLEST_GROUP:
        return Peers(matched_on=matched_on, patients=None, positives=None)
    by_outcome = dict(zip(OUTCOMES, positives, strict=True))
    return Peers(matched_on=matched_on, patients=patients, positives=by_outcome)
