import shutil

import numpy as np
import pytest

from dsa_core import Cohort, InputError, Model, import_cohort
from dsa_core.workbench.score_files import events_frame

NAN = float("nan")


def write_2019(folder, name, first_hour=1, **columns):
    rows = len(next(iter(columns.values())))
    hours = range(first_hour, first_hour + rows)
    columns = {"Age": [60] * rows, "SepsisLabel": [0] * rows, "ICULOS": hours} | columns
    lines = [
        "|".join(map(str, row)).replace("nan", "NaN") for row in zip(*columns.values(), strict=True)
    ]
    folder.mkdir(exist_ok=True)
    (folder / f"{name}.psv").write_text("\n".join(["|".join(columns), *lines, ""]))


def write_2012(folder, name, *rows):
    (folder / f"{name}.txt").write_text("\n".join(["Time,Parameter,Value", *rows, ""]))


def events(cohort):
    return events_frame(cohort).to_numpy().tolist()


def test_circulatory_rule_holds_values_and_merges_episodes(tmp_path):
    # Hour:  1   2   3    4    5   6   7   8   9   10  11
    pressure = [80, 65, NAN, NAN, 80, 60, 80, 80, 80, 60, 60]
    lactate = [2.0, NAN, NAN, 3.0] + [NAN] * 7
    write_2019(tmp_path, "p1", MAP=pressure, Lactate=lactate)
    # The first stay's last pressure must not be carried into the second.
    write_2019(tmp_path, "p2", MAP=[NAN, 90], Lactate=[5, 5])
    cohort = import_cohort("physionet2019", [tmp_path], "circulatory")
    assert events(cohort) == [["p1", 2, 7], ["p1", 10, 11]]


def test_sepsis_begins_six_hours_after_its_label_and_only_48_hours_are_scored(tmp_path):
    write_2019(tmp_path, "p1", first_hour=5, SepsisLabel=[0] * 10 + [1] * 9)
    write_2019(tmp_path, "p2", SepsisLabel=[0, 0, 1, 1])
    write_2019(tmp_path, "p3", SepsisLabel=[1] * 9)
    write_2019(tmp_path, "p4", SepsisLabel=[0] * 70)
    cohort = import_cohort("physionet2019", [tmp_path], "sepsis")
    assert events(cohort) == [["p1", 21, 24], ["p2", 9, 10], ["p3", 1, 10]]
    timeline = cohort.timeline
    assert np.add.reduceat(timeline.scored(12), timeline.starts, dtype=int).tolist() == [
        16,
        4,
        0,
        48,
    ]


def test_impossible_values_become_missing_and_are_counted(tmp_path):
    write_2019(tmp_path, "p1", FiO2=[4000, 0.4, -50], Calcium=[1.1, 8.5, NAN])
    cohort = import_cohort("physionet2019", [tmp_path], "circulatory")
    np.testing.assert_allclose(cohort.values["fio2"], [NAN, 0.4, NAN])
    np.testing.assert_allclose(cohort.values["ionised_calcium"], [1.1, NAN, NAN])
    assert cohort.description.report.impossible == {"fio2": 2}


@pytest.mark.parametrize("archive", ["zip", "gztar", "xztar"])
def test_archives_windows_line_ends_and_second_copies_change_nothing(tmp_path, archive):
    folder = tmp_path / "set"
    write_2019(folder, "p1", MAP=[70, 60], Lactate=[3, NAN])
    file = folder / "p1.psv"
    file.write_bytes(
        b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n\r\n").replace(b"|", b";")
    )
    (folder / "._p1.psv").write_bytes(b"\0\5")
    packed = shutil.make_archive(tmp_path / "set", archive, folder)
    for path in (packed, tmp_path):
        cohort = import_cohort("physionet2019", [path], "circulatory")
        assert events(cohort) == [["p1", 2, 3]]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"MAP": [70, "high"]}, r"p2\.psv, row 3: .*'high'"),
        ({"MAP": [70, '"1\n2"']}, r"p2\.psv, row 3: "),
        ({"MAP": [70, "1|2"]}, r"p2\.psv, row 3: .*columns"),
        ({"MAP": [70, 70], "ICULOS": [1, 1e9]}, r"p2\.psv, row 3: ICULOS"),
        ({"MAP": [70, 70], "SepsisLabel": [2, 0]}, r"p2\.psv, row 2: SepsisLabel"),
    ],
)
def test_a_bad_cell_is_named(tmp_path, columns, message):
    write_2019(tmp_path, "p1", MAP=[70, 70])
    write_2019(tmp_path, "p2", **columns)
    with pytest.raises(InputError, match=message):
        import_cohort("physionet2019", [tmp_path], "sepsis")


def test_wrong_paths_are_named(tmp_path):
    with pytest.raises(InputError, match="holds no PhysioNet 2019 files"):
        import_cohort("physionet2019", [tmp_path], "sepsis")
    (tmp_path / "set.tar.xz").write_bytes(b"not an archive")
    with pytest.raises(InputError, match=r"set\.tar\.xz is damaged"):
        import_cohort("physionet2019", [tmp_path], "sepsis")


@pytest.mark.parametrize("order", [1, -1])
def test_2012_values_enter_at_the_next_hour_and_the_last_wins(tmp_path, order):
    rows = ["00:00,Gender,-1", "00:00,HR,70", "00:01,HR,99", "01:00,HR,80", "01:01,HR,90"]
    rows += [
        "02:00,NIMAP,90",
        "02:00,MAP,60",
        "02:30,MAP,62",
        "02:40,NIMAP,75",
        "02:50,MAP,0",
        "02:50,,4",
    ]
    write_2012(tmp_path, "132539", *rows[::order])
    cohort = import_cohort("physionet2012", [tmp_path], "circulatory")
    np.testing.assert_equal(cohort.values["heart_rate"], [70, 80, 90, NAN])
    np.testing.assert_equal(cohort.values["map"], [NAN, NAN, 60, 75])
    assert "male" not in cohort.values


def test_2012_records_are_cut_off_even_if_they_fall_silent_early(tmp_path):
    write_2012(tmp_path, "1", "00:00,HR,70", "47:20,HR,70")
    write_2012(tmp_path, "2", "00:00,HR,70", "20:00,HR,70")
    (tmp_path / "Outcomes-a.txt").write_text("RecordID,Survival\n1,-1\n")
    paths = [tmp_path, tmp_path / "Outcomes-a.txt"]
    timeline = import_cohort("physionet2012", paths, "circulatory").timeline
    assert timeline.lengths.tolist() == [49, 21]
    assert timeline.scored(12).sum() == 37 + 9


def test_a_patient_who_arrives_ventilated_is_no_counted_event(tmp_path):
    """Scoring starts 4 h after the first vital sign."""
    for name, start in [("1", "02:30"), ("2", "05:59"), ("3", "06:01")]:
        write_2012(tmp_path, name, "02:00,HR,80", f"{start},MechVent,1", "47:00,HR,70")
    cohort = import_cohort("physionet2012", [tmp_path], "ventilation")
    assert events(cohort) == [["1", 3, 49], ["2", 6, 49], ["3", 7, 49]]
    assert cohort.timeline.hours()[cohort.timeline.scored(12)].tolist() == [6]


def test_the_challenges_task_scores_every_row_and_is_for_no_other_data(tmp_path):
    write_2019(tmp_path, "p1", SepsisLabel=[0] * 70 + [1] * 9)
    cohort = import_cohort("physionet2019", [tmp_path], "sepsis-challenge")
    assert cohort.timeline.scored(12).sum() == 76
    for source, options in [("physionet2012", {}), ("physionet2019", {"step_hours": 2})]:
        with pytest.raises(InputError, match="only for PhysioNet 2019"):
            import_cohort(source, [tmp_path], "sepsis-challenge", **options)
    with pytest.raises(InputError, match="only for PhysioNet 2019"):
        Model.load("sepsis-challenge").predict(Cohort.load("mimic-iv-demo"))
