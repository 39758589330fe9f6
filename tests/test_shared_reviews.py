import weakref

from dsa_core.support.progress import silent
from dsa_core.support.stores import COHORTS, MODELS
from dsa_core.ui.icu.reviews import forget_reviews, shared_review, version_of


def test_a_review_is_shared_until_it_is_forgotten():
    picks = version_of(MODELS.find("circulatory")), version_of(COHORTS.find("mimic-iv-demo"))
    kept = weakref.ref(shared_review(*picks, "test", "cpu", silent))
    assert shared_review(*picks, "test", "cpu", print) is kept()
    forget_reviews()
    assert kept() is None
