import numpy as np
import pandas as pd
import pytest

from dsa_core import Cohort, InputError, import_cohort
from dsa_core.data.mapping import Mapping
from dsa_core.support.stores import ROOT
from dsa_core.workbench.score_files import events_frame

TEMPLATES = ROOT / "data_samples/templates"
NAN = np.nan


@pytest.fixture
def imported(tmp_path):
    def imported(values, task="circulatory", source_format="table", options=None, **others):
        """Rows are separated by " / "."""
        files = {"values": values} | {k: v for k, v in others.items() if k in ("stays", "events")}
        for name, text in files.items():
            (tmp_path / f"{name}.csv").write_text(text.replace(" / ", "\n"), encoding="utf-8")
        mapping = Mapping(**{k: v for k, v in others.items() if k not in files})
        paths = [tmp_path / f"{name}.csv" for name in files]
        return import_cohort(source_format, paths, task, mapping=mapping, **options or {})

    return imported


def assert_same(ours, theirs):
    np.testing.assert_equal(dict(ours.values), dict(theirs.values))
    np.testing.assert_equal(ours.timeline.events, theirs.timeline.events)
    assert ours.stays["split"].tolist() == theirs.stays["split"].tolist()


@pytest.fixture(scope="module")
def clean():
    return import_cohort("table", [TEMPLATES / "long.csv", TEMPLATES / "stays.csv"], "circulatory")


def test_a_worked_example(imported):
    cohort = imported(
        "Encounter ID,Charttime,Test,Result,Units / "
        "007,2024-03-14 09:00,MAP,50,mmHg / 007,2024-03-14 10:40,Temp,98.6,°F / "
        "007,2024-03-14 11:00,Lactic acid,27.024,mg/dL / 007,2024-03-14 11:10,MAP,60,mm Hg / "
        "007,2024-03-14 12:10,FiO2,40,% / 007,2024-03-14 12:20,Creatinine,176.84,µmol/L / "
        "007,2024-03-14 12:20,CRP,<0.5,mg/L / 007,2024-03-14 12:25,Lactate,haemolysed, / "
        "007,2024-03-14 14:00,MAP,50,mmHg / 8,2024-03-14 11:00,MAP,70,mmHg / 007,,MAP,70,mmHg",
        stays=(
            "encounter,MRN,intime,outtime,Age,Sex,died / 7,P1,2024-03-14 10:30,2024-03-14 "
            "13:15,> 89,F,1"
        ),
    )
    expected = {
        "map": [NAN, 60, NAN, NAN],
        "temperature": [NAN, 37, NAN, NAN],
        "fio2": [NAN, NAN, 0.4, NAN],
        "lactate": [NAN, 3, NAN, NAN],
        "creatinine": [NAN, NAN, 2, NAN],
        "age": [89, NAN, NAN, NAN],
        "male": [0, NAN, NAN, NAN],
        "crp": [NAN, NAN, 0.5, NAN],
    }
    assert list(cohort.values) == list(expected)
    np.testing.assert_allclose(list(cohort.values.values()), list(expected.values()), rtol=1e-6)
    assert events_frame(cohort).to_numpy().tolist() == [["7", 1, 3]]
    assert cohort.description.report.set_aside == {
        "unreadable values": 1,
        "values outside an ICU stay": 3,
        "values without a time": 1,
    }


def shuffled(frame):
    return pd.concat([frame, frame.head(5)]).sample(frac=1, random_state=0)


def european(frame):
    times = [name for name in ("time", "admission", "discharge") if name in frame]
    frame = frame.assign(
        **{t: pd.to_datetime(frame[t]).dt.strftime("%d.%m.%Y %H:%M") for t in times}
    )
    return (
        "\ufeffICU export\n\n"
        + frame.rename(columns=str.upper).to_csv(sep=";", decimal=",", index=False)
        + ";;;;\n"
    )


def date_apart(frame):
    if "time" not in frame:
        return frame
    return frame.assign(date=frame["time"].str[:10], time=frame["time"].str[11:])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ending", "save"),
    [
        ("csv", lambda frame, path: shuffled(frame).to_csv(path, index=False)),
        ("csv", lambda frame, path: path.write_text(european(frame), encoding="utf-8")),
        ("csv", lambda frame, path: date_apart(frame).to_csv(path)),
        (
            "csv",
            lambda frame, path: frame.map(lambda c: c.lower() if isinstance(c, str) else c).to_csv(
                path
            ),
        ),
        *(
            (f"csv.{kind}", lambda frame, path: frame.to_csv(path, index=False))
            for kind in ("gz", "xz", "zip")
        ),
        ("parquet", lambda frame, path: frame.to_parquet(path)),
        ("xlsx", lambda frame, path: frame.to_excel(path, index=False, startrow=2)),
    ],
)
@pytest.mark.parametrize("form", ["long", "wide"])
def test_how_a_file_is_saved_changes_nothing(clean, tmp_path, form, ending, save):
    for name in (form, "stays"):
        save(pd.read_csv(TEMPLATES / f"{name}.csv"), tmp_path / f"{name}.{ending}")
    assert_same(import_cohort("table", [tmp_path], "circulatory"), clean)


@pytest.mark.slow
def test_one_workbook_can_hold_every_table(clean, tmp_path):
    with pd.ExcelWriter(tmp_path / "all.xlsx") as book:
        for name, times in (("stays", ["admission", "discharge"]), ("wide", ["time"])):
            pd.read_csv(TEMPLATES / f"{name}.csv", parse_dates=times).to_excel(
                book, sheet_name=name, index=False
            )
    assert_same(import_cohort("table", [tmp_path / "all.xlsx"], "circulatory"), clean)


def test_a_saved_mapping_reads_the_next_export(imported, tmp_path):
    odd = "Fall,Zeit,Druck,Laktat,Notiz / a,0,60,27,1 / a,1,80,36,2"
    names = {
        "Fall": "stay_id",
        "Zeit": "time",
        "Druck": "map",
        "Laktat": "lactate",
        "Notiz": "ignore",
    }
    first = imported(odd, names=names, units={"Laktat": "mg/dL"})
    np.testing.assert_allclose(first.values["lactate"], [3, 4], rtol=1e-3)
    assert list(first.values) == ["map", "lactate"]
    first.save(tmp_path / "c")
    assert_same(imported(odd, **Mapping.load(tmp_path / "c").model_dump()), first)


@pytest.mark.parametrize(
    ("name", "value"), [("Temp", 98.6), ("FiO2", 40), ("lactate", 18), ("creatinine", 88)]
)
def test_values_in_an_unstated_unit_stop_the_import(imported, name, value):
    rows = " / ".join(f"a,{hour},{value}" for hour in range(30))
    with pytest.raises(InputError, match=rf"{name} has a median of {value}.*Which unit"):
        imported(f"stay,time,{name} / {rows}", "x", events="stay,start / a,5")


@pytest.mark.slow
def test_events_of_ones_own_on_a_grid_of_ones_own(imported):
    stays = "stay,admission,discharge / a,0,5 / b,0,3"
    values = "stay,hours,hr,outcome,row_id / a,0,80,1,1 / a,4,90,1,2 / b,1,70,0,3"
    grid = {"step_hours": 0.5, "horizon_hours": 2}
    singles = imported(
        values, "arrest", options=grid, stays=stays, events="stay,time / a,1.2 / a,4 / b,9 / z,1"
    )
    assert events_frame(singles).to_numpy().tolist() == [["a", 1.5, 2], ["a", 4, 4.5]]
    assert (singles.task.horizon, list(singles.values)) == (4, ["heart_rate"])
    assert [note[-2] for note in singles.description.report.notes] == ["1", "1"]

    kinds = "stay,event,start,end / a,Arrest,1,2 / b,arrest,2, / a,fall,4,5"
    assert events_frame(
        imported(values, "arrest", stays=stays, events=kinds)
    ).to_numpy().tolist() == [["a", 1, 2], ["b", 2, 4]]
    with pytest.raises(InputError, match="several kinds of event"):
        imported(values, "other", stays=stays, events=kinds)


def test_a_patients_stays_share_a_split_however_the_id_is_spelled(imported):
    rows = " / ".join(f"s{n},{'00' * (n % 2)}{n // 2},0,80" for n in range(200))
    stays = imported(f"stay,patient,time,hr / {rows}", "x", events="stay,start / s1,1").stays
    assert stays["patient_id"].nunique() == 100
    assert stays["split"].nunique() == 3
    assert stays.groupby("patient_id")["split"].nunique().max() == 1


def test_a_stay_of_a_year_is_taken_and_one_still_under_way_is_cut_off(imported):
    cohort = imported(
        "stay,time,map,lactate / a,2024-12-31 00:00,70,1 / b,2024-01-01 20:00,70,1",
        stays=(
            "stay,intime,outtime / a,2024-01-01 00:00,2025-01-01 00:00 / b,2024-01-01 00:00, "
            "/ c,2024-01-02 00:00,2024-01-01 00:00"
        ),
    )
    assert cohort.timeline.lengths.tolist() == [366 * 24 + 1, 21]
    assert cohort.timeline.censored.tolist() == [False, True]


WIDE = "stay,time,map,lactate / a,2024-01-01 10:00,70,1 / a,2024-01-01 11:00,70,1"


@pytest.mark.parametrize(
    ("values", "others", "message"),
    [
        (
            f"{WIDE} / a,2124-01-01 12:00,70,1",
            {},
            "row 4: the time lies 36,524 days from other rows of stay a",
        ),
        (
            f"{WIDE} / a,1924-01-01 12:00,70,1",
            {},
            "row 4: the time lies 36,525 days from other rows of stay a",
        ),
        (
            WIDE,
            {"stays": "stay,intime,outtime / a,2024-01-01 09:00,2124-01-01 09:00"},
            "stays.csv, row 2: outtime",
        ),
        (
            WIDE,
            {"stays": "stay,intime / a,2024-01-01 09:00 / a,2024-02-01 09:00"},
            "row 3: intime .* differs",
        ),
        (WIDE, {"stays": "stay,intime / b,2024-01-01 09:00"}, "row 2: stay 'a' is in no stay"),
        (WIDE, {"stays": "stay,patient / a,1 / a,2"}, "row 3: patient '2' differs"),
        (WIDE, {"events": "stay,start / a,452920"}, "row 2: start '452920' is years from"),
        (WIDE, {"events": "stay,start,end / a,3,2"}, "row 2: end '2' lies before"),
        (
            "stay,time,map,lactate / a,0,70,1",
            {"events": "stay,start / a,2024-01-01 10:00"},
            "no admission date",
        ),
        ("stay,time,map,Lactate (furlongs) / a,0,70,1", {}, "'furlongs', which is no known unit"),
        ("stay,time,hr / a,0,70", {}, "needs Mean arterial pressure and Lactate"),
        (
            "stay,time,map,lactate" + " / a,0,normal,1" * 20,
            {},
            "most values of map are not numbers",
        ),
        (
            "stay,time,map,lactate / a,4500.5,70,1",
            {"stays": "stay,intime,outtime / a,0,9"},
            "lies outside its stay",
        ),
        ("when,map / 0,70", {}, "no table of measurements"),
        ("time,map / 0,70", {}, "--map NAME=stay_id"),
        ("stay,time,map,lactate", {}, "no rows"),
    ],
)
def test_a_fault_is_named(imported, values, others, message):
    with pytest.raises(InputError, match=message):
        imported(values, **others)


def test_physionet_2019_as_a_table_is_physionet_2019(circulatory_2019, tmp_path):
    part = circulatory_2019.select(np.arange(500))
    ids = part.timeline.by_step(part.stays["stay_id"].to_numpy())
    pd.DataFrame({"stay_id": ids, "time": part.timeline.hours(), **part.values}).to_parquet(
        tmp_path / "w.parquet"
    )
    measured = {k: v for k, v in part.values.items() if np.isfinite(v).any()}
    table = import_cohort("table", [tmp_path], "circulatory")
    # Only a user's table gets a mean pressure where none was charted.
    charted = np.isfinite(part.values["map"])
    np.testing.assert_array_equal(table.values["map"][charted], part.values["map"][charted])
    derived = table.description.report.converted.popitem()[1]
    assert np.isfinite(table.values["map"]).sum() - charted.sum() == derived > 0
    np.testing.assert_equal({**table.values, "map": 0}, {**measured, "map": 0})
    assert table.stays["split"].tolist() == part.stays["split"].tolist()


def test_mimic_tables_agree_with_the_meds_copy(test_data):
    folder = test_data / "data/mimic4_demo"
    cohort = import_cohort(
        "table",
        [folder / "hosp/labevents.csv.gz"],
        "ventilation",
        stays=folder / "icu/icustays.csv.gz",
        events=folder / "icu/procedureevents.csv.gz",
        mapping=Mapping(event="225792", names={"storetime": "ignore", "hadm_id": "ignore"}),
        force=True,
    )
    sample = Cohort.load("mimic-iv-demo")
    for name in ("lactate", "creatinine", "ph", "platelets"):
        np.testing.assert_array_equal(cohort.values[name], sample.values[name])
    assert cohort.stays["patient_id"].nunique() == 100
    assert len(set(cohort.timeline.events.stay)) == 60


def test_eicu_tables(test_data):
    folder = test_data / "data/eicu_demo"
    files = [folder / "vitalAperiodic.csv.gz", folder / "patient.csv.gz"]
    cohort = import_cohort("table", files, "sepsis")
    patients = (
        pd.read_csv(files[1]).query("unitdischargeoffset >= 0").set_index("patientunitstayid")
    )
    lengths = np.ceil(patients["unitdischargeoffset"][cohort.stays["stay_id"].astype(int)] / 60) + 1
    np.testing.assert_array_equal(cohort.timeline.lengths, lengths)
    assert cohort.stays["patient_id"].nunique() == patients["uniquepid"].nunique()
    assert 70 < np.nanmedian(cohort.values["map"]) < 90
    assert np.nanmax(cohort.values["age"]) == 89


def test_yaib(test_data):
    folder = test_data / "data/yaib_demo/sepsis/eicu_demo"
    cohort = import_cohort("yaib", [folder], "sepsis")
    assert (cohort.timeline.stays, cohort.timeline.steps, len(cohort.timeline.events.stay)) == (
        896,
        42_524,
        63,
    )
    first = pd.read_parquet(folder / "dyn.parquet").query("stay_id == 141765")
    stay = cohort.select(np.flatnonzero(cohort.stays["stay_id"] == "141765"))
    np.testing.assert_allclose(stay.values["heart_rate"], first["hr"])
    assert stay.timeline.hours()[0] == 1
    assert np.nanmedian(cohort.values["fio2"]) < 1


def test_meds_by_a_code_map_agrees_with_the_built_in_one(test_data, tmp_path):
    (tmp_path / "codes.csv").write_text(
        "code,variable,unit\nICU_ADMISSION,admission,\nICU_DISCHARGE,discharge,\nGENDER,sex,\n"
        "LAB//220045,heart_rate,\nLAB//223835//UNK,fio2,%\nPROCEDURE//START//225792,event,\n"
    )
    folder, sample = test_data / "data/mimic4_demo_meds", Cohort.load("mimic-iv-demo")
    cohort = import_cohort(
        "meds", [folder], "intubation", mapping=Mapping.load(tmp_path / "codes.csv")
    )
    assert cohort.stays["split"].tolist() == sample.stays["split"].tolist()
    for name in ("heart_rate", "fio2", "male"):
        np.testing.assert_allclose(cohort.values[name], sample.values[name], rtol=1e-6)
    procedures = pd.read_csv(test_data / "data/mimic4_demo/icu/procedureevents.csv.gz")
    stays = pd.read_csv(test_data / "data/mimic4_demo/icu/icustays.csv.gz")
    starts = procedures.query("itemid == 225792").merge(stays, on="stay_id")
    assert len(cohort.timeline.events.stay) == starts.eval("intime <= starttime <= outtime").sum()
