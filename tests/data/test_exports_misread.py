"""Exports as warehouses write them: each is read rightly, or asked about."""

import gzip

import numpy as np
import pandas as pd
import pytest

from dsa_core import InputError, import_cohort
from dsa_core.data.mapping import Mapping
from dsa_core.data.settings import SETTINGS
from dsa_core.data.source import SOURCES, Options
from dsa_core.data.tasks import choose_task
from dsa_core.reporting.imports import import_report
from dsa_core.tables import scan
from dsa_core.workbench.score_files import events_frame

START = pd.Timestamp("2024-06-17 22:00")
STAYS = "stay,patient,admission,discharge | s,p,2024-06-17 22:00,2024-06-18 22:00"


def at(hours, spelling="%Y-%m-%d %H:%M"):
    return (START + pd.Timedelta(hours=hours)).strftime(spelling)


def long(*more, header="stay,time,variable,value,unit", time=at, stay="s"):
    """A stay of 24 h whose circulation fails from hour 6 to 9, and further rows of it."""
    rows = [(hour, f"MAP,{60 if 6 <= hour < 8 else 85},mmHg") for hour in range(25)]
    rows += [(5, "Lactate,3,mmol/L"), *more]
    spare = header.count(",") - time(0).count(",") - 1
    lines = (
        f"{stay},{time(hour)},{row}" + "," * (spare - 1 - row.count(",")) for hour, row in rows
    )
    return " | ".join([header, *lines])


@pytest.fixture
def read(tmp_path):
    def read(task="circulatory", force=False, said=None, **files):
        """Each file's rows are separated by " | ". The mapping that it keeps must read the same."""
        paths = [tmp_path / f"{name}.csv" for name in files]
        for path, text in zip(paths, files.values(), strict=True):
            path.write_text(text.replace(" | ", "\n"), encoding="utf-8")
        cohort = import_cohort("table", paths, task, mapping=Mapping(**said or {}), force=force)
        again = import_cohort("table", paths, task, mapping=cohort.description.mapping, force=force)
        np.testing.assert_equal(dict(again.values), dict(cohort.values))
        assert events(again) == events(cohort)
        return cohort

    return read


def events(cohort):
    return events_frame(cohort).to_numpy().tolist()


def charted(cohort, variable):
    values = cohort.values[variable]
    return {int(step): round(float(values[step]), 2) for step in np.flatnonzero(~np.isnan(values))}


def day_number(hours):
    return f"{45460 + (22 + hours) / 24:.5f}"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("header", "time"),
    [
        ("Obs Date,Obs Time", lambda h: at(h, "%d.%m.%Y,%H:%M")),
        ("RECORDED_TM,RECORDED_DT", lambda h: at(h, "%I:%M %p,%m/%d/%Y")),
        ("Datum,Uhrzeit", lambda h: at(h, "%Y%m%d,%H%M")),
        ("Tag,time", lambda h: at(h, "%Y-%m-%d 00:00:00,%H:%M:%S")),
        ("date,time", lambda h: f"{int(float(day_number(h)))},{(22 + h) % 24 / 24:.6f}"),
        ("Obs Time", day_number),
        ("when", at),
        ("minutes_since_admission", lambda h: str(60 * h)),
        ("time", lambda h: at(h, "%d%b%Y:%H:%M:%S").upper()),
    ],
)
def test_times(read, header, time):
    stays = "stay,Admit Date,Admit Time,Disch Date,Disch Time | s,2024-06-17,22:00,2024-06-18,22:00"
    cohort = read(a=long(header=f"stay,{header},variable,value,unit", time=time), b=stays)
    assert (events(cohort), cohort.timeline.steps) == ([["s", 6, 8]], 25)
    assert cohort.stays["admitted"].tolist() == [START]


@pytest.mark.parametrize(
    ("unit", "per_hour"), [("minutes", 60), ("seconds", 3600), ("days", 1 / 24)]
)
def test_plain_times_that_make_no_sense_as_hours_are_asked_about(read, unit, per_hour):
    rows = long(time=lambda hour: str(hour * per_hour))
    with pytest.raises(InputError, match=r"states no unit.*--time-unit"):
        read(a=rows)
    assert events(read(a=rows, said={"time_unit": unit})) == [["s", 6, 8]]


@pytest.mark.parametrize("days", [-365, 31, 3650])
def test_a_row_with_a_wrong_date_is_set_aside(read, days):
    cohort = read(a=long((24 * days, "MAP,80,mmHg")))
    assert (events(cohort), cohort.timeline.steps) == ([["s", 6, 8]], 25)
    assert cohort.description.report.set_aside == {"values outside an ICU stay": 1}


@pytest.mark.slow
@pytest.mark.parametrize("header", ["storetime", "Resulted At", "VERIFIED_DTTM"])
def test_a_lab_enters_when_it_is_known_and_a_vital_sign_when_it_is_charted(read, header):
    more = (1, f"Creat,1,mg/dL,{at(3.5)}"), (2, f"HR,70,bpm,{at(9)}")
    cohort = read(a=long(*more, header=f"stay,time,variable,value,unit,{header}"))
    assert (charted(cohort, "creatinine"), charted(cohort, "heart_rate")) == ({4: 1}, {2: 70})
    assert "a median of 150 min" in " ".join(import_report(cohort)["notes"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["Hb,8,mmol/L", "Mg,0.8,mmol/L"], {"haemoglobin": 12.89, "magnesium": 1.94}),
        (["K,6.1 HH,mmol/L", "Na,120 (L),", "Cl,99*,"], {"potassium": 6.1, "sodium": 120}),
        (
            ["FiO2,40%,", "Temp,101.3°F,", "GCS,14/15,"],
            {"fio2": 0.4, "temperature": 38.5, "gcs": 14},
        ),
        (["Glucose,10 mmol/L H,", "Urine,0.2 L,"], {"glucose": 180.16, "urine": 200}),
        (["NIBP,120 / 60,mmHg"], {"sbp": 120, "dbp": 60, "map": 85}),
        (["Norepinephrine,0.08,mcg/kg/min"], {"vasopressor": 1}),
        (["Noradrenalin rate,4,mL/h", "Na,(H) 150,"], {"vasopressor": 1, "sodium": 150}),
        (["Blood pressure (cuff),110/70,", "Foley,40,"], {"sbp": 110, "dbp": 70, "urine": 40}),
        (["pH (urine),6.5,", "HR (ECG),70,"], {"ph_urine": 6.5, "heart_rate": 70}),
        (["AST,1\u00a0200,U/L", "ALT,>2'500,"], {"ast": 1200, "alt": 2500}),
        (["Ventilation,On,"], {"ventilated": 1}),
        (["Fluid,250,mL", "Uric acid,5,mg/dL", "Shock index,0.7,"], {"fluid": 250, "uric_acid": 5}),
        (["Urea,42.6,mg/dL"], {"bun": 19.87}),
        (
            ["RR (patient),18,", "WBC,7,G/L", "2160-0,1.2,"],
            {"resp_rate": 18, "wbc": 7, "creatinine": 1.2},
        ),
    ],
)
def test_values(read, rows, expected):
    cohort = read(a=long(*((3, row) for row in rows), header="stay,time,variable,value,Einh"))
    assert {name: charted(cohort, name)[3] for name in expected} == expected
    assert not cohort.description.report.set_aside


def test_a_value_that_only_one_unit_makes_possible_is_converted_and_an_artefact_is_not(read):
    rows = ["Temp,37,C", "Temp,100.4,C", "FiO2,50,%", "FiO2,0.4,%", "Hb,12,g/dL", "Hb,110,g/dL"]
    cohort = read(a=long(*enumerate(rows), (0.5, "MAP,8,mmHg"), (9, "Lactate,50,mmol/L")))
    found = [
        list(charted(cohort, name).values()) for name in ("temperature", "fio2", "haemoglobin")
    ]
    assert found == [[37, 38], [0.5, 0.4], [12, 11]]
    assert cohort.description.report.impossible == {"map": 1, "lactate": 1}
    assert sum(cohort.description.report.converted.values()) == 4


@pytest.mark.slow
def test_a_mean_pressure_is_derived_only_where_none_is_charted(read):
    cohort = read(a="stay,hours,BP,MAP,lactate | s,0,120/60,,1 | s,1,120/60,70, | s,2,90/60 (66),,")
    assert charted(cohort, "map") == {0: 80, 1: 70, 2: 66}


def test_amounts_add_up_and_drugs_run_while_any_does(read):
    urine = [(hour, "Urine output,50,mL") for hour in (4.25, 4.5, 4.5, 5, 5.5)]
    drugs = [(1, "Dopamine,5,"), (2, "Vasopressin,2,"), (3, "Dopamine,0,"), (4, "Vasopressin,0,")]
    cohort = read(a=long(*urine, *drugs))
    assert charted(cohort, "urine") == {5: 150, 6: 50}
    assert charted(cohort, "vasopressor") == {1: 1, 2: 1, 3: 1, 4: 0}


@pytest.mark.parametrize(
    ("header", "good", "bad"),
    [
        ("Result Status", "F", "Entered in Error"),
        ("note", "final", "cancelled"),
        ("deleted", "0", "1"),
        ("Retracted", "no", "yes"),
        ("is_active", "TRUE", "FALSE"),
    ],
)
def test_a_withdrawn_result_is_set_aside(read, header, good, bad):
    more = [(1, f"Lactate,9,mmol/L,{bad}"), *((n, f"Lactate,1,mmol/L,{good}") for n in (2, 3))]
    cohort = read(a=long(*more, header=f"stay,time,variable,value,unit,{header}"))
    assert charted(cohort, "lactate") == {2: 1, 3: 1, 5: 3}
    assert cohort.description.report.set_aside == {"withdrawn values": 1}


def test_a_wide_table_may_give_each_variable_a_unit_and_a_status(read):
    rows = "s,0,80,18,mg/dL,final | s,1,80,3,mmol/L,final | s,2,80,9,mmol/L,cancelled"
    cohort = read(a=f"stay,hours,MAP,Lactate,Lactate unit,Lactate status | {rows}")
    assert charted(cohort, "lactate") == {0: 2, 1: 3}


def test_the_users_unit_beats_a_stated_one(read):
    rows = long((1, "Mg,0.8,mg/dL"), (1, "Hb,8,g/dL"), (2, "Hb,8,"))
    cohort = read(a=rows, said={"units": {"Mg": "mmol/L", "Hb": "mmol/L"}})
    # Where some rows state no unit, it is the answer for those.
    assert (charted(cohort, "magnesium"), charted(cohort, "haemoglobin")) == (
        {1: 1.94},
        {1: 8, 2: 12.89},
    )


def test_of_several_columns_of_names_and_values_the_standard_ones_are_read(read):
    header = "stay,hours,vital_name,vital_category,vital_value,vital_value_numeric"
    cohort = read(a=f"{header} | s,0,ABP m,map,___,80 | s,1,Lkt,lactate,high,3")
    assert (charted(cohort, "map"), charted(cohort, "lactate")) == ({0: 80}, {1: 3})


@pytest.mark.slow
def test_german_headers(read):
    cohort = read(a=long(header="Fallnummer,Zeitpunkt,Messgröße,Ausprägung,Dimension"))
    assert events(cohort) == [["s", 6, 8]]


@pytest.mark.slow
def test_stays(read):
    twins = read(a=long(stay="aB") + " | Ab,2024-06-17 23:00,MAP,85,mmHg")
    assert (events(twins), twins.stays["patient_id"].nunique()) == ([["aB", 6, 8]], 2)
    for discharge in ("", "NULL", "9999-12-31 00:00", "31/12/2999", "0000-00-00 00:00:00"):
        assert read(
            a=long(), b=f"stay,intime,outtime | s,{at(0)},{discharge}"
        ).timeline.censored.all()

    nested = f"{STAYS} | t,p,{at(1.5)},{at(3.5)}"
    cohort = read(a=long(header="MRN,time,variable,value,unit", stay="p"), b=nested)
    assert sorted(set(range(25)) - set(charted(cohort, "map"))) == [2, 3]
    assert events(cohort) == [["s", 6, 8]]


@pytest.mark.slow
def test_icu_stays_come_from_transfers_with_their_bed_and_what_else_is_known(read):
    places = [("ED", -3, 0), ("MICU", 0, 4), ("SICU", 4, 10), ("Ward 5", 10, 20), ("MICU", 20, 24)]
    moves = " | ".join(f"s,{ward},B{a},{at(a)},{at(b)}" for ward, a, b in places)
    files = {
        "a": long(),
        "b": f"encounter,Unit,Bed,In Time,Out Time | {moves}",
        "c": "encounter,Age,Insurer,APACHE,Disposition | s,70,Acme,21,Expired",
    }
    cohort = read(**files)
    assert cohort.timeline.lengths.tolist() == [11, 5]
    assert cohort.stays[["stay_id", "bed", "unit", "insurer", "apache"]].to_numpy().tolist() == [
        ["s-1", "B0", "MICU", "Acme", 21],
        ["s-2", "B20", "MICU", "Acme", 21],
    ]
    assert (set(cohort.values), charted(cohort, "age")) == (
        {"map", "lactate", "age"},
        {0: 70, 11: 70},
    )
    assert events(cohort.under(choose_task("decompensation"))) == [["s-2", 4, 5]]
    assert read(**files, said={"only": {"unit": ["SICU"]}}).timeline.lengths.tolist() == [7]


@pytest.mark.slow
def test_deaths(read):
    endings = {"a": ("Died", 10), "b": ("Died", 30), "c": ("Ward", 30), "d": ("Died", 99)}
    rows = " | ".join(f"{s},{at(0)},{at(24)},{how},{at(h)}" for s, (how, h) in endings.items())
    stays = f"stay,intime,outtime,Disposition,Death Time | {rows}"
    values = " | ".join(["stay,hours,hr", *(f"{stay},0,80" for stay in endings)])
    cohort = read("decompensation", a=values, b=stays)
    assert [event[:2] for event in events(cohort)] == [["a", 10], ["b", 24]]
    assert "Deaths after the ICU, which are no events: 2." in cohort.description.report.notes

    stays = f"stay,intime,Ended | a,{at(0)},{at(7)} | b,{at(0)},"
    twice = read("decompensation", a=values, b=stays, said={"names": {"Ended": "discharge+death"}})
    assert events(twice) == [["a", 7, 8]]


def test_a_hospitals_own_word_for_death_is_shown_and_can_be_given(read):
    files = {"a": long(), "b": f"stay,intime,outtime,Disposition | s,{at(0)},{at(24)},Fallecido"}
    notes = read("decompensation", **files).description.report.notes
    assert "Dispositions taken for death: none. Others: Fallecido." in notes
    said = {"names": {"Disposition: Fallecido": "dead"}}
    assert events(read("decompensation", **files, said=said)) == [["s", 24, 25]]


@pytest.mark.slow
def test_a_column_that_may_tell_of_deaths_elsewhere_is_asked_about(read):
    files = {"a": long(), "b": f"stay,intime,outtime,Died | s,{at(0)},{at(24)},1"}
    with pytest.raises(InputError, match="does Died say how the ICU stay itself ended"):
        read("decompensation", **files)
    cohort = read("decompensation", **files, said={"names": {"Died": "disposition"}})
    assert events(cohort) == [["s", 24, 25]]


@pytest.mark.slow
def test_of_two_columns_that_are_given_one_role_the_later_has_it(read):
    rows = "stay,a,b,MAP,lactate | s,0,0,80,1 | s,1,2,70,1"
    for first, second, hour in (("a", "b", 2), ("b", "a", 1)):
        cohort = read(a=rows, said={"names": {first: "time", second: "time"}})
        assert charted(cohort, "map") == {0: 80, hour: 70}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16", "utf-16-le"])
def test_encodings(tmp_path, encoding):
    rows = long((1, "Temp,100.4,°F"), (1, "Creat,88.4,µmol/L")).replace(" | ", "\r\n")
    (tmp_path / "a.csv").write_bytes(rows.encode(encoding))
    cohort = import_cohort("table", [tmp_path], "circulatory")
    assert (charted(cohort, "temperature"), charted(cohort, "creatinine")) == ({1: 38}, {1: 1})


def test_an_events_table_is_known_by_its_columns(read):
    cohort = read("shock", a=long(), b=f"stay,Time,Category | s,{at(20)},shock | s,{at(2)},fall")
    assert events(cohort) == [["s", 20, 21]]
    assert import_report(cohort)["stays_with_events"] == 1


SECOND_TIME = long((1, f"Lactate,1,,{at(2)}"), header="stay,time,variable,value,unit,ts2")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "message", "said"),
    [
        ({"a": long(stay="1.2E+11")}, "rounded by a spreadsheet", None),
        ({"a": long(stay="12345678901234500")}, "rounded by a spreadsheet", None),
        ({"b": "stay,Gender | s,2"}, "Which is male", {"names": {"Gender: 2": "female"}}),
        ({"a": SECOND_TIME}, "a second time, ts2", {"names": {"ts2": "result_time"}}),
        (
            {"a": long((1, "HR,70,,Z9"), header="stay,time,variable,value,unit,status")},
            "row 28: status 'Z9' is no known status",
            {"names": {"status: Z9": "valid"}},
        ),
        ({"a": long((1, "RR,120/80,"))}, "RR=blood_pressure", {"names": {"RR": "blood_pressure"}}),
        ({"a": long(time=lambda h: at(h, "%H:%M"))}, "time of day, and has no date", None),
        ({"events": "stay,time,sepsis | s,1,0 | s,2,1"}, "0 or 1", {"only": {"sepsis": ["1"]}}),
        ({"a": long((1, "Druck,120/80,"))}, "Druck=blood_pr", {"names": {"Druck": "ignore"}}),
        ({"b": "stay,time,grade | s,20,3"}, "Are these events", {"tables": {"b.csv": "events"}}),
        ({"b": "stay,intime,outtime"}, "b.csv has a header and no rows", None),
        ({"b": "foo,bar | 1,2"}, "b.csv has no column that", {"tables": {"b.csv": "ignore"}}),
    ],
)
def test_what_has_two_readings_is_asked_and_can_be_answered(read, files, message, said):
    with pytest.raises(InputError, match=message):
        read(**{"a": long()} | files)
    if said:
        assert len(events(read(**{"a": long()} | files, said=said))) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"b": f"stay,intime,outtime | s,{at(0)},{at(8)}"}, "16 of 26 values would be lost"),
        ({"b": STAYS, "events": f"stay,start | s,{at(30)}"}, "1 of 1 events would be lost"),
        (
            {"b": f"{STAYS} | t,q,{at(0)},{at(9)} | u,r,{at(0)},{at(9)}"},
            "2 of 3 stays have no vital",
        ),
    ],
)
def test_an_import_that_loses_most_stops_unless_the_user_insists(read, files, message):
    with pytest.raises(InputError, match=f"{message}.*--force"):
        read(a=long(), **files)
    assert message in " ".join(read(a=long(), **files, force=True).description.report.notes)


@pytest.mark.slow
def test_the_command_lists_every_problem_and_warns_of_no_event(dsa, tmp_path):
    def run(rows, stays, *more):
        for name, text in (("a", rows), ("b", stays)):
            (tmp_path / f"{name}.csv").write_text(text.replace(" | ", "\n"))
        words = "--task", "circulatory", "--out", tmp_path / "c", *more
        return dsa.run("import", "table", tmp_path / "a.csv", tmp_path / "b.csv", *words)

    rows = long((1, "Hb,9,stone"), time=lambda hour: f"0{1 + hour // 24}/03/2024 {hour % 24}:00")
    errors = [line for line in run(rows, "stay,sex | s,2").stderr.splitlines() if "Error:" in line]
    assert [line.split("Use ")[1].split()[0] for line in errors] == [
        "--date-order",
        "--map",
        "--unit",
    ]
    answers = "--date-order=dmy", "--map=sex: 2=female", "--unit=Hb=g/dL"
    done = run(rows.replace("MAP,60", "MAP,80"), "stay,sex | s,2", *answers)
    assert done.stdout.splitlines()[-1].startswith("Warning: No event was found")


def test_the_command_offers_every_setting_and_format(dsa):
    assert {*Options.model_fields, *Mapping.model_fields} == {*SETTINGS, "format_version"}
    shown = dsa("import", "--help").stdout
    assert all(setting.option in shown for setting in SETTINGS.values())
    built_in = [name for name, each in SOURCES.items() if each.__module__.startswith("dsa_core")]
    assert all(name in shown for name in built_in)
    assert all(name in dsa("import", "--formats").stdout for name in ("clif", "--score-name"))


@pytest.mark.slow
def test_a_table_read_in_many_pieces_gives_the_same_cohort(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    names = ["HR", "MAP", "Lactate", "Urine", *(f"item {n}" for n in range(50))]
    rows = pd.DataFrame({"stay": rng.integers(9, size=3000), "variable": rng.choice(names, 3000)})
    rows["time"] = START + pd.to_timedelta(np.sort(rng.integers(30_000, size=3000)) - 20_000, "min")
    rows["value"] = np.where(rows["variable"] == "Lactate", 3, rng.integers(50, 90, 3000))
    text = rows.sort_values("variable").to_csv(index=False, date_format="%m/%d/%Y %H:%M")
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(text.encode()))
    whole = import_cohort("table", [tmp_path], "circulatory")
    monkeypatch.setattr(scan, "_BLOCK_BYTES", 4000)
    monkeypatch.setattr(scan, "_PIECE_ROWS", 100)
    pieces = import_cohort("table", [tmp_path], "circulatory")
    np.testing.assert_equal(dict(pieces.values), dict(whole.values))
    assert pieces.description.report == whole.description.report
    assert list(whole.values) == ["heart_rate", "map", "urine", "lactate"]
    assert import_report(pieces)["values_read"] == 3000
