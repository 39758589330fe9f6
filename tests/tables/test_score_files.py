import pytest

from dsa_core import InputError, Policy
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
        (("a,0,1 a,1,1 a,2,1 a,3.5,1", "", 1, "hazard_1"), "row 5: time 3.5 is off"),
        (("a,0,1 a,1,1 a,2,1 a,900000,1",), "row 5: time '900000' makes a stay longer"),
        (("a,0,1 a,1,1", "a,3,2"), "events.csv, row 2: end '2' lies before"),
        (("a,0,1 a,1,1", "b,1,2"), "events.csv, row 2: stay_id 'b' has no scores"),
        (("a,0,1 a,1,1", "a,1e30,"), "years away"),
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
