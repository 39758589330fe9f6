import tracemalloc

import numpy as np
import pytest
import tables

from dsa_core import Cohort, InputError, Model, Settings, fit, import_cohort
from dsa_core.data import cohort as cohort_module
from dsa_core.data import values
from dsa_core.data.sources import hirid_benchmark

BLOSC = tables.Filters(complevel=5, complib="blosc:lz4")
PREFIXES = {"circulatory-5min": "Dynamic_CircFailure", "ventilation-5min": "Dynamic_VentStatus"}


def write(path, tasks, label_rows, stays=2, features=3, columns=(), ids=None):
    """Every stay has the same labels. Returns the features of all three splits."""
    rng, rows, written = np.random.default_rng(0), len(label_rows), []
    columns = [name.encode() for name in columns or (f"f{n}" for n in range(features))]
    with tables.open_file(path, "w") as file:
        file.create_array("/data", "columns", columns, createparents=True)
        file.create_array("/labels", "tasks", [task.encode() for task in tasks], createparents=True)
        for number, split in enumerate(["train", "val", "test"]):
            starts = rows * np.arange(stays)
            own = 10_000 * number + np.array(ids or range(stays))
            windows = np.column_stack([starts, starts + rows, own])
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


@pytest.mark.slow
def test_a_large_file_is_never_in_memory_whole(tmp_path, monkeypatch):
    features = two_tasks(tmp_path / "ml.h5", rows=100, stays=200, features=200)
    monkeypatch.setattr(values, "_MOST_CELLS_IN_MEMORY", features.size // 10)
    monkeypatch.setattr(cohort_module, "PIECE_STEPS", 3000)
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


@pytest.mark.slow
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


def test_mimics_ids_repeat_and_hold_the_patient(tmp_path):
    ids = [10_000_007, 20_000_007, 10_000_007]
    write(tmp_path / "ml.h5", ["decomp_Event", "decomp_24Hours"], [[0.0, 0]], stays=3, ids=ids)
    stays = import_cohort("hirid-benchmark", [tmp_path], "decompensation").split("train").stays
    assert stays["stay_id"].tolist() == ["10000007", "20000007", "10000007-2"]
    assert stays["patient_id"].tolist() == ["7"] * 3


def test_events_are_derived_where_the_file_has_no_event_column(tmp_path):
    failing, unmonitored = np.zeros((2, 900), bool)
    failing[:5] = failing[300:320] = failing[400:410] = failing[890:] = True
    unmonitored[100:110] = unmonitored[200:210] = unmonitored[600:700] = True
    ahead = [failing[step + 1 : step + 145].any() for step in range(900)]
    label = np.where(failing | unmonitored, np.nan, ahead)
    write(tmp_path / "ml.h5", ["Dynamic_CircFailure_12Hours"], label[:, None], stays=1)
    events = import_cohort("hirid-benchmark", [tmp_path], "circulatory-5min").timeline.events
    assert np.column_stack(events[1:]).tolist() == [[300, 320], [400, 410], [890, 900]] * 3


@pytest.mark.parametrize(("task", "kept"), [("ventilation-5min", 2), ("circulatory-5min", 5)])
def test_the_ventilators_columns_are_no_inputs_for_ventilation(tmp_path, task, kept):
    columns = ["HR", "RR", "FIO2", "Peep", "Ventilator mode_3.0"]
    features = two_tasks(tmp_path / "ml.h5", features=5, columns=columns)
    values = import_cohort("hirid-benchmark", [tmp_path], task).values
    assert list(values) == columns[:kept]
    np.testing.assert_array_equal(values["RR"], features[:, 1])
