"""Fit a `Population` to group counts: its case mix to the patients, and survival to survivors."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, reduce

import numpy as np
from scipy import linalg, optimize
from scipy.special import expit

from dsa_core.ohca import published
from dsa_core.ohca.groups import LAST_MINUTE, LEVELS, Group
from dsa_core.ohca.patients import Floats
from dsa_core.ohca.population import (
    BANDS,
    BLEND,
    HAZARD_TERMS,
    KNOTS,
    MIX_TERMS,
    PERIODS,
    SURVIVAL_TERMS,
    Columns,
    Duration,
    Population,
    Terms,
    cells,
    mix_columns,
    term,
)

# Sex and place have no fitted effect on the course, so four cells in a row share one.
_ALIKE = len(LEVELS["sex"]) * len(LEVELS["place"])
_BAND_PAIRS = int(np.prod([len(edges) - 1 for edges in BANDS.values()]))
# How far a count may be from the population's for other reasons than chance, as a share of it.
_SLACK = 0.02
# The share of a count's variance that is added as its own, since bands only approximate its bounds.
_OWN_VARIANCE = 0.1
MIX_STEPS, _SURVIVAL_STEPS = 250, 6
# Correlations of the priors: between neighbouring knots, periods and minutes.
_NEXT_KNOT, _NEXT_PERIOD, _NEXT_MINUTE = 0.5, 0.4, 0.97


class Membership:
    """The share of each cell that belongs to each group, as a product of bands and levels."""

    def __init__(self, groups: Sequence[Group]) -> None:
        self.minutes = np.array([group.minute for group in groups])
        self.bands = np.array([np.kron(*(_shares(g, name) for name in BANDS)) for g in groups])
        levels = cells().take(slice(len(cells()) // _BAND_PAIRS))
        self.levels = np.array(
            [g.model_copy(update={"bounds": {}}).members(levels) for g in groups], float
        )

    def of_courses(self, sizes: Floats) -> Floats:
        """Groups × the cells that differ in their course. `sizes` weighs the sexes and places."""
        sizes = sizes.reshape(_BAND_PAIRS, -1, _ALIKE)
        shares = sizes / sizes.sum(axis=2, keepdims=True)
        levels = self.levels.reshape(len(self.levels), -1, _ALIKE)
        inside = np.einsum("glk,blk->gbl", levels, shares, optimize=True) * self.bands[:, :, None]
        return inside.reshape(len(inside), -1)


def _shares(group: Group, name: str) -> Floats:
    edges = BANDS[name]
    inside = group.within(name, np.arange(edges[0], edges[-1]))
    return np.add.reduceat(inside * 1.0, edges[:-1] - edges[0]) / np.diff(edges)


@cache
def _courses() -> Columns:
    """The columns of the cells, without the repeats for sex and place."""
    return Columns.of(cells().take(slice(None, None, _ALIKE)))


def fit_population(groups: Sequence[Group], steps: int = MIX_STEPS) -> tuple[Population, Floats]:
    """Fit the case mix and survival in turn, twice, since each fit takes the other as given.

    Args:
        groups: Counts of patients, some with their survivors.
        steps: How long each search for the case mix goes on.

    Returns:
        The population, and the covariance of its `survival_weights`.
    """
    still = np.zeros((_width(HAZARD_TERMS), len(PERIODS)))
    population = Population(
        mix=np.zeros(_width(MIX_TERMS)),
        survival=np.append(-3.0, np.zeros(_width(SURVIVAL_TERMS) - 1)),
        survivors=Duration(np.full(LAST_MINUTE, -3.0), still),
        deaths=Duration(np.full(LAST_MINUTE, -4.0), still),
    )
    known = [group for group in groups if group.survivors is not None]
    for _ in range(2):
        population = _fit_mix(population, groups, steps)
        population, covariance = fit_survival(population, known)
    return population, covariance


def expected_rates(population: Population, groups: Sequence[Group]) -> Floats:
    """The share of each group that survives, in the population."""
    return _Survivors(population, groups).expected(population) / [g.patients for g in groups]


def _fit_mix(population: Population, groups: Sequence[Group], steps: int) -> Population:
    """Penalised least squares of the log counts, over the mix and the deaths' hazard."""
    members, counted = Membership(groups), np.array([group.patients for group in groups])
    precision = 1 / (1 / counted + _SLACK**2)
    at = [np.flatnonzero(members.minutes == minute) for minute in range(LAST_MINUTE + 1)]
    by_minute = [(rows, members.bands[rows], members.levels[rows]) for rows in at]
    arrival, survivors, _ = population.course(_courses())
    chance = expit(arrival)[:, None]
    alive, x, design = chance * np.exp(-survivors), _courses().hazard, mix_columns()
    penalty = np.linalg.inv(
        linalg.block_diag(_prior(MIX_TERMS), 25 * np.eye(LAST_MINUTE), _hazard_prior())
    )
    split = len(population.mix)

    def loss(weights: Floats) -> tuple[float, Floats]:
        sizes = np.exp(design @ weights[:split]).reshape(-1, _ALIKE)
        deaths = Duration.of(weights[split:])
        dead = (1 - chance) * np.exp(-deaths.cumulative(x))
        total, by_size, by_share = 0.0, np.zeros_like(sizes), np.zeros_like(dead.T)
        for minute, share in enumerate(np.ascontiguousarray((alive + dead).T)[:, :, None]):
            rows, bands, levels = by_minute[minute]
            found = np.sum(bands @ (sizes * share).reshape(_BAND_PAIRS, -1) * levels, axis=1) + 1e-3
            gap = np.log(found / counted[rows])
            total += precision[rows] @ gap**2 / 2
            pull = ((bands.T * (precision[rows] * gap / found)) @ levels).reshape(sizes.shape)
            by_size += pull * share
            by_share[minute] = np.einsum("ck,ck->c", pull, sizes)
        by_hazard, relative = -by_share.T * dead, np.exp(x @ deaths.effects)
        later = np.cumsum((by_hazard.T @ relative)[:0:-1], axis=0)[::-1]
        gradient = [
            design.T @ (by_size * sizes).ravel(),
            np.exp(deaths.log_baseline) * np.sum(later * BLEND, axis=1),
            (x.T @ (by_hazard @ deaths.exposure * relative)).ravel(),
        ]
        pull = penalty @ weights
        return float(total + weights @ pull / 2), np.concatenate(gradient) + pull

    # The search runs in units in which the loss curves about equally in every direction.
    sizes = population.cell_sizes()
    spread = (design.T * (sizes / sizes.sum())) @ design
    shares = sizes.reshape(-1, _ALIKE).sum(axis=1) / sizes.sum()
    curvature = linalg.block_diag(
        spread.toarray(),
        np.eye(LAST_MINUTE) / 1000,
        np.kron((x.T * shares) @ x, np.eye(len(PERIODS))) / 100,
    )
    units = np.linalg.cholesky(np.linalg.inv(precision.sum() * curvature + 10 * penalty))
    start = np.append(population.mix, population.deaths.weights)

    def in_units(step: Floats) -> tuple[float, Floats]:
        value, gradient = loss(start + units @ step)
        return value, units.T @ gradient

    options = {"maxiter": steps, "maxcor": 50}
    found = optimize.minimize(in_units, 0 * start, jac=True, method="L-BFGS-B", options=options)
    weights = start + units @ found.x
    return replace(population, mix=weights[:split], deaths=Duration.of(weights[split:]))


class _Survivors:
    """The survivors that a population expects in each group, given the group's size."""

    def __init__(self, population: Population, groups: Sequence[Group]) -> None:
        members, sizes = Membership(groups), population.cell_sizes()
        self.inside, self.minutes = members.of_courses(sizes), members.minutes
        self.sizes = sizes.reshape(-1, _ALIKE).sum(axis=1, keepdims=True)
        self.counted = np.array([group.patients for group in groups])

    def in_cpr(self, population: Population) -> tuple[Floats, Floats]:
        """`_courses` × minutes: those still in CPR who will survive, and those who will die."""
        arrival, survivors, deaths = population.course(_courses())
        chance = expit(arrival)[:, None]
        return self.sizes * chance * np.exp(-survivors), self.sizes * (1 - chance) * np.exp(-deaths)

    def total(self, by_minute: Floats) -> Floats:
        """For each group, the sum of its members' values at its minute."""
        return np.take_along_axis(self.inside @ by_minute, self.minutes[:, None], 1)[:, 0]

    def expected(self, population: Population) -> Floats:
        alive, dead = map(self.total, self.in_cpr(population))
        return self.counted * alive / (alive + dead)

    def jacobian(self, population: Population) -> Floats:
        """The derivatives of `expected` by the population's `survival_weights`."""
        x, hazard, (alive, dead) = _courses(), population.survivors, self.in_cpr(population)
        chance = expit(x.survival @ population.survival)
        relative = np.exp(x.hazard @ hazard.effects)
        all_alive, all_dead = self.total(alive), self.total(dead)
        scale = self.counted / (all_alive + all_dead) ** 2
        by_alive = self.inside * alive.T[self.minutes] * (scale * all_dead)[:, None]
        by_dead = self.inside * dead.T[self.minutes] * (scale * all_alive)[:, None]
        by_effect = by_alive @ (x.hazard[:, :, None] * relative[:, None]).reshape(len(chance), -1)
        before = np.arange(LAST_MINUTE) < self.minutes[:, None]
        return np.hstack(
            [
                (by_alive * (1 - chance) + by_dead * chance) @ x.survival,
                -(by_alive @ relative @ BLEND.T) * np.exp(hazard.log_baseline) * before,
                -by_effect * np.tile(hazard.exposure[self.minutes], x.hazard.shape[1]),
            ]
        )

    def covariance(self, population: Population) -> Floats:
        """The covariance of the counts. For two groups it is the survivors that they share."""
        alive, _ = self.in_cpr(population)
        shared = np.zeros((len(self.inside), len(self.inside)))
        for minute in np.unique(self.minutes):
            now, by_now = self.minutes == minute, self.minutes <= minute
            block = (self.inside[now] * alive[:, minute]) @ self.inside[by_now].T
            shared[np.ix_(now, by_now)], shared[np.ix_(by_now, now)] = block, block.T
        expected = self.total(alive)
        return shared + np.diag((_SLACK * expected) ** 2 + _OWN_VARIANCE * expected)


def fit_survival(start: Population, groups: Sequence[Group]) -> tuple[Population, Floats]:
    """Gauss–Newton steps of generalised least squares, since the groups share their patients."""
    counts, survived = _Survivors(start, groups), np.array([g.survivors for g in groups], float)
    # The baseline is smooth, except that hardly any CPR ends in the first two minutes.
    first_minutes = 4 * np.diag(np.arange(LAST_MINUTE) < 2)
    baseline = 25 + _correlation(LAST_MINUTE, _NEXT_MINUTE) + first_minutes
    penalty = np.linalg.inv(linalg.block_diag(_prior(SURVIVAL_TERMS), baseline, _hazard_prior()))
    noise, expectation = linalg.cho_factor(counts.covariance(start)), _prior_mean(len(penalty))

    def loss(population: Population) -> float:
        gap, away = (
            survived - counts.expected(population),
            population.survival_weights - expectation,
        )
        return gap @ linalg.cho_solve(noise, gap) + away @ penalty @ away

    best = start
    for _ in range(_SURVIVAL_STEPS):
        jacobian, weights = counts.jacobian(best), best.survival_weights
        weighted = linalg.cho_solve(noise, jacobian).T
        covariance = np.linalg.inv(weighted @ jacobian + penalty)
        step = covariance @ (
            weighted @ (survived - counts.expected(best)) - penalty @ (weights - expectation)
        )
        step /= max(1, np.abs(step).max())
        best = min((best.with_survival(weights + part * step) for part in (1, 0.4, 0.1)), key=loss)
    return best, covariance


def _width(terms: Terms) -> int:
    return len(_prior(terms))


def _prior_mean(size: int) -> Floats:
    """Where the counts are silent, age and time act as in the paper's models."""
    parts = []
    for factors in SURVIVAL_TERMS:
        if ratios := published.ODDS_RATIOS.get(" ".join(factors)):
            parts.append(np.log(np.interp(KNOTS[factors[0]], list(ratios), list(ratios.values()))))
        else:
            parts.append(np.zeros(_width({factors: 1})))
    mean = np.concatenate(parts)
    return np.pad(mean, (0, size - len(mean)))


def _prior(terms: Terms) -> Floats:
    """The prior covariance of the weights. Those of neighbouring knots are alike."""

    def among(factor: str) -> Floats:
        size = term(cells().take(slice(1)), (factor,)).shape[1]
        return _correlation(size, _NEXT_KNOT if factor in KNOTS else 0)

    blocks = (
        sd**2 * reduce(_kron, map(among, factors), np.eye(1)) for factors, sd in terms.items()
    )
    return linalg.block_diag(*blocks)


def _kron(left: Floats, right: Floats) -> Floats:
    return np.kron(left, right).astype(float)


def _hazard_prior() -> Floats:
    return _kron(_prior(HAZARD_TERMS), _correlation(len(PERIODS), _NEXT_PERIOD))


def _correlation(size: int, next_one: float) -> Floats:
    return linalg.toeplitz(float(next_one) ** np.arange(size))
