import pytest

from dsa_core.alarms import _kernels, _weighting


@pytest.fixture(autouse=True)
def compiled(monkeypatch):
    """Small inputs take the compiled loops too, so that those are what is checked here."""
    monkeypatch.setattr(_weighting, "_FEW_CELLS", 0)
    monkeypatch.setattr(_kernels, "_FEW_STEPS", 0)
