"""The paper's first table: training against test patients, with t test, χ² and SMD."""

import numpy as np
from scipy import stats

from dsa_core.ohca.card import BaselineRow
from dsa_core.ohca.patients import Floats, Patients
from dsa_core.ohca.schema import COURSE, PREDICTORS, Choice, Number


def baseline_table(training: Patients, test: Patients) -> list[BaselineRow]:
    rows = []
    for field in (*PREDICTORS, *COURSE[1:]):
        groups = [group[field.name][~np.isnan(group[field.name])] for group in (training, test)]
        if min(map(len, groups)) > 1:
            rows += _levels(field, groups) if isinstance(field, Choice) else [_mean(field, groups)]
    return rows


def _mean(field: Number, groups: list[Floats]) -> BaselineRow:
    """Welch's t test, which does not assume equal variances."""
    first, second = groups
    spread = np.sqrt((first.var(ddof=1) + second.var(ddof=1)) / 2)
    training, test = (f"{group.mean():.1f} ({group.std(ddof=1):.1f})" for group in groups)
    return BaselineRow(
        label=f"{field.label}, {field.unit}",
        training=training,
        test=test,
        p=stats.ttest_ind(first, second, equal_var=False).pvalue if spread else None,
        smd=abs(first.mean() - second.mean()) / spread if spread else None,
    )


def _levels(field: Choice, groups: list[Floats]) -> list[BaselineRow]:
    seen = np.unique(np.concatenate(groups))
    counts = np.array([np.sum(group[:, None] == seen, axis=0) for group in groups])
    shares = counts / counts.sum(axis=1, keepdims=True)
    rows = [
        BaselineRow(
            label=field.label,
            p=stats.chi2_contingency(counts).pvalue if len(seen) > 1 else None,
            smd=categorical_smd(*shares),
        )
    ]
    for value, count, share in zip(seen, counts.T, shares.T, strict=True):
        training, test = (f"{n:,} ({part:.1%})" for n, part in zip(count, share, strict=True))
        rows.append(
            BaselineRow(label=field.describe(value), training=training, test=test, level=True)
        )
    return rows


def categorical_smd(first: Floats, second: Floats) -> float:
    """The standardised difference of two sets of shares: their Mahalanobis distance.

    >>> round(categorical_smd(np.array([0.5, 0.5]), np.array([0.6, 0.4])), 3)
    0.202
    """
    covariance = sum(np.diag(shares) - np.outer(shares, shares) for shares in (first, second)) / 2
    gap = first - second
    return float(np.sqrt(np.abs(gap @ np.linalg.pinv(covariance, rtol=1e-10) @ gap)))
