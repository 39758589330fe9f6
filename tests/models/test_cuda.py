from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch

from dsa_core import Cohort, Model, Settings, fit
from dsa_core.timeline import Timeline

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


@pytest.mark.parametrize(
    ("name", "cohort"),
    [("circulatory", "mimic-iv-demo"), ("circulatory-5min", "simulated-circulatory-5min")],
)
def test_hazards_and_metrics_agree_with_the_cpus(name, cohort):
    model, stays = Model.load(name), Cohort.load(cohort)
    np.testing.assert_allclose(model.predict(stays, "cuda"), model.predict(stays, "cpu"), atol=1e-4)
    on_gpu, on_cpu = (
        model.forecast(stays, device).metrics(model.policy) for device in ("cuda", "cpu")
    )
    assert on_gpu.as_dict() == pytest.approx(on_cpu.as_dict(), rel=2e-3)


def test_training_learns_as_much_in_mixed_precision():
    cohort = Cohort.load("simulated-circulatory-5min")
    full, mixed = (
        min(
            fit(
                [cohort], Settings(epochs=4, mixed_precision=on), device="cuda"
            ).card.validation_loss[0]
        )
        for on in (False, True)
    )
    assert mixed == pytest.approx(full, rel=0.03)


def test_a_batch_too_large_for_the_card_is_split():
    cohort, settings = (
        Cohort.load("simulated-circulatory-5min"),
        Settings(epochs=1, hidden=512, batch_stays=256),
    )
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(2**30 / torch.cuda.mem_get_info()[1])
    before = torch.cuda.memory_stats().get("num_ooms", 0)
    try:
        model = fit([cohort], settings, device="cuda")
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert torch.cuda.memory_stats()["num_ooms"] > before
    assert np.isfinite(model.card.validation_loss).all()


def test_a_stay_longer_than_cudnn_takes():
    model, stays = Model.load("circulatory-5min"), Cohort.load("simulated-circulatory-5min")
    values = {name: np.resize(each, 70_000) for name, each in stays.values.items()}
    long = Timeline.plain(np.array([70_000]), stays.timeline.step_hours)
    stay = replace(stays.select(np.array([0])), timeline=long, values=values)
    np.testing.assert_allclose(model.predict(stay, "cuda"), model.predict(stay, "cpu"), atol=1e-4)


def test_visitors_at_once_get_the_same_hazards_and_leave_cudnn_as_it_was():
    model, stays = Model.load("circulatory"), Cohort.load("mimic-iv-demo")
    alone, before = model.predict(stays, "cuda"), torch.backends.cudnn.allow_tf32
    with ThreadPoolExecutor(6) as visitors:
        for hazards in visitors.map(lambda _: model.predict(stays, "cuda"), range(24)):
            np.testing.assert_array_equal(hazards, alone)
    assert torch.backends.cudnn.allow_tf32 == before
