import errno
import os
import stat
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from dsa_core import Cohort, InputError, Model
from dsa_core.models import forecast_cache
from dsa_core.models.card import Recalibration
from dsa_core.models.forecast_cache import cached_forecast
from dsa_core.support.stores import COHORTS, MODELS, forecasts_folder

TASK = "decompensation"


@pytest.fixture(scope="module")
def model():
    return Model.load(TASK)


@pytest.fixture(scope="module")
def cohort():
    return Cohort.load(f"simulated-{TASK}").select(np.arange(12))


@pytest.fixture(autouse=True)
def ran(tmp_path, monkeypatch):
    """An empty home. Gives the ids of the stays that any model is run on."""
    monkeypatch.setenv("DSA_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("DSA_CACHE_MB")
    ids, run = [], Model.predict_pieces

    def counted(model, cohort, *more):
        ids.extend(cohort.stays["stay_id"])
        return run(model, cohort, *more)

    monkeypatch.setattr(Model, "predict_pieces", counted)
    return ids


def files():
    return sorted(forecasts_folder().glob("*"))


def runs(model, cohort, ran):
    """How many stays the model is run on, for a forecast that is checked against a fresh one."""
    ran.clear()
    found, count = cached_forecast(model, cohort), len(ran)
    fresh = model.forecast(cohort)
    np.testing.assert_allclose(found.risk, fresh.risk, atol=1e-6)
    for name in ("horizon", "labelled", "output", "model_identity"):
        assert getattr(found, name) == getattr(fresh, name)
    return count


def test_any_selection_in_any_order_runs_only_the_new_stays(model, cohort, ran, monkeypatch):
    monkeypatch.setattr(forecast_cache, "_FILE_BYTES", 10_000)
    rng, known = np.random.default_rng(0), set()
    for size in (3, 3, 5, 9, 12, 12, 1):
        chosen = rng.permutation(12)[:size]
        assert runs(model, cohort.select(chosen), ran) == len(set(chosen) - known)
        known |= set(chosen)


@pytest.mark.slow
def test_tuning_and_evaluating_run_each_stay_once(dsa, ran):
    both = "circulatory", "mimic-iv-demo"
    dsa("tune", *both, "--max-alarms-per-day", 1, "--silence", 0)
    dsa("evaluate", *both, "--split", "all")
    assert sorted(ran) == sorted(Cohort.load(both[1]).stays["stay_id"])


def test_a_changed_stay_model_or_program_is_run_again(model, cohort, ran, monkeypatch):
    assert runs(model, cohort, ran) == 12
    edited = cohort.select(np.arange(12))
    edited.values["heart_rate"][-1] = 170
    assert runs(model, edited, ran) == 1
    later = replace(cohort.timeline, first_hours=cohort.timeline.first_hours + np.eye(12)[0])
    assert runs(model, replace(cohort, timeline=later), ran) == 1
    fewer = {name: column for name, column in cohort.values.items() if name != "map"}
    assert runs(model, replace(cohort, values=fewer), ran) == 12

    predictor, encoder = model.predictor, model.predictor.encoder
    others = [
        replace(model, predictor=predictor.shifted(lambda: 1.0)[0]),
        model.with_card(recalibration=Recalibration(intercept=0.5, slope=1)),
        replace(
            model,
            predictor=replace(predictor, encoder=replace(encoder, quantiles=encoder.quantiles + 1)),
        ),
    ]
    assert [runs(other, cohort, ran) for other in others] == [12, 12, 12]
    assert runs(model, cohort, ran) == 0
    monkeypatch.setattr(forecast_cache, "_code_version", lambda: "another")
    assert runs(model, cohort, ran) == 12


def test_nothing_is_kept_of_an_unsaved_cohort_or_when_it_is_off(model, cohort, ran, monkeypatch):
    runs(model, cohort.described(checksums={}), ran)
    monkeypatch.setenv("DSA_CACHE_MB", "0")
    runs(model, cohort, ran)
    assert not forecasts_folder().exists()
    monkeypatch.setenv("DSA_CACHE_MB", "2 GB")
    with pytest.raises(InputError, match="DSA_CACHE_MB must be a whole number"):
        cached_forecast(model, cohort)


def test_it_is_private_and_holds_no_id(model, cohort):
    cached_forecast(model, cohort)
    (file,) = files()
    assert [stat.S_IMODE(each.stat().st_mode) for each in (file, file.parent)] == [0o600, 0o700]
    assert cohort.stays["stay_id"][0].encode() not in file.read_bytes()


@pytest.mark.parametrize("keep", [0, 5, 300, -1000, "a bit flipped"])
def test_a_damaged_file_is_replaced(model, cohort, ran, keep):
    cached_forecast(model, cohort)
    content = bytearray(files()[0].read_bytes())
    content[len(content) // 2] ^= 64
    files()[0].write_bytes(content[:keep] if isinstance(keep, int) else content)
    assert [runs(model, cohort, ran) for _ in range(2)] == [12, 0]
    assert len(files()) == 1


def test_an_unwritable_home_or_a_full_disk_does_no_harm(model, cohort, ran, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    with monkeypatch.context() as patch:
        patch.setenv("DSA_HOME", str(tmp_path / "file/home"))
        assert runs(model, cohort, ran) == 12

    def full(path, content, write=Path.write_bytes):
        if forecasts_folder() in path.parents:
            write(path, content[:100])
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, content)

    monkeypatch.setattr(Path, "write_bytes", full)
    assert runs(model, cohort, ran) == 12
    assert not files()


def test_the_least_recently_used_and_the_old_make_room(model, cohort, ran, monkeypatch):
    parts = [cohort.select(np.arange(first, first + 4)) for first in (0, 4, 8)]
    sizes = [model.forecast(part).risk.nbytes for part in parts]
    monkeypatch.setattr(forecast_cache, "_most_bytes", lambda: sum(sizes) - 1)
    for part in parts[:2]:
        cached_forecast(model, part)
    for file in files():
        os.utime(file, (0, file.stat().st_mtime - 60))
    assert [runs(model, parts[number], ran) for number in (0, 2, 0, 1)] == [0, 4, 0, 4]

    for file in files():
        os.utime(file, (0, 0))
    cached_forecast(model.with_card(command="another"), cohort.select(np.arange(1)))
    assert len(files()) == 1


@pytest.mark.parametrize("store", [COHORTS, MODELS])
@pytest.mark.parametrize("how", ["deleted", "replaced"])
def test_it_goes_with_its_cohort_or_model(model, cohort, store, how):
    cached_forecast(model, cohort)
    others = files()
    own = {COHORTS: cohort, MODELS: replace(model, predictor=model.predictor.shifted(lambda: 1)[0])}
    for each, thing in own.items():
        thing.save(each.place("mine"))
    cached_forecast(Model.load("mine"), Cohort.load("mine"))
    assert len(files()) == 2
    if how == "deleted":
        store.delete("mine")
    else:
        own[store].save(store.place("mine"), overwrite=True)
    assert files() == others
