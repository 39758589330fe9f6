from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dsa_core import Cohort, InputError, Policy, fit
from dsa_core.data.tasks import choose_task
from dsa_core.models.settings import settings_for
from dsa_core.workbench.score_files import read_forecast


@pytest.fixture
def read(tmp_path):
    def read(scores, events="", horizon=2, columns="score"):
        (tmp_path / "scores.csv").write_text(
            f"stay_id,time,{columns}\n" + "\n".join(scores.split())
        )
        (tmp_path / "events.csv").write_text("stay_id,start,end\n" + "\n".join(events.split()))
        return read_forecast(tmp_path / "scores.csv", tmp_path / "events.csv", horizon)

    return read


def counts(forecast, threshold):
    metrics = forecast.metrics(Policy(threshold=threshold))
    return metrics.events, metrics.caught, metrics.alarms, metrics.mean_lead_hours


def test_a_score_keeps_its_own_scale_and_a_tie_alarms(read):
    forecast, _ = read("a,0,-3 a,1,0.7 a,2,55 a,3,90", "a,2.5,")
    assert counts(forecast, 0.7) == (1, 1, 2, 2)
    assert counts(forecast, 55) == (1, 1, 1, 1)
    with pytest.raises(InputError, match="Leave out gamma"):
        forecast.metrics(Policy(threshold=1, gamma=1))


def test_row_order_repeats_and_spelling_of_ids_change_nothing(read):
    forecast, notes = read("007,2,1 007,0,0 Bx,0,0 007,1,1 007,2,1 Bx,1,1", "7,3,4 bX,2,2 7,3,4")
    assert counts(forecast, 1) == (2, 2, 3, 1.5)
    assert not notes


def test_missing_rows_keep_true_time_and_strangers_are_reported(read):
    forecast, notes = read("a,0,0 a,1,0 a,2,1 a,6,1 a,7,0", "a,8,9 z,1,2")
    assert counts(forecast, 1) == (1, 1, 2, 2)
    assert [note.split()[:2] for note in notes] == [["3", "steps"], ["1", "events"]]


@pytest.mark.parametrize("digits", [2, 3, 4, 12])
def test_five_minute_times_may_be_rounded(read, digits):
    scores = " ".join(f"a,{t / 12:.{digits}f},{int(t == 41)}" for t in range(1, 60))
    forecast, _ = read(scores, f"a,{50 / 12:.{digits}f},", horizon=1)
    assert forecast.timeline.step_hours == 5 / 60
    assert counts(forecast, 1) == (1, 1, 1, pytest.approx(0.75))


@pytest.mark.parametrize("day", ["", "2024-05-20T"])
def test_a_score_at_irregular_times_is_put_on_an_hourly_grid(read, day):
    times = ["00:00", "00:20", "01:54", "02:06", "04:00"] if day else [0, 0.33, 1.9, 2.1, 4]
    scores = " ".join(
        f"a,{day}{time},{score}" for time, score in zip(times, [1, 2, 70, 95, 5], strict=True)
    )
    forecast, notes = read(scores, f"a,{day}{'03:30' if day else 3.5},")
    assert counts(forecast, 70) == (1, 1, 2, 2)
    assert "hourly grid" in notes[0]


def test_hazards_bring_their_horizon_and_can_be_cut_to_a_shorter_one(read):
    arguments = "a,0,0.1,0.5 a,1,0.1,0.5", "a,2,3"
    assert counts(read(*arguments, None, "hazard_1,hazard_2")[0], 0.5) == (1, 1, 2, 2)
    assert counts(read(*arguments, 1, "hazard_1,hazard_2")[0], 0.5) == (1, 0, 0, None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("a,0,1 a,1,1 a,1,2",), "row 3: score '1' differs"),
        (("a,0,1 a,1,1 a,2,1 a,3.5,1", "", 1, "hazard_1"), "row 5: time '3.5' is off"),
        (("a,0,1 a,1,1 a,2,1 a,900000,1",), "row 5: the time lies 37,500 days"),
        (("a,0,1 a,1,1", "a,3,2"), "events.csv, row 2: end '2' lies before"),
        (("a,0,1 a,1,1", "b,1,2"), "events.csv, row 2: stay_id 'b' is in no stay"),
        (("a,0,1 a,1,1", "a,1e30,"), "years from its stay"),
        (("a,0,1 a,1,1", "", 1.5), "multiple of 1 h"),
        (("a,0,1 a,1,1", "", None), "--horizon"),
        (("a,0,1 a,1,7", "", 1, "hazard_1"), "row 3: hazard_1 '7' must lie between"),
        (("a,0,1 a,1,1", "", 2, "hazard_1"), "at most 1"),
        (("a,0,1,1", "", 2, "hazard_1,hazard_3"), "no column hazard_2"),
        (("",), "no rows"),
    ],
)
def test_a_fault_is_named(read, arguments, message):
    with pytest.raises(InputError, match=message):
        read(*arguments)


@pytest.mark.slow
def test_of_several_kinds_of_event_the_user_names_one(dsa, tmp_path):
    rows = "".join(f"{stay},{hour},{hour}\n" for stay in "ab" for hour in range(9))
    (tmp_path / "s.csv").write_text(f"stay_id,time,score\n{rows}")
    (tmp_path / "e.csv").write_text("stay_id,start,end,Type\na,6,7,Arrest\nb,3,4,fall\nb,7,8,fall")
    words = (
        "evaluate",
        "--scores",
        tmp_path / "s.csv",
        "--events",
        tmp_path / "e.csv",
        "--horizon=2",
    )
    assert "fall, arrest. Which is meant? Use --event" in dsa.error(*words)
    assert [dsa.json(*words, "--event", kind)["events"] for kind in ("arrest", "Fall")] == [1, 2]
    assert "no event sepsis" in dsa.error(*words, "--event", "sepsis")


@pytest.mark.parametrize("columns", ["score", "hazard_1,hazard_2"])
def test_timestamps_give_what_hours_give(read, columns):
    cells = [",".join([str(step / 10)] * len(columns.split(","))) for step in range(8)]
    stamps = [f"2024-05-20T{8 + step // 2:02}:{10 + step % 2 * 30}" for step in range(8)]
    forecasts = [
        read(" ".join(f"a,{t},{c}" for t, c in zip(times, cells, strict=True)), event, 1, columns)[
            0
        ]
        for times, event in ((np.arange(8) / 2, "a,2.8,"), (stamps, "a,2024-05-20T10:58,"))
    ]
    assert counts(forecasts[0], 0.5) == counts(forecasts[1], 0.5)
    assert counts(forecasts[1], 0.5)[:2] == (1, 1)


def assert_round_trip(dsa, folder, model, cohort, ending, *policy):
    scores, events = folder / f"scores.{ending}", folder / f"events.{ending}"
    dsa("predict", model, cohort, "--out", scores, "--events-out", events)
    stays = Cohort.load(cohort)
    written = (pd.read_csv if ending == "csv" else pd.read_parquet)(scores)
    assert len(written) == stays.timeline.steps
    direct = dsa.json("evaluate", model, cohort, "--split", "all", *policy)
    horizon = "--horizon", stays.task.horizon_hours
    filed = dsa.json("evaluate", "--scores", scores, "--events", events, *horizon, *policy)
    assert direct["events"] > 0
    assert filed | {"notes": 0} == direct | {"notes": 0}
    return direct


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "cohort", "ending"),
    [
        ("ventilation", "mimic-iv-demo", "csv"),
        ("circulatory", "mimic-iv-demo", "csv"),
        ("circulatory-5min", "simulated-circulatory-5min", "parquet"),
        ("decompensation", "simulated-decompensation", "parquet"),
    ],
)
def test_exported_files_give_their_cohorts_metrics(dsa, tmp_path, model, cohort, ending):
    part = Cohort.load(cohort).select(np.arange(12 if "5min" in cohort else 60))
    censored = np.arange(part.timeline.stays) % 3 == 0
    replace(part, timeline=replace(part.timeline, censored=censored)).save(tmp_path / "c")
    policy = "--threshold", 0.05, "--gamma", 0.5, "--h-max", 12, "--silence", 2
    assert_round_trip(dsa, tmp_path, model, tmp_path / "c", ending, *policy)


@pytest.mark.slow
def test_a_horizon_of_one_step_survives_the_round_trip(dsa, tmp_path):
    cohort = Cohort.load("mimic-iv-demo").under(choose_task("circulatory", horizon_hours=1))
    cohort.save(tmp_path / "c")
    fit([cohort], settings_for(cohort.task, "small", epochs=1), device="cpu").save(tmp_path / "m")
    assert_round_trip(dsa, tmp_path, tmp_path / "m", tmp_path / "c", "csv", "--threshold", 0.002)


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_score_that_differs_in_the_eighth_digit_keeps_its_order(dsa, tmp_path, ending):
    rows = "".join(f"a,{hour},0.9000000{hour}\n" for hour in range(2, 10))
    (tmp_path / "vendor.csv").write_text(f"stay,time,Deterioration index\n{rows}")
    (tmp_path / "onsets.csv").write_text("stay,start\na,9")
    files = tmp_path / "vendor.csv", tmp_path / "onsets.csv"
    dsa("import", "scores", *files, "--task", "x", "--horizon", 2, "--out", tmp_path / "c")
    result = assert_round_trip(
        dsa, tmp_path, "score", tmp_path / "c", ending, "--threshold=.90000007"
    )
    assert (result["alarms"], result["caught"], result["event_auprc"]) == (2, 1, 1)
