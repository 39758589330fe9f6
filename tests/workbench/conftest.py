import pytest

from dsa_core import Review


@pytest.fixture(scope="package")
def review():
    return Review.open("circulatory", "mimic-iv-demo")
