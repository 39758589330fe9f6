"""Which stays a model has seen, and that its folder does not tell."""

import shutil
import stat
import tarfile
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
import pytest

from dsa_core import Cohort, Model, Review, Settings, decision_record, fit, import_cohort
from dsa_core.models.membership import membership_file
from dsa_core.models.model import delete_model


@pytest.fixture(scope="module")
def sample():
    return Cohort.load("mimic-iv-demo")


@pytest.fixture(scope="module")
def model(sample):
    return fit([sample], Settings(predictor="trees"))


@pytest.fixture(scope="module")
def trained_on(sample):
    return (sample.stays["split"] != "test").to_numpy()


def test_the_same_stays_are_known_under_another_source_and_other_ids(model, sample, trained_on):
    renamed = sample.described(source="Elsewhere")
    np.testing.assert_array_equal(model.has_seen(renamed), trained_on)
    ids = {name: "x" + sample.stays[name] for name in ("stay_id", "patient_id")}
    seen = model.has_seen(replace(renamed, stays=sample.stays.assign(**ids)))
    # A few stays are too short to have a fingerprint.
    assert seen[trained_on].mean() > 0.95
    assert not seen[~trained_on].any()


def test_another_hospitals_stays_with_the_same_ids_are_new(model, sample):
    other = replace(sample, values=sample.values | {"heart_rate": sample.values["map"]})
    review = Review.open(model, other)
    assert review.cohort.timeline.stays == 140
    assert "128 have a training patient's id but other values" in review.which_stays


def test_a_training_patients_later_stay_is_known_by_id_and_said_to_be(model, sample):
    later = replace(
        sample,
        stays=sample.stays.assign(stay_id=sample.stays["stay_id"] + "-again"),
        values=sample.values | {"heart_rate": sample.values["map"]},
    )
    assert "128 of them (128 by their ids alone)" in Review.open(model, later, "all").which_stays


def test_the_folder_does_not_tell_who_was_trained_on(
    model, sample, trained_on, tmp_path, monkeypatch
):
    monkeypatch.setenv("DSA_HOME", str(tmp_path / "ours"))
    model.save(folder := tmp_path / "ours/models/mine")
    stored, known = b"".join(file.read_bytes() for file in folder.iterdir()), model.membership
    assert not any(d.tobytes() in stored for d in (*known.seen, *known.fingerprints, *known.stays))
    np.testing.assert_array_equal(Model.load("mine").has_seen(sample), trained_on)
    private = membership_file(Model.load("mine").card.membership_key)
    assert stat.S_IMODE(private.stat().st_mode) == 0o600
    handed = shutil.copytree(folder, tmp_path / "handed")

    delete_model("mine")
    assert not private.exists()
    assert "is not known here" in Review.open(handed, sample).which_stays


@pytest.mark.slow
def test_physionet_2012_is_recognised_as_a_table(test_data, tmp_path):
    (tmp_path / "records").mkdir()
    with tarfile.open(test_data / "data/physionet2012/set-a.tar.xz") as archive:
        for entry in islice(filter(tarfile.TarInfo.isfile, archive), 400):
            name = entry.name.rpartition("/")[2]
            (tmp_path / "records" / name).write_bytes(archive.extractfile(entry).read())
    rows = pd.concat(
        pd.read_csv(file).assign(stay_id=file.stem) for file in (tmp_path / "records").iterdir()
    )
    rows[rows["Parameter"].isin(["HR", "MAP", "Lactate"])].to_csv(tmp_path / "t.csv", index=False)
    model = Model.load("circulatory")
    official = import_cohort("physionet2012", [tmp_path / "records"], "circulatory")
    seen = set(official.stays["stay_id"][model.has_seen(official)])
    assert seen >= set(official.stays["stay_id"][official.stays["split"] != "test"])
    for other in (
        import_cohort("table", [tmp_path / "t.csv"], "circulatory"),
        import_cohort("physionet2012", [tmp_path / "records"], "circulatory", source="Ours"),
    ):
        found = set(other.stays["stay_id"][model.has_seen(other)])
        assert found == seen & set(other.stays["stay_id"])


def test_a_cohort_that_was_held_out_is_not_said_to_be_trained_on():
    review = Review.open("circulatory", "mimic-iv-demo")
    assert review.model.card.data[-1].source == "MIMIC-IV"
    assert "trained on PhysioNet 2019 and PhysioNet 2012. " in decision_record(
        review, review.model.policy
    )
