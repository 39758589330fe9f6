import tracemalloc

import numpy as np
import pytest
import tables

from dsa_core import Cohort, InputError, Model, Settings, fit, import_cohort
from dsa_core.data import cohort as cohort_module
from dsa_core.data import values
from dsa_core.data.sources import hirid_benchmark

BLOSC = tables.Filters(complevel=5, complib="blosc:lz4")
PREFIXES = {"circulatory-5min": "Dynamic_CircFailure", "ventilation-5min": "Dynamic_Ventilation"}


def write(path, tasks, label_rows, stays=2, features=3):
    """Every stay has the same labels. Returns the features of all three splits."""
    rng, rows, written = np.random.default_rng(0), len(label_rows), []
    with tables.open_file(path, "w") as file:
        file.create_array(
            "/data", "columns", [f"f{n}".encode() for n in range(features)], createparents=True
        )
        file.create_array("/labels", "tasks", [task.encode() for task in tasks], createparents=True)
        for number, split in enumerate(["train", "val", "test"]):
            starts = rows * np.arange(stays)
            windows = np.column_stack([starts, starts + rows, 10_000 * number + np.arange(stays)])
            written.append(rng.standard_normal((rows * stays, features), np.float32))
            arrays = {
                "data": written[-1],
                "labels": np.tile(label_rows, (stays, 1)),
                "patient_windows": windows,
            }
            for group, array in arrays.items():
                file.create_earray(f"/{group}", split, obj=array, filters=BLOSC, createparents=True)
    return np.concatenate(written)


def two_tasks(path, rows=8, **sizes):
    labels = np.zeros((rows, 4))
    labels[[3, 4, 7], 1], labels[5, 3] = 1, 1
    labels[[0, 3, 4, 7], 0], labels[5, 2] = np.nan, np.nan
    names = [f"{prefix}_{last}" for prefix in PREFIXES.values() for last in ("12Hours", "Event")]
    return write(path, names, labels, **sizes)


@pytest.mark.parametrize(
    ("task", "onsets", "scored"),
    [("circulatory-5min", [3, 7], [1, 2, 5, 6]), ("ventilation-5min", [5], [0, 1, 2, 3, 4, 6, 7])],
)
def test_values_events_and_splits(tmp_path, task, onsets, scored):
    features = two_tasks(tmp_path / "ml.h5")
    import_cohort("hirid-benchmark", [tmp_path], task).save(tmp_path / "c")
    cohort = Cohort.load(tmp_path / "c")
    np.testing.assert_array_equal(np.column_stack(list(cohort.values.values())), features)
    assert cohort.stays["split"].tolist() == ["train"] * 2 + ["validation"] * 2 + ["test"] * 2
    assert cohort.timeline.events.onset.tolist() == onsets * 6
    assert np.flatnonzero(cohort.timeline.scored(144)[:8]).tolist() == scored


@pytest.mark.parametrize(("last_flag", "onsets"), [(0, []), (1, [2]), (4, [5])])
def test_a_death_may_follow_the_last_row(tmp_path, last_flag, onsets):
    write(
        tmp_path / "ml.h5", ["decomp_24Hours", "decomp_Event"], [[0.0, 0], [0, 0], [0, last_flag]]
    )
    cohort = import_cohort("hirid-benchmark", [tmp_path / "ml.h5"], "decompensation")
    assert cohort.timeline.events.onset.tolist() == onsets * 6


def test_a_large_file_is_never_in_memory_whole(tmp_path, monkeypatch):
    features = two_tasks(tmp_path / "ml.h5", rows=100, stays=200, features=200)
    monkeypatch.setattr(values, "_MOST_CELLS_IN_MEMORY", features.size // 10)
    monkeypatch.setattr(cohort_module, "_PIECE_STEPS", 3000)
    monkeypatch.setattr(hirid_benchmark, "_BLOCK_ROWS", 700)
    import_cohort("hirid-benchmark", [tmp_path], "circulatory-5min")
    tracemalloc.start()
    import_cohort("hirid-benchmark", [tmp_path], "circulatory-5min").save(tmp_path / "c")
    cohort = Cohort.load(tmp_path / "c")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < features.nbytes / 3
    np.testing.assert_array_equal(cohort.values["f7"], features[:, 7])
    np.testing.assert_array_equal(
        cohort.select(np.array([599, 30])).values["f0"],
        features[np.r_[59_900:60_000, 3000:3100], 0],
    )


def test_scaled_features_are_trained_on_as_they_are_and_kept_from_other_models(tmp_path):
    features = two_tasks(tmp_path / "ml.h5")
    cohort = import_cohort("hirid-benchmark", [tmp_path], "circulatory-5min")
    fit([cohort], Settings(hidden=4, epochs=1), device="cpu").save(tmp_path / "m")
    np.testing.assert_array_equal(
        Model.load(tmp_path / "m").predictor.encoder.encode(cohort), features
    )
    with pytest.raises(InputError, match="scaled features"):
        Model.load("circulatory-5min").predict(cohort)


def test_faults_are_named(tmp_path):
    two_tasks(tmp_path / "ml.h5")
    with pytest.raises(InputError, match="It has: Dynamic_CircFailure_12Hours"):
        import_cohort("hirid-benchmark", [tmp_path], "decompensation")
    (tmp_path / "ml.h5").write_bytes((tmp_path / "ml.h5").read_bytes()[:5000])
    with pytest.raises(InputError, match=r"ml\.h5 is damaged"):
        import_cohort("hirid-benchmark", [tmp_path], "circulatory-5min")
