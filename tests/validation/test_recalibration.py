import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from streamlit.testing.v1 import AppTest

import dsa_core
from dsa_core import InputError, Model, Review, calibrate, validate
from dsa_core.workbench.folds import folds_of
from tests.validation.conftest import with_known_hazards

SAMPLE = "circulatory", "mimic-iv-demo"


@pytest.mark.slow
def test_a_known_distortion_is_undone_for_other_patients(review):
    fitted = calibrate(
        with_known_hazards(review, 6000, lambda x, _: 1.3 * x + 2)
    ).card.recalibration
    assert fitted.slope == pytest.approx(1 / 1.3, abs=0.05)
    assert fitted.before["predicted_over_observed"] > 1.5
    others = with_known_hazards(
        review, 6000, lambda x, _: logit(fitted.apply(expit(1.3 * x + 2))), 1
    )
    for figures in (fitted.after, validate(others, dsa_core.Policy(threshold=0.1)).figures):
        assert 0.9 < figures["predicted_over_observed"] < 1.1
        assert 0.9 < figures["calibration_slope"] < 1.1


@pytest.mark.slow
def test_a_stored_model_gives_the_fitted_risks_and_knows_its_stays(
    dsa, review, tmp_path, few_shapes
):
    folder = tmp_path / "local"
    result = dsa.json("calibrate", *SAMPLE, "--where", "sex=Male", "--out", folder)
    assert result["slope"] == 1, "there are under 100 events"
    assert "already exists" in dsa.error("calibrate", *SAMPLE, "--out", folder)
    model = Model.load(folder)
    assert model.policy.settings() == result["policy"] != review.model.policy.settings()
    assert not review.model.policy.fits(model.identity)
    assert "--where sex=Male" in model.card.commands

    women = Review.open(model, SAMPLE[1])
    assert women.places.tolist() == review.filtered("sex=Female").places.tolist()
    with pytest.raises(InputError, match="Choose all stays"):
        women.filtered("sex=Male")
    own = Review.open(model, review.filtered("sex=Male").cohort)
    limits = dsa_core.Limits(min_recall=0.5)
    tuning = dsa_core.tune_policy(model, review.whole, limits, silence=0, where=["sex=Male"])
    assert tuning.cross_validated["events"] == own.forecast.windows.events
    found = validate(own)
    assert found.figures["predicted_over_observed"] == pytest.approx(1, abs=0.05)
    assert "flatters" in own.which_stays
    assert "Cross-fitted" in found.findings[1].evidence
    again = calibrate(own).card.recalibration
    assert again.intercept == pytest.approx(result["intercept"], abs=1e-3)
    assert not Model.load(SAMPLE[0]).has_seen(review.cohort).any()


@pytest.fixture
def vendor(review, tmp_path):
    """The sample with a score from 0 to 100, imported under a name."""

    def imported(name):
        timeline, ids = review.cohort.timeline, review.cohort.stays["stay_id"].to_numpy()
        score = (50 + 5 * logit(review.forecast.risk[-1].astype(float))).round().clip(0, 100)
        scores = {"stay_id": timeline.by_step(ids), "time": timeline.hours(), "score": score}
        stay, *rows = timeline.events
        start, end = (timeline.hours_at(stay, row) for row in rows)
        (folder := tmp_path / name).mkdir()
        pd.DataFrame(scores).to_csv(folder / "scores.csv", index=False)
        events = pd.DataFrame({"stay_id": ids[stay], "start": start, "end": end})
        events.to_csv(folder / "events.csv", index=False)
        return dsa_core.import_cohort("scores", [folder], "shock", score_name=name)

    return imported


def show_card(card):
    from dsa_core.ui.models.cards import _show_card

    _show_card(card)


@pytest.mark.slow
def test_a_vendors_score_becomes_a_risk_as_in_scikit_learn(vendor, tmp_path):
    review = Review.open("score", vendor("Acme"))
    before, windows = validate(review), review.forecast.windows
    assert before.figures["brier"] is None
    assert not before.net_benefit
    assert "SIMULATED" not in dsa_core.dossier(before)

    calibrate(review).save(tmp_path / "acme")
    model = Model.load(tmp_path / "acme")
    x, y = review.forecast.risk[:, windows.scored].T, windows.warning[windows.scored] > 0
    line = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10)
    after = Review.open(model, review.cohort)
    expected = line.fit(x, y).predict_proba(x)[:, 1]
    assert after.forecast.risk[0, windows.scored] == pytest.approx(expected, rel=1e-5)
    assert validate(after).figures["auroc"] == pytest.approx(before.figures["auroc"])
    assert "recalibrated on" in dsa_core.dossier(validate(after))
    own = validate(after, against=dsa_core.Against(rules=["score > 40"]))
    assert "your rule" in own.findings[2].evidence
    page = AppTest.from_function(show_card, args=[model.card]).run(timeout=60)
    assert not page.exception
    assert "After, cross-fitted" in page.dataframe[0].value.to_string()

    fold = review.cohort.timeline.by_step(folds_of(review))[windows.scored]
    crossed = sum(
        line.fit(x[fold != k], y[fold != k]).predict_proba(x[fold == k])[:, 1].sum()
        for k in range(5)
    )
    ratio = model.card.recalibration.after["predicted_over_observed"]
    assert ratio == pytest.approx(crossed / y.sum())
    with pytest.raises(InputError, match="named Acme"):
        Review.open(model, vendor("Other"), "all")


def test_too_few_events_are_refused(review):
    few = review.cohort.select(np.flatnonzero(review.forecast.windows.events_by_stay)[:4])
    with pytest.raises(InputError, match="at least 5 patients with an event"):
        calibrate(Review.open(review.model, few))
