"""A cohort's ward at one moment."""

import numpy as np
import pandas as pd
import pytest

import dsa_core
from dsa_core import Cohort, Policy, Review, Unit, ward_at
from dsa_core.data.mapping import Mapping
from dsa_core.ward.census import Census, has_calendar
from dsa_core.ward.clock import Clock
from tests.ward.conftest import NOW, current_patients, imported

ALWAYS = Policy(threshold=0, silence=4)


def hours(count):
    return pd.Timedelta(hours=count)


def by_stay(board):
    return {each["stay_id"]: each for each in board["patients"]}


@pytest.mark.slow
@pytest.mark.parametrize("dropped", [[], ["discharge"]])
def test_current_patients_keep_their_beds_and_stopped_data_is_stale(dsa, tmp_path, dropped):
    stays, values = current_patients()
    imported(tmp_path / "export", stays.drop(columns=dropped), values).save(tmp_path / "cohort")
    board = dsa.json("ward", "circulatory", tmp_path / "cohort")
    assert (board["at"], board["arranged"]) == ("2026-03-10T12:00:00+00:00", False)
    assert [each["bed"] for each in board["patients"]] == [f"Bed {n}" for n in range(1, 13)]
    ages = {each["stay_id"]: each["hours_since_value"] for each in board["patients"]}
    assert ages == dict.fromkeys(stays["stay_id"], 0) | {"P03": 9}
    assert [each["stay_id"] for each in board["patients"] if each["stale"]] == ["P03"]

    text = dsa("ward", "circulatory", tmp_path / "cohort", "--at", "2026-03-10 12:30").stdout
    stale = next(line for line in text.splitlines() if "P03" in line)
    assert "STALE" in stale
    assert "9.5 h old" in stale
    assert "%" not in stale
    assert "no date and time" in dsa.error("ward", "circulatory", tmp_path / "cohort", "--at", "x")


@pytest.mark.slow
def test_a_moment_reads_nothing_later(model, tmp_path):
    stays, values = current_patients()
    # An event with a lull at the moment, which only its resumption would show to be one.
    at = NOW - hours(5)
    own = (values["stay_id"] == "P01") & (values["variable"] == "MAP")
    values.loc[own & values["time"].isin([at - hours(1), at + hours(1)]), "value"] = 55
    values.loc[(values["stay_id"] == "P01") & (values["variable"] == "Lactate"), "value"] = 3
    whole = imported(tmp_path / "whole", stays, values)
    early = imported(tmp_path / "early", stays, values[values["time"] <= at])
    later, then = (by_stay(ward_at(model, c, str(at), Policy(threshold=0))) for c in (whole, early))
    assert whole.timeline.in_event[15]
    assert later["P01"]["alarm"]
    for stay, patient in then.items():
        assert later[stay] == pytest.approx(patient, abs=1e-5)
    assert by_stay(ward_at(model, whole, str(at + hours(1))))["P01"]["status"] == "event"


def test_risk_is_the_forecast_and_silence_counts_down(model, tmp_path):
    stays, values = current_patients()
    cohort = imported(tmp_path, stays, values)
    risk = model.forecast(cohort).risk[-1]
    for row, minutes, status, left in [(8, 0, "alarm", 4), (9, 30, "silenced", 2.5)]:
        at = stays["admission"][0] + pd.Timedelta(hours=row, minutes=minutes)
        patient = by_stay(ward_at(model, cohort, str(at), ALWAYS))["P01"]
        assert (patient["status"], patient["silenced_hours"]) == (status, left)
        assert patient["risk"] == pytest.approx(risk[row], rel=1e-4)


@pytest.mark.slow
def test_a_discharge_frees_the_bed_at_its_minute(model, tmp_path):
    stays, values = current_patients(3)
    stays["discharge"] = ["2026-03-10 09:20", "", ""]
    cohort = imported(tmp_path, stays, values)
    assert "P01" in by_stay(ward_at(model, cohort, "2026-03-10 09:19"))
    assert "P01" not in by_stay(ward_at(model, cohort, "2026-03-10 09:21"))
    empty = ward_at(model, cohort, "2020-01-01 00:00")
    assert not empty["patients"]
    assert "Nobody is present" in empty["notes"][-1]


def test_a_stay_through_a_change_of_the_clocks_keeps_its_hours(model, tmp_path):
    stays, values = current_patients(2)
    later = pd.Timestamp("2026-03-29 12:00") - NOW
    stays["admission"] += later
    values["time"] += later
    cohort = imported(tmp_path, stays, values, mapping=Mapping(timezone="Europe/Zurich"))
    board = ward_at(model, cohort)
    assert board["at"] == "2026-03-29T12:00:00+02:00"
    assert by_stay(board)["P01"]["hours_since_admission"] == 19
    zurich = Clock("Europe/Zurich")
    assert np.diff(zurich.shift(zurich.parse("2026-03-29 03:00"))) == 11


@pytest.mark.slow
def test_shifted_dates_are_dealt_into_beds(dsa):
    cohort = Cohort.load("mimic-iv-demo")
    assert not has_calendar(cohort)
    census = Census.of(cohort, Unit(beds=5, occupancy=0.8))
    stays = census.stays.sort_values(["place", "arrives"])
    assert (stays["arrives"] >= stays.groupby("place")["leaves"].shift().fillna(-np.inf)).all()
    present = [len(census.between(hour, hour)) for hour in range(0, 2000, 7)]
    assert np.mean(present) / 5 == pytest.approx(0.8, abs=0.06)
    assert stays.equals(Census.of(cohort, Unit(beds=5, occupancy=0.8)).stays.loc[stays.index])

    boards = [
        dsa.json("ward", "circulatory", "mimic-iv-demo", "--at", at, "--seed", seed)
        for at, seed in [(26, 0), ("Day 2, 02:00", 0), (26, 1)]
    ]
    assert boards[0] == boards[1]
    assert by_stay(boards[0]).keys() != by_stay(boards[2]).keys()
    assert boards[0]["arranged"]
    assert "An arrangement" in boards[0]["notes"][0]


@pytest.mark.slow
def test_an_alarm_is_pending_until_its_horizon_has_passed(dsa, model, tmp_path):
    stays, values = current_patients(3)
    stays["discharge"] = ["", "2026-03-10 12:00", ""]
    own = (values["stay_id"] == "P01") & (values["time"] == NOW - hours(5))
    values.loc[own & (values["variable"] == "MAP"), "value"] = 55
    values.loc[(values["stay_id"] == "P01") & (values["variable"] == "Lactate"), "value"] = 3
    review = Review.open(model, cohort := imported(tmp_path / "export", stays, values))
    alarms = dsa_core.alarms_frame(review, Policy(threshold=0))
    outcome = alarms.groupby("stay_id")["outcome"].agg(list)
    # P01 has rows 0 to 20, and an event at row 15. P03 has rows 0 to 17.
    assert outcome["P01"] == ["false"] * 3 + ["true"] * 12 + ["pending"] * 5
    assert outcome["P02"] == ["false"] * 24
    assert outcome["P03"] == ["false"] * 6 + ["pending"] * 12
    assert alarms["true_alarm"].isna().equals(alarms["outcome"] == "pending")
    assert alarms["counted"].sum() == review.forecast.metrics(Policy(threshold=0)).alarms

    cohort.save(tmp_path / "cohort")
    dsa("alarms", "circulatory", tmp_path / "cohort", "--threshold", 0, "--out", tmp_path / "a.csv")
    assert (pd.read_csv(tmp_path / "a.csv")["outcome"] == "pending").sum() == 17
