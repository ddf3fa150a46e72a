"""The kernels: scores of forecasts laid out with options down and forecasts across."""

import numpy as np

from foreseal.schemas.arrays import Floats, Ints, Mask

# Above the rounding error in a crowd's mean, and below any gap between two given probabilities.
TIE = 5e-13


def brier(p: Floats, outcome: Ints, ordered: Mask) -> Floats:
    """Σ (p − y)² over the options, from 0 (best) to 2 (Brier, 1950). 0.9 on the outcome is 0.02.

    On an ordered question it is the mean of the two-option score over the K − 1 cumulative splits:
    (.25, .25, .50, 0) is 0.208333 when the second option occurs.
    """
    error = p - (np.arange(len(p))[:, None] == outcome)
    score: Floats = (error * error).sum(axis=0)
    if ordered.any():
        cumulative = np.cumsum(error[:-1, ordered], axis=0)
        score[ordered] = 2 / (len(p) - 1) * (cumulative * cumulative).sum(axis=0)
    return score


def winner(p: Floats, outcome: Ints) -> Floats:
    """1 if the favourite occurred, else 0. k tied favourites share 1/k."""
    favourites = p >= p.max(axis=0) - TIE
    share: Floats = favourites[outcome, np.arange(len(outcome))] / favourites.sum(axis=0)
    return share
