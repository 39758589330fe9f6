"""The default model against the real groups, and the fit that made it."""

import numpy as np
import pytest

from dsa_core.ohca.evidence import Agreement
from dsa_core.ohca.groups import Group, read_groups
from dsa_core.ohca.metrics import wilson
from dsa_core.ohca.population_fit import _Survivors, expected_rates, fit_population
from dsa_core.ohca.reading import patient_from
from dsa_core.ohca.reference import fold_of, mean_predictions
from dsa_core.ohca.store import default_population
from dsa_core.support.errors import InputError

HEADER = (
    "minute,age_over,age_to,minutes_to_ed_over,minutes_to_ed_to,prehospital_rhythm,ed_rhythm,"
    "witnessed,sex,place,patients,survivors,exact"
)


def band(model, entries, minute):
    patient = patient_from(entries)
    chances = model.tacom.predict(patient)
    return [
        curves["survival"][0, minute] for curves in (chances, *model.tacom.band(patient, chances))
    ]


@pytest.mark.slow
def test_over_simulated_patients_the_model_gives_the_real_groups_rates(shipped, cohort):
    groups = shipped.evidence.groups
    found = Agreement.of(groups, mean_predictions(shipped.tacom, cohort, groups))
    assert found.groups == len(groups)
    assert found.share_close >= 0.93
    assert found.worst_factor <= 1.3


def test_the_simulator_fills_the_real_groups(shipped, cohort):
    large = [group for group in shipped.evidence.groups if group.patients > 1000][::4]
    counts = [np.sum(g.members(cohort) & (cohort["cpr_minutes"] > g.minute)) for g in large]
    ratios = np.array(counts) * 39_602 / len(cohort) / [group.patients for group in large]
    assert np.mean(np.abs(ratios - 1) < 0.1) > 0.95


@pytest.mark.parametrize(
    ("entries", "minute", "patients", "survivors"),
    [({}, 0, 39_602, 2225), ({}, 20, 28_712, 500), ({"ed_rhythm": "VF"}, 20, 1437, 116)],
)
def test_a_band_is_as_wide_as_the_real_group_is_small(
    shipped, entries, minute, patients, survivors
):
    (_, low, high), (rate, *real) = (
        band(shipped, entries, minute),
        wilson(survivors / patients, patients),
    )
    assert low < rate < high
    assert 1 <= np.log(high / low) / np.log(real[1] / real[0]) < 2.5


def test_a_band_widens_where_the_counts_say_little(shipped):
    usual = {"prehospital_rhythm": "VF", "ed_rhythm": "VF", "age": 55, "minutes_to_ed": 25}
    rare = usual | {"prehospital_rhythm": "PEA", "age": 92}
    pinned, *loose = (
        np.log(high / low)
        for _, low, high in (
            band(shipped, *each) for each in ((usual, 10), (rare, 10), (usual, 60))
        )
    )
    assert min(loose) > 2 * pinned


def test_the_jacobian_agrees_with_finite_differences(shipped):
    population = default_population()
    counts = _Survivors(population, shipped.evidence.groups[::40])
    step = 1e-6 * np.random.default_rng(0).normal(size=len(population.survival_weights))
    moved = counts.expected(population.with_survival(population.survival_weights + step))
    np.testing.assert_allclose(
        counts.jacobian(population) @ step, moved - counts.expected(population), rtol=1e-3
    )


@pytest.mark.slow
def test_a_fit_to_some_counts_foretells_others(shipped):
    groups = [g for g in shipped.evidence.groups if g.minute % 10 == 0]
    held = [g for g in groups if fold_of(g, 6) == 0]
    population, _ = fit_population([g for g in groups if g not in held], steps=15)
    assert Agreement.of(held, expected_rates(population, held).tolist()).share_close > 0.8


def test_the_shipped_groups_are_those_of_the_source(shipped, test_data):
    groups = read_groups(test_data / "ohca-groups.csv")
    assert shipped.card.fitted_to == len(groups)
    assert shipped.evidence.groups == [group for group in groups if group.survivors is not None]


def test_a_row_is_read_with_its_bounds_and_levels(tmp_path):
    totals = "".join(f"\n{minute},,,,,,,,,,900,50,yes" for minute in range(31))
    (tmp_path / "groups.csv").write_text(f"{HEADER}{totals}\n3,60,,,20,pea|other,,,,,100,7,no")
    group = read_groups(tmp_path / "groups.csv")[-1]
    bounds, levels = (
        {"age": (60, None), "minutes_to_ed": (None, 20)},
        {"prehospital_rhythm": ["pea", "other"]},
    )
    assert group == Group(
        minute=3, bounds=bounds, levels=levels, patients=100, survivors=7, exact=False
    )
    entries = {"age": 61, "minutes_to_ed": 20, "prehospital_rhythm": "unknown"}
    changes = [{}, {"age": 60}, {"age": None}, {"prehospital_rhythm": "asystole"}]
    assert [group.members(patient_from(entries | c))[0] for c in changes] == [
        True,
        False,
        False,
        False,
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("31,,,,,,,,,,100,1,yes", "row 2: minute '31'"),
        ("0,,,,,vf,,,,,100,1,yes", "row 2: prehospital_rhythm 'vf' is not made of shockable"),
        ("0,,,,,,,,,,100,101,yes", "row 2: survivors '101'"),
        ("0,,,,,,,,,,100,1,yes", "no row for all patients at minute 1"),
    ],
)
def test_bad_counts_are_refused(tmp_path, row, message):
    (tmp_path / "groups.csv").write_text(f"{HEADER}\n{row}")
    with pytest.raises(InputError, match=message):
        read_groups(tmp_path / "groups.csv")
