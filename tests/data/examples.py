"""A small invented export in each format, of the same stays.

`EXAMPLES[name](folder)` writes one, and returns the paths to import and a task's name. In every
second stay MAP falls and lactate rises from hour 20 to hour 24, which is a circulatory failure.
The last stay ends in death, in the formats that record deaths.
"""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd

STAYS, HOURS, FAILURE = 12, 48, range(20, 24)
TEMPLATES = Path(__file__).parents[2] / "data_samples/templates"
ADMITTED = pd.Timestamp("2150-03-01 10:30")
ITEMS = {"heart_rate": 220045, "map": 220052, "lactate": 50813}


def at(hours):
    return ADMITTED + pd.to_timedelta(hours, "h")


def hourly():
    """One row for each stay and hour."""
    stay, hour = np.divmod(np.arange(STAYS * HOURS), HOURS)
    stay, hour = stay + 1, hour + 1
    noise = np.random.default_rng(0).integers(-4, 5, len(stay))
    failing = (stay % 2 == 1) & np.isin(hour, FAILURE)
    return pd.DataFrame(
        {
            "stay": stay,
            "hour": hour,
            "heart_rate": np.where(failing, 120, 85) + noise,
            "map": np.where(failing, 55, 80) - noise,
            "lactate": np.where(hour % 4 == 0, np.where(failing, 4, 1.2), np.nan),
        }
    )


def long(*variables):
    rows = hourly().melt(["stay", "hour"], list(variables)).dropna()
    return rows["stay"], rows["hour"], rows["variable"], rows["value"]


def write(folder, name, **columns):
    """A table, as Parquet or CSV by its name's ending."""
    file, frame = folder / name, pd.DataFrame(columns)
    file.parent.mkdir(parents=True, exist_ok=True)
    (frame.to_parquet if file.suffix == ".parquet" else frame.to_csv)(file, index=False)


IDS = np.arange(1, STAYS + 1)
DEAD = IDS == STAYS
DIED = at(np.where(DEAD, HOURS, np.nan))


def clif(folder):
    write(
        folder,
        "clif_adt.parquet",
        hospitalization_id=IDS,
        in_dttm=at(0),
        out_dttm=at(HOURS),
        location_category="icu",
        location_name="MICU",
        bed_id=IDS,
    )
    write(
        folder,
        "clif_hospitalization.parquet",
        hospitalization_id=IDS,
        patient_id=IDS,
        admission_dttm=at(-2),
        discharge_dttm=at(np.where(DEAD, HOURS, 100)),
        age_at_admission=60,
        discharge_category=np.where(DEAD, "expired", "home"),
    )
    write(folder, "clif_patient.parquet", patient_id=IDS, sex_category="female", death_dttm=DIED)
    stay, hour, name, value = long("heart_rate", "map")
    write(
        folder,
        "clif_vitals.parquet",
        hospitalization_id=stay,
        recorded_dttm=at(hour),
        vital_category=name,
        vital_value=value,
    )
    stay, hour, name, value = long("lactate")
    write(
        folder,
        "clif_labs.parquet",
        hospitalization_id=stay,
        lab_collect_dttm=at(hour - 1),
        lab_result_dttm=at(hour),
        lab_category=name,
        lab_value_numeric=value,
    )
    return [folder], "circulatory"


def eicu(folder):
    write(
        folder,
        "patient.csv.gz",
        patientunitstayid=IDS,
        uniquepid=IDS,
        gender="Female",
        age="60",
        unitdischargeoffset=60 * HOURS,
        unitdischargestatus=np.where(DEAD, "Expired", "Alive"),
    )
    rows = hourly()
    write(
        folder,
        "vitalPeriodic.csv.gz",
        patientunitstayid=rows["stay"],
        observationoffset=60 * rows["hour"],
        heartrate=rows["heart_rate"],
        systemicmean=rows["map"],
    )
    stay, hour, name, value = long("lactate")
    write(
        folder,
        "lab.csv.gz",
        patientunitstayid=stay,
        labresultoffset=60 * (hour - 1),
        labresultrevisedoffset=60 * hour,
        labname=name,
        labresult=value,
    )
    return [folder], "circulatory"


def mimic_iv(folder):
    ids = dict.fromkeys(["subject_id", "hadm_id", "stay_id"], IDS)
    write(folder, "icu/icustays.csv.gz", **ids, intime=at(0), outtime=at(HOURS))
    write(
        folder,
        "hosp/admissions.csv.gz",
        hadm_id=IDS,
        admittime=at(-2),
        dischtime=at(np.where(DEAD, HOURS, 100)),
        deathtime=DIED,
    )
    stay, hour, name, value = long("heart_rate", "map")
    write(
        folder,
        "icu/chartevents.csv.gz",
        stay_id=stay,
        charttime=at(hour),
        itemid=name.map(ITEMS),
        valuenum=value,
    )
    stay, hour, name, value = long("lactate")
    write(
        folder,
        "hosp/labevents.csv.gz",
        subject_id=stay,
        charttime=at(hour - 1),
        storetime=at(hour),
        itemid=name.map(ITEMS),
        valuenum=value,
    )
    return [folder], "circulatory"


def meds(folder):
    stay, hour, name, value = long(*ITEMS)
    prefix = np.where(name == "lactate", "LAB//RESULT//", "ICU_CHART//")
    rows = pd.concat(
        pd.DataFrame({"subject_id": who, "time": when, "code": code, "numeric_value": number})
        for who, when, code, number in [
            (stay, at(hour), prefix + name.map(ITEMS).astype(str) + "//UNK", value),
            (IDS, at(0), "ICU_ADMISSION//MICU", np.nan),
            (IDS, at(HOURS), "ICU_DISCHARGE//MICU", np.nan),
            (IDS[DEAD], at(HOURS), "MEDS_DEATH", np.nan),
        ]
    )
    write(folder, "data/0.parquet", **rows.reset_index(drop=True))
    return [folder], "circulatory"


def yaib(folder):
    rows = hourly()
    keys = {"stay_id": rows["stay"], "time": pd.to_timedelta(rows["hour"] - 1, "h")}
    write(
        folder, "dyn.parquet", **keys, hr=rows["heart_rate"], map=rows["map"], lact=rows["lactate"]
    )
    write(folder, "sta.parquet", stay_id=IDS, age=60, sex="Female")
    write(folder, "outc.parquet", **keys, label=(rows["stay"] == 1) & (rows["hour"] > HOURS - 13))
    return [folder], "circulatory"


def physionet2019(folder):
    folder.mkdir(parents=True, exist_ok=True)
    names = {"heart_rate": "HR", "map": "MAP", "lactate": "Lactate", "hour": "ICULOS"}
    for stay, rows in hourly().groupby("stay"):
        rows = rows[list(names)].rename(columns=names).assign(SepsisLabel=0)
        rows.to_csv(folder / f"p{stay:06d}.psv", sep="|", na_rep="NaN", index=False)
    return [folder], "circulatory"


def physionet2012(folder):
    stay, hour, name, value = long(*ITEMS)
    name = name.map({"heart_rate": "HR", "map": "MAP", "lactate": "Lactate"})
    rows = pd.DataFrame({"Time": hour.map("{:02d}:00".format), "Parameter": name, "Value": value})
    for number, own in rows.groupby(stay):
        write(folder, f"{number:06d}.txt", **own)
    return [folder], "circulatory"


def hirid_benchmark(folder):
    """Scaled, at five-minute steps, and with four stays in each split."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = hourly().ffill().fillna(1.2)
    rows = rows.loc[rows.index.repeat(12)]
    features = ((rows - rows.mean()) / rows.std())[list(ITEMS)].to_numpy()
    event = rows["map"] <= 65
    ahead = (rows["stay"] % 2 == 1) & rows["hour"].between(FAILURE[0] - 12, FAILURE[0])
    labels = np.column_stack([np.where(event, np.nan, ahead), event])
    starts = 12 * HOURS * np.arange(STAYS // 3)
    with h5py.File(folder / "ml_stage_12h.h5", "w") as file:
        file["data/columns"] = [b"HR", b"ABPm", b"a_Lac"]
        file["labels/tasks"] = [b"Dynamic_CircFailure_12Hours", b"Dynamic_CircFailure_Event"]
        thirds = (np.split(array, 3) for array in (features, labels, IDS))
        for split, data, label, ids in zip(["train", "val", "test"], *thirds, strict=True):
            file[f"data/{split}"], file[f"labels/{split}"] = data, label
            file[f"patient_windows/{split}"] = np.column_stack([starts, starts + 12 * HOURS, ids])
    return [folder], "circulatory-5min"


def table(folder):
    return [TEMPLATES / "long.csv", TEMPLATES / "stays.csv"], "circulatory"


def scores(folder):
    return [TEMPLATES / f"{name}.csv" for name in ("scores", "stays", "events")], "circulatory"


EXAMPLES = {
    write_one.__name__.replace("_", "-"): write_one
    for write_one in (
        *(clif, eicu, hirid_benchmark, meds, mimic_iv),
        *(physionet2012, physionet2019, scores, table, yaib),
    )
}
