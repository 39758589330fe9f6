import subprocess
import sys
import weakref

import pytest

from dsa_core.support import parallel
from dsa_core.support.progress import silent
from dsa_core.support.stores import COHORTS, MODELS
from dsa_core.ui.icu.reviews import forget_reviews, shared_review, usual_review, version_of


def test_a_review_is_shared_until_it_is_forgotten():
    picks = version_of(MODELS.find("circulatory")), version_of(COHORTS.find("mimic-iv-demo"))
    kept = weakref.ref(shared_review(*picks, "test", "cpu", silent))
    assert shared_review(*picks, "test", "cpu", print) is kept()
    forget_reviews()
    assert kept() is None


@pytest.mark.slow
def test_a_server_opens_a_cached_review_without_pytorch(monkeypatch):
    monkeypatch.delenv("DSA_CACHE_MB")
    script = (
        "import sys, dsa_core.ui.replay.answers; from dsa_core.ui.icu.reviews import usual_review\n"
        "review = usual_review(); review.forecast.metrics(review.model.policy)\n"
        "print('torch' in sys.modules)"
    )
    forget_reviews()
    usual_review()
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_a_run_of_the_model_leaves_a_core_to_a_drag(monkeypatch):
    monkeypatch.setattr(parallel, "CORES", 4)
    for dragged, ahead in {False: 4, True: 3}.items():
        monkeypatch.setattr(parallel.dragging, "within", lambda seconds, dragged=dragged: dragged)
        items = iter(range(9))
        assert next(parallel.in_order(abs, items)) == 0
        assert next(items) == ahead
