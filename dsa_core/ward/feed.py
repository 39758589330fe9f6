"""A simulated hospital that drops an extract every hour, for trying the silent trial."""

from pathlib import Path

import numpy as np
import pandas as pd

from dsa_core.alarms.counts import Unit
from dsa_core.data.simulator import simulate_cohort
from dsa_core.data.variables import variable_named
from dsa_core.ward.census import deal

START, ZONE = pd.Timestamp("2026-01-05 18:00"), "UTC"
_TASK, _MEAN_STAY_HOURS = "circulatory-5min", 30
_LAB_DELAY_HOURS = 0.2, 2.5
# The share of stays whose data stops for a while, when it does so, and for how long.
_OUTAGES, _OUTAGE_FROM_HOURS, _OUTAGE_HOURS = 0.15, (2, 20), 9
# How long the hospital keeps its extracts, and lists a stay that has ended.
_KEPT_HOURS = 24


class SimulatedFeed:
    """Vital signs come hourly, lab results up to 2.5 h late, and some patients' data stops.

    The extract of hour 0 has all that went before.

    Args:
        folder: Where it drops its files.
        beds: How many the unit has.
        hours: For how long after `START` the beds are kept filled.
        seed: The same seed gives the same patients.
        occupancy: The share of the beds that is in use.
    """

    def __init__(
        self, folder: Path, beds: int = 20, hours: int = 720, seed: int = 0, occupancy: float = 0.9
    ) -> None:
        self.folder, rng = folder, np.random.default_rng(seed)
        cohort = simulate_cohort(_TASK, round(beds * (1.5 + hours / _MEAN_STAY_HOURS)), seed)
        timeline, stays = cohort.timeline, cohort.timeline.stays
        bed, arrival = deal(timeline.lengths, Unit(beds=beds, occupancy=occupancy), seed)
        self._stays = pd.DataFrame(
            {
                "stay_id": [f"SIM-{number:04d}" for number in np.argsort(np.argsort(arrival)) + 1],
                "bed": bed + 1,
                "admission": arrival * timeline.step_hours,
                "discharge": (arrival + timeline.lengths - 1) * timeline.step_hours,
                "age": cohort.values["age"][timeline.starts].astype(int),
                "sex": np.where(cohort.values["male"][timeline.starts], "M", "F"),
            }
        )
        stay, elapsed = timeline.by_step(np.arange(stays)), timeline.hours()
        stops = np.where(
            rng.random(stays) < _OUTAGES, rng.uniform(*_OUTAGE_FROM_HOURS, stays), np.inf
        )
        connected = (elapsed < stops[stay]) | (elapsed > stops[stay] + _OUTAGE_HOURS)
        parts = []
        for name, column in cohort.values.items():
            if (variable := variable_named(name)).static or variable.kind == "state":
                continue
            known = ~np.isnan(column) & connected
            if np.mean(~np.isnan(column)) > 0.5:
                known &= np.isclose(elapsed, np.round(elapsed))
            time = self._stays["admission"].to_numpy()[stay[known]] + elapsed[known]
            delay = rng.uniform(*_LAB_DELAY_HOURS, len(time)) if variable.kind == "lab" else 0
            rows = {"stay_id": self._stays["stay_id"].array[stay[known]], "time": time}
            rows |= {"variable": name, "value": column[known], "unit": variable.unit}
            parts.append(pd.DataFrame(rows | {"hour": np.ceil(time + delay - 1e-6).clip(0)}))
        self._values = pd.concat(parts).sort_values(["hour", "time"]).set_index("hour")

    def drop(self, hour: int, hours: int = 1) -> str:
        """Write what became known in the `hours` up to one, and return that hour's time."""
        stays = self._stays
        stays = stays[(stays["admission"] <= hour) & (stays["discharge"] > hour - _KEPT_HOURS)]
        left = stays["discharge"].where(stays["discharge"] <= hour)
        values = self._values.loc[hour - hours + 1 : hour]
        self.folder.mkdir(parents=True, exist_ok=True)
        stays = stays.assign(admission=_dated(stays["admission"]), discharge=_dated(left))
        stays.to_csv(self.folder / "stays.csv", index=False)
        values.assign(time=_dated(values["time"])).to_csv(self._file(hour), index=False)
        for old in range(hour - hours + 1, hour + 1):
            self._file(old - _KEPT_HOURS).unlink(missing_ok=True)
        return str(START + pd.Timedelta(hours=hour))

    def _file(self, hour: int) -> Path:
        return self.folder / f"values_{START + pd.Timedelta(hours=hour):%Y%m%d_%H%M}.csv"


def _dated(hours: pd.Series) -> pd.Series:
    return (START + pd.to_timedelta((60 * hours).round(), "min")).dt.strftime("%Y-%m-%d %H:%M")
