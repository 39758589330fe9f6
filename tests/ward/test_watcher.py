"""The silent trial's log, under all that a hospital's feed does to it."""

import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import dsa_core
from dsa_core import Cohort, InputError, Policy, Review, Watcher, trial_report, ward_at
from dsa_core.data.mapping import Mapping
from dsa_core.ward import rows as rows_module
from tests.ward.conftest import NOW, current_patients, exported, imported, logged, same_rows

pytestmark = pytest.mark.slow
POLICY, UTC = Policy(threshold=0, silence=3), Mapping(timezone="UTC")
HOUR = pd.Timedelta(hours=1)
TIMES = list(pd.date_range(NOW - 4 * HOUR, NOW, freq="h"))


class Hospital:
    """Four patients, whose values are dropped hour by hour. Each step is a new watcher's."""

    def __init__(self, model, folder):
        self.model, self.feed, self.log = model, folder / "feed", folder / "log"
        self.stays, self.values = current_patients(4)
        self.feed.mkdir(parents=True)
        self.stays.to_csv(self.feed / "stays.csv", index=False)

    def extract(self, at, hours=1):
        time = self.values["time"]
        return self.values[(time <= at) & ((time > at - hours * HOUR) | (at == TIMES[0]))]

    def drop(self, at, rows=None, name=None):
        file = self.feed / (name or f"values_{at:%d%H}.csv")
        (self.extract(at) if rows is None else rows).to_csv(file, index=False)
        return file

    def step(self, at, policy=POLICY, mapping=UTC):
        with Watcher(self.model, self.feed, self.log, policy, mapping=mapping) as watcher:
            watcher.step(at and str(at), rest_seconds=0)
            return watcher.ward()

    def run(self, times=TIMES):
        for at in times:
            self.drop(at)
            ward = self.step(at)
        return ward


@pytest.fixture
def hospital(model, tmp_path):
    return Hospital(model, tmp_path)


@pytest.fixture(scope="module")
def clean(model, tmp_path_factory):
    (hospital := Hospital(model, tmp_path_factory.mktemp("clean"))).run()
    return hospital


def test_hour_by_hour_is_the_import_at_once(clean, model, tmp_path):
    cohort, rows = imported(tmp_path, clean.stays, clean.values), logged(clean.log)
    # P03 has nine more rows, without values.
    own = rows[(rows["stay_id"] != "P03") | (rows["step"] <= 17)]
    np.testing.assert_allclose(np.stack(own["hazards"]), model.predict(cohort), atol=1e-6)
    assert rows["alarm"].tolist() == (rows["step"] % 3 == 0).tolist()
    assert rows[rows["stale"] == 1]["step"].tolist() == list(range(21, 27))
    assert set(rows["model_identity"]) == {model.identity}
    assert set(rows["policy"].map(Policy.model_validate_json)) == {POLICY}
    then, now = ward_at(model, cohort, str(NOW), POLICY), clean.step(NOW)
    for replayed, patient in zip(then["patients"], now["patients"], strict=True):
        assert patient == pytest.approx(replayed, abs=1e-5)


def test_the_command_steps_once_and_keeps_later_values_for_later(dsa, clean, tmp_path):
    feed = exported(tmp_path / "feed", clean.stays, clean.values)
    words = "watch", "circulatory", feed, "--log", tmp_path / "log", "--timezone", "UTC"
    words += "--threshold", 0, "--silence", 3
    for at in TIMES[::2]:
        ward = dsa.json(*words, "--once", "--at", at)
        assert logged(tmp_path / "log")["time"].max() == f"{at.isoformat()}+00:00"
    same_rows(logged(tmp_path / "log"), logged(clean.log))
    assert [each["stay_id"] for each in ward["patients"] if each["stale"]] == ["P03"]
    assert not ward["stale"]
    assert "Add --once" in dsa.error(*words, "--at", NOW)
    assert "does not exist" in dsa.error("watch", "circulatory", tmp_path / "no", "--log", "x")
    assert not any(f.stat().st_mode & 0o077 for f in [tmp_path / "log", *tmp_path.glob("log/*")])


def test_late_and_corrected_results_change_only_later_rows(hospital, clean, model, tmp_path):
    values = hospital.values
    late = values[(values["variable"] == "Lactate") & (values["stay_id"] == "P01")].tail(2)
    wrong = values[(values["time"] == TIMES[0]) & (values["variable"] == "MAP")]
    first = hospital.extract(TIMES[0]).drop(late.index[0])
    first.loc[wrong.index, "value"] += 60
    hospital.drop(TIMES[0], first)
    hospital.step(TIMES[0])
    before = logged(hospital.log)
    hospital.drop(TIMES[1], pd.concat([hospital.extract(TIMES[1]), late.head(1), wrong]))
    hospital.step(TIMES[1])
    # The first extract comes again, and must not undo its correction.
    hospital.drop(TIMES[0], first, "again.csv")
    hospital.run(TIMES[2:])

    after, usual = logged(hospital.log), logged(clean.log)
    early = after["time"] <= f"{TIMES[0].isoformat()}+00:00"
    same_rows(after[early], before)
    same_rows(after[~early], usual[~early])
    assert not np.allclose(after["risk"][early], usual["risk"][early])
    with closing(sqlite3.connect(hospital.log / "log.sqlite")) as db:
        for change in ("UPDATE rows SET alarm = 0", "DELETE FROM rows"):
            with pytest.raises(sqlite3.IntegrityError, match="never"):
                db.execute(change)


def test_overlapping_extracts_under_one_name_double_nothing(hospital, clean):
    for at in TIMES:
        hospital.drop(at, hospital.extract(at, hours=3), "last_three_hours.csv")
        hospital.step(at)
        hospital.step(at)
    same_rows(logged(hospital.log), logged(clean.log))


@pytest.mark.parametrize("ending", [".csv", ".parquet"])
def test_a_half_written_extract_is_waited_for(hospital, clean, ending):
    hospital.run(TIMES[:2])
    file, rows = hospital.feed / f"next{ending}", hospital.extract(TIMES[2])
    (rows.to_csv if ending == ".csv" else rows.to_parquet)(file, index=False)
    whole = file.read_bytes()
    file.write_bytes(whole[:-4])
    assert file.name in hospital.step(TIMES[2])["problems"][0]
    file.write_bytes(whole)
    assert not hospital.run(TIMES[3:])["problems"]
    same_rows(logged(hospital.log), logged(clean.log))


def test_unreadable_files_are_named_and_stop_nothing(hospital, clean):
    hospital.run(TIMES[:1])
    (hospital.feed / "noise.csv").write_bytes(np.random.default_rng(0).bytes(999) + b"\n")
    (hospital.feed / "book.xlsx").write_text("no workbook")
    hospital.drop(NOW, hospital.extract(NOW).assign(time="yesterday"), "undated.csv")
    hospital.drop(NOW, hospital.values.head(0), "nothing.csv")
    (hospital.feed / "values_99.csv.part").write_text("stay_id,time,variable,value\nP0")
    problems = hospital.run(TIMES[1:])["problems"]
    assert len(problems) == 3
    assert all(name in " ".join(problems) for name in ("noise.csv", "book.xlsx", "undated.csv"))
    same_rows(logged(hospital.log), logged(clean.log))


def test_values_wait_for_the_table_that_lists_their_patient(hospital, clean):
    hospital.stays[:3].to_csv(hospital.feed / "stays.csv", index=False)
    assert len(hospital.run(TIMES[:2])["patients"]) == 3
    # From here on, the table of stays has only what has changed.
    hospital.stays[3:].to_csv(hospital.feed / "stays_2.csv", index=False)
    hospital.run(TIMES[2:])
    same_rows(logged(hospital.log), logged(clean.log))


def test_a_discharge_alone_ends_a_stay_and_a_return_begins_another(hospital):
    hospital.run(TIMES[:2])
    hospital.stays.loc[0, "discharge"] = str(TIMES[1] + HOUR / 2)
    hospital.stays.to_csv(hospital.feed / "stays.csv", index=False)
    assert "P01" not in [each["stay_id"] for each in hospital.step(TIMES[2])["patients"]]
    hospital.stays.loc[0, ["admission", "discharge"]] = TIMES[3], ""
    hospital.stays.to_csv(hospital.feed / "stays.csv", index=False)
    hospital.run(TIMES[3:])
    assert logged(hospital.log).groupby("stay_id").size()[["P01", "P01+"]].tolist() == [19, 2]


def test_the_whole_board_is_stale_when_the_extracts_stop(hospital):
    hospital.run(TIMES[:1])
    assert not hospital.step(TIMES[0] + 3 * HOUR)["stale"]
    for later in (4, 100):
        ward = hospital.step(TIMES[0] + later * HOUR)
        assert ward["stale"]
        assert [each["stale"] for each in ward["patients"]] == [True] * 4


@pytest.mark.parametrize(("day", "hours"), [("2026-10-25", 7), ("2026-03-29", 5)])
def test_a_change_of_the_clocks_loses_and_doubles_no_row(hospital, day, hours):
    times = pd.date_range(f"{day} 00:00", f"{day} 06:00", freq="h", tz="Europe/Zurich")
    stays = hospital.stays[:1].assign(admission=f"{day} 00:00")
    stays.to_csv(hospital.feed / "stays.csv", index=False)
    for number, at in enumerate(times):
        rows = {"stay_id": ["P01"], "time": f"{at:%Y-%m-%d %H:%M}", "MAP": 70 + number}
        hospital.drop(at, pd.DataFrame(rows), f"{number}.csv")
        ward = hospital.step(at.isoformat(), mapping=Mapping(timezone="Europe/Zurich"))
        assert not ward["patients"][0]["stale"]
    rows = logged(hospital.log)
    assert rows["step"].tolist() == list(range(hours + 1))
    assert rows["time"].tolist() == [at.isoformat() for at in times]
    # A machine's clock that is set back logs nothing.
    hospital.step(times[2].isoformat(), mapping=Mapping())
    assert len(logged(hospital.log)) == hours + 1


def test_rows_that_fell_due_while_it_was_down_read_what_had_come_by_then(hospital, clean):
    """On the machine's own clock."""
    later = pd.Timestamp(time.time() - 120, unit="s").floor("s") - NOW
    hospital.stays.assign(admission=hospital.stays["admission"] + later).to_csv(
        hospital.feed / "stays.csv", index=False
    )
    for at in TIMES:
        rows = hospital.extract(at)
        if at == NOW:
            rows = pd.concat([rows, hospital.extract(TIMES[1]).assign(value=150)])
        file = hospital.drop(at, rows.assign(time=rows["time"] + later))
        os.utime(file, ((at + later).timestamp() + 60,) * 2)
        if at == TIMES[0]:
            hospital.step(at + later)
    hospital.step(None)
    rows, usual = logged(hospital.log), logged(clean.log)
    last = (usual["time"] == usual["time"].max()) & (usual["stay_id"] != "P03")
    np.testing.assert_allclose(rows["risk"][~last], usual["risk"][~last], atol=1e-6)
    assert not np.allclose(rows["risk"][last], usual["risk"][last])


def test_a_second_watcher_and_another_task_are_refused(hospital, model):
    hospital.run(TIMES[:1])
    with Watcher(model, hospital.feed, hospital.log), pytest.raises(InputError, match="Another"):
        hospital.step(NOW)
    with pytest.raises(InputError, match="Start another log"):
        Watcher("sepsis", hospital.feed, hospital.log).__enter__()
    Cohort.load("mimic-iv-demo").save(cohort := hospital.log.with_name("cohort"))
    with pytest.raises(InputError, match="no silent trial's log"):
        Watcher(model, hospital.feed, cohort).__enter__()


def test_an_interruption_after_any_statement_loses_and_doubles_no_row(hospital, clean, monkeypatch):
    hospital.run(TIMES[:-1])
    hospital.drop(NOW)
    monkeypatch.setattr(rows_module, "_STEPS_AT_ONCE", 60)
    left, put = [0], dsa_core.ward.log.Log.put

    def interrupted(*given, **named):
        put(*given, **named)
        if not (left.append(left.pop() - 1) or left[0]):
            raise KeyboardInterrupt

    before = shutil.copytree(hospital.log, hospital.log.with_name("before"))
    monkeypatch.setattr(dsa_core.ward.log.Log, "put", interrupted)
    for statements in range(1, 9):
        shutil.copytree(before, hospital.log, dirs_exist_ok=True)
        left[0] = statements
        with pytest.raises(KeyboardInterrupt):
            hospital.step(NOW)
        hospital.step(NOW)
        same_rows(logged(hospital.log), logged(clean.log))


KILLED = """
import os, sys
from dsa_core import Policy, Watcher
from dsa_core.ward.log import Log
def put(log, table, *given, put=Log.put, **named):
    log.db.execute("PRAGMA cache_size = 1")
    put(log, table, *given, **named)
    if table == "rows":
        os._exit(9)
Log.put = put
with Watcher("circulatory", *sys.argv[1:3], Policy(threshold=0, silence=3)) as watcher:
    watcher.step(sys.argv[3], rest_seconds=0)
"""


def test_a_killed_watcher_leaves_no_lock_and_no_half_step(hospital, clean):
    hospital.run(TIMES[:-1])
    hospital.drop(NOW)
    words = [sys.executable, "-c", KILLED, hospital.feed, hospital.log, str(NOW)]
    assert subprocess.run(words, check=False).returncode == 9
    hospital.step(NOW)
    same_rows(logged(hospital.log), logged(clean.log))


def test_a_log_is_a_cohort_whose_score_raises_the_logged_alarms(dsa, hospital, model):
    values = hospital.values
    values.loc[values["variable"] == "Lactate", "value"] = 3
    failing = (values["variable"] == "MAP") & (values["time"] == NOW - 8 * HOUR)
    values.loc[failing & values["stay_id"].isin(["P01", "P02"]), "value"] = 55
    hospital.stays["discharge"] = [NOW, NOW, NOW, ""]
    hospital.stays.to_csv(hospital.feed / "stays.csv", index=False)
    hospital.run()
    rows, review = logged(hospital.log), Review.open("score", hospital.log)
    assert review.model.policy == POLICY
    alarms = dsa_core.alarms_frame(review, POLICY)
    sounded = rows[rows["alarm"] == 1]
    assert alarms[["stay_id", "time", "score"]].to_numpy().tolist() == (
        sounded[["stay_id", "hours", "score"]].to_numpy().tolist()
    )
    assert set(alarms[alarms["outcome"] == "pending"]["stay_id"]) == {"P04"}

    result, evaluated = dsa.json("trial", hospital.log), dsa.json("evaluate", "score", hospital.log)
    assert evaluated["events"] == 2
    for name in ("events", "caught", "alarms", "true_alarms"):
        assert result["logged"][name] == result["retrospective"][name] == evaluated[name]
    assert "In retrospect" in dsa("trial", hospital.log).stdout

    hospital.step(NOW + HOUR, Policy(threshold=0, gamma=1))
    assert logged(hospital.log)["policy"].nunique() == 2
    assert "earlier model or policy" in trial_report(hospital.log)["notes"][-1]


def test_the_gap_to_the_retrospective_figures_is_what_late_data_costs(hospital, model, tmp_path):
    """A raised lactate that warns of P01's event comes only after the event has begun."""
    values = hospital.values.query("stay_id == 'P01' and variable != 'Lactate'").copy()
    values.loc[values["variable"] == "MAP", "value"] = np.where(
        values["time"][values["variable"] == "MAP"] == NOW, 55, 67
    )
    lactate = pd.DataFrame([["P01", TIMES[1], "Lactate", 8]], columns=values.columns)
    stays = hospital.stays[:1].assign(discharge=NOW)
    stays.to_csv(hospital.feed / "stays.csv", index=False)
    risks = [
        model.forecast(imported(tmp_path / "x", stays, pd.concat([values, each]))).risk[-1, :-1]
        for each in (lactate.assign(time=NOW), lactate)
    ]
    policy = Policy(threshold=float(risks[0].max() + risks[1].max()) / 2)
    hospital.drop(TIMES[3], values[values["time"] < NOW])
    hospital.step(TIMES[3], policy)
    hospital.drop(NOW, pd.concat([values[values["time"] == NOW], lactate]))
    hospital.step(NOW, policy)
    result = trial_report(hospital.log)
    assert (result["logged"]["caught"], result["retrospective"]["caught"]) == (0, 1)
    assert result["difference"]["event_recall"] == -1


def test_plain_hours_serve_as_a_clock(hospital, clean):
    (hospital.feed / "stays.csv").unlink()
    own = hospital.values.query("stay_id == 'P01'")
    own = own.assign(time=(own["time"] - hospital.stays["admission"][0]) / HOUR)
    for first, last in [(0, 10), (11, 20)]:
        hospital.drop(NOW, own[own["time"].between(first, last)], f"{last}.csv")
        ward = hospital.step(last)
    assert ward["patients"][0]["hours_since_admission"] == 20
    np.testing.assert_allclose(
        logged(hospital.log)["risk"], logged(clean.log)["risk"][:21], atol=1e-6
    )
