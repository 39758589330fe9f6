"""A model's folder is safe to hand to another hospital."""

import json
import zipfile

import numpy as np
import pytest
import safetensors.numpy

from dsa_core.ohca import report
from dsa_core.ohca.assessment import assess
from dsa_core.ohca.model import Model
from dsa_core.ohca.patients import Patients, code
from dsa_core.ohca.reading import patient_from
from dsa_core.ohca.registry import Registry
from dsa_core.ohca.settings import Settings
from dsa_core.ohca.simulator import simulate
from dsa_core.ohca.store import private_path, read_card, read_evaluation
from dsa_core.ohca.training import train

pytestmark = pytest.mark.slow
PATIENT = patient_from({"age": 64, "witnessed": "yes"})


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The first patient is the only child, and the only one who was poisoned."""
    full, first = simulate(900, seed=2), np.arange(900) == 0
    kept = ("year", "cpr_minutes", "survival", "good_outcome", "witnessed")
    patients = Patients(900, {name: full[name] for name in kept}).replace(
        age=np.where(first, 7, full["age"]),
        cause=np.where(first, code("cause", "poisoning"), full["cause"]),
    )
    model, evaluation = train(Registry.from_records("ours.csv", patients), Settings(search=False))
    folder = tmp_path_factory.mktemp("handed") / "model"
    model.save(folder, evaluation)
    return model, evaluation, folder


def test_the_folder_counts_nobody_exactly(trained):
    model, _, folder = trained
    card = json.loads((folder / "tacom.json").read_text())
    counts = [step["patients"] for step in card["flow"]]
    for cohort in (card["training"], card["test"]):
        counts += np.ravel(
            [cohort["in_cpr"], cohort["ungraded"], *cohort["positives"].values()]
        ).tolist()
    assert not np.mod(counts, 10).any()
    assert card["encoding"]["scales"]["age"]["lowest"] == 18
    assert "poisoning" not in card["encoding"]["levels"]["cause"]

    evaluation = json.loads((folder / "evaluation.json").read_text())
    assert evaluation["baseline"] == []
    for scores in evaluation["model"].values():
        assert not any([scores["example"], *(row["true_positives"] for row in scores["minutes"])])

    arrays = safetensors.numpy.load_file(folder / "arrays.safetensors")
    assert {array.dtype.kind for array in arrays.values()} == {"f"}
    implied = arrays["filler.mean"][:5] * model.card.training.in_cpr[0]
    assert np.abs(implied - implied.round()).min() > 1e-3
    with zipfile.ZipFile(folder / "trees.zip") as archive:
        text = b"".join(map(archive.read, archive.namelist())).decode()
    assert "leaf_value=" in text
    assert not any(key in text for key in ("leaf_count", "internal_count", "leaf_weight="))


def test_the_owner_keeps_everything_in_private(trained):
    model, evaluation, folder = trained
    opened = Model.load(folder)
    assert assess(opened, PATIENT, 5) == assess(model, PATIENT, 5)
    assert read_evaluation(folder, opened.card) == evaluation
    assert private_path(opened.card).stat().st_mode & 0o777 == 0o600


def test_a_replaced_models_private_counts_go_with_it(trained, tmp_path):
    model, evaluation, _ = trained
    files = []
    for _ in range(2):
        model.save(tmp_path / "model", evaluation, overwrite=True)
        files.append(private_path(read_card(tmp_path / "model")))
    assert [file.exists() for file in files] == [False, True]


def test_another_hospital_gets_the_same_odds(trained, tmp_path, monkeypatch):
    model, _, folder = trained
    monkeypatch.setenv("DSA_HOME", str(tmp_path))
    opened = Model.load(folder)
    theirs, ours = assess(opened, PATIENT, 5), assess(model, PATIENT, 5)
    assert (theirs.survival, theirs.high, theirs.reliable) == (
        ours.survival,
        ours.high,
        ours.reliable,
    )
    assert theirs.similar is None
    assert "rounded to tens" in report.headline(opened.card)
