import pytest

from dsa_core.ohca.model import Model
from dsa_core.ohca.simulator import simulate
from dsa_core.support.stores import ROOT

SAMPLES = ROOT / "data_samples" / "ohca"


@pytest.fixture(scope="session")
def shipped():
    return Model.load("ohca")


@pytest.fixture(scope="session")
def paper():
    return Model.load("ohca-paper")


@pytest.fixture(scope="session")
def cohort():
    """The published number of patients, from a seed that no shipped model saw."""
    return simulate(49_669, seed=7)
