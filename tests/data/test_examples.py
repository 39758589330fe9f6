"""The same stays give the same cohort in every format that holds measurements."""

import shutil

import numpy as np
import pytest

from dsa_core import InputError, import_cohort
from dsa_core.data.source import SOURCES
from dsa_core.workbench.score_files import events_frame
from tests.data.examples import EXAMPLES, HOURS, STAYS, hourly

DATABASES = ["clif", "eicu", "meds", "mimic-iv"]


def example(name, folder, task=None):
    paths, own = EXAMPLES[name](folder)
    return import_cohort(name, paths, task or own)


@pytest.mark.parametrize("name", SOURCES)
def test_every_format_has_an_example_with_events(tmp_path, name):
    assert len(example(name, tmp_path).timeline.events.stay) > 0


@pytest.mark.parametrize("name", [*DATABASES, "physionet2012", "physionet2019", "yaib"])
def test_values_and_events_are_as_written(tmp_path, name):
    cohort, written = example(name, tmp_path), hourly()
    number = cohort.stays["patient_id"].str.lstrip("p").astype(int).to_numpy()
    cohort = cohort.select(np.argsort(number))
    for variable in ("heart_rate", "map", "lactate"):
        found = cohort.values[variable][cohort.timeline.hours() > 0]
        np.testing.assert_allclose(found, written[variable], rtol=1e-6)
    assert events_frame(cohort)[["start", "end"]].to_numpy().tolist() == [[20, 24]] * (STAYS // 2)


@pytest.mark.parametrize("name", DATABASES)
def test_a_death_ends_the_last_stay(tmp_path, name):
    cohort = example(name, tmp_path, "decompensation")
    events = cohort.timeline.events
    assert cohort.stays["patient_id"][events.stay].tolist() == [str(STAYS)]
    assert events.onset.tolist() == [HOURS]


@pytest.mark.slow
@pytest.mark.parametrize("archive", ["zip", "gztar"])
@pytest.mark.parametrize("name", [*DATABASES, "yaib"])
def test_an_archive_or_the_single_files_read_as_the_folder(tmp_path, name, archive):
    whole = example(name, tmp_path / "set").values_digest()
    packed = shutil.make_archive(tmp_path / "packed", archive, tmp_path, "set")
    for paths in ([packed], list((tmp_path / "set").rglob("*.*"))):
        assert import_cohort(name, paths, "circulatory").values_digest() == whole


def test_a_missing_or_doubled_table_is_named(tmp_path):
    for copy in "ab":
        EXAMPLES["mimic-iv"](tmp_path / copy)
    with pytest.raises(InputError, match="are both the table icustays"):
        import_cohort("mimic-iv", [tmp_path], "circulatory")
    with pytest.raises(InputError, match="holds no table icustays"):
        import_cohort("mimic-iv", [tmp_path / "a/hosp"], "circulatory")


def test_an_archive_is_held_to_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("dsa_core.tables.scan._ALWAYS_ALLOWED_BYTES", 10**6)
    (tmp_path / "set").mkdir()
    (tmp_path / "set/p1.psv").write_bytes(b"ICULOS\n" + b"1\n" * 10**6)
    packed = shutil.make_archive(tmp_path / "packed", "bztar", tmp_path / "set")
    with pytest.raises(InputError, match="unpacks to more than its limit"):
        import_cohort("physionet2019", [packed], "sepsis")
