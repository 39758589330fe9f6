import numpy as np
import pytest
import torch

from dsa_core import InputError, Settings
from dsa_core.models import devices
from dsa_core.models.predictors.network import architecture
from dsa_core.models.predictors.network.batches import BatchSplitter


@pytest.mark.parametrize(("cuda", "best"), [(True, "cuda"), (False, "cpu")])
def test_auto_prefers_cuda_and_never_takes_mps(monkeypatch, cuda, best):
    monkeypatch.setattr(devices, "_cuda_works", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert devices.choose("mps").type == "mps"
    assert devices.choose("auto").type == best


@pytest.mark.parametrize("cell", ["gru", "lstm"])
def test_a_long_stay_is_read_in_parts_with_its_memory_carried(monkeypatch, cell):
    torch.manual_seed(0)
    network = architecture.Network(3, 2, Settings(hidden=4, cell=cell, layers=2)).eval()
    features = torch.randn(2, 25, 3)
    whole = network.states(features)
    monkeypatch.setattr(architecture, "_STEPS_AT_ONCE", 7)
    torch.testing.assert_close(network.states(features), whole)


def test_lack_of_memory_on_mps_splits_the_batch_and_other_errors_pass():
    def work(parts, message="MPS backend out of memory (MPS allocated: 9 GB)", fitting=2):
        if len(parts[0]) > fitting:
            raise RuntimeError(message)
        return [part.tolist() for part in parts]

    lengths, stays = np.full(4, 10), np.arange(4)
    assert BatchSplitter(lengths).run(stays, work) == [[0, 1], [2, 3]]
    with pytest.raises(InputError, match="does not fit"):
        BatchSplitter(lengths).run(stays, lambda parts: work(parts, fitting=0))
    with pytest.raises(RuntimeError, match="shapes"):
        BatchSplitter(lengths).run(stays, lambda parts: work(parts, "shapes differ"))


@pytest.mark.slow
def test_check_runs_every_shipped_model_and_trains(dsa):
    checks = dsa.json("check")["checks"]
    assert {"circulatory", "circulatory-5min", "training"} <= {each["work"] for each in checks}
    assert all(each["passed"] and each["steps_a_second"] > 0 for each in checks)
