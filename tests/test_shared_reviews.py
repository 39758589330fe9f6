import weakref

from dsa_core import Review
from dsa_core.ui.icu.reviews import forget_reviews, shared_review


def test_a_review_is_shared_until_it_is_forgotten():
    def run():
        return Review.open("circulatory", "mimic-iv-demo")

    kept = weakref.ref(shared_review("sample", run))
    assert shared_review("sample", run) is kept()
    forget_reviews()
    assert kept() is None
