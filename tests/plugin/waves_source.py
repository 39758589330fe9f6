"""A format, written as another package would write it."""

import numpy as np
import pandas as pd

from dsa_core.data.records import Records, long_table, measured
from dsa_core.data.source import SOURCES, Source


@SOURCES.register
class Waves(Source):
    name = "waves"
    title = "Waves"
    help = "A text file with one phase on each line, and so one stay."

    def read(self, task):
        phases = np.loadtxt(self.paths[0])
        stay, hours = np.divmod(np.arange(48 * len(phases)), 48)
        wave = np.sin(phases[stay] + hours / 6)
        ids = [f"w{number}" for number in range(len(phases))]
        stays = {"stay_id": ids, "patient_id": ids, "start": 0.0, "end": 47.0, "censored": False}
        values = measured("spo2", stay, hours, 94 + 5 * wave), measured("tremor", stay, hours, wave)
        return Records("Waves", pd.DataFrame(stays), long_table(values))
