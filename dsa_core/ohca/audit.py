"""Judge a model and the published rules on a registry of any size, and adapt a model to it."""

import numpy as np
from scipy.special import expit, logit

from dsa_core.ohca import basis
from dsa_core.ohca.adaptation import Adaptation, Shift
from dsa_core.ohca.assessment import predict_many
from dsa_core.ohca.card import RELIABLE_FROM, Interval
from dsa_core.ohca.evaluation import score_minute
from dsa_core.ohca.metrics import FEWEST_OUTCOMES, calibration_slope, wilson
from dsa_core.ohca.model import Model
from dsa_core.ohca.patients import Flags, Floats, Patients
from dsa_core.ohca.pooled import ByOutcome
from dsa_core.ohca.privacy import rounded
from dsa_core.ohca.registry import Registry, Step
from dsa_core.ohca.rules import MET, NOT_FOR_THEM, OPEN, RULES
from dsa_core.ohca.schema import MINUTES, OUTCOMES
from dsa_core.ohca.tacom import capped
from dsa_core.support.errors import InputError
from dsa_core.support.parallel import in_order
from dsa_core.support.progress import Progress, silent
from dsa_core.support.storage import Frozen

FOLDS = 5
# The edges of the groups of predicted chance. The first is the futility convention.
_RISK_EDGES = (0.01, 0.03, 0.1, 0.2)


class RiskGroup(Frozen):
    patients: int
    predicted: float
    observed: Interval


class Performance(Frozen):
    """Metrics for one outcome, among the patients still in CPR. Too few outcomes give None."""

    positives: int
    reliable: bool
    predicted: float
    observed: Interval
    predicted_over_observed: Interval | None
    calibration_slope: Interval | None
    auroc: Interval | None
    auprc: Interval | None
    brier: float
    risk_groups: list[RiskGroup]


class Minute(Frozen):
    minute: int
    patients: int
    survivors: int
    survival: Performance
    # None if no survivor's outcome is graded.
    good_outcome: Performance | None


class Stratum(Frozen):
    """One box of the Utstein-style flow. `depth` counts the boxes that it lies inside."""

    label: str
    depth: int
    patients: int
    survivors: int
    good_outcomes: int


class RuleCount(Frozen):
    name: str
    kind: str
    met: int
    survivors: int
    good_outcomes: int
    survival: Interval | None
    cannot_be_judged: int
    does_not_apply: int


class Audit(Frozen):
    registry: str
    simulated: bool
    flow: list[Step]
    utstein: list[Stratum]
    minutes: list[Minute]
    rules: list[RuleCount]
    remarks: list[str]


class Adapted(Frozen):
    """`cross_fitted` scores each patient by an adaptation that was fitted without them."""

    adaptation: Adaptation
    before: list[Minute]
    cross_fitted: list[Minute]


def audit(model: Model, registry: Registry, progress: Progress = silent) -> Audit:
    """Discrimination and calibration by minute, the flow of patients, and the rules' results.

    Args:
        model: The model to judge.
        registry: Read with `keep_incomplete`, unless patients who lack an entry should not count.
        progress: Told of each stage.
    """
    patients, flow, remarks = _scorable(model, registry), list(registry.flow), registry.remarks()
    if outside := len(registry.patients) - len(patients):
        flow += [Step(label="Outside the model’s ages", patients=-outside)]
        flow += [Step(label="Scored", patients=len(patients))]
    remarks.insert(0, basis.of_model(model.card))
    if model.card.adaptation or not model.card.tested_on_simulation:
        remarks.insert(1, "If these are patients that the model has seen, its scores flatter it.")
    return Audit(
        registry=registry.name,
        simulated=registry.simulated,
        flow=flow,
        utstein=_utstein(registry.patients),
        minutes=_by_minute(patients, predict_many(model, patients, progress)) if patients else [],
        rules=_rules(registry.patients),
        remarks=remarks,
    )


def adapt(
    model: Model, registry: Registry, seed: int = 0, progress: Progress = silent
) -> tuple[Model, Adapted]:
    """Recalibrate a model to a registry. An earlier adaptation is replaced.

    Args:
        model: The model to adapt.
        registry: As for `audit`.
        seed: Deals the patients into folds.
        progress: Told of each stage.
    """
    if not (patients := _scorable(model, registry)):
        raise InputError(f"{registry.name} leaves no patient to adapt to ({registry.summary}).")
    plain = model.adapted(None)
    chances, in_cpr = predict_many(plain, patients, progress), patients.in_cpr()
    alive = patients.has("survival", "yes")
    # Survivors are dealt out evenly, so that no fold is left without any.
    order = np.lexsort([np.random.default_rng(seed).random(len(patients)), alive])
    folds = np.argsort(order) % FOLDS
    learned, shifts, crossed = np.minimum(MINUTES, model.tacom.last_minute), {}, {}
    for done, outcome in enumerate(OUTCOMES):
        odds = logit(np.clip(chances[outcome], 1e-9, 1 - 1e-9))
        data = odds, in_cpr * patients.weights(outcome)[:, None], patients.has(outcome, "yes")
        shifts[outcome], crossed[outcome] = Shift.fit(*data), np.empty_like(odds)
        for fold in range(FOLDS):
            progress("Cross-fitting", (done + fold / FOLDS) / len(OUTCOMES))
            shift = Shift.fit(*(part[folds != fold] for part in data))
            crossed[outcome][folds == fold] = expit(shift(odds[folds == fold], learned))
    if not patients.weights("good_outcome").any():
        # With no survivor graded, a good outcome can only follow survival.
        shifts["good_outcome"] = shifts["survival"]
    adaptation = Adaptation(
        registry=registry.name,
        simulated=registry.simulated,
        patients=rounded(len(patients)),
        survivors=rounded(int(alive.sum())),
        shifts=shifts,
    )
    before = predict_many(model, patients, progress) if model.card.adaptation else chances
    return model.adapted(adaptation), Adapted(
        adaptation=adaptation,
        before=_by_minute(patients, before),
        cross_fitted=_by_minute(patients, capped(crossed)),
    )


def _scorable(model: Model, registry: Registry) -> Patients:
    return registry.patients.take(~model.card.encoding.outside_ages(registry.patients))


def _by_minute(patients: Patients, chances: ByOutcome) -> list[Minute]:
    in_cpr = patients.in_cpr()

    def judge(minute: int) -> Minute:
        rows = in_cpr[:, minute]
        outcomes = Patients(len(patients), {o: patients[o] for o in OUTCOMES}).take(rows)
        survival, good = (
            _performance(minute, chances[o][rows, minute], outcomes.has(o, "yes"), weights)
            if (weights := outcomes.weights(o)).any()
            else None
            for o in OUTCOMES
        )
        counts = {"patients": len(outcomes), "survivors": outcomes.has("survival", "yes").sum()}
        return Minute(minute=minute, **counts, survival=survival, good_outcome=good)

    return list(in_order(judge, np.flatnonzero(in_cpr.any(axis=0)).tolist()))


def _performance(minute: int, chances: Floats, happened: Flags, weights: Floats) -> Performance:
    positives, known = int(happened.sum()), weights > 0
    areas = score_minute(minute, chances[known], happened[known], curves=False)
    predicted, observed = chances.mean(), _rate(happened, weights)
    enough = min(positives, int(np.sum(known & ~happened))) >= FEWEST_OUTCOMES
    slope = calibration_slope(chances, happened, weights) if enough else None
    ratio = [predicted / x for x in (observed.value, observed.high, observed.low) if positives]
    risk = np.digitize(chances, _RISK_EDGES)
    groups = [known & (risk == each) for each in np.unique(risk[known])]
    return Performance(
        positives=positives,
        reliable=positives >= RELIABLE_FROM,
        predicted=predicted,
        observed=observed,
        predicted_over_observed=Interval.of(*ratio) if ratio else None,
        calibration_slope=Interval.of(*slope) if slope else None,
        auroc=areas.auroc,
        auprc=areas.auprc,
        brier=np.average((chances - happened) ** 2, weights=weights),
        risk_groups=[
            RiskGroup(
                patients=rows.sum(),
                predicted=np.average(chances[rows], weights=weights[rows]),
                observed=_rate(happened[rows], weights[rows]),
            )
            for rows in groups
        ],
    )


def _rate(happened: Flags, weights: Floats) -> Interval:
    """A weighted share, with an interval as wide as the outcomes that were recorded warrant."""
    share = float(np.average(happened, weights=weights))
    return Interval.of(*wilson(share, happened.sum() / share if share else weights.sum()))


def _outcomes(patients: Patients, rows: Flags) -> dict[str, int]:
    alive, good = (int(np.sum(patients.has(outcome, "yes") & rows)) for outcome in OUTCOMES)
    return {"survivors": alive, "good_outcomes": good}


def _utstein(patients: Patients) -> list[Stratum]:
    """Those who were included, by witness and then by first rhythm (Perkins et al. 2015)."""
    seen, unseen = (patients.has("witnessed", level) for level in ("yes", "no"))
    crew = patients.has("ems_witnessed", "yes")
    shockable = patients.has("prehospital_rhythm", "shockable")
    other = patients.has("prehospital_rhythm", "pea", "asystole", "non_shockable")
    witnesses = {
        "Witnessed, not by the crew" if crew.any() else "Witnessed": seen & ~crew,
        "Witnessed by the crew": crew,
        "Not witnessed": unseen & ~crew,
        "Witness unknown": ~(seen | unseen | crew),
    }
    rhythms = {
        "Shockable first rhythm": shockable,
        "Non-shockable first rhythm": other,
        "First rhythm unknown": ~(shockable | other),
    }
    boxes = [("In CPR at the ED", 0, np.ones(len(patients), bool))]
    for witness, rows in witnesses.items():
        boxes += [(witness, 1, rows), *((label, 2, rows & own) for label, own in rhythms.items())]
    return [
        Stratum(label=label, depth=depth, patients=rows.sum(), **_outcomes(patients, rows))
        for label, depth, rows in boxes
        if rows.any()
    ]


def _rules(patients: Patients) -> list[RuleCount]:
    found, alive = [], patients.has("survival", "yes")
    for rule in RULES:
        verdicts = rule.judge(patients)
        met = verdicts == MET
        found.append(
            RuleCount(
                name=rule.name,
                kind=rule.kind,
                met=met.sum(),
                **_outcomes(patients, met),
                survival=_rate(alive[met], np.ones(met.sum())) if met.any() else None,
                cannot_be_judged=np.sum(verdicts == OPEN),
                does_not_apply=np.sum(verdicts == NOT_FOR_THEM),
            )
        )
    return found
