"""Figures of the Korean cohort (Kim et al. 2021)."""

from dsa_core.ohca.schema import Outcome

PATIENTS = 49_669
TRAINING_PATIENTS = 39_602
FIRST_YEAR, TEST_YEAR = 2013, 2018

MIX = {
    "Men, %": 64.5,
    "Mean age, years": 67.0,
    "Lower quartile of age, years": 57.0,
    "Upper quartile of age, years": 79.0,
    "Shockable before hospital, %": 10.2,
    "Shockable in the ED, %": 4.4,
}
AUROC: dict[Outcome, dict[int, float]] = {
    "survival": {0: 0.800, 30: 0.734},
    "good_outcome": {0: 0.910, 30: 0.869},
}
# Odds ratios of survival, derived from the models that the authors released.
ODDS_RATIOS = {
    "age": {40: 2.09, 50: 1.78, 60: 1.45, 70: 1, 80: 0.69, 90: 0.49},
    "minutes_to_ed": {10: 3.14, 15: 2.71, 20: 2.23, 25: 1.35, 30: 1, 40: 0.74, 60: 0.67},
}
# Training patients still in CPR, and the survivors among them. The paper does not print these:
# they are derived from the counts in the trees that its authors released.
COHORT = {0: (39_602, 2_225), 10: (33_886, 1_046), 20: (28_712, 500), 30: (17_571, 294)}
LAST_MINUTE = max(COHORT)
