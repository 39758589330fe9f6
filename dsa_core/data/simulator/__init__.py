"""Simulated ICU stays, for the paper's tasks whose real data needs credentials.

A hidden course (`course`) is charted as vitals and labs (`charting`), and gives the events.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from dsa_core.data.cohort import Cohort, Description, ImportReport
from dsa_core.data.simulator.charting import chart
from dsa_core.data.simulator.course import simulate_course
from dsa_core.data.simulator.wards import WARDS
from dsa_core.data.splits import split_of
from dsa_core.data.tasks import choose_task
from dsa_core.support.errors import InputError

MOST_STAYS = 50_000


def simulate_cohort(task: str, stays: int, seed: int = 0) -> Cohort:
    """Simulate a cohort, as `dsa simulate` does.

    Args:
        task: One of the tasks that have a patient mix in `WARDS`.
        stays: How many stays, up to `MOST_STAYS`.
        seed: The same seed gives the same cohort.
    """
    if task not in WARDS:
        raise InputError(
            f"There is no simulator for {task}. Choose ohca or one of: {', '.join(WARDS)}."
        )
    if not 1 <= stays <= MOST_STAYS:
        raise InputError(f"The number of stays must be from 1 to {MOST_STAYS:,}.")
    rng, ward, chosen = np.random.default_rng(seed), WARDS[task], choose_task(task)
    course = simulate_course(ward, chosen.step_hours, stays, rng)
    values = chart(course, rng)
    ids = [f"sim{seed}-{number:05d}" for number in range(stays)]
    description = Description(
        source=f"Simulated ICU ({task})",
        command=f"dsa simulate {task} --stays {stays} --seed {seed}",
        task=chosen.without_rule(),
        labels=(task,),
        simulated=True,
        report=ImportReport(used=sum(int(np.isfinite(column).sum()) for column in values.values())),
    )
    table = pd.DataFrame(
        {"stay_id": ids, "patient_id": ids, "split": split_of(ids), "site": "Simulated"}
    )
    timeline = replace(course.timeline, events=course.events(ward.event))
    return Cohort(f"simulated-{task}", description, table, timeline, values)
