import json
import stat
import subprocess
import sys

import numpy as np
import pytest

from dsa_core import Cohort, InputError, Model, Policy
from dsa_core.support.stores import COHORTS, MODELS
from dsa_core.support.writing import writing


def store(folder, text, overwrite=False, fail=False):
    with writing(folder, overwrite, "card.json") as draft:
        (draft / "card.json").write_text(
            json.dumps({"format_version": 1, "checksums": {}, "text": text})
        )
        if fail:
            raise KeyboardInterrupt


def test_nothing_is_overwritten_unasked_or_left_half_written(tmp_path):
    folder = tmp_path / "model"
    store(folder, "first")
    with pytest.raises(InputError, match="--overwrite"):
        store(folder, "second")
    with pytest.raises(KeyboardInterrupt):
        store(folder, "second", overwrite=True, fail=True)
    assert json.loads((folder / "card.json").read_text())["text"] == "first"
    store(folder, "second", overwrite=True)
    assert json.loads((folder / "card.json").read_text())["text"] == "second"
    assert list(tmp_path.iterdir()) == [folder]


def test_a_folder_of_other_things_is_never_replaced(tmp_path):
    (tmp_path / "thesis.docx").touch()
    with pytest.raises(InputError, match="holds something else"):
        store(tmp_path, "model", overwrite=True)


def test_overwriting_keeps_what_the_user_put_beside_a_model(tmp_path):
    store(tmp_path / "model", "first")
    (tmp_path / "model/notes.txt").write_text("mine")
    store(tmp_path / "model", "second", overwrite=True)
    assert (tmp_path / "model/notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"format_version": 9}', "newer format 9"),
        ('{"treshold": 0.1}', "treshold"),
        ('{"gamma": -1}', "gamma"),
        ('{"threshold": NaN}', "finite"),
        ("{", "not valid JSON"),
    ],
)
def test_a_bad_document_is_refused(tmp_path, content, message):
    (tmp_path / "policy.json").write_text(content)
    with pytest.raises(InputError, match=message):
        Policy.read(tmp_path / "policy.json", "")


def test_a_bare_name_is_stored_at_home_and_found_again(home):
    assert MODELS.destination("mine") == home / "models/mine"
    assert str(MODELS.destination("./mine")) == "mine"
    with pytest.raises(InputError, match="known name"):
        MODELS.find("nothing")


@pytest.fixture
def cohort():
    return Cohort.load("mimic-iv-demo").select(np.arange(3))


def modes(folder):
    return {stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.iterdir())}


def test_patient_data_is_private_and_a_private_folder_stays_so(dsa, cohort, tmp_path):
    cohort.save(tmp_path / "unit")
    assert modes(tmp_path / "unit") == {0o700, 0o600}
    dsa("predict", "circulatory", tmp_path / "unit", "--out", tmp_path / "scores.csv")
    assert stat.S_IMODE((tmp_path / "scores.csv").stat().st_mode) == 0o600
    store(tmp_path / "model", "first")
    (tmp_path / "model").chmod(0o700)
    store(tmp_path / "model", "second", overwrite=True)
    assert stat.S_IMODE((tmp_path / "model").stat().st_mode) == 0o700


@pytest.mark.parametrize(
    ("marker", "words"),
    [
        ("cohort.json", ["simulate", "decompensation", "--stays", 5]),
        ("study.json", ["study", "mimic-iv-demo", "--only", "eep"]),
        ("card.json", ["train", "mimic-iv-demo"]),
    ],
)
def test_a_strangers_file_of_the_same_name_is_never_replaced(dsa, tmp_path, marker, words):
    (tmp_path / marker).write_text('{"participants": 40}')
    assert "holds something else" in dsa.error(*words, "--out", tmp_path, "--overwrite")
    assert (tmp_path / marker).read_text() == '{"participants": 40}'


def test_no_output_replaces_a_file_of_a_stored_cohort(dsa, cohort, tmp_path):
    cohort.save(unit := tmp_path / "unit")
    outputs = "--out", tmp_path / "s.csv", "--events-out", unit / "events.parquet"
    assert "part of a stored" in dsa.error("predict", "circulatory", unit, *outputs, "--overwrite")
    assert Cohort.load(unit).timeline.stays == 3


def test_overwriting_leaves_none_of_the_old_models_files(tmp_path):
    Model.load("circulatory-lightgbm").save(tmp_path / "m", public=True)
    Model.load("circulatory").save(tmp_path / "m", overwrite=True)
    names = {file.name for file in (tmp_path / "m").iterdir()}
    assert names == {"card.json", "policy.json", "training.safetensors", "weights.safetensors"}


KILLED_SAVE = """
import os, pathlib, sys
from dsa_core.support.stores import COHORTS
setattr(pathlib.Path, sys.argv[2], lambda *_: os._exit(9))
with COHORTS.writing(sys.argv[1], overwrite=True) as draft:
    (draft / "steps.parquet").write_text("patient data")
"""


@pytest.mark.parametrize("killed_at", ["rename", "replace"])
def test_a_killed_save_loses_no_cohort_and_leaves_no_draft(cohort, home, killed_at):
    cohort.save(folder := home / "cohorts" / f"killed-at-{killed_at}")
    assert subprocess.run([sys.executable, "-c", KILLED_SAVE, folder, killed_at]).returncode == 9
    assert list(folder.parent.glob(".draft*"))
    assert Cohort.load(folder.name).timeline.stays == 3
    assert not list(folder.parent.glob(".draft*"))
    COHORTS.delete(folder.name)


def test_a_save_under_way_and_a_users_own_drafts_are_not_cleared_away(tmp_path):
    (tmp_path / ".draft-chapter1").mkdir()
    with writing(tmp_path / "first.txt") as draft:
        draft.write_text("first")
        store(tmp_path / "second", "second")
    assert {path.name for path in tmp_path.iterdir()} == {".draft-chapter1", "first.txt", "second"}


def test_a_name_never_writes_to_one_place_and_reads_another(dsa, cohort, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulate = "simulate", "decompensation", "--stays", 5, "--overwrite", "--out"
    dsa(*simulate, "twofold")
    cohort.save("twofold")
    for words in ((*simulate, "twofold"), ("evaluate", "circulatory", "twofold")):
        assert "could mean the cohort in this folder" in dsa.error(*words)
    assert Cohort.load("./twofold").timeline.stays == 3
    COHORTS.delete("twofold")


def test_a_name_or_a_home_that_cannot_be_used_is_refused_before_training(
    dsa, tmp_path, monkeypatch
):
    monkeypatch.setattr("dsa_core.models.fitting.fit", pytest.fail)
    assert "reserved" in dsa.error("train", "mimic-iv-demo", "--out", "score")
    (tmp_path / "file").touch()
    monkeypatch.setenv("DSA_HOME", str(tmp_path / "file"))
    for out in ("mine", tmp_path / "mine"):
        assert "cannot be written" in dsa.error("train", "mimic-iv-demo", "--out", out)
