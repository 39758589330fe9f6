"""Write a simulated registry as a user's own would look, and its true probabilities."""

from pathlib import Path

import numpy as np
import pandas as pd

from dsa_core.ohca.patients import Patients, code
from dsa_core.ohca.schema import CHOICES, COURSE, CURVE_COLUMNS, PREDICTORS, ROSC, SIMULATED
from dsa_core.ohca.simulator import simulate, true_probabilities
from dsa_core.support.errors import InputError
from dsa_core.tables import check_table_path, write_table


def write_simulation(
    path: Path,
    count: int,
    seed: int,
    *,
    excluded: float = 0,
    truth: Path | None = None,
    overwrite: bool = False,
) -> None:
    """Write a simulated registry.

    Args:
        path: A .csv or .parquet file.
        count: How many records.
        seed: The same seed gives the same records.
        excluded: The share of them that the paper would exclude.
        truth: A second file, for each patient's true probabilities.
        overwrite: Whether existing files may be replaced.
    """
    check_table_path(path, overwrite)
    if truth:
        check_table_path(truth, overwrite)
        if truth.resolve() == path.resolve():
            raise InputError(f"{path} cannot hold both the registry and the truth. Name two files.")
    patients = simulate(count, seed)
    registry = as_table(with_exclusions(patients, excluded, seed))
    write_table(registry, path, overwrite)
    if truth:
        curves = np.hstack(list(true_probabilities(patients).values()))
        table = pd.DataFrame(curves, registry["patient_id"], CURVE_COLUMNS)
        write_table(table.reset_index(), truth, overwrite)


def with_exclusions(patients: Patients, share: float, seed: int) -> Patients:
    """The same registry, with a `share` of its records turned into ones that the paper excludes."""
    reasons = {
        "cause": code("cause", "trauma"),
        ROSC.name: code(ROSC.name, "yes"),
        "cpr_minutes": 0.0,
        "minutes_to_ed": np.nan,
    }
    reason = np.random.default_rng([seed, 1]).random(len(patients)) * len(reasons)
    for number, (name, value) in enumerate(reasons.items()):
        chosen = (number <= reason) & (reason < number + share)
        patients = patients.replace(**{name: np.where(chosen, value, patients[name])})
    return patients


def as_table(patients: Patients) -> pd.DataFrame:
    """Simulated patients as a registry file holds them."""
    frame = pd.DataFrame({"patient_id": [f"simulated-{n}" for n in range(1, len(patients) + 1)]})
    for field in (*COURSE, *PREDICTORS, ROSC, SIMULATED):
        values = patients[field.name]
        if field.name in CHOICES:
            frame[field.name] = np.array(CHOICES[field.name].levels, object)[values.astype(int)]
        else:
            frame[field.name] = pd.Series(values).convert_dtypes()
    return frame
