"""The cardiac arrest models and command: `python -m benchmarks.ohca [SEED]`.

Trains the pooled and the independent models, each with its grid search, on a simulated registry.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import lightgbm as lgb
import numpy as np

from benchmarks.timing import Scoreboard, median_ms
from dsa_core.ohca.assessment import assess
from dsa_core.ohca.encoding import Encoding
from dsa_core.ohca.model import Model
from dsa_core.ohca.published import PATIENTS
from dsa_core.ohca.reading import patient_from, read_cases
from dsa_core.ohca.registry import Registry
from dsa_core.ohca.schema import OUTCOMES, PREDICTORS
from dsa_core.ohca.settings import Settings
from dsa_core.ohca.simulated_files import write_simulation
from dsa_core.ohca.simulator import simulate
from dsa_core.ohca.training import train
from dsa_core.support.stores import ROOT

PATIENT = ROOT / "data_samples" / "ohca" / "patient-shockable.json"


def plain_lightgbm_seconds(patients):
    """122 default LightGBM models on one thread, estimated from every tenth minute."""
    features = Encoding.fit(patients, PREDICTORS).encode(patients)
    start = time.perf_counter()
    for rows in patients.in_cpr().T[::10]:
        data = lgb.Dataset(features[rows], patients.has("survival", "yes")[rows])
        lgb.train({"objective": "binary", "num_threads": 1, "verbose": -1}, data)
    return (time.perf_counter() - start) * 122 / 7


def models(board, seed):
    registry = Registry.from_records("simulated", simulate(PATIENTS, seed))
    earlier = registry.patients.take(registry.patients["year"] < 2018)
    plain = "122 default LightGBMs in turn", plain_lightgbm_seconds(earlier)
    board.add(*plain, "s")
    trained = []
    for settings in (Settings(), Settings(independent=True)):
        start = time.perf_counter()
        model, evaluation = train(registry, settings)
        seconds = model.card.training_seconds
        board.add(f"{settings.label}: training", seconds, "s", plain, at_most=3)
        board.add("  against the limit", seconds, "s", at_most=60)
        board.add("  with search and scoring", time.perf_counter() - start, "s")
        trained.append((model, evaluation))
    (model, pooled), (_, alone) = trained
    blank = model.tacom.predict(patient_from({}))
    for outcome in OUTCOMES:
        for name in ("mean_absolute", "root_mean_square"):
            own, other = (
                100 * getattr(e.model[outcome].truth_error, name) for e in (pooled, alone)
            )
            board.add(f"{outcome}: {name} error", own, "pp", ("independent", other), at_most=0.5)
        gap = np.abs(blank[outcome][0, :31] / model.card.training.rate(outcome)[:31] - 1).max()
        board.add(f"{outcome}: blank form off the observed rate", 100 * gap, "%", at_most=10)


def commands(board):
    def seconds(*words, repeats=5):
        command = [sys.executable, *map(str, words)]
        return (
            median_ms(lambda _: subprocess.run(command, check=True, capture_output=True), repeats)
            / 1000
        )

    importing = "importing LightGBM", seconds("-c", "import lightgbm")
    board.add(*importing, "s")
    predict = ("-m", "dsa_core", "ohca", "predict")
    board.add(
        "dsa ohca predict, one patient", seconds(*predict, PATIENT), "s", importing, at_most=2
    )
    with tempfile.TemporaryDirectory() as folder:
        table, odds = Path(folder, "patients.csv"), Path(folder, "odds.parquet")
        write_simulation(table, 100_000, seed=1)
        many = seconds(*predict, table, "--out", odds, "--overwrite", repeats=1)
        board.add("dsa ohca predict, 100,000 patients", many, "s", importing)
        for count in (400, 100_000):
            write_simulation(table, count, seed=1, overwrite=True)
            for verb, more in {
                "evaluate": (),
                "calibrate": ("--out", Path(folder, "model"), "--overwrite"),
            }.items():
                took = seconds("-m", "dsa_core", "ohca", verb, "ohca", table, *more, repeats=1)
                board.add(f"dsa ohca {verb}, {count:,} patients", took, "s", importing)
    model, patient = Model.load(), read_cases(PATIENT).patients
    board.add("assess(), one patient", median_ms(lambda i: assess(model, patient, i)), "ms")


def main(seed=0):
    board = Scoreboard()
    commands(board)
    models(board, int(seed))
    board.finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
