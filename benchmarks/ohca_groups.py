"""The default model on held-out real groups: `python -m benchmarks.ohca_groups GROUPS [THIRD...]`.

The kinds of group are dealt into thirds, 0 to 2. A third is held out at every minute, with its
counts of patients too. The population is fitted to the rest, a model is distilled from it, and the
model's mean over simulated members of each held-out group is set against that group's real rate.
Each third takes about two minutes, and all three make a full cross-validation.
"""

import sys
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.timing import Scoreboard
from dsa_core.ohca.evidence import CLOSE, MANY_SURVIVORS, Agreement
from dsa_core.ohca.groups import read_groups
from dsa_core.ohca.population_fit import fit_population
from dsa_core.ohca.reference import FOLDS, PATIENTS, distil, fold_of, mean_predictions
from dsa_core.ohca.simulator import simulate


def nearest_rates(patients, known, held):
    """The baseline: the real rate of the known group that overlaps most, at the same minute."""
    members = {group.kind: group.members(patients) for group in [*known, *held]}

    def overlap(first, second):
        a, b = members[first.kind], members[second.kind]
        return np.sum(a & b) / np.sum(a | b)

    return [
        max((k for k in known if k.minute == group.minute), key=lambda k: overlap(k, group)).rate
        for group in held
    ]


def held_out(groups, third):
    """That third's groups with survivors, the model's rates for them, and the baseline's."""
    folds = range(third * FOLDS // 3, (third + 1) * FOLDS // 3)
    held = [g for g in groups if fold_of(g, FOLDS) in folds and g.survivors]
    rest = [g for g in groups if fold_of(g, FOLDS) not in folds]
    with threadpool_limits(1, "blas"):
        population, covariance = fit_population(rest)
        tacom = distil(population, covariance, PATIENTS, seed=0)
    patients = simulate(PATIENTS, 1, population)
    nearest = nearest_rates(patients, [g for g in rest if g.survivors], held)
    return list(zip(held, mean_predictions(tacom, patients, held), nearest, strict=True))


def share_interval(groups, rates):
    """A 95% interval of the share that is close, from resampling whole kinds of group."""
    kinds = np.unique([group.kind for group in groups], return_inverse=True)[1]
    close = np.abs(np.log(np.array(rates, float) / [g.rate for g in groups])) <= np.log(CLOSE)
    hits, sizes = np.bincount(kinds, close), np.bincount(kinds)
    drawn = np.random.default_rng(0).integers(len(sizes), size=(2000, len(sizes)))
    return np.percentile(hits[drawn].sum(axis=1) / sizes[drawn].sum(axis=1), [2.5, 97.5])


def main(path, *thirds):
    board, groups = Scoreboard(), read_groups(Path(path))
    rows = [row for third in thirds or [2] for row in held_out(groups, int(third))]
    held, modelled, nearest = map(list, zip(*rows, strict=True))
    board.add("Held-out groups with survivors", len(held), "")
    for name, rates, least, most in (
        ("The model", modelled, 93, 1.3),
        ("The nearest known group", nearest, None, None),
    ):
        found = Agreement.of(held, rates)
        board.add(f"{name}: within {CLOSE}×", 100 * found.share_close, "%", at_least=least)
        for side, edge in zip(("from", "to"), share_interval(held, rates), strict=True):
            board.add(f"  95% interval, {side}", 100 * edge, "%")
        board.add(f"  worst with {MANY_SURVIVORS} survivors", found.worst_factor, "×", at_most=most)
    board.finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
