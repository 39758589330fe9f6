import re
from dataclasses import replace

import numpy as np
import pytest

import dsa_core
from dsa_core import Review, dossier, validate
from dsa_core.validation.population import cohort_table

SAMPLE = "circulatory", "mimic-iv-demo"


@pytest.fixture(autouse=True)
def no_baseline(monkeypatch):
    """The shipped baseline has tests of its own, and takes longer than all of this."""
    from dsa_core.workbench import rivals

    monkeypatch.setattr(rivals, "_baseline", lambda _: rivals.Rival("lightgbm", "LightGBM", None))


@pytest.mark.slow
def test_the_command_agrees_with_python_and_its_filter_stands_in_the_dossier(dsa, review, tmp_path):
    options = "--where", "age>=50", "--by", "insurance", "--intended-use", "For the night team"
    result = dsa.json("validate", *SAMPLE, *options, "--out", tmp_path / "d.html")
    older = review.filtered("age>=50")
    for name in ("auroc", "brier", "predicted_over_observed", "calibration_slope"):
        assert result[name] == pytest.approx(validate(older).figures[name])
        assert result["intervals"][name][0] < result[name] < result["intervals"][name][1]
    assert result["comparators"][0]["name"] == "bedside_rule"
    assert {"threshold", "model", "all"} <= result["net_benefit"][0].keys()
    html = (tmp_path / "d.html").read_text()
    left_out = 140 - older.cohort.timeline.stays
    for text in (
        f"{left_out} stays that fail the filter: Age is at least 50",
        f"{result['auroc']:.3f}",
        "For the night team",
        "Insurance: Medicare",
        "TRIPOD+AI",
    ):
        assert text in html
    assert dsa("validate", *SAMPLE).stdout.startswith("Does it rank well?")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([*SAMPLE, "--by", "colour"], "no column colour"),
        ([*SAMPLE, "--where", "age<45"], "stays hidden"),
        ([*SAMPLE, "--against-rule", "map <"], "In the rule"),
        (["sepsis", SAMPLE[1]], "no sepsis label"),
    ],
)
def test_what_cannot_be_validated_says_why(dsa, words, message):
    assert message in dsa.error("validate", *words)


def test_it_names_no_patient_and_users_text_stays_text(review):
    markup, stays = "<script>alert(1)</script>", review.cohort.stays
    stays = stays.assign(
        unit=np.resize([markup, "B"], len(stays)),
        name="Mx " + stays["patient_id"],
        mrn=stays["patient_id"],
    )
    cohort = replace(review.cohort, stays=stays, name=markup)
    found = validate(replace(review, whole=cohort, cohort=cohort), by=["name", "mrn"])
    html = dossier(found, markup)
    assert "<script" not in html
    assert not any(text in html for text in ("src=", "href=", "url(", "@import"))
    assert not re.search(r"\bnan\b", html)
    assert not any(name in html for name in stays[["stay_id", "patient_id"]].stack())
    cells = [text for row in cohort_table(found).rows for text, _ in row[1:] if "%" in text]
    assert min(int(text.split()[0]) for text in cells if not text.startswith("0")) >= 10


@pytest.mark.slow
@pytest.mark.parametrize(
    "picks",
    [
        ("decompensation", "simulated-decompensation"),
        ("circulatory-5min", "simulated-circulatory-5min"),
    ],
)
def test_simulated_stays_say_so(picks):
    html = dsa_core.dossier(validate(Review.open(*picks, "all")))
    assert "SIMULATED" in html
    assert "carry no dates" in html
