"""Score the steps that are due, and append them to a log."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dsa_core.alarms.policy import Policy, weights
from dsa_core.curves import risk_of, score_of
from dsa_core.data.cohort import Cohort
from dsa_core.models.model import Model
from dsa_core.timeline import SAME_TIME_HOURS, Ints
from dsa_core.ward.alarming import ALARM, STATUSES, Bedside, hours_since_value
from dsa_core.ward.charts import cohort_of
from dsa_core.ward.log import Log, State, Stay

_STEPS_AT_ONCE = 60_000


def log_rows(
    folder: Path, model: Model, policy: Policy, through: float, now: float, device: str
) -> Ints:
    """Log each stay's rows up to a time, and return how many rows and alarms that made.

    A stay is scored from its admission each time, so that a late result counts in its own place.
    Its new rows and its count of them are stored together, so a kill loses and doubles none.
    """
    step_hours, counts = model.card.task.step_hours, np.zeros(2, np.int64)
    with Log.open(folder) as log:
        due = "arrives + steps * ? <= min(?, until) + ?"
        stays = log.stays(due, step_hours, through, SAME_TIME_HOURS)
    arrives, until = np.array([(stay.arrives, stay.until) for stay in stays]).reshape(-1, 2).T
    last_row = (np.minimum(until, through) - arrives + SAME_TIME_HOURS) // step_hours
    piece = np.cumsum(last_row + 1) // _STEPS_AT_ONCE
    for own in (np.flatnonzero(piece == number) for number in np.unique(piece)):
        some = [stays[number] for number in own]
        with Log.open(folder) as log:
            cohort = cohort_of(log, some, arrives[own] + last_row[own] * step_hours)
        columns, some = _new_rows(cohort, some, model, policy, log.state, now, device)
        with Log.open(folder, write=True) as log:
            log.put("rows", list(zip(*columns.values(), strict=True)), replace=False)
            log.put("stays", some)
            log.update(through=max(through, log.state.through or through))
        counts += len(columns["alarm"]), sum(columns["alarm"])
    return counts


def _new_rows(
    cohort: Cohort,
    stays: Sequence[Stay],
    model: Model,
    policy: Policy,
    state: State,
    now: float,
    device: str,
) -> tuple[dict[str, list[Any]], list[Stay]]:
    """The columns of the rows that are not yet logged, and the stays as they are with them."""
    timeline, task = cohort.timeline, cohort.task
    stay = timeline.by_step(np.arange(len(stays)))
    step = np.arange(timeline.steps) - timeline.starts[stay]
    new = step >= np.array([each.steps for each in stays])[stay]
    hazards = model.predict(cohort, device)[new].astype("<f4")
    risk = risk_of(hazards) if model.card.output == "hazards" else hazards.T
    shape, score = policy.priority(task.step_hours, task.horizon), np.full(len(new), np.nan)
    score[new] = score_of(risk, weights(shape, task.step_hours, len(risk)))

    last_alarm = np.array([-1 if each.last_alarm is None else each.last_alarm for each in stays])
    verdicts = Bedside.of(cohort).verdicts(score, policy, step == last_alarm[stay])
    alarm = verdicts.status == ALARM
    np.maximum.at(last_alarm, stay[alarm], step[alarm])
    age, hours = hours_since_value(cohort, model.card.variables)[new], timeline.hours()[new]
    ids, beds, admitted = np.array([(s.stay_id, s.bed, s.admitted) for s in stays], object)[
        stay[new]
    ].T
    times = admitted.astype(float) + hours
    columns = {
        "stay_id": ids,
        "step": step[new],
        "time": np.array(state.clock.all_exact(times)),
        "hours": hours,
        "bed": beds,
        "risk": risk[-1] if model.card.gives_risk else None,
        "score": score[new],
        "status": np.array(STATUSES)[verdicts.status[new]],
        "alarm": alarm[new],
        "silenced_hours": verdicts.silenced_hours[new],
        "hours_since_value": np.where(np.isinf(age), np.nan, age),
        "stale": age > state.stale_hours + SAME_TIME_HOURS,
        "hazards": np.array([row.tobytes() for row in hazards], object),
        "model": model.name,
        "model_identity": model.identity,
        "policy": json.dumps(state.policy.settings()),
        "logged_at": state.clock.exact(now),
        "delay_hours": np.round(now - times, 4),
    }
    return {
        name: cells.tolist() if isinstance(cells, np.ndarray) else [cells] * len(times)
        for name, cells in columns.items()
    }, [
        each._replace(steps=int(length), last_alarm=None if last < 0 else int(last))
        for each, length, last in zip(stays, timeline.lengths, last_alarm, strict=True)
    ]
